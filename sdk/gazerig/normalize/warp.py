"""Look at a frame through a virtual camera, touching only the pixels that it needs."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazerig.errors import GazeError
from gazerig.geometry import Camera, Floats, Rotations, unit

Image = NDArray[Any]  # (H, W) or (H, W, 3)

_NO_DISTORTION = np.zeros(4)


def rotation_towards(centre_in_cam: Floats, level_axis_in_cam: Floats) -> Rotations:
    """`normalized_from_cam` for a camera that faces the centre and sees the axis as level."""
    z = unit(centre_in_cam)
    y = unit(_cross(z, level_axis_in_cam))
    return np.array([_cross(y, z), y, z])


def warp(
    frame: Image,
    camera: Camera,
    patch_from_cam: Floats,  # (3, 3): rays of the camera to homogeneous pixels of the patch
    size_px: tuple[int, int],  # (width, height)
) -> NDArray[np.uint8]:
    """One bilinear resampling that also undoes the lens. Beyond the frame's edge is black."""
    if frame.dtype != np.uint8:
        raise GazeError(f"The frame is {frame.dtype}, but normalization takes uint8.")
    if not camera.distorts:
        homography = patch_from_cam @ np.linalg.inv(camera.matrix)
        return np.asarray(cv2.warpPerspective(frame, homography, size_px), np.uint8)
    # OpenCV inverts the product of the last two matrices, so any homography may stand as one.
    lens = cv2.fisheye if camera.lens == "fisheye" else cv2
    distortion = camera.distortion if camera.distortion.size else _NO_DISTORTION
    x, y = lens.initUndistortRectifyMap(
        camera.matrix, distortion, np.eye(3), patch_from_cam, size_px, cv2.CV_32FC1
    )
    return np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR), np.uint8)


def _cross(a: Floats, b: Floats) -> Floats:
    # np.cross spends 20 µs on checks, which is a tenth of a whole normalization.
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
