"""Can the probabilities be trusted?

A run becomes `forecasts`, which are summed into `pools`. The `measures` and the `reliability`
diagram are read from those. So is the `assessment` of the target and of every class, which allows
for the `sharing` within groups. That is the `evidence`: `flags` says what is at fault in it,
`prior_shift` looks for a cause, and `verdict` and `faults` put it in words.

`recalibration` fits `calibrators` to the scores themselves.
"""

from diagnostics.checks.calibration.check import check_calibration, miscalibration_loss, usual_ece
from diagnostics.checks.calibration.floor import has_cut_zeros
from diagnostics.checks.calibration.measures import Split
from diagnostics.checks.calibration.pools import DEFAULT_BINS
from diagnostics.checks.calibration.recalibrated import recalibrated_tables
from diagnostics.checks.calibration.recalibration import (
    METHODS,
    NEEDS,
    held_out_losses,
    recalibrate,
)
from diagnostics.checks.calibration.recommendation import WORTHWHILE_SHARE
from diagnostics.checks.calibration.reliability import Diagram, Method
from diagnostics.checks.calibration.result import CalibrationResult

__all__ = [
    "DEFAULT_BINS",
    "METHODS",
    "NEEDS",
    "WORTHWHILE_SHARE",
    "CalibrationResult",
    "Diagram",
    "Method",
    "Split",
    "check_calibration",
    "has_cut_zeros",
    "held_out_losses",
    "miscalibration_loss",
    "recalibrate",
    "recalibrated_tables",
    "usual_ece",
]
