"""Named parts of a cabin or a room: flat faces in space, or a range of directions."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from gazerig.geometry import Floats, pitch_yaw_from_direction

_Angle = Annotated[float, Meta(ge=-180, le=180)]
Range = tuple[_Angle, _Angle]


class Directions(Struct, kw_only=True, forbid_unknown_fields=True):
    """Ranges of angles from straight ahead, which must all hold. Right and up are positive."""

    yaw_deg: Range | None = None
    pitch_deg: Range | None = None
    plane_deg: Range | None = None  # the slope of the plane through the left-right axis

    def __post_init__(self) -> None:
        for name in ("yaw_deg", "pitch_deg", "plane_deg"):
            limits = getattr(self, name)
            if limits and limits[0] >= limits[1]:
                raise ValueError(f"`{name}` is {list(limits)}, but must go from low to high")

    @property
    def limited(self) -> bool:
        return bool(self.yaw_deg or self.pitch_deg or self.plane_deg)

    def contains(self, angles_deg: Floats) -> NDArray[np.bool_]:  # (N, 3), from `angles_deg`
        inside = np.ones(len(angles_deg), bool)
        for angle, limits in zip(
            angles_deg.T, (self.pitch_deg, self.yaw_deg, self.plane_deg), strict=True
        ):
            if limits:
                inside &= (limits[0] <= angle) & (angle <= limits[1])
        return inside


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    kind: str  # what attention presets know it by
    faces_mm: tuple[Floats, ...] = ()  # polygons (K, 3) in the rig's frame
    directions: Directions | None = None


def angles_deg(direction_in_scene: Floats) -> Floats:  # (N, 3) -> (N, 3): pitch, yaw, plane
    plane = np.arctan2(-direction_in_scene[:, 1:2], -direction_in_scene[:, 2:])
    return np.degrees(np.concatenate([pitch_yaw_from_direction(direction_in_scene), plane], axis=1))


def box_faces(corner_mm: Floats, opposite_mm: Floats) -> list[Floats]:  # six of (4, 3)
    ends = np.array([corner_mm, opposite_mm])
    picks = [np.array([[side, 0, 0], [side, 0, 1], [side, 1, 1], [side, 1, 0]]) for side in (0, 1)]
    return [ends[np.roll(pick, axis, axis=1), [0, 1, 2]] for axis in range(3) for pick in picks]
