"""The headline and the findings of a run that is miscalibrated."""

import math
from typing import Literal, NamedTuple

import numpy as np

from diagnostics.checks.calibration import flags
from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.checks.calibration.evidence import Evidence, class_target
from diagnostics.checks.calibration.forecasts import Target
from diagnostics.checks.calibration.prior_shift import PriorShift, may_be_shift_alone
from diagnostics.checks.findings import Finding, FindingKind, Remedy, amount
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.head import Head
from diagnostics.text import number, p_text, percent, quoted

OVERCONFIDENT = FindingKind("overconfident", "warn", "The model is overconfident")
UNDERCONFIDENT = FindingKind("underconfident", "warn", "The model is underconfident")
MISCALIBRATED = FindingKind("miscalibrated", "warn", "The model is miscalibrated")
_KIND_OF_DIRECTION = {kind.code: kind for kind in (OVERCONFIDENT, UNDERCONFIDENT, MISCALIBRATED)}
PRIOR_SHIFTED = FindingKind("prior-shifted", "warn", "The model expects another mix of classes")

_RECALIBRATE = "See what recalibration gains before you read its scores as probabilities."
_SHIFT_FITS_TOO = (
    "Class weights, resampling or drift would explain it as well as a temperature. To decide, "
    "compare the class frequencies in training with these."
)
_MOST_BIASES_NAMED = 6
_RARE = 0.01  # one decimal of a percent would hide the gap between two rates below this


class Judgement(NamedTuple):
    """The answer in a sentence, and the findings behind it. A clean pass has none."""

    headline: str
    findings: list[Finding]


class _Case(NamedTuple):
    """One target at fault, with an assessment of it alone."""

    target: Target
    assessment: Assessment

    @property
    def direction(self) -> str:
        if self.target.is_top_label:
            return str(flags.top_label_direction(self.assessment)[0])
        return str(flags.class_direction(self.assessment)[0])

    @property
    def slope(self) -> float | None:
        if self.target.is_top_label or not self.assessment.has_slope[0]:
            return None
        return float(self.assessment.curves.slope[0])

    @property
    def is_mostly_a_shift(self) -> bool:
        mean_gap = self.assessment.predicted[0] - self.assessment.observed[0]
        return bool(abs(mean_gap) > self.assessment.gap[0] / 2)

    @property
    def rates(self) -> str:
        predicted = _rate(self.assessment.predicted[0])
        return f"{predicted} on average, where {_rate(self.assessment.observed[0])} occur"


def all_classes(head: Head) -> str:
    """Such as "30 classes" or "5 labels"."""
    return f"{len(head.classes):,} {'labels' if head.is_multilabel else 'classes'}"


def miscalibration(evidence: Evidence, figures: str, unit: Unit) -> Judgement:
    """A fault with no known cause. `figures` is the start of a sentence on the target's ECE."""
    worst_class = _worst_class(evidence)
    case = _Case(evidence.target, evidence.of_target)
    if worst_class is not None and not evidence.top_label_is_flagged:  # that says more
        case = worst_class

    p_value = p_text(case.assessment.p_value[0])
    if case.target == evidence.target:
        sentences = [f"{figures} ({p_value})."]
    else:
        sentences = [f"For the {case.target}, it predicts {case.rates} ({p_value})."]
    if case.slope is not None:
        sentences.append(f"The slope is {number(case.slope, 2)}, where 1 is ideal.")
    cost = amount(case.assessment.cost[0], unit, 2)
    sentences.append(f"That adds about {cost} to its log loss.")
    if worst_class is not None:
        sentences.append(_classes_at_fault(evidence, worst_class, is_named=case is worst_class))

    advice = _RECALIBRATE
    is_a_sigmoid = not (case.target.is_top_label or evidence.head.is_multiclass)
    if is_a_sigmoid and may_be_shift_alone(case.assessment):
        advice = f"{_SHIFT_FITS_TOO} {advice}"
    kind = _KIND_OF_DIRECTION[case.direction]
    finding = kind.found(" ".join(sentences), advice, severity=severity(evidence))
    is_one_of_many = evidence.is_chosen or case is worst_class
    about = f" for the {case.target}" if is_one_of_many else ""
    return Judgement(f"{kind.title}{about}: {_pattern(case)}.", [finding])


