"""OpenCV's lens models, between ideal image points (x/z, y/z) and distorted ones."""

from typing import Literal

import cv2
import numpy as np

from gazerig.geometry.angles import Floats

Lens = Literal["pinhole", "fisheye"]

COEFFICIENT_COUNTS: dict[str, tuple[int, ...]] = {"pinhole": (0, 4, 5, 8, 12, 14), "fisheye": (4,)}

_ZERO = np.zeros(3)
# OpenCV's default of five steps leaves pixels of error in the corners of a wide lens.
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-4)
# OpenCV 5 folded the first of these into the second.
_undistort_points = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


def distort(points: Floats, lens: Lens, coefficients: Floats) -> Floats:  # (N, 3) -> (N, 2)
    """Written out, because OpenCV's Python binding also computes a Jacobian for every point."""
    if lens == "fisheye":
        return _distort_fisheye(points, coefficients)
    if coefficients[8:].any():
        distorted, _ = cv2.projectPoints(points[:, None], _ZERO, _ZERO, np.eye(3), coefficients)
        return np.asarray(distorted[:, 0], np.float64)
    k1, k2, p1, p2, k3, k4, k5, k6 = [*coefficients.tolist(), 0, 0, 0, 0][:8]
    x, y = ideal = points.T[:2] / points[:, 2]
    r2 = x * x + y * y
    gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    if k4 or k5 or k6:
        gain /= 1 + r2 * (k4 + r2 * (k5 + r2 * k6))
    return (ideal * (gain + 2 * p2 * x + 2 * p1 * y) + r2 * np.array([[p2], [p1]])).T


def undistort(pixels: Floats, matrix: Floats, lens: Lens, coefficients: Floats) -> Floats:
    """(N, 2) pixels to (N, 2) ideal image points."""
    if lens == "fisheye":
        ideal = cv2.fisheye.undistortPoints(pixels[:, None], matrix, coefficients)
    else:
        ideal = _undistort_points(
            pixels[:, None], matrix, coefficients, R=None, P=None, criteria=_UNTIL_CONVERGED
        )
    return np.asarray(ideal, np.float64).reshape(-1, 2)


def turned(coefficients: Floats, lens: Lens, turn: Floats) -> Floats:  # turn: (2, 2)
    """The same lens for a picture that is turned about its axis."""
    result = coefficients.copy()
    if lens == "pinhole":
        # The tangential terms (p2, p1) and the prism terms (s1, s3), (s2, s4) turn as vectors.
        for pair in [3, 2], [8, 10], [9, 11]:
            if max(pair) < len(result):
                result[pair] = turn @ coefficients[pair]
    return result


def _distort_fisheye(points: Floats, coefficients: Floats) -> Floats:
    k1, k2, k3, k4 = coefficients.tolist()
    radius = np.hypot(points[:, 0], points[:, 1])
    angle = np.arctan2(radius, points[:, 2])
    a2 = angle * angle
    bent = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
    return points[:, :2] * (bent / np.maximum(radius, 1e-300))[:, None]
