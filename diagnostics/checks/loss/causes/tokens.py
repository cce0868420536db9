"""The faults of a model that scores tokens. They take the place of the symptoms that they cause."""

import math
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

_SAME_LOSS = 0.03  # as a share: a shift loses a row, and a renaming may be tried on a sample
# Naming each output after the token before it flatters an unshifted language model, but not so far.
_FAR_LOWER = 0.4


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
    if run.head.has_scores:
        is_poor = not evidence.is_far_below_prior
        dominant = dominant_output(run, evidence.unit) if is_poor else None
        shift = labels_shifted(run, evidence.unit, looks_back=dominant is None)
        if shift is not None and not run.has_sequences and _is_a_renaming(shift, found):
            shift = None
        faults += [dominant, shift]
    if run.has_sequences and run.head.has_labels:
        faults.append(copies_input(run, evidence.loss, evidence.unit))
    return list(filter(None, faults))


def _is_a_renaming(shift: Finding, found: list[Finding]) -> bool:
    """Where the labels often take turns, a shift and classes in another order look alike."""
    for finding in found:
        if finding.kind is CLASSES_PERMUTED and finding.remedy and shift.remedy:
            renamed = finding.remedy.loss
            is_far_lower = renamed < _FAR_LOWER * shift.remedy.loss
            return is_far_lower or math.isclose(renamed, shift.remedy.loss, rel_tol=_SAME_LOSS)
    return False


def _after_padding(finding: Finding) -> Finding:
    remedy = finding.remedy and finding.remedy._replace(name="With both fixes")
    message = f"With the padding left out: {lower_first(finding.message)}"
    return replace(finding, message=message, remedy=remedy)
