"""Can the probabilities be trusted?

A run becomes `forecasts`, which are summed into `pools`. The `measures`, the `assessment` behind
the `verdict`, and the `reliability` diagram are all read from those. `recalibration` fits
`calibrators` to the scores themselves.
"""

from diagnostics.checks.calibration.by_class import MOST_CLASSES
from diagnostics.checks.calibration.check import check_calibration, miscalibration_loss
from diagnostics.checks.calibration.measures import Split
from diagnostics.checks.calibration.pools import DEFAULT_BINS
from diagnostics.checks.calibration.recalibrated import recalibrated_tables
from diagnostics.checks.calibration.recalibration import METHODS, NEEDS
from diagnostics.checks.calibration.recommendation import WORTHWHILE_SHARE
from diagnostics.checks.calibration.reliability import Diagram, Method
from diagnostics.checks.calibration.result import CalibrationResult

__all__ = [
    "DEFAULT_BINS",
    "METHODS",
    "MOST_CLASSES",
    "NEEDS",
    "WORTHWHILE_SHARE",
    "CalibrationResult",
    "Diagram",
    "Method",
    "Split",
    "check_calibration",
    "miscalibration_loss",
    "recalibrated_tables",
]
