"""Is a trained model's loss what it should be?"""

from diagnostics.checks.loss.causes.applied_twice import SIGMOID_TWICE
from diagnostics.checks.loss.causes.echoed import LABELS_ARE_PREDICTIONS
from diagnostics.checks.loss.causes.untrained import LOOKS_UNTRAINED
from diagnostics.checks.loss.check import check_loss, explain_logged, logged_among
from diagnostics.checks.loss.expected import Tail
from diagnostics.checks.loss.logged_result import LoggedResult, Recomputed
from diagnostics.checks.loss.one_row import row_distributions
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.loss.second_softmax import softmax_cap

__all__ = [
    "LABELS_ARE_PREDICTIONS",
    "LOOKS_UNTRAINED",
    "SIGMOID_TWICE",
    "LoggedResult",
    "LossResult",
    "Recomputed",
    "Tail",
    "check_loss",
    "explain_logged",
    "logged_among",
    "row_distributions",
    "softmax_cap",
]
