"""Smooth a direction by time, and let saccades through whole."""

import math

import numpy as np

from gazerig.geometry import Floats, unit

# A step of this many times the usual jitter is a saccade, within these bounds.
_SACCADE_PER_JITTER = 4.0
_SACCADE_DEG = 2.0, 7.0
_JITTER_MEMORY_S = 1.0
# Two sets of views differ by a bias. It is taken out when they change, and fades in this time.
_HANDOVER_S = 0.3
# When the old views are gone, a larger step than this is taken for the eyes' own.
_MAX_BLIND_HANDOVER_DEG = 8.0


class Smoother:
    def __init__(self) -> None:
        self._direction: Floats | None = None
        self._time_s = -math.inf
        self._offset = np.zeros(3)
        self._jitter_deg = 1.0

    def restart(self) -> None:
        self._direction, self._offset = None, np.zeros(3)

    def hand_over(self, new: Floats, old: Floats | None, time_s: float) -> None:
        """The views change now. `old` is what the previous ones read now, if they still can."""
        if self._direction is None or time_s - self._time_s > _HANDOVER_S:
            return
        if old is not None:
            self._offset = self._offset + old - new
        elif _apart_deg(self._direction, new) < _MAX_BLIND_HANDOVER_DEG:
            self._offset = self._direction - new
        else:
            self._offset = np.zeros(3)

    def add(self, direction: Floats, time_s: float, smoothing_s: float) -> Floats:
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        if self._direction is None or smoothing_s == 0:
            self._direction = direction.copy()
            return direction.copy()
        self._offset = self._offset * math.exp(-elapsed_s / _HANDOVER_S)
        target = direction + self._offset
        step_deg = _apart_deg(self._direction, target)
        low, high = _SACCADE_DEG
        saccade_deg = min(max(_SACCADE_PER_JITTER * self._jitter_deg, low), high)
        if step_deg < saccade_deg:
            memory = math.exp(-elapsed_s / _JITTER_MEMORY_S)
            self._jitter_deg = memory * self._jitter_deg + (1 - memory) * step_deg
        # The old direction's share fades with time, and to nothing as the step nears a saccade.
        kept = math.exp(-elapsed_s / smoothing_s) * min(max(2 - 2 * step_deg / saccade_deg, 0), 1)
        self._direction = unit(kept * self._direction + (1 - kept) * target)
        return self._direction.copy()


def _apart_deg(a: Floats, b: Floats) -> float:
    """The chord, which is the angle for the small steps that matter here."""
    return math.degrees(math.dist(a.tolist(), b.tolist()))
