"""One verdict on calibration. A fault needs both evidence and size."""

import math
from typing import NamedTuple

from diagnostics.checks.calibration.assessment import Assessment
from diagnostics.checks.calibration.forecasts import ForecastSums, Target
from diagnostics.checks.findings import TOO_FEW_ROWS, Finding, FindingKind
from diagnostics.maths.information import Unit, per_nat
from diagnostics.text import number, p_text, percent

_LEVEL = 0.04  # under 5%, as the tests' p-values are only approximate
# With less than either of these, the approximations are poor, so only a gross fault counts.
_FEW_ROWS = 100
_LITTLE_INFORMATION = 5
_LEVEL_WHEN_FEW = 0.001


class _Size(NamedTuple):
    """A size of miscalibration, in two measures. Rare events have a tiny ECE whatever they cost."""

    ece: float
    share_of_loss: float

    def is_reached_by(self, assessment: Assessment) -> bool:
        is_wide = assessment.gap >= self.ece
        is_costly = assessment.cost >= self.share_of_loss * assessment.loss
        return is_wide or is_costly


OVERCONFIDENT = FindingKind("overconfident", "warn", "The model is overconfident")
UNDERCONFIDENT = FindingKind("underconfident", "warn", "The model is underconfident")
MISCALIBRATED = FindingKind("miscalibrated", "warn", "The model is miscalibrated")
_KIND_OF_DIRECTION = {kind.code: kind for kind in (OVERCONFIDENT, UNDERCONFIDENT, MISCALIBRATED)}
_GRAVE = _Size(ece=0.05, share_of_loss=0.05)  # from here on, the warning is a failure

NEGLIGIBLE_GAP = FindingKind("negligible-gap", "note", "A real gap, too small to matter")
_MATTERS = _Size(ece=0.02, share_of_loss=0.01)  # with rows enough, any model has a real gap

SOFT_LABELS = FindingKind("soft-labels", "note", "The tests are cautious here")
CERTAIN_AND_WRONG = FindingKind("certain-and-wrong", "note", "A probability of 0 or 1 was wrong")


class Judgement(NamedTuple):
    """The answer in a sentence, and the finding behind it. A clean pass has none."""

    headline: str
    finding: Finding | None


def shortage(assessment: Assessment) -> str | None:
    """What there are too few of to tell, if anything."""
    if assessment.rows < _FEW_ROWS:
        return "rows"
    if assessment.information < _LITTLE_INFORMATION:
        return "uncertain rows"
    return None


def is_flagged(assessment: Assessment) -> bool:
    """Whether the gap is both real and large enough to matter."""
    return _is_significant(assessment) and _MATTERS.is_reached_by(assessment)


def _is_significant(assessment: Assessment) -> bool:
    if shortage(assessment):
        return assessment.p_value < _LEVEL_WHEN_FEW
    return assessment.p_value < _LEVEL


def judge(
    assessment: Assessment, target: Target, *, ece: float, ece_floor: float, unit: Unit
) -> Judgement:
    """The verdict in words. `ece` and `ece_floor` are only quoted, so bins never change it."""
    evidence = (
        f"For the {target}, ECE is {number(ece, 2)}, where a calibrated model would score "
        f"{number(ece_floor, 2)} ({p_text(assessment.p_value)})."
    )
    cost = f"{number(assessment.cost * per_nat(unit), 2)} {unit}"
    if is_flagged(assessment):
        return _fault(assessment, target, evidence, cost)
    if lacking := shortage(assessment):
        message = f"{evidence} With so few, only a gross fault could be seen."
        return Judgement(
            f"Too few {lacking} to tell whether the probabilities can be trusted.",
            TOO_FEW_ROWS.found(message, "Score more rows."),
        )
    if _is_significant(assessment):
        message = f"{evidence} It costs {cost}, under {_MATTERS.share_of_loss:.0%} of the loss."
        return Judgement(
            "The probabilities can be trusted: the gap is real but tiny.",
            NEGLIGIBLE_GAP.found(message),
        )
    return Judgement("The probabilities can be trusted: any gap is within noise.", None)


def _fault(assessment: Assessment, target: Target, evidence: str, cost: str) -> Judgement:
    sentences = [evidence]
    if assessment.slope is not None and not target.is_top_label:
        sentences.append(f"The slope is {number(assessment.slope, 2)}, where 1 is ideal.")
    sentences.append(f"That adds about {cost} to its log loss.")

    kind = _KIND_OF_DIRECTION[assessment.direction]
    finding = kind.found(
        " ".join(sentences),
        "See what recalibration gains before you read its scores as probabilities.",
        severity="fail" if _GRAVE.is_reached_by(assessment) else "warn",
    )
    return Judgement(f"{kind.title}: {_pattern(assessment, target)}.", finding)


def _pattern(assessment: Assessment, target: Target) -> str:
    """How the fault shows, as the second half of the headline."""
    predicted = percent(assessment.predicted)
    observed = percent(assessment.observed)
    if assessment.slope is not None and assessment.slope < 0:
        return "higher scores mean fewer cases, so check which class they speak for"
    if assessment.direction == "miscalibrated":
        is_mostly_a_shift = abs(assessment.predicted - assessment.observed) > assessment.gap / 2
        if is_mostly_a_shift:
            return f"it predicts {predicted} on average, where {observed} occur"
        return "its probabilities are too high in places and too low in others"
    if target.is_top_label:
        return f"it is {predicted} sure on average, and right {observed} of the time"
    if assessment.direction == "overconfident":
        return "its probabilities are too extreme"
    return "its probabilities are too timid"


def caveats(sums: ForecastSums) -> list[Finding]:
    """Notes on forecasts that the tests were not made for."""
    found = []
    if sums.soft_rows:
        message = "Soft labels vary less than the 0 or 1 that the noise floor and the tests assume."
        found.append(SOFT_LABELS.found(message))
    if sums.log_loss == math.inf:
        message = "That makes the log loss infinite. The verdict takes it as 2e-9 short of sure."
        found.append(CERTAIN_AND_WRONG.found(message))
    return found
