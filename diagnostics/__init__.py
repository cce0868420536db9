"""Is my classifier's loss what it should be, and if not, why?"""

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.compare import compare
from diagnostics.checks.first_loss import expected_init_loss
from diagnostics.checks.gate import check_gates
from diagnostics.checks.init import assert_init_loss, check_init
from diagnostics.checks.labels import find_suspect_labels
from diagnostics.checks.leaderboard import rank_runs
from diagnostics.checks.loss import check_loss
from diagnostics.checks.slices import find_slices
from diagnostics.errors import InputError
from diagnostics.information import cross_entropy, entropy, kl_divergence, surprise
from diagnostics.inputs.reader import read, read_all
from diagnostics.predictions import Predictions, sample_losses
from diagnostics.views.report import write_report

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Predictions",
    "assert_init_loss",
    "check_calibration",
    "check_gates",
    "check_init",
    "check_loss",
    "compare",
    "cross_entropy",
    "entropy",
    "expected_init_loss",
    "find_slices",
    "find_suspect_labels",
    "kl_divergence",
    "rank_runs",
    "read",
    "read_all",
    "sample_losses",
    "surprise",
    "write_report",
]
