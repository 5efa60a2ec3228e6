import numpy as np
import pytest

from gazerig import GazeError, Ray
from gazerig.calibration import Calibrator
from gazerig.geometry import angle_between_deg
from simulated_gaze import MANIFEST, Person, turned

LENS = (0, 0, 0)
DOTS = [(x, y, 0) for x in (-200, 0, 200) for y in (40, 160, 280)]


def attempt(rays_and_targets):
    calibrator = Calibrator(MANIFEST)
    for ray, target in rays_and_targets:
        calibrator.add(ray, target)
    return calibrator.finish()


def at_lens(person, frames=16):
    heads = (turned(*person.random.uniform(-15, 15, 3)) for _ in range(frames))
    return [(person.looking_at(LENS, rotation=head), LENS) for head in heads]


def error_deg(calibration, person, origin_mm, rotation):
    ray = person.looking_at(LENS, origin_mm, rotation)
    return angle_between_deg(calibration.correct(ray.direction, rotation), np.negative(origin_mm))


@pytest.mark.parametrize("origin_mm", [(100, 0, 600), (0, 100, 600), (0, 0, 700)])
@pytest.mark.parametrize("rotation", [turned(), turned(10, -20, 25)])
def test_calibration_does_not_decay_as_the_head_moves(origin_mm, rotation):
    person = Person((2, -3))
    calibration = attempt([(person.looking_at(LENS), LENS)] * 16)
    before = error_deg(calibration, person, (0, 0, 600), turned())
    assert before < 0.2
    assert abs(error_deg(calibration, person, origin_mm, rotation) - before) < 0.1


def test_one_image_is_enough():
    bias_deg = attempt(at_lens(Person(), 1)).bias_deg
    np.testing.assert_allclose(bias_deg, np.array([2, -3]) / (1 + 12.9 / 16.2))


# If 68% of errors are within sigma, their variance is sigma ** 2 / -ln(0.32): 31.595 for 6 degrees,
# of which 16.2 is bias; and 3.5105 for 2 degrees, of which at least a quarter is noise.
@pytest.mark.parametrize(("sigma_deg", "noise"), [(6.0, 15.395), (2.0, 0.8776)])
def test_an_image_that_the_model_is_sure_of_counts_for_more(sigma_deg, noise):
    calibration = attempt([(Person().looking_at(LENS, sigma_deg=sigma_deg), LENS)])
    np.testing.assert_allclose(calibration.bias_deg, np.array([2, -3]) / (1 + noise / 16.2), 1e-4)


def test_blinks_lost_frames_and_stray_glances_are_dropped():
    person = Person(noise_deg=0.5)
    spoilt = [
        person.looking_at((0, 25, 0), eye_state="closed"),
        person.looking_at((0, 25, 0), eye_openness=0.3),
        Ray(False, "no_face"),
        *[person.looking_at((250, 0, 0))] * 3,
    ]
    clean = at_lens(person)
    calibration = attempt([*clean, *((ray, LENS) for ray in spoilt)])
    assert calibration.samples == 16
    np.testing.assert_allclose(calibration.bias, attempt(clean).bias)


def test_one_missed_target_of_nine_is_left_out():
    person = Person(noise_deg=1)
    looked = [DOTS[4], *DOTS[1:]]
    pairs = zip(looked, DOTS, strict=True)
    calibration = attempt((person.looking_at(a), b) for a, b in pairs for _ in range(8))
    assert calibration.targets == 8
    np.testing.assert_allclose(calibration.bias_deg, [2, -3], atol=0.4)


def test_looking_elsewhere_is_refused():
    with pytest.raises(GazeError, match=r"lay 2\d° from it"):
        attempt([(Person().looking_at((0, 250, 0)), LENS)] * 16)


def test_looking_around_is_refused():
    with pytest.raises(GazeError, match="wandered"):
        attempt(at_lens(Person(noise_deg=12)))


def test_staring_at_the_middle_is_refused():
    with pytest.raises(GazeError, match="followed only"):
        attempt((Person().looking_at(DOTS[4]), dot) for dot in DOTS)


def test_an_attempt_with_shut_eyes_is_refused():
    shut = (Person().looking_at(LENS, eye_state="closed"), LENS)
    with pytest.raises(GazeError, match="only 2 of 16"):
        attempt([*at_lens(Person(), 2), *[shut] * 14])
