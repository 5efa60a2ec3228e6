import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazerig import GazeError, Pose, rotation_from_extrinsics, rotation_from_head_poses
from gazerig.geometry import (
    angle_between_deg,
    checked_rotations,
    direction_from_pitch_yaw,
    head_pitch_yaw_from_rotation,
    head_rotation_from_pitch_yaw,
    pitch_yaw_from_direction,
)
from gazerig.normalize.warp import rotation_towards

angles = st.tuples(st.floats(-1.5, 1.5), st.floats(-3.1, 3.1)).map(np.array)
vectors = st.tuples(*[st.floats(-0.5, 0.5)] * 3).map(np.array)
rotations = vectors.map(lambda vector: Rotation.from_rotvec(vector).as_matrix())


def test_looking_image_left_is_positive_yaw_and_up_is_positive_pitch():
    assert np.degrees(pitch_yaw_from_direction([-0.5, 0, -0.866])) == pytest.approx(
        [0, 30], abs=0.01
    )
    assert np.degrees(pitch_yaw_from_direction([0, -1, -1])) == pytest.approx([45, 0])
    assert direction_from_pitch_yaw([0.0, 0.0]) == pytest.approx([0, 0, -1])


@given(angles, st.floats(0.01, 1000))
def test_angles_survive_a_round_trip_at_any_length(pitch_yaw, length):
    direction = length * direction_from_pitch_yaw(pitch_yaw)
    assert pitch_yaw_from_direction(direction) == pytest.approx(pitch_yaw, abs=1e-9)


@pytest.mark.parametrize("degrees", [1e-7, 0.01, 90, 179.9999])
def test_the_angle_between_directions_is_exact_at_both_ends(degrees):
    turned = Rotation.from_euler("y", degrees, degrees=True).apply([0, 0, -2])
    assert angle_between_deg([0, 0, -1], turned) == pytest.approx(degrees, rel=1e-6)


@given(angles)
def test_a_head_rotation_is_yaw_after_negative_pitch(pitch_yaw):
    expected = Rotation.from_euler("YX", [pitch_yaw[1], -pitch_yaw[0]]).as_matrix()
    assert head_rotation_from_pitch_yaw(pitch_yaw) == pytest.approx(expected)
    assert head_pitch_yaw_from_rotation(expected) == pytest.approx(pitch_yaw, abs=1e-9)


@given(rotations, rotations, vectors, vectors)
def test_calibration_and_exact_head_poses_give_the_same_r(cam0_from_head, cam1_from_head, a, b):
    heads = cam0_from_head, cam1_from_head
    normalizing = [
        rotation_towards(offset + np.array([0, 0, 1]), head[:, 0])
        for offset, head in zip((a, b), heads, strict=True)
    ]
    poses = [head_pitch_yaw_from_rotation(n @ h) for n, h in zip(normalizing, heads, strict=True)]
    calibrated = rotation_from_extrinsics(cam0_from_head @ cam1_from_head.T, *normalizing)
    assert rotation_from_head_poses(*poses) == pytest.approx(calibrated, abs=1e-9)


@given(rotations, vectors, rotations, vectors, vectors)
def test_poses_compose_and_invert(r0, t0, r1, t1, point):
    a, b = Pose(r0, t0), Pose(r1, t1)
    assert (a @ b).apply(point) == pytest.approx(r0 @ (r1 @ point + t1) + t0)
    assert a.inverse().apply(a.apply(point)) == pytest.approx(point)


@given(rotations)
def test_a_rotation_printed_with_three_decimals_is_accepted(rotation):
    assert checked_rotations(rotation.round(3), "R") == pytest.approx(rotation, abs=1e-3)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.diag([1, 1, -1]), "mirroring"),
        (np.diag([1, 1, 1.2]), "orthogonal"),
        (np.full((3, 3), np.nan), "NaN"),
        (np.eye(4), "shape"),
        ("eye", "numbers"),
    ],
)
def test_what_is_no_rotation_is_refused_by_name(matrix, cause):
    with pytest.raises(GazeError, match=f"cam0_from_cam1.*{cause}"):
        rotation_from_extrinsics(matrix, np.eye(3), np.eye(3))
