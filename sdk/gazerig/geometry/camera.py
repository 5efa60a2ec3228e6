"""One camera: its lens, and where it stands in the rig."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gazerig.geometry.angles import Floats
from gazerig.geometry.pose import Pose

_ZERO = np.zeros(3)
# A field of view of 53° across the longer side, between a webcam's and a portrait lens's.
_GUESSED_FOCAL_PER_SIDE = 1.0


@dataclass(frozen=True, eq=False)
class Camera:
    matrix: Floats  # (3, 3)
    size_px: tuple[int, int] | None = None  # (width, height) at which `matrix` holds
    distortion: Floats = field(default_factory=lambda: np.zeros(0))  # in OpenCV's order
    lens: Literal["pinhole", "fisheye"] = "pinhole"
    cam_from_rig: Pose | None = None  # None where the camera's pose is unknown
    name: str = "camera"

    @classmethod
    def guess(cls, size_px: tuple[int, int]) -> "Camera":
        """An ordinary lens, for frames of unknown intrinsics."""
        width, height = size_px
        focal = _GUESSED_FOCAL_PER_SIDE * max(size_px)
        matrix = [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return cls(np.array(matrix), size_px)

    @property
    def distorts(self) -> bool:
        return self.lens == "fisheye" or bool(self.distortion.any())

    def project(self, points_in_cam: ArrayLike) -> Floats:  # (..., 3) -> (..., 2) pixels
        points = np.asarray(points_in_cam, np.float64)
        flat = points.reshape(-1, 1, 3)
        if self.lens == "fisheye":
            pixels, _ = cv2.fisheye.projectPoints(flat, _ZERO, _ZERO, self.matrix, self.distortion)
        else:
            pixels, _ = cv2.projectPoints(flat, _ZERO, _ZERO, self.matrix, self.distortion)
        return np.asarray(pixels, np.float64).reshape(*points.shape[:-1], 2)

    def unproject(self, pixels: ArrayLike) -> Floats:  # (..., 2) -> (..., 3) rays with z = 1
        points = np.asarray(pixels, np.float64)
        flat = points.reshape(-1, 1, 2)
        undistort = cv2.fisheye.undistortPoints if self.lens == "fisheye" else cv2.undistortPoints
        rays = np.ones((*points.shape[:-1], 3))
        rays[..., :2] = undistort(flat, self.matrix, self.distortion).reshape(points.shape)
        return rays
