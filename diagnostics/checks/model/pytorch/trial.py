"""Tries a fix on the model, for the loss that it gives and the findings that it ends."""

from collections.abc import Sequence
from dataclasses import replace

from torch import nn

from diagnostics.checks.findings import Finding, gravest_first
from diagnostics.checks.init import BIAS_MISMATCH, TOO_CONFIDENT, Fix, check_init
from diagnostics.checks.model.depth import EXPLODING
from diagnostics.checks.model.pytorch.batch import Batch
from diagnostics.checks.model.pytorch.borrowing import borrowed, use_batch_statistics
from diagnostics.checks.model.pytorch.fixes import ENLARGING, Candidate
from diagnostics.checks.model.pytorch.head import TIED_EMBEDDING
from diagnostics.checks.model.pytorch.outputs import Scoring
from diagnostics.checks.model.pytorch.recording import Recorder
from diagnostics.checks.model.rules import layer_findings
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED
from diagnostics.maths.information import Unit

_SYMPTOMS = (TOO_CONFIDENT, BIAS_MISMATCH, SATURATED, DEAD_UNITS, EXPLODING)  # of large values


def confirmed(
    findings: Sequence[Finding],
    proposed: Sequence[Candidate | Fix],
    model: nn.Module,
    batch: Batch,
    scoring: Scoring,
    unit: Unit,
) -> tuple[list[Finding], list[Fix]]:
    """The findings in the same order, and the fixes whose loss is known.

    One pass is left, so only the first candidate is tried.
    """
    fixes = [fix for fix in proposed if isinstance(fix, Fix)]
    first = next((fix for fix in proposed if isinstance(fix, Candidate)), None)
    if first is None:
        return list(findings), fixes
    try:
        loss, remaining = _trial(first, model, batch, scoring, unit)
    except (RuntimeError, TypeError, AttributeError, ValueError):  # it does not suit this layer
        return list(findings), fixes
    if loss is None or first.code in remaining:
        return list(findings), fixes
    tried = Fix(code=first.code, action=first.action, predicted_loss=loss, pytorch=first.pytorch)
    cause = next(finding for finding in findings if finding.code == first.code)
    return _with_symptoms_as_notes(findings, cause, remaining), [tried, *fixes]


def _trial(
    candidate: Candidate, model: nn.Module, batch: Batch, scoring: Scoring, unit: Unit
) -> tuple[float | None, set[str]]:
    """The loss after the very code that the user would paste, and the findings that remain."""
    with borrowed(model, candidate.layers):
        exec(candidate.pytorch, {"model": model})
        use_batch_statistics(model, batch.samples)
        recorder = Recorder(model, batch)
        output = recorder.run()
        hidden = recorder.hidden(recorder.flow.origin(scoring.returned_scores(output)))
        after = check_init(scoring.run_of(scoring.scores_of(output).detach()), unit=unit)
    remaining = [*layer_findings(list(recorder.inputs.values()), hidden, {}), *after.findings]
    codes = {finding.code for finding in remaining}
    if TOO_CONFIDENT.code in codes:
        codes.add(TIED_EMBEDDING.code)
    return after.loss, codes


def _with_symptoms_as_notes(
    findings: Sequence[Finding], cause: Finding, remaining: set[str]
) -> list[Finding]:
    """What ends with the cause's fix needs no fix of its own, and shows how grave the cause is."""
    if cause.kind not in ENLARGING:
        return list(findings)
    ended = [one for one in findings if one.kind in _SYMPTOMS and one.code not in remaining]
    gravest = gravest_first([cause, *ended])[0]
    judged = []
    for finding in findings:
        if finding is cause:
            finding = replace(finding, severity=gravest.severity)
        elif finding in ended:
            finding = replace(finding, severity="note", advice="The first fix mends this too.")
        judged.append(finding)
    return judged
