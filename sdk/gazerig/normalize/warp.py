"""Look at a frame through a virtual camera, touching only the pixels that it needs."""

from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazerig.errors import GazeError
from gazerig.geometry import Camera, Floats, Rotations, unit

Image = NDArray[Any]  # (H, W) or (H, W, 3)

_NO_DISTORTION = np.zeros(4)
_NEGLIGIBLE_PX = 0.25  # of the patch, which is a sixth of a millimetre of the face
# Four points that fix a homography, then those at which it strays most.
_GRID = np.array([*product((0.15, 0.85), repeat=2), *product((0, 0.5, 1), repeat=2)])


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
    frame_from_patch = _through_gentle_lens(camera, patch_from_cam, size_px)
    if frame_from_patch is not None:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpPerspective(frame, frame_from_patch, size_px, flags=flags)
        return np.asarray(patch, np.uint8)
    # OpenCV inverts the product of the last two matrices, so any homography may stand as one.
    lens = cv2.fisheye if camera.lens == "fisheye" else cv2
    distortion = camera.distortion if camera.distortion.size else _NO_DISTORTION
    x, y = lens.initUndistortRectifyMap(
        camera.matrix, distortion, np.eye(3), patch_from_cam, size_px, cv2.CV_32FC1
    )
    return np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR), np.uint8)


def _through_gentle_lens(
    camera: Camera, patch_from_cam: Floats, size_px: tuple[int, int]
) -> Floats | None:
    """A homography in place of the lens, where it bends this patch too little to matter."""
    grid = _GRID * size_px
    cam_from_patch = cv2.invert(patch_from_cam)[1]
    pixels = camera.project(grid @ cam_from_patch[:, :2].T + cam_from_patch[:, 2])
    corners = np.array([grid[:4], pixels[:4]], np.float32)
    homography = np.asarray(cv2.getPerspectiveTransform(corners[0], corners[1]), np.float64)
    back = cv2.perspectiveTransform(pixels[None], cv2.invert(homography)[1])[0]
    return homography if np.abs(back - grid).max() <= _NEGLIGIBLE_PX else None


def _cross(a: Floats, b: Floats) -> Floats:
    # np.cross spends 20 µs on checks, which is a tenth of a whole normalization.
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
