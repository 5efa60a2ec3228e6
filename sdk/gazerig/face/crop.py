"""Cut a face out of a frame by one affine map, as a camera that faced it would show it."""

import cv2
import numpy as np

from gazerig.geometry import Camera, Floats
from gazerig.geometry.camera import Size
from gazerig.normalize.warp import Image

# Three rows in the camera's frame: a rectangle's middle, and from there the way to its right edge
# and to its lower edge.
Window = Floats


# The middle, then the right, left, lower and upper edge.
CROSS = np.array([[1, 0, 0], [1, 1, 0], [1, -1, 0], [1, 0, 1], [1, 0, -1]], np.float64)
_FROM_DOUBLED = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])


def frame_from_crop(window: Window, camera: Camera, size_px: Size) -> Floats:  # (2, 3)
    """It takes out the stretch of a wide lens's edge, at no cost for each pixel."""
    middle, right, left, below, above = camera.project(CROSS @ window).tolist()
    width, height = size_px
    rows = []
    for i in 0, 1:
        across, down = (right[i] - left[i]) / width, (below[i] - above[i]) / height
        rows.append([across, down, middle[i] - (across * (width - 1) + down * (height - 1)) / 2])
    return np.array(rows)


def crop(frame: Image, affine: Floats, size_px: Size) -> Image:
    return cv2.warpAffine(frame, affine, size_px, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def grey_crop(frame: Image, affine: Floats, size_px: Size) -> Image:
    """Drawn twice as large and halved, which averages out the noise and detail of a large face."""
    doubled = crop(frame, affine @ _FROM_DOUBLED, (2 * size_px[0], 2 * size_px[1]))
    grey = cv2.cvtColor(doubled, cv2.COLOR_BGR2GRAY) if doubled.ndim == 3 else doubled
    return cv2.resize(grey, size_px)
