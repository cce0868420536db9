"""The faults of a batch of tokens. They take the place of the symptoms that they cause at init."""

from collections.abc import Callable, Sequence

from diagnostics.checks.findings import Finding
from diagnostics.checks.init.leaks import KNOWS_LABELS
from diagnostics.checks.init.logit_cost import BIAS_MISMATCH, TOO_CONFIDENT
from diagnostics.checks.init.totals import count_soft_rows
from diagnostics.checks.token_faults import dominant_output, judge_padding, labels_shifted
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run

Judge = Callable[[Run], list[Finding]]

_OF_TRAINED_OUTPUTS = (KNOWS_LABELS, TOO_CONFIDENT, BIAS_MISMATCH)


def with_token_faults(run: Run, found: list[Finding], judge: Judge, unit: Unit) -> list[Finding]:
    """`found` is what `judge` says of the run. If padding counts, the rest is judged afresh."""
    if run.head.is_multilabel or run.total(count_soft_rows):
        return found
    padding, rest = judge_padding(run, unit)
    if padding is None:
        return _faults(run, found, unit) or found
    if not padding.is_problem:
        return [*(_faults(run, found, unit) or found), padding]

    # A fix is worked out on all the rows, so a finding that has one must hold for those too.
    kinds = {KNOWS_LABELS, *(finding.kind for finding in found)}
    remaining = judge(rest)
    confirmed = [finding for finding in remaining if finding.kind in kinds]
    return [padding, *(_faults(rest, remaining, unit) or confirmed)]


def _faults(run: Run, found: Sequence[Finding], unit: Unit) -> list[Finding]:
    """Those of a model that was trained before, as at the start of fine-tuning."""
    if not any(finding.kind in _OF_TRAINED_OUTPUTS for finding in found):
        return []
    faults = [dominant_output(run, unit), labels_shifted(run, unit, looks_back=False)]
    return list(filter(None, faults))
