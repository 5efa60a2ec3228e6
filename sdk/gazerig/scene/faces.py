"""Many rays against many flat polygons at once."""

from collections.abc import Sequence

import numpy as np

from gazerig.geometry import Floats

_GRAZING = 1e-9


def plane_axes(polygon_mm: Floats) -> Floats:  # (K, 3) -> (3, 3)
    """Rows: two axes of the best-fitting plane, then its normal."""
    return np.linalg.svd(polygon_mm - polygon_mm.mean(axis=0))[2]


class Faces:
    """Directions are unit vectors. Polygons may be concave."""

    def __init__(self, polygons_mm: Sequence[Floats]) -> None:
        counts = [len(polygon) for polygon in polygons_mm]
        self._first_edge = np.cumsum([0, *counts[:-1]])
        self._face_of_edge = np.repeat(np.arange(len(counts)), counts)
        axes = np.array([plane_axes(polygon) for polygon in polygons_mm])
        centres = np.array([polygon.mean(axis=0) for polygon in polygons_mm])
        self.normals = axes[:, 2]  # (F, 3)
        self._axes = axes.transpose(1, 2, 0).copy()  # (3 axes, 3, F)
        self._offsets = np.einsum("fai,fi->af", axes, centres)[:, None]  # (3 axes, 1, F)

        self._starts = np.concatenate(polygons_mm)  # (E, 3)
        self._ends = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons_mm])
        (self._u0, self._v0), (u1, self._v1) = (
            np.einsum(
                "eai,ei->ae", axes[self._face_of_edge, :2], points - centres[self._face_of_edge]
            )
            for points in (self._starts, self._ends)
        )
        rise = self._v1 - self._v0
        self._run = (u1 - self._u0) / np.where(rise == 0, 1, rise)

    def distances_mm(self, origins_mm: Floats, directions: Floats) -> Floats:  # (N, 3) -> (N, F)
        """How far along each ray each face lies; infinite for a miss."""
        start, step = origins_mm @ self._axes - self._offsets, directions @ self._axes
        distances = -start[2] / np.where(np.abs(step[2]) < _GRAZING, np.nan, step[2])
        u, v = (start[:2] + distances * step[:2])[..., self._face_of_edge]
        crossed = ((self._v0 > v) != (self._v1 > v)) & (u < self._u0 + (v - self._v0) * self._run)
        inside = np.logical_xor.reduceat(crossed, self._first_edge, axis=1)
        return np.where(inside & (distances > 0), distances, np.inf)

    def nearest_deg(self, origins_mm: Floats, directions: Floats) -> Floats:  # (N, 3) -> (N,)
        """The angle by which each ray misses the nearest face, as seen from its origin."""
        edges = self._ends - self._starts
        # For a = start - origin and e = end - start, the cosine to a + t e has one turning point.
        ad = directions @ self._starts.T - (origins_mm * directions).sum(axis=1, keepdims=True)
        ed = directions @ edges.T
        ae = (self._starts * edges).sum(axis=1) - origins_mm @ edges.T
        aa = (
            (self._starts**2).sum(axis=1)
            - 2 * origins_mm @ self._starts.T
            + (origins_mm**2).sum(axis=1, keepdims=True)
        )
        ee = (edges**2).sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.clip((ad * ae - ed * aa) / (ed * ae - ad * ee), 0, 1)
            cosines = np.fmax(ad / np.sqrt(aa), (ad + t * ed) / np.sqrt(aa + t * (2 * ae + t * ee)))
        missed_deg = np.degrees(np.arccos(np.clip(np.fmax.reduce(cosines, axis=1), -1, 1)))
        return np.where(
            self.distances_mm(origins_mm, directions).min(axis=1) < np.inf, 0, missed_deg
        )
