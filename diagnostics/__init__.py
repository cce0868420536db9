"""Is my classifier's loss what it should be, and if not, why?"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each name is imported on first use, so that a command loads only the check that it runs.
_HOMES = {
    "checks.calibration.check": "check_calibration",
    "checks.compare.check": "compare",
    "checks.init.first_loss": "expected_init_loss",
    "checks.gate": "check_gates",
    "checks.init.check": "assert_init_loss check_init",
    "checks.labels.check": "find_suspect_labels",
    "checks.compare.leaderboard": "rank_runs",
    "checks.loss.check": "check_loss",
    "checks.slices.check": "find_slices",
    "errors": "InputError",
    "maths.information": "cross_entropy entropy kl_divergence surprise",
    "inputs.read": "read read_all",
    "runs.predictions": "Predictions sample_losses",
    "views.output.report": "write_report",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from diagnostics.checks.calibration.check import check_calibration as check_calibration
    from diagnostics.checks.compare.check import compare as compare
    from diagnostics.checks.compare.leaderboard import rank_runs as rank_runs
    from diagnostics.checks.gate import check_gates as check_gates
    from diagnostics.checks.init.check import assert_init_loss as assert_init_loss
    from diagnostics.checks.init.check import check_init as check_init
    from diagnostics.checks.init.first_loss import expected_init_loss as expected_init_loss
    from diagnostics.checks.labels.check import find_suspect_labels as find_suspect_labels
    from diagnostics.checks.loss.check import check_loss as check_loss
    from diagnostics.checks.slices.check import find_slices as find_slices
    from diagnostics.errors import InputError as InputError
    from diagnostics.inputs.read import read as read
    from diagnostics.inputs.read import read_all as read_all
    from diagnostics.maths.information import cross_entropy as cross_entropy
    from diagnostics.maths.information import entropy as entropy
    from diagnostics.maths.information import kl_divergence as kl_divergence
    from diagnostics.maths.information import surprise as surprise
    from diagnostics.runs.predictions import Predictions as Predictions
    from diagnostics.runs.predictions import sample_losses as sample_losses
    from diagnostics.views.output.report import write_report as write_report
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'diagnostics' has no attribute {name!r}")
        return getattr(import_module(f"diagnostics.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
