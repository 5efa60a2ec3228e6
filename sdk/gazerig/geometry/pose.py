"""Rigid transforms."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gazerig.geometry.angles import Floats
from gazerig.geometry.rotations import Rotations


@dataclass(frozen=True, eq=False)
class Pose:
    """`b_from_a`: takes points in frame a to frame b. `Pose()` is the identity."""

    rotation: Rotations = field(default_factory=lambda: np.eye(3))  # (3, 3)
    translation_mm: Floats = field(default_factory=lambda: np.zeros(3))  # (3,): a's origin in b

    def __matmul__(self, other: "Pose") -> "Pose":
        """`c_from_b @ b_from_a` is `c_from_a`."""
        return Pose(self.rotation @ other.rotation, self.apply(other.translation_mm))

    def apply(self, points_mm: ArrayLike) -> Floats:  # (..., 3)
        return np.asarray(points_mm) @ self.rotation.T + self.translation_mm

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.translation_mm)
