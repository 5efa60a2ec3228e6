"""How far the eyes are open in one frame, and whether the picture shows it at all."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazerig.face.finder import Sighting
from gazerig.face.landmarks import Layout
from gazerig.normalize.warp import Image

_MIN_EYE_PX = 10.0
# An eye's contrast, in grey levels and against the noise on the cheek below it.
_MIN_CONTRAST = 2.0
_MIN_CONTRAST_PER_NOISE = 1.5
# Behind dark glasses an eye is far darker and flatter than the cheek is bright.
_SHADED_LEVEL, _SHADED_CONTRAST = 0.4, 0.08
_EYE_SAMPLES = 16, 8
_CHEEK_PX = 6
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)
# The mean absolute response of that filter, applied both ways, to noise of deviation 1.
_RESPONSE_TO_NOISE = 6 * math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class Eyes:
    gap: float  # between the lids, as a fraction of the eye's width
    legible: bool  # large, bright and clean enough for the gap to be believed
    hidden: bool  # behind dark glasses, or beyond the frame's edge


def look_at_eyes(frame: Image, sighting: Sighting, layout: Layout) -> Eyes:
    points = sighting.landmarks_px[layout.fitted[:14]].tolist()
    in_head = sighting.fit.eyes_in_head_mm.tolist()
    to_cheek = [
        0.7 * ((points[12][i] + points[13][i]) / 2 - (points[0][i] + points[9][i]) / 2)
        for i in (0, 1)
    ]
    widths_px = [math.dist(points[first], points[first + 3]) for first in (0, 6)]
    gaps, weights, legible, shown = 0.0, 0.0, False, False
    for first, width_px in zip((0, 6), widths_px, strict=True):
        x, y = ((a + b) / 2 for a, b in zip(points[first], points[first + 3], strict=True))
        # On a turned head the far eye is narrow, and partly behind the nose.
        if width_px < 0.6 * max(widths_px):
            continue
        eye = _grey_around(frame, x, y, 0.5 * width_px, 0.25 * width_px)
        if eye is None:
            continue
        cheek = _grey_around(frame, x + to_cheek[0], y + to_cheek[1], _CHEEK_PX, _CHEEK_PX)
        level, contrast = _level_and_contrast(eye)
        skin, noise = (level, 0.0) if cheek is None else _level_and_noise(cheek)
        if level < _SHADED_LEVEL * skin and contrast < _SHADED_CONTRAST * skin:
            continue
        shown = True
        legible |= width_px >= _MIN_EYE_PX and contrast >= max(
            _MIN_CONTRAST, _MIN_CONTRAST_PER_NOISE * noise
        )
        left, upper_a, upper_b, right, lower_b, lower_a = in_head[first : first + 6]
        gap_mm = (lower_a[1] + lower_b[1] - upper_a[1] - upper_b[1]) / 2
        gaps += width_px**2 * gap_mm / max(math.dist(left, right), 1.0)
        weights += width_px**2
    return Eyes(max(gaps / weights, 0.0) if weights else 0.0, legible, not shown)


def _grey_around(frame: Image, x: float, y: float, across: float, down: float) -> Image | None:
    """None unless the whole box is in the frame."""
    left, right, top, bottom = (
        int(x - across),
        int(x + across) + 2,
        int(y - down),
        int(y + down) + 2,
    )
    if left < 0 or top < 0 or right > frame.shape[1] or bottom > frame.shape[0]:
        return None
    part = frame[top:bottom, left:right]
    return cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.ndim == 3 else part


def _level_and_contrast(grey: Image) -> tuple[float, float]:
    mean, deviation = cv2.meanStdDev(cv2.blur(cv2.resize(grey, _EYE_SAMPLES), (2, 2)))
    return mean.item(), deviation.item()


def _level_and_noise(grey: Image) -> tuple[float, float]:
    """Immerkær's estimate, which smooth shading and straight edges do not raise."""
    response = cv2.sepFilter2D(grey, cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    return cv2.mean(grey)[0], cv2.norm(response, cv2.NORM_L1) / response.size / _RESPONSE_TO_NOISE
