"""How long something has been so, by the clock and not by counting frames."""

import math

from gazerig.errors import GazeError

# Timestamps are sums of fractions that floats cannot hold, and logs round them.
EPSILON_S = 1e-4
# One frame says nothing of the time up to the next. This much of that time is forgiven.
_FORGIVEN_FRAME_S = 0.2


def checked_time(time_s: float | None, previous_s: float) -> float:
    if time_s is None or not math.isfinite(time_s):
        raise GazeError(f"The time is {time_s}. Timers need a timestamp in seconds on every ray.")
    if time_s < previous_s:
        raise GazeError(
            f"Time went back from {previous_s:.3f} s to {time_s:.3f} s. "
            "Timers take one recording at a time, in order."
        )
    return time_s


class Spell:
    """A stretch in which a condition holds. An interruption under `gap_s` does not end it."""

    def __init__(self, gap_s: float) -> None:
        self.since_s: float | None = None
        self.holds = False
        self._gap_s = gap_s
        self._broken_s: float | None = None
        self._time_s = 0.0

    def update(self, time_s: float, holds: bool) -> None:
        if not holds and self._broken_s is None:
            self._broken_s = time_s
        if self._broken_s is not None:
            forgiven_s = min(time_s - self._time_s, _FORGIVEN_FRAME_S) if holds else 0
            if time_s - self._broken_s - forgiven_s >= self._gap_s - EPSILON_S:
                self.since_s = None
        if holds:
            self._broken_s = None
            if self.since_s is None:
                self.since_s = time_s
        self.holds, self._time_s = holds, time_s

    def elapsed_s(self, time_s: float) -> float:
        return 0.0 if self.since_s is None else time_s - self.since_s

    def lasted(self, time_s: float, duration_s: float | None) -> bool:
        """Whether it held at the last update, and is this old by `time_s`."""
        if duration_s is None or not self.holds:
            return False
        return self.elapsed_s(time_s) >= duration_s - EPSILON_S
