"""The local page: live overlay, guided calibration and the gaze point."""

from gazerig.view.server import Server
from gazerig.view.session import Session

__all__ = ["Server", "Session"]
