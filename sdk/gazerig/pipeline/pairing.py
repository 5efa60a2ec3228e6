"""Which frames show the same moment, and what time it is."""

import math
import time
from collections.abc import Mapping, Sequence
from numbers import Real

from gazerig.errors import GazeError

# Frames without timestamps count as this far apart when faces are followed through them.
_UNTIMED_STEP_S = 1 / 30
# A clock that goes back by more than this has started again, as a looped video's does.
_RESTART_S = 0.5
# Forgives the rounding of stamps that are exactly the allowed skew apart.
_SLACK_S = 1e-6


def checked_timestamps(
    timestamps: Sequence[float | None], views: Sequence[int], cameras: int
) -> dict[int, float]:
    """Each view's time. One whose frame is missing need have none."""
    if not hasattr(timestamps, "__len__") or len(timestamps) != cameras:
        raise GazeError(
            f"timestamps is {timestamps!r}, but must be a list of {cameras}: one time in seconds "
            "for each camera, or None where its frame is missing."
        )
    times: dict[int, float] = {}
    for view, stamp in enumerate(timestamps):
        if stamp is None and view not in views:
            continue
        if not isinstance(stamp, Real) or not math.isfinite(stamp):
            raise GazeError(f"timestamps[{view}] is {stamp!r}, but must be a time in seconds.")
        times[view] = float(stamp)
    return times


def moments(
    times_s: Mapping[int, float], previous_s: Mapping[int, float], max_skew_s: float
) -> list[list[int]]:
    """The views in groups that lie within the skew: the largest first, and of those the newest.

    A group of frames that were all seen before is from cameras that have stopped, and is left out
    while any other camera runs.
    """
    left, groups = set(times_s), []
    while left:
        windows = [
            [view for view in left if 0 <= times_s[last] - times_s[view] <= max_skew_s + _SLACK_S]
            for last in sorted(left, key=lambda view: -times_s[view])
        ]
        largest = max(windows, key=len)
        groups.append(sorted(largest))
        left.difference_update(largest)
    fresh = [group for group in groups if any(times_s[v] != previous_s.get(v) for v in group)]
    return fresh or groups


class Clock:
    """The pipeline's time, which never goes back, from the cameras' timestamps."""

    def __init__(self, max_skew_s: float) -> None:
        self.time_s = -math.inf
        self.timed = False  # these frames have times of their own
        self.advanced = False  # and are later than any before
        self._max_skew_s = max_skew_s
        self._stamps_s: dict[int, float] | None = None

    def tick(
        self, views: Sequence[int], stamps_s: Mapping[int, float] | None
    ) -> tuple[list[list[int]], bool]:
        """The views by moment, and whether time has started again."""
        previous_s = self._stamps_s
        if stamps_s is None and previous_s and not views:
            return [[]], False
        if stamps_s is None:
            self.time_s = max(self.time_s + _UNTIMED_STEP_S, 0.0) if previous_s is None else 0.0
            self.timed, self.advanced, self._stamps_s = False, False, None
            return [list(views)], previous_s is not None
        known_s, oldest_s = previous_s or {}, self.time_s - self._max_skew_s - _SLACK_S
        running_s = {
            view: stamps_s[view]
            for view in views
            if stamps_s[view] != known_s.get(view) or stamps_s[view] >= oldest_s
        }
        groups = moments(running_s, known_s, self._max_skew_s) or [[]]
        blank_s = max([self.time_s if previous_s else -math.inf, *stamps_s.values()])
        now_s = max((stamps_s[view] for view in groups[0]), default=blank_s)
        restarted = previous_s is None or now_s < self.time_s - _RESTART_S
        self.timed = any(stamp != known_s.get(view) for view, stamp in stamps_s.items())
        self.advanced = restarted or now_s > self.time_s
        if self.advanced:
            self.time_s = now_s
        self._stamps_s = {**({} if restarted else known_s), **stamps_s}
        return groups, restarted

    def ray_time_s(self) -> float:
        return self.time_s if self._stamps_s else time.monotonic()
