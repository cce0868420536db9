"""One verdict on calibration, in words. It claims no more than was tested."""

import math

import numpy as np

from diagnostics.checks.calibration import faults, flags
from diagnostics.checks.calibration.evidence import Evidence
from diagnostics.checks.calibration.faults import Judgement
from diagnostics.checks.calibration.forecasts import ForecastSums
from diagnostics.checks.findings import RAW_MARGINS, TOO_FEW_ROWS, Finding, FindingKind
from diagnostics.errors import Message
from diagnostics.maths.information import Unit
from diagnostics.text import number, p_text

NEGLIGIBLE_GAP = FindingKind("negligible-gap", "note", "A real gap, too small to matter")
SOFT_LABELS = FindingKind("soft-labels", "note", "The tests are cautious here")
CERTAIN_AND_WRONG = FindingKind("certain-and-wrong", "note", "A probability of 0 or 1 was wrong")


def judge(evidence: Evidence, *, ece: float, ece_floor: float, unit: Unit) -> Judgement:
    """The verdict. `ece` and `ece_floor` are only quoted, so bins never change it."""
    figures = (
        f"For the {evidence.target}, ECE is {number(ece, 2)}, where a calibrated model would "
        f"score {number(ece_floor, 2)}"
    )
    if not evidence.finds_fault:
        return _no_fault(evidence, figures)
    if evidence.shift is not None:
        return faults.shifted_prior(evidence, evidence.shift, unit)
    return faults.miscalibration(evidence, figures, unit)


def of_margins(judgement: Judgement) -> Judgement:
    """For a model without probabilities, which cannot be blamed for those of its margins."""
    fault = next((finding for finding in judgement.findings if finding.is_problem), None)
    if fault is None:
        return judgement
    message = Message(
        "Their scale is arbitrary, so this says little about the model. They were read as logits. ",
        fault.message,
    )
    advice = "Recalibrate them before you use them as probabilities."
    headline = "The scores are margins, which are no probabilities until they are recalibrated."
    return Judgement(headline, [RAW_MARGINS.found(message, advice)])


def _no_fault(evidence: Evidence, figures: str) -> Judgement:
    subject = "probabilities"
    if evidence.is_chosen or evidence.is_of_text:
        subject += f" of the {evidence.target}"
    if lacking := _shortage(evidence):
        message = f"{figures}. With so few, only a gross fault could be seen."
        return Judgement(
            f"Too few {lacking} to tell whether the {subject} can be trusted.",
            [TOO_FEW_ROWS.found(message, f"Score more {lacking.split()[-1]}.")],
        )
    if untold := _classes_that_cannot_tell(evidence):
        message = f"{figures}. For {untold}, only a gross fault could be seen."
        return Judgement(
            f"No fault shows, but there is too little to tell for {untold}.",
            [TOO_FEW_ROWS.found(message, "Score more rows.")],
        )
    if any(
        flags.is_significant(assessment, evidence.groups).any() for assessment in evidence.judged
    ):
        trifle = f"{flags.MATTERS.share_of_loss:.0%} of the loss"
        if evidence.is_of_text:
            trifle = f"{flags.SHARE_OF_PERPLEXITY:.0%} of the perplexity"
        message = (
            f"{figures}. Some gap is real ({p_text(evidence.p_value)}), but it costs under "
            f"{trifle}."
        )
        return Judgement(
            f"The {subject} can be trusted: the gap is real but tiny.",
            [NEGLIGIBLE_GAP.found(message)],
        )
    return Judgement(f"The {subject} can be trusted: any gap is within noise.", [])


def _shortage(evidence: Evidence) -> str | None:
    """What there are too few of to tell anything at all."""
    if flags.has_few_groups(evidence.groups):
        return "groups"
    if not all(flags.is_too_little(assessment).all() for assessment in evidence.judged):
        return None
    assessment = evidence.of_target
    if assessment.sharing.effect[0] > 1:
        return "groups"
    if assessment.rows[0] < flags.FEW_ROWS:
        return "rows"
    return "uncertain rows"


def _classes_that_cannot_tell(evidence: Evidence) -> str | None:
    """The part of a verdict on many targets that rests on too little, in words."""
    if evidence.of_classes is None:
        return None
    if count := np.count_nonzero(flags.is_too_little(evidence.of_classes)):
        return f"{count:,} of {faults.all_classes(evidence.head)}"
    if any(flags.is_too_little(assessment).any() for assessment in evidence.judged):
        return "the top label"
    return None


def caveats(sums: ForecastSums) -> list[Finding]:
    """Notes on forecasts that the tests were not made for."""
    found = []
    if sums.soft_rows:
        message = "Soft labels vary less than the 0 or 1 that the noise floor and the tests assume."
        found.append(SOFT_LABELS.found(message))
    if sums.log_loss == math.inf:
        message = (
            "Unless that is rounding, it makes the log loss infinite. The verdict takes it as 2e-9 "
            "short of sure."
        )
        found.append(CERTAIN_AND_WRONG.found(message))
    return found
