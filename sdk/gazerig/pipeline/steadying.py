"""What one person's rays remember from moment to moment."""

import math
from dataclasses import dataclass, field, replace

from gazerig.geometry import Floats, Ray
from gazerig.pipeline.blinks import LONGEST_BLINK_S, Eyelids
from gazerig.pipeline.smoothing import Smoother

_DROP = math.radians(3)


@dataclass(eq=False)
class Steadying:
    eyelids: Eyelids = field(default_factory=Eyelids)
    smoother: Smoother = field(default_factory=Smoother)
    views: tuple[int, ...] = ()  # of the last gaze
    _basis: str | None = None
    _direction: Floats | None = None  # the last gaze
    _sigma_deg: float | None = None
    _gaze_s: float = -math.inf

    def holds(self, ray: Ray) -> bool:
        """Whether the last gaze stands in for this moment's."""
        assert ray.direction is not None and ray.time_s is not None and ray.rig_from_head
        if self._direction is None or ray.time_s - self._gaze_s > LONGEST_BLINK_S:
            return False
        if self.eyelids.stirring and not self.eyelids.blinking and ray.basis == "gaze":
            drop = (ray.direction - self._direction) @ ray.rig_from_head.rotation[:, 1]
            return bool(drop > _DROP)
        return self.eyelids.blinking

    def steadied(self, ray: Ray, smoothing_s: float) -> Ray:
        """This moment's own valid ray, carried through a blink or smoothed."""
        assert ray.direction is not None and ray.time_s is not None
        if self._direction is not None and self.holds(ray):
            raw = ray.raw_direction if ray.basis == "gaze" else self._direction.copy()
            return replace(
                ray,
                basis="held",
                reason="blink",
                direction=self._direction.copy(),
                raw_direction=raw,
                uncalibrated_direction=None,
                views=self.views,
                sigma_deg=self._sigma_deg,
            )
        if ray.basis != self._basis:
            self._basis = ray.basis
            self.smoother.restart()
        direction = self.smoother.add(ray.direction, ray.time_s, smoothing_s)
        if ray.basis == "gaze":
            self._direction, self._sigma_deg = direction.copy(), ray.sigma_deg
            self._gaze_s, self.views = ray.time_s, ray.views
        return replace(ray, direction=direction)
