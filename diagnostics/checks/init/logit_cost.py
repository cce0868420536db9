"""Rules for logits that start the loss higher than it need be."""

from dataclasses import replace

from diagnostics.checks.findings import Finding, FindingKind, Severity
from diagnostics.checks.init.expectation import HEALTHY_EXCESS
from diagnostics.checks.init.statistics import SoftmaxStatistics, loss_text
from diagnostics.maths.information import Unit
from diagnostics.text import number

TOO_CONFIDENT = FindingKind("too-confident", "warn", "The logits are too large")
BIAS_MISMATCH = FindingKind("bias-mismatch", "warn", "The output favours the wrong classes")
_FAILING_EXCESS = 1.0  # nats: about three times what a healthy start may have
# Large weights move the mean logits too, through the constant part of the features, so a new bias
# often mends them. What tells the two apart is the share of the logits' spread that changes between
# rows: mostly over a third with large weights, and under a quarter with a wrong bias.
_SHARE_OF_LARGE_WEIGHTS = 1 / 3
_SHARE_OF_WRONG_BIAS = 0.25

PRIOR_UNUSED = FindingKind("prior-unused", "note", "A bias could start the loss lower")
_WORTHWHILE_GAIN = 0.1  # nats: a bias that saves less goes unmentioned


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
    is_mostly_constant = changing_share < _SHARE_OF_WRONG_BIAS

    if not bias_recovers(softmax, rebiased_loss):
        return [too_large, wrong_bias] if is_mostly_constant else [too_large]
    if is_mostly_constant:
        return [wrong_bias]
    if changing_share < _SHARE_OF_LARGE_WEIGHTS:
        return [wrong_bias, _as_alternative(too_large)]
    return [too_large, _as_alternative(wrong_bias)]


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
            f"{trial}, which is still too high: both the bias and the weights need mending.",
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


def _as_alternative(finding: Finding) -> Finding:
    """The less likely of two causes that both fit."""
    return replace(finding, severity="note", title=f"Or: {finding.title.lower()}")


def prior_unused(softmax: SoftmaxStatistics, unit: Unit) -> Finding | None:
    """Imbalanced classes that the output bias knows nothing of."""
    prior = softmax.split.prior
    has_one_class = prior == 0
    if has_one_class or not softmax.calls_for_prior_bias:
        return None
    if softmax.real_mismatch <= _WORTHWHILE_GAIN:
        return None
    return PRIOR_UNUSED.found(
        f"The classes are imbalanced: their frequencies alone score {loss_text(prior, unit)}. "
        "The file cannot tell whether this batch is typical.",
        "Set the output bias from the training set's frequencies, unless you train with "
        "balancing weights.",
    )
