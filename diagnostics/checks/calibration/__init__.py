"""Can the probabilities be trusted?"""

from diagnostics.checks.calibration.check import (
    CalibrationResult,
    check_calibration,
    miscalibration_loss,
)

__all__ = ["CalibrationResult", "check_calibration", "miscalibration_loss"]
