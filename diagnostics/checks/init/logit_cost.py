"""Rules for logits that start the loss higher than it need be."""

from diagnostics.checks.findings import Finding, FindingKind, Severity
from diagnostics.checks.init.expectation import HEALTHY_EXCESS
from diagnostics.checks.init.statistics import SoftmaxStatistics, loss_text
from diagnostics.maths.information import Unit
from diagnostics.text import number

TOO_CONFIDENT = FindingKind("too-confident", "warn", "The logits are too large")
BIAS_MISMATCH = FindingKind("bias-mismatch", "warn", "The output favours the wrong classes")
_FAILING_EXCESS = 1.0  # nats: about three times what a healthy start may have
# A smaller spread between rows costs under 0.13 nats, so most of the excess is the mean output's.
_COSTLY_ROW_STD = 0.5

PRIOR_UNUSED = FindingKind("prior-unused", "note", "A bias could start the loss lower")
_WORTHWHILE_GAIN = 0.1  # nats: a bias that saves less goes unmentioned


def costly_logits(softmax: SoftmaxStatistics, unit: Unit) -> Finding | None:
    """Logits that are far from both a uniform guess and the class frequencies."""
    if softmax.excess <= HEALTHY_EXCESS:
        return None
    severity: Severity = "fail" if softmax.excess > _FAILING_EXCESS else "warn"
    cost = (
        f"costs about {loss_text(softmax.excess, unit)}; a healthy start stays under "
        f"{loss_text(HEALTHY_EXCESS, unit)}."
    )
    if softmax.row_std >= _COSTLY_ROW_STD:
        return TOO_CONFIDENT.found(
            f"They have a spread of {number(softmax.logit_std, 3)}, which {cost} The logits alone "
            "cannot tell a large last layer from large inputs.",
            "Check that the inputs are standardised, then scale the last layer down.",
            severity=severity,
        )
    return BIAS_MISMATCH.found(
        "The logits hardly change between rows, but their mean is far from the class frequencies, "
        f"which {cost} A wrong bias looks the same as large weights on a constant part of the "
        "features.",
        "Set the bias from the class frequencies, and check its sign.",
        severity=severity,
    )


def prior_unused(softmax: SoftmaxStatistics, unit: Unit) -> Finding | None:
    """Imbalanced classes that the output bias knows nothing of."""
    prior = softmax.split.prior
    has_one_class = prior == 0
    if has_one_class or not softmax.is_imbalanced:
        return None
    if softmax.real_mismatch <= _WORTHWHILE_GAIN:
        return None
    return PRIOR_UNUSED.found(
        f"The classes are imbalanced: their frequencies alone score {loss_text(prior, unit)}. "
        "The file cannot tell whether this batch is typical.",
        "Set the output bias from the training set's frequencies, unless you train with "
        "balancing weights.",
    )
