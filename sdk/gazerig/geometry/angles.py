"""Gaze directions and their angles. Looking into the lens is (0, 0, -1): pitch 0, yaw 0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.errors import GazeError

Floats = NDArray[np.floating[Any]]


def checked_floats(values: ArrayLike, last_axes: tuple[int, ...], name: str) -> Floats:
    """`values` as finite float64 numbers of shape (..., *last_axes), or an error naming them."""
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise GazeError(f"{name} must be an array of real numbers: {error}") from error
    if array.shape[array.ndim - len(last_axes) :] != last_axes:
        wanted = ", ".join(map(str, last_axes))
        raise GazeError(f"{name} has shape {array.shape}, but must be (..., {wanted}).")
    if not np.isfinite(array).all():
        raise GazeError(f"{name} holds NaN or infinity. Every number must be finite.")
    return array


def unit(vectors: ArrayLike) -> Floats:  # (..., 3)
    array = np.asarray(vectors)
    return array / np.sqrt((array * array).sum(-1, keepdims=True))


def direction_from_pitch_yaw(pitch_yaw: ArrayLike) -> Floats:  # (..., 2) -> (..., 3)
    """Positive pitch is up, and positive yaw is image-left. Radians."""
    sin, cos = np.sin(pitch_yaw), np.cos(pitch_yaw)
    direction = np.empty((*sin.shape[:-1], 3), sin.dtype)
    direction[..., 0] = cos[..., 0] * sin[..., 1]
    direction[..., 1] = sin[..., 0]
    direction[..., 2] = cos[..., 0] * cos[..., 1]
    return -direction


def pitch_yaw_from_direction(direction: ArrayLike) -> Floats:  # (..., 3) -> (..., 2)
    """The direction may have any length."""
    backward = -np.asarray(direction)
    x, y, z = backward[..., 0], backward[..., 1], backward[..., 2]
    return np.stack([np.arctan2(y, np.hypot(x, z)), np.arctan2(x, z)], axis=-1)


def angle_between_deg(a: ArrayLike, b: ArrayLike) -> Floats:  # (..., 3) each -> (...)
    """Exact near 0° and 180° too, where the arccosine of a dot product is not."""
    first, second = unit(np.asarray(a, np.float64)), unit(np.asarray(b, np.float64))
    apart = np.linalg.norm(first - second, axis=-1)
    return np.degrees(2 * np.arctan2(apart, np.linalg.norm(first + second, axis=-1)))
