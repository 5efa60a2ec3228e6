"""A screen's pose from points that someone looked at."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gazerig.errors import GazeError
from gazerig.geometry import Floats, Pose, Ray, angle_between_deg, unit
from gazerig.geometry.angles import checked_floats
from gazerig.scene.screen import Screen

MIN_POINTS = 5
_MAX_ERROR_DEG = 6.0
_INLIER = np.radians(2)


def fit_screen(screen: Screen, rays: Sequence[Ray], pixels: ArrayLike) -> tuple[Screen, float]:
    """The screen where the rays say that it is, and their median miss in degrees.

    Only its size and pixels are used, not its pose. Calibrate the person first, by looking at
    the camera: their bias would otherwise become part of the pose.
    """
    from scipy.optimize import least_squares

    looked_at = checked_floats(pixels, (2,), "pixels").reshape(-1, 2)
    if len(looked_at) != len(rays):
        raise GazeError(f"There are {len(rays)} rays but {len(looked_at)} pixels. Give one each.")
    usable = [i for i, ray in enumerate(rays) if ray.valid and ray.basis == "gaze"]
    distinct = np.unique(looked_at[usable], axis=0)
    if len(distinct) < MIN_POINTS or (
        np.linalg.svd(distinct - distinct.mean(axis=0))[1][1] < 0.1 * min(screen.pixels)
    ):
        raise GazeError(
            f"The gaze was measured on {len(distinct)} points. A screen's pose needs {MIN_POINTS} "
            "or more that are not on one line, such as its corners and its centre."
        )
    origins_mm = np.array([rays[i].origin_mm for i in usable], float)
    directions = unit(np.array([rays[i].direction for i in usable], float))
    flat_mm = looked_at[usable] * screen.mm_per_px
    middle_mm = flat_mm.mean(axis=0)
    flat_mm -= middle_mm

    def towards(pose: Floats) -> Floats:  # a rotation vector, then the points' middle in metres
        return flat_mm @ cv2.Rodrigues(pose[:3])[0][:, :2].T + 1000 * pose[3:] - origins_mm

    forward = unit(directions.mean(axis=0))
    distance_mm = np.sqrt(flat_mm.var(axis=0).sum() / max(directions.var(axis=0).sum(), 1e-6))
    # The rotation that best lays the points on the directions, as if the screen faced the viewer.
    left, _, right = np.linalg.svd((directions - forward).T @ flat_mm, full_matrices=False)
    axes = left @ right
    facing = np.column_stack([axes, np.cross(*axes.T)])
    centre_m = (origins_mm.mean(axis=0) + distance_mm * forward) / 1000
    # A plane seen from one place has two likely tilts, so start from each side.
    starts = [facing @ cv2.Rodrigues(0.5 * side)[0] for side in (*np.eye(3)[:2], *-np.eye(3)[:2])]
    fits = [
        least_squares(
            lambda pose: (unit(towards(pose)) - directions).ravel(),
            np.concatenate([cv2.Rodrigues(start)[0].ravel(), centre_m]),
            loss="soft_l1",
            f_scale=_INLIER,
        )
        for start in starts
    ]
    best = min(fits, key=lambda fit: fit.cost).x
    rotation = cv2.Rodrigues(best[:3])[0]
    error_deg = float(np.median(angle_between_deg(towards(best), directions)))
    spread_deg = float(np.median(angle_between_deg(directions, forward)))
    if error_deg > min(_MAX_ERROR_DEG, spread_deg / 2) or rotation[:, 2] @ forward <= 0:
        raise GazeError(
            f"No screen of this size that faces the person fits the gaze (it misses by "
            f"{error_deg:.1f}°). Check that each ray has its own pixel and that the person looked."
        )
    pose = Pose(rotation, 1000 * best[3:] - rotation[:, :2] @ middle_mm)
    return replace(screen, rig_from_screen=pose), error_deg
