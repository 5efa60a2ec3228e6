"""A preset's rules, run over what the driver does from moment to moment."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

from gazerig.attention.preset import Preset, RepeatedGlances, Unresponsive
from gazerig.attention.spell import EPSILON_S, Spell, checked_time

State = Literal["attentive", "away", "eyes_closed", "unknown"]
Kind = Literal[
    "long_glance", "repeated_glances", "microsleep", "sleep", "unresponsive", "cannot_monitor"
]


@dataclass(frozen=True)
class Event:
    kind: Kind
    time_s: float  # when the warning is due
    since_s: float  # when its cause began


class _GlanceCount:
    """The time away within a sliding window."""

    def __init__(self, rule: RepeatedGlances) -> None:
        self.rule = rule
        self.total_s = 0.0
        self.spans: deque[tuple[float, float]] = deque()

    def add(self, start_s: float, end_s: float) -> None:
        self.spans.append((start_s, end_s))
        self.total_s += end_s - start_s
        oldest_s = end_s - self.rule.window_s
        while self.spans[0][0] < oldest_s:
            first_s, last_s = self.spans.popleft()
            self.total_s -= min(last_s, oldest_s) - first_s
            if last_s > oldest_s:
                self.spans.appendleft((oldest_s, last_s))

    def clear(self) -> None:
        self.spans.clear()
        self.total_s = 0.0


class Timers:
    """Each warning is an event once, and then stays in `active` until its cause is gone."""

    def __init__(self, preset: Preset) -> None:
        self.active: dict[Kind, Event] = {}
        self._preset = preset
        self._unresponsive = preset.unresponsive or Unresponsive()
        self._count = _GlanceCount(preset.repeated_glances) if preset.repeated_glances else None
        self._away, self._road, self._closed, self._blind = (Spell(preset.gap_s) for _ in range(4))
        self._time_s = -math.inf
        self._speed_kmh = math.inf
        self._looking: State = "unknown"
        self._looking_s = self._closed_s = self._eyes_away_s = -math.inf
        self._road_before_s = 0.0
        self._events: list[Event] = []

    def update(
        self, time_s: float | None, state: State, speed_kmh: float | None, head_only: bool = False
    ) -> tuple[Event, ...]:
        """An unknown speed counts as fast, so that a lost speed signal silences no warning."""
        time_s, last_s = checked_time(time_s, self._time_s), self._time_s
        hold_s = self._preset.hold_s
        self._events = []
        if 2 * hold_s < time_s - last_s < math.inf:
            waits_s = 0, hold_s + EPSILON_S, self._preset.cannot_monitor_s or hold_s
            for wait_s in sorted(waits_s):
                self._step(min(last_s + wait_s, time_s), "unknown", blind=True)

        self._speed_kmh = math.inf if speed_kmh is None or math.isnan(speed_kmh) else speed_kmh
        if state == "away" and not head_only:
            self._eyes_away_s = time_s
        elif state == "attentive" and head_only and time_s - self._eyes_away_s <= hold_s:
            # Lowered lids hide the eyes while the head stays up, which is no return to the road.
            state = "unknown"
        self._step(time_s, state, blind=head_only or state == "unknown")
        return tuple(self._events)

    def _step(self, time_s: float, state: State, blind: bool) -> None:
        self._count_glances(time_s)
        self._time_glance(time_s, state)
        self._time_closure(time_s, state)
        self._blind.update(time_s, blind)
        self._time_s = time_s

        if self._blind.lasted(time_s, self._preset.cannot_monitor_s):
            self._warn("cannot_monitor", self._blind.since_s)
        elif self._blind.since_s is None:
            self.active.pop("cannot_monitor", None)
        if self.active:
            self._follow_warnings(time_s, state)
        for rule in self._preset.long_glance:
            if (
                self._speed_kmh >= rule.from_kmh
                and self._road_before_s >= rule.after_road_s - EPSILON_S
                and self._away.lasted(time_s, rule.after_s)
            ):
                self._warn("long_glance", self._away.since_s)
        if self._count and self._count.total_s >= self._count.rule.total_s - EPSILON_S:
            self._warn("repeated_glances", self._count.spans[0][0])
            self._count.clear()
        if state == "eyes_closed":
            closures: tuple[tuple[Kind, float | None], ...] = (
                ("microsleep", self._preset.microsleep_s),
                ("sleep", self._preset.sleep_s),
                ("unresponsive", self._unresponsive.eyes_closed_s),
            )
            for kind, limit_s in closures:
                if self._closed.lasted(time_s, limit_s):
                    self._warn(kind, self._closed.since_s)

    def _count_glances(self, time_s: float) -> None:
        """Books the time since the last frame to what that frame showed."""
        if self._count is None:
            return
        if self._away.holds:
            self._count.add(self._time_s, time_s)
        elif self._road.lasted(time_s, self._count.rule.reset_s):
            self._count.clear()

    def _time_glance(self, time_s: float, state: State) -> None:
        # Eyes that close while away are not back on the road, however long they stay closed.
        if state == "eyes_closed" and self._looking == "away":
            state = "away"
        if state in ("attentive", "away"):
            self._looking, self._looking_s = state, time_s
        elif time_s - self._looking_s > self._preset.hold_s:
            self._looking = "unknown"
        counts = self._speed_kmh >= self._preset.min_speed_kmh
        self._away.update(time_s, counts and self._looking == "away")
        if self._away.since_s == time_s:
            self._road_before_s = self._road.elapsed_s(time_s)
        self._road.update(time_s, self._looking == "attentive")

    def _time_closure(self, time_s: float, state: State) -> None:
        if state == "eyes_closed":
            self._closed_s = time_s
        # A closure outlasts a loss of the face no longer than it had lasted itself, so that stray
        # "closed" frames among unreadable ones never add up to sleep.
        trusted_s = min(self._preset.hold_s, self._closed.elapsed_s(self._closed_s))
        bridged = state == "unknown" and self._closed.holds and time_s - self._closed_s <= trusted_s
        self._closed.update(time_s, state == "eyes_closed" or bridged)

    def _follow_warnings(self, time_s: float, state: State) -> None:
        awake = self._closed.since_s is None
        back = state == "attentive" and self._road.lasted(time_s, self._preset.gap_s)
        if awake:
            self.active.pop("microsleep", None)
            self.active.pop("sleep", None)
        if back and awake:
            self.active.pop("unresponsive", None)
        limit_s = self._unresponsive.after_warning_s or math.inf
        glances: tuple[Kind, ...] = "long_glance", "repeated_glances"
        for kind in glances:
            if kind not in self.active:
                continue
            warned_s = self.active[kind].time_s
            if back or self._speed_kmh < self._preset.min_speed_kmh:
                del self.active[kind]
            elif self._looking != "attentive" and time_s - warned_s >= limit_s - EPSILON_S:
                self._warn("unresponsive", warned_s)

    def _warn(self, kind: Kind, since_s: float | None) -> None:
        if kind not in self.active:
            event = Event(kind, self._time_s, self._time_s if since_s is None else since_s)
            self.active[kind] = event
            self._events.append(event)
