"""Rules for logits that start the loss higher than it need be."""

from dataclasses import replace

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Severity
from diagnostics.checks.init.expectation import HEALTHY_EXCESS
from diagnostics.checks.init.statistics import SoftmaxStatistics, loss_text
from diagnostics.maths.information import Unit
from diagnostics.maths.noise import LEVEL, correlation_p
from diagnostics.text import number

TOO_CONFIDENT = FindingKind("too-confident", "warn", "The logits are too large")
BIAS_MISMATCH = FindingKind("bias-mismatch", "warn", "The output favours the wrong classes")
_FAILING_EXCESS = 1.0  # nats: about three times what a healthy start may have
# Large weights move the mean logits too, through the constant part of the features, so a new bias
# often mends them. What tells the two apart is the share of the logits' spread that changes between
# rows.
_SHARE_OF_WRONG_BIAS = 0.25  # large weights alone hardly ever give less
_SHARE_OF_EITHER = 1 / 3  # they give less in about one network of ten
_SHARE_OF_LARGE_WEIGHTS = 0.4  # they mostly give more

PRIOR_UNUSED = FindingKind("prior-unused", "note", "A bias could start the loss lower")
WORTHWHILE_GAIN = 0.1  # nats: a bias that saves less goes unmentioned


def is_costly(softmax: SoftmaxStatistics) -> bool:
    """Whether the logits are far from both a uniform guess and the class frequencies."""
    return softmax.excess > HEALTHY_EXCESS


def costly_logits(softmax: SoftmaxStatistics, rebiased_loss: float, unit: Unit) -> list[Finding]:
    """Why the logits are costly, likeliest first, given the loss that the right bias leaves.

    Scaling the whole last layer down recovers any loss, so it is the trial of a bias that decides.
    """
    too_large = _too_large(softmax, unit)
    wrong_bias = _wrong_bias(softmax, rebiased_loss, unit)
    changing_share = softmax.row_std / softmax.logit_std
    is_surely_bias = changing_share < _SHARE_OF_WRONG_BIAS or _favours_rare_classes(softmax)

    if bias_recovers(softmax, rebiased_loss):
        if is_surely_bias:
            return [wrong_bias]
        if changing_share < _SHARE_OF_EITHER:
            return [wrong_bias, _as_note(too_large, "Or: the logits are too large")]
        return [too_large, _as_note(wrong_bias, "Or: the bias is wrong")]
    if is_surely_bias:
        return [too_large, wrong_bias]
    if changing_share < _SHARE_OF_LARGE_WEIGHTS:
        return [too_large, _as_note(wrong_bias, "The bias may be wrong too")]
    return [too_large]


def _favours_rare_classes(softmax: SoftmaxStatistics) -> bool:
    """As a prior bias of the wrong sign does. Random weights know nothing of the frequencies."""
    if not softmax.is_imbalanced or softmax.mean_logits.var() == 0:
        return False
    correlation = float(np.corrcoef(softmax.shares, softmax.mean_logits)[0, 1])
    return correlation < 0 and correlation_p(correlation, softmax.classes) < LEVEL


def bias_recovers(softmax: SoftmaxStatistics, rebiased_loss: float) -> bool:
    """Whether the right bias alone brings the loss back to that of a healthy start."""
    return rebiased_loss - softmax.sound_loss <= HEALTHY_EXCESS


def _severity(softmax: SoftmaxStatistics) -> Severity:
    return "fail" if softmax.excess > _FAILING_EXCESS else "warn"


def _too_large(softmax: SoftmaxStatistics, unit: Unit) -> Finding:
    return TOO_CONFIDENT.found(
        f"They have a spread of {number(softmax.logit_std, 3)}, which costs about "
        f"{loss_text(softmax.excess, unit)}; a healthy start stays under "
        f"{loss_text(HEALTHY_EXCESS, unit)}. The logits alone cannot tell a large last layer from "
        "large inputs.",
        "Check that the inputs are standardised, then scale the last layer down.",
        severity=_severity(softmax),
    )


def _wrong_bias(softmax: SoftmaxStatistics, rebiased_loss: float, unit: Unit) -> Finding:
    trial = (
        f"A new bias alone takes the loss from {loss_text(softmax.loss, unit)} to "
        f"{loss_text(rebiased_loss, unit)}"
    )
    if not bias_recovers(softmax, rebiased_loss):
        return BIAS_MISMATCH.found(
            f"{trial}, which is still too high, so the weights need mending as well.",
            "Scaling the last layer down shrinks both.",
            severity=_severity(softmax),
        )
    return BIAS_MISMATCH.found(
        f"{trial}. A wrong bias looks the same as large weights on a constant part of the "
        "features.",
        "Print the last layer's bias. If it is large, check its sign. If it is near 0, the "
        "weights or the inputs are too large.",
        severity=_severity(softmax),
    )


def _as_note(finding: Finding, title: str) -> Finding:
    """The less likely of two causes."""
    return replace(finding, severity="note", title=title)


def prior_unused(softmax: SoftmaxStatistics, unit: Unit) -> Finding | None:
    """Imbalanced classes that the output bias knows nothing of."""
    prior = softmax.split.prior
    has_one_class = prior == 0
    if has_one_class or not softmax.calls_for_prior_bias:
        return None
    if softmax.real_mismatch <= WORTHWHILE_GAIN:
        return None
    return PRIOR_UNUSED.found(
        f"The classes are imbalanced: their frequencies alone score {loss_text(prior, unit)}. "
        "One batch cannot tell whether it is typical.",
        "Set the output bias from the training set's frequencies, unless you train with "
        "balancing weights.",
    )
