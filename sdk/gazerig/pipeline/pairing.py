"""Which frames show the same moment."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

from gazerig.errors import GazeError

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
