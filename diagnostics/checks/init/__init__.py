"""Is an untrained network's loss healthy?

`check` judges the outputs of step 0: it takes `totals`, then `statistics`, and applies `rules`.
`first_loss` judges one typed number against the `expectation` for a `loss_setup`.
"""

from diagnostics.checks.init.batch_band import OUTSIDE_BAND
from diagnostics.checks.init.check import (
    InitResult,
    assert_init_loss,
    check_init,
    init_headline,
    require_healthy,
)
from diagnostics.checks.init.first_loss import MOST_LOGIT_STD, Expectation, expected_init_loss
from diagnostics.checks.init.fixes import (
    BiasFix,
    Fix,
    OutputsFix,
    ScaleFix,
    listed_in_code,
    with_named_head,
)
from diagnostics.checks.init.logit_cost import BIAS_MISMATCH, TOO_CONFIDENT
from diagnostics.checks.init.loss_setup import Counts
from diagnostics.checks.init.lost_signal import VANISHING_SIGNAL, ZERO_LAST_LAYER
from diagnostics.checks.init.mean_of_run import judge_mean
from diagnostics.checks.init.task_of_run import Task, task_of

__all__ = [
    "BIAS_MISMATCH",
    "MOST_LOGIT_STD",
    "OUTSIDE_BAND",
    "TOO_CONFIDENT",
    "VANISHING_SIGNAL",
    "ZERO_LAST_LAYER",
    "BiasFix",
    "Counts",
    "Expectation",
    "Fix",
    "InitResult",
    "OutputsFix",
    "ScaleFix",
    "Task",
    "assert_init_loss",
    "check_init",
    "expected_init_loss",
    "init_headline",
    "judge_mean",
    "listed_in_code",
    "require_healthy",
    "task_of",
    "with_named_head",
]
