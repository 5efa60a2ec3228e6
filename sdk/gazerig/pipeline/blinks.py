"""One person's eyelids over time."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import fmean

from gazerig.face.eyelids import Eyes
from gazerig.geometry.ray import EyeState

# Gaps are fractions of the eye's width.
_TYPICAL_GAP = 0.28
_USUAL_GAP_RANGE = 0.16, 0.45
# The usual gap rises quickly and sinks slowly, so that looking down or dozing does not become usual.
_RISE_S, _SINK_S = 1.0, 20.0
_SHUT_GAP = 0.06
_CLOSED_BELOW, _OPEN_ABOVE = 0.2, 0.3

# Lids that fall to this share of their gap within this time may be starting a blink. If they do
# not close, it was a glance down, which is reported that much late.
_FALL, _FALL_S = 0.75, 0.06
# Jitter moves them this much too, so it counts only together with a gaze that drops.
_STIR = 0.95
_REOPENED, _REOPEN_S = 0.85, 0.2
# Eyes that stay closed for longer are not blinking.
LONGEST_BLINK_S = 0.5


class Eyelids:
    def __init__(self) -> None:
        self.state: EyeState = "unknown"
        self.openness: float | None = None
        self.blinking = False  # closing, closed or opening: the eyes' direction cannot be read
        self.stirring = False  # perhaps at the very start or end of a blink
        self._usual_gap = _TYPICAL_GAP
        self._time_s = -math.inf
        self._recent: deque[tuple[float, float]] = deque(maxlen=64)  # (time, gap)
        self._gap_before = 0.0
        self._onset_s = self._closed_s = -math.inf

    def update(self, eyes: Sequence[Eyes], time_s: float) -> None:
        elapsed_s, self._time_s = min(time_s - self._time_s, _REOPEN_S), time_s
        if not eyes:
            self.state, self.openness = "unknown", None
            self.blinking = self.stirring = False
            return
        legible = [each for each in eyes if each.legible]
        gap = fmean(each.gap for each in legible or eyes)
        openness = min(max((gap - _SHUT_GAP) / (self._usual_gap - _SHUT_GAP), 0.0), 1.0)
        shut = openness < (_OPEN_ABOVE if self.state == "closed" else _CLOSED_BELOW)
        self.state = "unknown" if not legible else "closed" if shut else "open"
        self.openness = openness if legible else None

        while len(self._recent) > 1 and time_s - self._recent[0][0] > _FALL_S:
            self._recent.popleft()
        widest = max((earlier for _, earlier in self._recent), default=0.0)
        self._recent.append((time_s, gap))
        if not (self.blinking or self.stirring):
            self._onset_s, self._gap_before = time_s, widest or self._usual_gap
        falling = gap < _FALL * widest
        # Shut lids have less contrast than an open eye, so a dim blink may be illegible throughout.
        brief = (falling or self.blinking) and time_s - self._onset_s <= LONGEST_BLINK_S - _REOPEN_S
        if shut and (legible or brief):
            self._closed_s = time_s
        regaining = self._gap_before if time_s - self._closed_s <= _REOPEN_S else 0.0
        self.blinking = self.state == "closed" or falling or gap < _REOPENED * regaining
        self.stirring = gap < _STIR * max(widest, regaining)

        if legible and not self.blinking:
            rate = elapsed_s / (_RISE_S if gap > self._usual_gap else _SINK_S)
            low, high = _USUAL_GAP_RANGE
            self._usual_gap = min(max(self._usual_gap + rate * (gap - self._usual_gap), low), high)
