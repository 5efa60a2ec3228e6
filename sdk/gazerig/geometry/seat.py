"""The volume in which the person of interest holds their head."""

from dataclasses import dataclass

import numpy as np

from gazerig.errors import GazeError
from gazerig.geometry.angles import Floats, checked_floats


@dataclass(frozen=True)
class Seat:
    """A box along the axes of the rig's frame."""

    centre_mm: tuple[float, float, float]
    size_mm: tuple[float, float, float]

    def __post_init__(self) -> None:
        centre = checked_floats(self.centre_mm, (3,), "The seat's centre_mm")
        size = checked_floats(self.size_mm, (3,), "The seat's size_mm")
        if centre.ndim != 1 or size.ndim != 1 or (size <= 0).any():
            raise GazeError(
                f"The seat has centre_mm {self.centre_mm} and size_mm {self.size_mm}. "
                "Give three numbers for each, with every size above zero."
            )

    def contains(self, point_mm: Floats, margin_mm: float = 0.0) -> bool:
        return bool((2 * (np.abs(point_mm - self.centre_mm) - margin_mm) <= self.size_mm).all())
