"""Wrong calls name their cause, and leave the pipeline as it was."""

import numpy as np
import pytest

from gazerig import GazeError, Pipeline, Rig
from gazerig.geometry.seat import Seat
from scripted import Sitter, World, camera_at

FRAME = np.zeros((480, 640), np.uint8)


@pytest.mark.parametrize(
    ("frames", "timestamps", "cause"),
    [
        ([FRAME], None, "Got 1 frames, but the rig has 2 cameras"),
        ("photo.jpg", None, "frames is a str"),
        (None, None, "frames is a NoneType"),
        ([FRAME, FRAME.astype(np.float32)], None, "float32"),
        ([FRAME, FRAME[:360]], None, "640x480.*640x360"),
        ([FRAME, FRAME], 1.0, "a list of 2"),
        ([FRAME, FRAME], [1.0, None], r"timestamps\[1\] is None"),
        ([FRAME, FRAME], [np.nan, 1.0], r"timestamps\[0\] is nan"),
    ],
)
def test_a_wrong_call_is_refused(frames, timestamps, cause):
    world = World([camera_at(0), camera_at(300)], Sitter())
    pipeline = world.pipeline()
    subject = world.step(pipeline, 0).subject
    with pytest.raises(GazeError, match=cause):
        pipeline.track(frames, timestamps)
    assert world.step(pipeline, 0.1).subject == subject


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rig": "rig.yaml"}, "Rig.load"),
        ({"rig": Rig.guess(5)}, "1 to 4 cameras"),
        ({"color": "grey"}, "color is 'grey'"),
        ({"max_skew_s": -1}, "max_skew_s is -1"),
        ({"smoothing_s": np.nan}, "smoothing_s is nan"),
        ({"seat": (0, 0, 600)}, "seat is a tuple"),
        ({"calibration": "me.json"}, "Calibration.load"),
        ({"landmarks": len}, "must have a `layout`"),
    ],
)
def test_a_wrong_option_is_refused(options, cause):
    tracker = World([camera_at(0)]).pipeline().tracker
    with pytest.raises(GazeError, match=cause):
        Pipeline(model=tracker, **options)


def test_landmarks_of_another_scheme_are_refused():
    world = World([camera_at(0)])
    world.find = lambda frame, camera: [np.zeros((68, 2))]
    with pytest.raises(GazeError, match=r"\(68, 2\).*\(468, 2\)"):
        world.step(world.pipeline(), 0)


def test_a_seat_needs_a_volume():
    with pytest.raises(GazeError, match="above zero"):
        Seat((0, 0, 600), (300, 0, 300))
