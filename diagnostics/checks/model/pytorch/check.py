"""Runs the passes over a PyTorch module, and joins what they show."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from diagnostics.checks.init import TOO_CONFIDENT, Fix, InitResult, check_init
from diagnostics.checks.model.pytorch.batch import Batch, batch_for
from diagnostics.checks.model.pytorch.borrowing import borrowed, is_fresh_norm, use_batch_statistics
from diagnostics.checks.model.pytorch.dependence import wrong_dependence
from diagnostics.checks.model.pytorch.fixes import Candidate, candidates
from diagnostics.checks.model.pytorch.head import TIED_EMBEDDING, findings_at
from diagnostics.checks.model.pytorch.inspection import inspect_layers
from diagnostics.checks.model.pytorch.outputs import Scoring, scoring_for, with_reading
from diagnostics.checks.model.pytorch.recording import Recorder
from diagnostics.checks.model.result import ModelResult, model_result
from diagnostics.checks.model.rules import layer_findings
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit
from diagnostics.runs.from_arrays import ArrayOptions


def check_module(
    model: nn.Module,
    inputs: Any,
    labels: Any,
    *,
    causal: bool,
    batch_first: bool,
    unit: Unit,
    options: ArrayOptions,
) -> ModelResult:
    """`check_model` for a PyTorch module."""
    _require_runnable(model)
    batch = batch_for(model, inputs, labels, batch_first)
    with borrowed(model):
        use_batch_statistics(model, batch.samples)
        output = batch.copied().through(model)
        scoring = scoring_for(model, batch, output, causal, options)
        scores = scoring.scores_of(output).detach()
    del output  # and the graph that it holds

    seen = inspect_layers(model, batch, scoring)
    scoring = replace(scoring, ends_in_sigmoid=seen.head.ends_in_sigmoid)
    run = with_reading(scoring.run_of(scores), _assumptions(model, scoring))
    start = check_init(run, unit=unit)
    found = [*seen.findings, *wrong_dependence(model, batch, scoring, causal)]

    has_cause = any(finding.severity == "fail" for finding in seen.findings)
    of_head = findings_at(seen.head, start, has_cause)
    result = model_result(replace(start, findings=tuple(of_head)), seen.layers, found)
    if not isinstance(result, ModelResult):  # no row has scores
        return result
    proposed = candidates(model, result.findings, seen.inputs, seen.head, start.fixes)
    return replace(result, given_fixes=_confirmed(proposed, model, batch, scoring, start))


def _require_runnable(model: nn.Module) -> None:
    if any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        raise InputError("TorchScript hides a model's layers. Check it before it is scripted.")
    if any(parameter.is_meta for parameter in model.parameters()):
        raise InputError("The model has weights on the meta device. Load or initialise them first.")


def _assumptions(model: nn.Module, scoring: Scoring) -> list[str]:
    notes = ["in train mode" if model.training else "in eval mode"]
    if any(is_fresh_norm(module) and not module.training for module in model.modules()):
        notes.append("batch norm has no statistics yet, so it took the batch's")
    if scoring.is_shifted:
        notes.append("the labels equal the inputs, so each position was scored on the next")
    return notes


def _confirmed(
    proposed: Iterable[Candidate | Fix],
    model: nn.Module,
    batch: Batch,
    scoring: Scoring,
    start: InitResult,
) -> list[Fix]:
    """The fixes whose loss is known. One pass is left, so only the first candidate is tried."""
    proposed = list(proposed)
    fixes = [fix for fix in proposed if isinstance(fix, Fix)]
    first = next((fix for fix in proposed if isinstance(fix, Candidate)), None)
    if first is None:
        return fixes
    try:
        loss, codes = _trial(first, model, batch, scoring, start.unit)
    except (RuntimeError, TypeError, AttributeError, ValueError):  # it does not suit this layer
        return fixes
    if first.code in codes:
        return fixes
    tried = Fix(code=first.code, action=first.action, predicted_loss=loss, pytorch=first.pytorch)
    return [tried, *fixes]


def _trial(
    candidate: Candidate, model: nn.Module, batch: Batch, scoring: Scoring, unit: Unit
) -> tuple[float, set[str]]:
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
    if after.loss is None:
        codes.add(candidate.code)
    return after.loss, codes
