"""The result of tracking one moment."""

from dataclasses import dataclass

from gazerig.geometry.angles import Floats


@dataclass(frozen=True, eq=False)
class Ray:
    """Where a person looks, in the rig's frame."""

    valid: bool
    reason: str | None = None  # why it is invalid, or less than a full reading
    time_s: float | None = None
    origin_mm: Floats | None = None  # (3,)
    direction: Floats | None = None  # (3,), out of the face
    views: tuple[int, ...] = ()  # the cameras that the direction came from
    sigma_deg: float | None = None
