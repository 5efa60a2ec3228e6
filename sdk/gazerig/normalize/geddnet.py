"""The GEDDNet recipe: grey, equalized crops of the face and of each eye, from eye points alone."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.errors import GazeError
from gazerig.geometry import Camera, Floats, unit
from gazerig.geometry.angles import checked_floats
from gazerig.normalize.view import NormalizedView
from gazerig.normalize.warp import Image, rotation_towards, warp

SHAPES = {"face": (96, 96), "left_eye": (64, 96), "right_eye": (64, 96)}  # (height, width)

# The histogram is taken over a window this much larger than the crop.
_WINDOW_PER_CROP = 1.25


def normalize(
    frame: Image,  # BGR or grey
    camera: Camera,
    eye_points_px: ArrayLike,  # (12, 2): six an eye, image-left eye first, corners at 0 and 3
) -> NormalizedView:
    points = checked_floats(eye_points_px, (12, 2), "eye_points_px")
    rays = unit(camera.unproject(points)).reshape(2, 6, 3)
    eyes = rays.mean(axis=1)
    if not (rays[:, 0] != rays[:, 3]).any(axis=-1).all() or (eyes[0] == eyes[1]).all():
        raise GazeError("Two eye corners, or the two eyes, are at the same point.")
    normalized_from_cam = rotation_towards(eyes.mean(axis=0), eyes[1] - eyes[0])
    turned = rays @ normalized_from_cam.T
    right, left = turned[..., :2] / turned[..., 2:]

    def crop(name: str, start: Floats, end: Floats, span_px: float, drop_px: float) -> Image:
        height, width = SHAPES[name]
        window = round(width * _WINDOW_PER_CROP), round(height * _WINDOW_PER_CROP)
        middle = np.array(window) / 2 + [0, drop_px]
        window_from_cam = _similarity(start, end, span_px, middle) @ normalized_from_cam
        return _equalized_middle(warp(frame, camera, window_from_cam, window), height, width)

    patches = {
        "face": crop("face", right.mean(axis=0), left.mean(axis=0), 32, -5),
        "left_eye": crop("left_eye", left[0], left[3], 67.2, 5),
        "right_eye": crop("right_eye", right[0], right[3], 67.2, 5),
    }
    return NormalizedView(patches, normalized_from_cam)


def _similarity(start: Floats, end: Floats, span_px: float, middle_px: Floats) -> Floats:
    """Lays two points level and `span_px` apart, about `middle_px`."""
    along = end - start
    a, b = along * span_px / (along @ along)
    linear = np.array([[a, b], [-b, a]])
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, middle_px - linear @ (start + end) / 2
    return matrix


def _equalized_middle(window: Image, height: int, width: int) -> NDArray[np.uint8]:
    grey = cv2.cvtColor(window, cv2.COLOR_BGR2GRAY) if window.ndim == 3 else window
    top, left = (grey.shape[0] - height) // 2, (grey.shape[1] - width) // 2
    return np.array(cv2.equalizeHist(grey)[top : top + height, left : left + width], np.uint8)
