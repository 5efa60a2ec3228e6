"""One person's eyelids over time. Gaps are in millimetres of the generic face."""

import math
from collections import deque
from collections.abc import Sequence

from gazerig.face.eyelids import Eyes, combined
from gazerig.geometry.ray import EyeState

_TYPICAL_GAP_MM = 7.5
_USUAL_GAP_MM = 4.0, 12.0
# The usual gap rises quickly and sinks slowly, so that dozing does not become usual.
_RISE_S, _SINK_S = 1.0, 20.0
# Eyes close when the gap and its error together are under the first, and open at the second.
_CLOSED_MM, _OPEN_MM = 1.8, 2.5

# Lids that fall to this share of their gap within this time may be starting a blink. If they do
# not close, it was a glance down, which is reported that much late.
_FALL, _FALL_S = 0.75, 0.06
# Jitter moves them this much too, so it counts only together with a gaze that drops, and only
# where frames come so fast that a wrongly held one costs little.
_STIR, _STIR_FRAME_S = 0.95, 0.11
_REOPENED, _REOPEN_S = 0.8, 0.2
# Eyes that stay closed for longer are not blinking.
LONGEST_BLINK_S = 0.5


class Eyelids:
    def __init__(self) -> None:
        self.state: EyeState = "unknown"
        self.openness: float | None = None
        self.blinking = False  # closing, closed or opening: the eyes' direction cannot be read
        self.stirring = False  # perhaps at the very start or end of a blink
        self._usual_mm = _TYPICAL_GAP_MM
        self._time_s = -math.inf
        self._recent: deque[tuple[float, float]] = deque(maxlen=64)  # (time, gap)
        self._before_mm = 0.0
        self._onset_s = self._shut_s = -math.inf

    def update(self, views: Sequence[Eyes], time_s: float) -> None:
        elapsed_s, self._time_s = min(time_s - self._time_s, _REOPEN_S), time_s
        if not views:
            self.state, self.openness = "unknown", None
            self.blinking = self.stirring = False
            return
        eyes = combined(views)
        self.state = self._state_of(eyes)
        self.openness = None if self.state == "unknown" else min(eyes.gap_mm / self._usual_mm, 1.0)
        self._follow_blink(eyes, time_s)
        self.stirring &= elapsed_s <= _STIR_FRAME_S
        if self.state == "open" and not self.blinking:
            rate = elapsed_s / (_RISE_S if eyes.gap_mm > self._usual_mm else _SINK_S)
            low, high = _USUAL_GAP_MM
            usual_mm = self._usual_mm + rate * (eyes.gap_mm - self._usual_mm)
            self._usual_mm = min(max(usual_mm, low), high)

    def _state_of(self, eyes: Eyes) -> EyeState:
        if eyes.gap_mm + eyes.error_mm < (_OPEN_MM if self.state == "closed" else _CLOSED_MM):
            return "closed"
        return "open" if eyes.surely_open else "unknown"

    def _follow_blink(self, eyes: Eyes, time_s: float) -> None:
        while len(self._recent) > 1 and time_s - self._recent[0][0] > _FALL_S:
            self._recent.popleft()
        widest_mm = max((gap_mm for _, gap_mm in self._recent), default=0.0)
        self._recent.append((time_s, eyes.gap_mm))
        if not (self.blinking or self.stirring):
            self._onset_s, self._before_mm = time_s, widest_mm or self._usual_mm
        falling = eyes.gap_mm < min(_FALL * widest_mm, widest_mm - eyes.error_mm)
        # In a poor picture, a blink may never be read as surely closed.
        brief = (falling or self.blinking) and time_s - self._onset_s <= LONGEST_BLINK_S - _REOPEN_S
        if self.state == "closed" or (brief and self.state == "unknown" and eyes.gap_mm < _OPEN_MM):
            self._shut_s = time_s
        regaining_mm = self._before_mm if time_s - self._shut_s <= _REOPEN_S else 0.0
        self.blinking = self.state == "closed" or falling or eyes.gap_mm < _REOPENED * regaining_mm
        self.stirring = eyes.gap_mm < _STIR * max(widest_mm, regaining_mm)
