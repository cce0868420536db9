"""The loss check's answer, in a sentence."""

import math

from diagnostics.checks.findings import TOO_FEW_ROWS, Finding
from diagnostics.checks.loss.causes.frequencies import against_frequencies
from diagnostics.checks.loss.causes.prior import NO_BASELINE, beats_prior
from diagnostics.checks.loss.evidence import NO_ENTROPY, Evidence
from diagnostics.text import lower_first, number

# Gains beyond these are put in words, as a whole percentage could read 0% or 100%.
_LEAST_GAIN_SHOWN = 0.01
_MOST_GAIN_SHOWN = 0.99


def headline(evidence: Evidence, findings: tuple[Finding, ...]) -> str:
    """The loss with the cause of its failure, or else against a baseline.

    `findings` has the gravest first.
    """
    if math.isinf(evidence.loss):
        return "The loss is infinite: the model ruled out a class that then occurred."
    stated = f"The loss is {evidence.amount(evidence.loss)}"
    if findings and _is_a_cause(findings[0]):
        return f"{stated}, and {lower_first(findings[0].title)}."
    if not evidence.run.head.has_labels:
        return f"{stated}. Without labels, there is no baseline to judge it by."
    if evidence.prior_loss <= NO_ENTROPY:
        return f"{stated}. All labels are alike, so there is no baseline to beat."
    if not evidence.run.head.has_scores:
        finding = against_frequencies(evidence)
        if finding is not None and finding.kind is NO_BASELINE:
            return f"{stated}. These labels give no fair baseline to judge it by."

    sentence = f"{stated}, {_against_baseline(evidence)}."
    if any(finding.kind is TOO_FEW_ROWS for finding in findings):
        return f"{sentence} There are too few rows to be sure."
    return sentence


def _is_a_cause(finding: Finding) -> bool:
    """Whether it is a fault that says more than the comparison with a baseline would."""
    voids_the_loss = finding.kind.severity == "warn" and finding.kind.breaks_pipeline
    is_grave = finding.severity == "fail" or voids_the_loss
    return is_grave and not finding.kind.is_symptom


def _against_baseline(evidence: Evidence) -> str:
    baseline = evidence.prior_loss
    noun = "token" if evidence.run.head.vocabulary else "class"
    name = f"guessing from the {noun} frequencies"
    if evidence.has_unseen_classes and not evidence.run.head.has_scores:
        side = "lower" if evidence.loss < baseline else "higher"  # by an unknown amount
        return f"{side} than {name}"
    if evidence.has_unseen_classes:
        baseline = evidence.uniform_loss
        name = "a uniform guess"
    times = evidence.loss / baseline
    if abs(1 - times) >= _LEAST_GAIN_SHOWN:
        return f"{_compared(times)} {name}"
    if times < 1 and beats_prior(evidence):
        return f"slightly but clearly lower than {name}"
    return f"about the same as {name}"


def _compared(times: float) -> str:
    gain = 1 - times
    if times > 2:
        return f"{number(times, 3)} times that of"
    if gain > _MOST_GAIN_SHOWN:
        return "over 99% lower than"
    if gain > 0:
        return f"{gain:.0%} lower than"
    return f"{-gain:.0%} higher than"
