from pathlib import Path

import cv2
import numpy as np
import pytest

from gazerig import Camera, GazeError, Pose
from gazerig.normalize import geddnet, xgaze

CASES = Path(__file__).parents[1] / "reference" / "normalization"
MATRIX = np.array([[600.0, 0, 640], [0, 600, 360], [0, 0, 1]])
BLACK = np.zeros((720, 1280), np.uint8)


def case(recipe, index):
    with np.load(CASES / f"{recipe}.npz") as cases:
        found = {name: cases[name][index] for name in cases}
    return cv2.imread(str(CASES / f"frame_{index}.jpg")), Camera(found["camera_matrix"]), found


def at(*centre_mm):
    return Pose(np.eye(3), np.array(centre_mm, float))


@pytest.mark.parametrize("index", range(3))
def test_the_xgaze_recipe_matches_the_authors(index):
    frame, camera, expected = case("xgaze", index)
    head = Pose(expected["head_rotation"], expected["face_centre"])
    view = xgaze.normalize(frame, camera, head)
    assert np.abs(view.patches["images"][..., ::-1].astype(int) - expected["patch"]).max() <= 1
    assert np.abs(view.normalized_from_cam - expected["normalizing_rotation"]).max() < 1e-9
    assert np.abs(view.head_pitch_yaw(head.rotation) - expected["head_pitch_yaw"]).max() < 1e-9
    label = view.pitch_yaw(expected["gaze_target"] - expected["face_centre"])
    assert np.abs(label - expected["gaze_pitch_yaw"]).max() < 1e-9


@pytest.mark.parametrize("index", range(3))
def test_the_geddnet_recipe_matches_the_authors(index):
    frame, camera, expected = case("geddnet", index)
    for name, crop in geddnet.normalize(frame, camera, expected["eye_points"]).patches.items():
        assert np.corrcoef(crop.ravel(), expected[name].ravel())[0, 1] >= 0.92, name


def test_a_prediction_of_zero_points_from_the_face_at_the_lens():
    view = xgaze.normalize(BLACK, Camera(MATRIX), at(200, 0, 600))
    assert view.direction_in_cam([0.0, 0.0]) == pytest.approx([-0.316, 0, -0.949], abs=1e-3)


def test_distance_does_not_change_a_label():
    near, far = (xgaze.normalize(BLACK, Camera(MATRIX), at(0.1 * z, 0, z)) for z in (400, 900))
    assert near.pitch_yaw([0.3, 0.2, -0.9]) == pytest.approx(far.pitch_yaw([0.3, 0.2, -0.9]))


@pytest.mark.parametrize(
    ("lens", "distortion"),
    [("pinhole", [-0.3, 0.1, 0.002, -0.001, 0.0]), ("fisheye", [0.02, -0.01, 0.003, 0.0])],
)
def test_a_point_seen_through_a_lens_lands_where_the_normalized_camera_sees_it(lens, distortion):
    camera = Camera(MATRIX, distortion=np.array(distortion), lens=lens)
    head, point = at(300, 100, 500), np.array([330.0, 80, 500])
    y, x = np.indices(BLACK.shape)
    u, v = camera.project(point)
    spot = (255 * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 8)).round().astype(np.uint8)
    view = xgaze.normalize(spot, camera, head)
    moments = cv2.moments(view.patches["images"])
    turned = view.normalized_from_cam @ point
    expected = 112 + 960 * turned[:2] / turned[2] * np.linalg.norm(head.translation_mm) / 600
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert found == pytest.approx(expected, abs=0.1)


def test_impossible_faces_are_refused():
    with pytest.raises(GazeError, match="in front of the camera"):
        xgaze.normalize(BLACK, Camera(MATRIX), at(0, 0, -600))
    with pytest.raises(GazeError, match="same point"):
        geddnet.normalize(BLACK, Camera(MATRIX), np.ones((12, 2)))
