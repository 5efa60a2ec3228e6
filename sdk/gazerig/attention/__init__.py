"""Timers over rays: dwell selection for kiosks, and distraction and sleep for drivers."""

from gazerig.attention.dwell import Dwell
from gazerig.attention.monitor import Monitor, Status
from gazerig.attention.preset import Preset
from gazerig.attention.speed import SpeedLog
from gazerig.attention.timers import Event

__all__ = ["Dwell", "Event", "Monitor", "Preset", "SpeedLog", "Status"]
