"""Selecting by looking."""

import math

from gazerig.attention.spell import Spell, checked_time
from gazerig.errors import GazeError


class Dwell:
    """Selects what the gaze rests on, once, until the gaze has left it.

    A blink or a stray frame shorter than `gap_s` does not start the wait again.
    """

    def __init__(self, dwell_s: float = 0.8, gap_s: float = 0.25) -> None:
        if not 0 <= gap_s < dwell_s:
            raise GazeError(f"dwell_s is {dwell_s} and gap_s {gap_s}; need 0 <= gap_s < dwell_s.")
        self.target: str | None = None  # what the gaze rests on now
        self.progress = 0.0  # from 0 to 1, for a ring that fills
        self._dwell_s = dwell_s
        self._gap_s = gap_s
        self._time_s = -math.inf
        self._spells: dict[str, Spell] = {}
        self._frames: dict[str, list[bool]] = {}
        self._selected: set[str] = set()

    def update(self, time_s: float | None, target: str | None) -> str | None:
        """`target` is a button or a zone, or None. It is returned at the moment of selection."""
        time_s = checked_time(time_s, self._time_s)
        if time_s - self._time_s > self._dwell_s:
            # Nobody was seen to look during a stall.
            for name in set(self._spells) - self._selected:
                self._forget(name)
        self._time_s = time_s
        for name, spell in list(self._spells.items()):
            began_s = spell.since_s
            spell.update(time_s, name == target)
            if spell.since_s != began_s:
                self._forget(name)
            elif name not in self._selected:
                self._frames[name].append(name == target)

        self.target, self.progress = target, 0.0
        if target is None:
            return None
        if target not in self._spells:
            self._spells[target], self._frames[target] = Spell(self._gap_s), [True]
            self._spells[target].update(time_s, True)
        spell, frames = self._spells[target], self._frames[target]
        self.progress = min(spell.elapsed_s(time_s) / self._dwell_s, 1.0)
        if target in self._selected or not spell.lasted(time_s, self._dwell_s):
            return None
        # A gaze that flickers across a border rests on neither side.
        if 3 * sum(frames) < 2 * len(frames):
            self._forget(target)
            self.progress = 0.0
            return None
        self._selected.add(target)
        return target

    def _forget(self, name: str) -> None:
        del self._spells[name], self._frames[name]
        self._selected.discard(name)
