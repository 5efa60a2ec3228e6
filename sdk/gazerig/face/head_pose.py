"""Metric head pose from one camera's landmarks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazerig.face.landmarks import Layout
from gazerig.geometry import Camera, Floats, Pose, Rotations

# A point this far from where the rigid face has it counts half.
_OUTLIER_MM = 4.0
_MAX_RESIDUAL_MM = 12.0


@dataclass(frozen=True, eq=False)
class HeadFit:
    cam_from_head: Pose  # at the distance at which a face of generic size would look like this
    facing: float  # the cosine between the nose and the way to the camera


def fit_head(landmarks: Floats, camera: Camera, layout: Layout) -> HeadFit | None:
    """A robust fit of the layout's rigid points; None if the landmarks are not shaped like it."""
    seen = landmarks.take(layout.fitted, axis=0)
    if not np.isfinite(seen).all():
        return None
    model, weights, to_centre = layout.rigid
    rays = camera.unproject(seen[:, :2])
    axis = to_centre @ rays[:14]
    axis /= math.sqrt(axis @ axis)
    depth = seen[:, 2] if seen.shape[1] == 3 else _depth_from_pnp(rays, axis, model, weights)
    # The face as it would stand at a distance of 1.
    points = rays * ((1 + depth) / (rays @ axis))[:, None]

    # Points are columns here, so that each step runs along one long row.
    both = np.ascontiguousarray(np.concatenate([points, model], axis=1).T)
    for _ in range(2):
        share = weights / weights.sum()
        centred = both - (both @ share)[:, None]
        moments = (centred * share) @ centred[3:].T
        rotation = nearest_rotation(moments[:3])
        spread = float(np.vdot(rotation, moments[:3]))
        if not spread > 1e-6:
            return None
        mm_per_unit = float(moments[3:].trace()) / spread
        misses = (rotation.T * mm_per_unit) @ centred[:3] - centred[3:]
        squares = np.einsum("in,in->n", misses, misses)
        weights = weights / (1 + squares / _OUTLIER_MM**2)
    if share @ squares > _MAX_RESIDUAL_MM**2:
        return None

    centre = to_centre @ points[:14] * mm_per_unit
    if layout.correction is not None:
        error = viewpoint_terms(axis @ rotation) @ layout.correction
        centre = (centre + rotation @ error[3:6]) * math.exp(error[6])
        rotation = rotation @ cv2.Rodrigues(error[:3])[0]
    return HeadFit(Pose(rotation, centre), float(axis @ rotation[:, 2]))


def viewpoint_terms(axis_in_head: Floats) -> Floats:  # (3,) -> (10,)
    """The terms of a layout's `correction`, from the camera's line of sight in the head's frame."""
    x, y, _ = axis_in_head.tolist()
    return np.array([1, x, y, x * x, x * y, y * y, x**3, x * x * y, x * y * y, y**3])


def nearest_rotation(matrix: Floats) -> Rotations:
    """Of a sum of rotations this is their mean; of a covariance, the rotation that aligns it."""
    _, u, vt = cv2.SVDecomp(matrix)
    if cv2.determinant(matrix) < 0:
        u[:, 2] *= -1
    return np.asarray(u @ vt, np.float64)


def _depth_from_pnp(rays: Floats, axis: Floats, model: Floats, weights: Floats) -> Floats:
    """For landmarks without depth, that of the rigid face which projects onto them best."""
    depth = np.zeros(len(rays))
    # The second pass leaves out what the first could not explain, such as points under a hand.
    trusted = weights > 0
    for _ in range(2):
        try:
            found, turn, shift = cv2.solvePnP(
                model[trusted], rays[trusted, :2], np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP
            )
        except cv2.error:  # the points coincide
            break
        if not found:
            break
        posed = model @ cv2.Rodrigues(turn)[0].T + shift.ravel()
        along = posed @ axis
        depth = along / np.average(along, weights=weights) - 1
        miss_mm = np.linalg.norm(rays * posed[:, 2:] - posed, axis=1)
        trusted &= miss_mm <= max(_OUTLIER_MM, 2 * float(np.median(miss_mm[trusted])))
    return depth
