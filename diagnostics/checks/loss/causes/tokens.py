"""The faults of a model that scores tokens. They take the place of the symptoms that they cause."""

from collections.abc import Callable
from dataclasses import replace

from diagnostics.checks.findings import Finding
from diagnostics.checks.loss.causes.permuted import CLASSES_PERMUTED
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.checks.loss.totals import loss_totals
from diagnostics.checks.token_faults import (
    copies_input,
    dominant_output,
    judge_padding,
    labels_shifted,
)
from diagnostics.text import lower_first

Judge = Callable[[Evidence], list[Finding]]

_AS_GOOD = 1.05  # a remedy that leaves up to this multiple of another's loss


def with_token_faults(evidence: Evidence, found: list[Finding], judge: Judge) -> list[Finding]:
    """`found` is what `judge` says of the run. If padding counts, the rest is judged afresh."""
    if evidence.totals.soft_rows or evidence.run.head.is_multilabel:
        return found
    padding, rest = judge_padding(evidence.run, evidence.unit)
    if padding is None:
        return _faults(evidence, found) or found
    if not padding.is_problem:
        return [*(_faults(evidence, found) or found), padding]

    unpadded = Evidence(rest, rest.total(loss_totals), evidence.unit)
    found = judge(unpadded)
    faults = _faults(unpadded, found) or found
    return [padding, *(_after_padding(fault) for fault in faults if fault.is_problem)]


def _faults(evidence: Evidence, found: list[Finding]) -> list[Finding]:
    run = evidence.run
    faults = []
    if run.head.has_scores and not evidence.is_far_below_prior:
        faults += [dominant_output(run, evidence.unit)]
        faults += [_shift(evidence, found)]
    if run.has_sequences and run.head.has_labels:
        faults += [copies_input(run, evidence.loss, evidence.unit)]
    return list(filter(None, faults))


def _shift(evidence: Evidence, found: list[Finding]) -> Finding | None:
    """Where the labels take turns, classes in another order look like a shift."""
    shift = labels_shifted(evidence.run, evidence.unit)
    if shift is None or shift.remedy is None or evidence.run.has_sequences:
        return shift
    for finding in found:
        renamed = finding.remedy if finding.kind is CLASSES_PERMUTED else None
        if renamed is not None and renamed.loss < _AS_GOOD * shift.remedy.loss:
            return None
    return shift


def _after_padding(finding: Finding) -> Finding:
    remedy = finding.remedy and finding.remedy._replace(name="With both fixes")
    message = f"With the padding left out: {lower_first(finding.message)}"
    return replace(finding, message=message, remedy=remedy)
