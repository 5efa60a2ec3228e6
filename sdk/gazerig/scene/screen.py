"""A flat screen. Its frame has x right and y down as the viewer sees it, and z into the screen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.geometry import Floats, Pose

Rectangle = tuple[float, float, float, float]  # left, top, width, height in pixels

# The viewer faces the camera, so their right is its left.
_FACING = np.diag([-1.0, 1.0, -1.0])


@dataclass(frozen=True, eq=False)
class Screen:
    name: str
    size_mm: tuple[float, float]  # of the picture: width, height
    pixels: tuple[int, int]
    rig_from_screen: Pose  # its origin is the picture's top-left corner
    buttons: Mapping[str, Rectangle] = field(default_factory=dict)

    @classmethod
    def placed(
        cls,
        name: str,
        size_mm: tuple[float, float],
        pixels: tuple[int, int],
        centre_mm: ArrayLike,
        tilt_deg: float = 0,  # the top leans away from the viewer
        turn_deg: float = 0,  # the viewer's right edge swings away
        roll_deg: float = 0,  # clockwise, as the viewer sees it
    ) -> "Screen":
        """With no angles, it is upright and faces the way that the camera does."""
        turn, tilt, roll = (
            cv2.Rodrigues(np.radians(np.array(vector, float)))[0]
            for vector in ((0, -turn_deg, 0), (-tilt_deg, 0, 0), (0, 0, roll_deg))
        )
        rotation = _FACING @ turn @ tilt @ roll
        corner_mm = np.asarray(centre_mm) - rotation[:, :2] @ size_mm / 2
        return cls(name, size_mm, pixels, Pose(rotation, corner_mm))

    @property
    def mm_per_px(self) -> Floats:  # (2,)
        return np.divide(self.size_mm, self.pixels)

    @property
    def corners_mm(self) -> Floats:  # (4, 3)
        """Clockwise from the top left."""
        return self.point_mm(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.pixels)

    def point_mm(self, pixel: ArrayLike) -> Floats:  # (..., 2) -> (..., 3), in the rig's frame
        pose = self.rig_from_screen
        return (np.asarray(pixel) * self.mm_per_px) @ pose.rotation[:, :2].T + pose.translation_mm

    def pixel_of(self, origins_mm: Floats, directions: Floats) -> Floats:  # (..., 3) -> (..., 2)
        """Where rays that approach the screen meet its plane, within its edges or not."""
        pose = self.rig_from_screen
        start, step = (origins_mm - pose.translation_mm) @ pose.rotation, directions @ pose.rotation
        return (start[..., :2] - start[..., 2:] / step[..., 2:] * step[..., :2]) / self.mm_per_px

    def button_indices(self, pixels: Floats) -> NDArray[np.intp]:  # (N, 2) -> (N,)
        """The place of the first of `buttons` that holds each pixel, or -1."""
        if not self.buttons:
            return np.full(len(pixels), -1)
        corner, size = np.array(list(self.buttons.values())).reshape(-1, 2, 2).swapaxes(0, 1)
        inside = ((corner <= pixels[:, None]) & (pixels[:, None] <= corner + size)).all(axis=2)
        return np.where(inside.any(axis=1), inside.argmax(axis=1), -1)

    def button_at(self, pixel: ArrayLike) -> str | None:
        (index,) = self.button_indices(np.array([pixel]))
        return None if index < 0 else list(self.buttons)[index]


def size_from_diagonal(diagonal_in: float, pixels: tuple[int, int]) -> tuple[float, float]:
    """Width and height in millimetres, for square pixels."""
    pitch_mm = 25.4 * diagonal_in / math.hypot(*pixels)
    return pixels[0] * pitch_mm, pixels[1] * pitch_mm
