"""Personal calibration: from targets, or from where a driver mostly looks."""

from gazerig.calibration.profile import Calibration
from gazerig.calibration.road import RoadCalibrator
from gazerig.calibration.targets import Calibrator

__all__ = ["Calibration", "Calibrator", "RoadCalibrator"]
