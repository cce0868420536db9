"""What to say of a logged loss that no variant gives. Each answer is a headline and findings."""

import math

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.logged.printed import Printed
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.variants import CHECK_THE_LOGS, NEGATIVE_LOSS, NOT_FINITE, Variant
from diagnostics.text import counted, lower_first, number

LOGGED_UNEXPLAINED = FindingKind(
    "logged-unexplained", "note", "No usual variant gives your number", cannot_tell=True
)

_UNSEEN = (
    "These cannot be seen from here: other rows (the training set, one batch, a running mean), "
    "dropout, batch norm or augmentation in training mode, the weights of another step, weight "
    "decay or an extra loss term, class weights from other counts, half precision, and two "
    "variants at once."
)
_EXPERIMENT = (
    "Put the model in evaluation mode, and print your loss on just these rows, with no penalty."
)
_NEAR = 0.01  # as a share: about what a short last batch or half precision does to a loss
_FAR = 2  # beyond this factor, a ratio reads better than a percentage


def unexplained(
    result: LossResult, printed: Printed, tried: list[Variant]
) -> tuple[str, list[Finding]]:
    """For a finite number. A fault that nearly gives it is offered as a guess."""
    sentences = [_gap(result, printed), _UNSEEN, _hidden_by_export(result)]
    findings = [LOGGED_UNEXPLAINED.found(" ".join(filter(None, sentences)), _EXPERIMENT)]
    headline = f"Your {printed.text} is not the loss of these rows, nor a usual variant of it."
    if not result.run.head.has_scores:
        headline = f"Your {printed.text} is not the mean of these losses, nor a usual sum of them."
    if fault := _nearest_fault(result, printed, tried):
        headline = f"Cannot tell: your {printed.text} is close to {fault.name}."
        findings.insert(0, _as_guess(fault, printed))
    if printed.value < 0:
        negative = NEGATIVE_LOSS.found(
            "Cross entropy is never negative, though a score such as neg_log_loss is.",
            CHECK_THE_LOGS,
            severity="warn",
            title="In your code, the loss is negative",
        )
        findings.append(negative)
    return headline, findings


def _nearest_fault(result: LossResult, printed: Printed, tried: list[Variant]) -> Variant | None:
    """A training loop prints a mean of batch means, which is never quite the value tried."""
    if _is_in_interval(result, printed):
        return None  # the loss itself is the likelier source

    def distance(variant: Variant) -> float:
        return abs(variant.value - printed.value)

    faults = [each for each in tried if each.kind.severity == "fail"]
    near = [each for each in faults if distance(each) <= _NEAR * abs(printed.value)]
    return min(near, key=distance, default=None)


def _as_guess(fault: Variant, printed: Printed) -> Finding:
    return fault.kind.found(
        f"Your number is within {_NEAR:.0%} of {fault.name} ({printed.shown_beside(fault.value)}). "
        "A mean of batch means would differ by about so much, but so may an unrelated number.",
        fault.experiment,
        severity="note",
        title=f"In your code, perhaps {lower_first(fault.kind.title)}",
    )


def _gap(result: LossResult, printed: Printed) -> str:
    assert result.loss is not None
    if result.infinite_rows:
        return (
            "The loss here is infinite, so your code clips at an unusual value, or saw "
            "probabilities that were not yet rounded to 0."
        )
    if result.loss <= 0 or printed.value <= 0:
        return ""
    times = printed.value / result.loss
    loss = f"the loss of {printed.shown_beside(result.loss)} {result.unit}"
    if times > _FAR or times < 1 / _FAR:
        gap = f"It is {number(times, 3)} times {loss}."
    else:
        side = "above" if times > 1 else "below"
        gap = f"It is {number(100 * abs(times - 1), 2)}% {side} {loss}."
    if _is_in_interval(result, printed):
        return f"{gap} That is within its 95% interval, so other rows of this kind could give it."
    return gap


def _is_in_interval(result: LossResult, printed: Printed) -> bool:
    interval = result.interval
    return bool(interval and printed.value >= interval.low and printed.value <= interval.high)


def _hidden_by_export(result: LossResult) -> str:
    head = result.run.head
    if not head.has_scores:
        return "Export logits to have more tried, such as label smoothing or a second softmax."
    if head.kind == "logits" or head.sigmoids:
        return ""
    return (
        "Export logits to have more tried: probabilities do not show binary cross entropy on them."
    )


def not_finite(result: LossResult, printed: Printed) -> tuple[str, list[Finding]]:
    """For NaN, or for an infinity that the loss does not share."""
    missing = result.run.census.missing_scores
    if missing and math.isnan(printed.value):
        message = f"Scores are missing in {counted(missing, 'row')}. One NaN makes a mean NaN."
        advice = "Find out why those rows have no scores."
    elif result.infinite_rows:
        message = "Some probabilities here are 0, and a hand-written loss makes NaN of their log."
        advice = "Use your library's loss, on raw logits."
    else:
        message = "These rows have a finite loss, so the cause is in the formula or other rows."
        advice = (
            "Look for a hand-written log of a probability of 0, a half-precision overflow, a "
            "batch in which every label is ignored, or NaN in other rows."
        )
    finding = NOT_FINITE.found(message, advice, title="In your code, the loss is not finite")
    return f"Your {printed.text} is no finite loss.", [finding]


def not_comparable(result: LossResult, printed: Printed) -> tuple[str, list[Finding]]:
    """For a run whose own loss is unknown."""
    finding = LOGGED_UNEXPLAINED.found(
        "Without the probability of each true class, no variant can be worked out.",
        title="Your number cannot be checked",
    )
    return f"Your {printed.text} cannot be compared with this run.", [finding]