def _classes_at_fault(evidence: Evidence, worst: _Case, *, is_named: bool) -> str:
    count = f"This affects {len(evidence.flagged_classes):,} of {all_classes(evidence.head)}"
    if is_named:
        return f"{count}."
    if worst.is_mostly_a_shift:
        return f"{count}. For the worst, {quoted(worst.target.name)}, it predicts {worst.rates}."
    return f"{count}, and {quoted(worst.target.name)} the most."


def _worst_class(evidence: Evidence) -> _Case | None:
    worst = evidence.flagged_classes[:1]
    if evidence.of_classes is None or not worst:
        return None
    return _Case(class_target(evidence.head, worst[0]), evidence.of_classes.take(np.array(worst)))


def severity(evidence: Evidence) -> Literal["warn", "fail"]:
    """How grave the fault is that the evidence finds."""
    for assessment in evidence.judged:
        is_flagged = flags.is_flagged(assessment, evidence.groups)
        is_top_label = assessment is evidence.of_target and evidence.target.is_top_label
        if (is_flagged & flags.is_grave(assessment, is_top_label)).any():
            return "fail"
    return "warn"


def _pattern(case: _Case) -> str:
    """How the fault shows, as the second half of the headline."""
    predicted = case.assessment.predicted[0]
    observed = case.assessment.observed[0]
    if case.slope is not None and case.slope < 0:
        return "higher scores mean fewer cases, so check which class they speak for"
    if case.direction == "miscalibrated" and not case.is_mostly_a_shift:
        return "its probabilities are too high in places and too low in others"
    if case.target.is_top_label:
        return (
            f"it is {percent(predicted)} sure on average, and right {percent(observed)} of the time"
        )
    if case.direction == "miscalibrated":
        return f"it predicts {case.rates}"
    if case.direction == "overconfident":
        return "its probabilities are too extreme"
    return "its probabilities are too timid"


def _rate(share: float) -> str:
    if share > 0 and share < _RARE:
        return np.format_float_positional(100 * share, 2, fractional=False, trim="-") + "%"
    return percent(share)


# A shifted prior


def shifted_prior(evidence: Evidence, shift: PriorShift, unit: Unit) -> Judgement:
    """The shift with its correction and, if that is at fault as well, the slope."""
    case = _worst_class(evidence) or _Case(evidence.target, evidence.of_target)
    seen = f"the {case.target}, it predicts {case.rates}"
    shown = shift.scaled(per_nat(unit))
    message = (
        f"For {seen}. {_correction(shift)} takes the loss from {number(shown.loss_before)} to "
        f"{number(shown.loss_after)} {unit}. Class weights, resampling and drift all look "
        "like this."
    )
    advice = (
        "If you weighted or resampled the classes, correct the scores so, or train without. If "
        "not, the class frequencies have drifted, or the model has not learned them."
    )
    remedy = Remedy("With the prior corrected", shift.loss_after)
    findings = [PRIOR_SHIFTED.found(message, advice, severity=severity(evidence), remedy=remedy)]
    headline = f"{PRIOR_SHIFTED.title}: for {seen}."
    if shift.slope is not None:
        kind = OVERCONFIDENT if shift.slope < 1 else UNDERCONFIDENT
        message = (
            f"With the class frequencies corrected, the slope is {number(shift.slope, 2)}, where "
            "1 is ideal."
        )
        findings.append(kind.found(message, _RECALIBRATE))
        headline += f" It is {kind.code} too."
    return Judgement(headline, findings)


def _correction(shift: PriorShift) -> str:
    """What to do to the scores, as the subject of a sentence."""
    if len(shift.bias) == 1:
        [(name, bias)] = shift.bias.items()
        factor = number(math.exp(bias), 3)
        return f"Adding {bias:.2f} to the logit of {quoted(name)} (its odds times {factor})"
    named = list(shift.bias.items())[:_MOST_BIASES_NAMED]
    amounts = ", ".join(f"{bias:+.2f} for {quoted(name)}" for name, bias in named)
    if rest := len(shift.bias) - len(named):
        amounts += f", and {rest:,} smaller ones that the calibration check lists"
    return f"Adding a bias to each logit ({amounts})"
