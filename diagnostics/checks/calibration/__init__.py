"""Can the probabilities be trusted?"""

from diagnostics.checks.calibration.by_class import MOST_CLASSES
from diagnostics.checks.calibration.check import (
    CalibrationResult,
    check_calibration,
    miscalibration_loss,
)
from diagnostics.checks.calibration.recalibration import METHODS, NEEDS, recalibrated_tables
from diagnostics.checks.calibration.reliability import Diagram, Method

__all__ = [
    "METHODS",
    "MOST_CLASSES",
    "NEEDS",
    "CalibrationResult",
    "Diagram",
    "Method",
    "check_calibration",
    "miscalibration_loss",
    "recalibrated_tables",
]
