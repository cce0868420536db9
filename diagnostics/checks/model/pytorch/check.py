"""Runs the passes over a PyTorch module, and joins what they show."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from diagnostics.checks.findings import Finding
from diagnostics.checks.init import check_init
from diagnostics.checks.model.pytorch.batch import Batch, batch_for, tensors_in
from diagnostics.checks.model.pytorch.borrowing import borrowed, is_fresh_norm, use_batch_statistics
from diagnostics.checks.model.pytorch.dependence import wrong_dependence
from diagnostics.checks.model.pytorch.fixes import candidates
from diagnostics.checks.model.pytorch.gradients import parameters_under
from diagnostics.checks.model.pytorch.head import findings_at
from diagnostics.checks.model.pytorch.inspection import inspect_layers
from diagnostics.checks.model.pytorch.outputs import (
    Scoring,
    ignored_label,
    scoring_for,
    with_reading,
)
from diagnostics.checks.model.pytorch.shifting import doubts_about_shift
from diagnostics.checks.model.pytorch.trial import confirmed
from diagnostics.checks.model.result import ModelResult, model_result
from diagnostics.checks.unscored import Unscored
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit
from diagnostics.runs.estimators import first_line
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
        output = _first_output(model, batch)
        scoring = scoring_for(model, batch, output, causal, options)
        scores = scoring.scores_of(output).detach()
        used = parameters_under(model, tensors_in(output))
    del output  # and the graph that it holds

    seen = inspect_layers(model, batch, scoring, scores, used)
    scoring = seen.scoring
    run = with_reading(scoring.run_of(scores), _assumptions(model, scoring))
    start = check_init(run, unit=unit)
    found: list[Finding] = [*seen.findings, *wrong_dependence(model, batch, scoring, causal)]
    if not scoring.is_shifted:
        found += doubts_about_shift(model, batch, causal, ignored_label(options))
    if seen.head is None or isinstance(start, Unscored):
        return model_result(start, seen.layers, found)

    has_cause = any(finding.severity == "fail" for finding in seen.findings)
    findings = [*found, *findings_at(seen.head, start, has_cause)]
    proposed = candidates(model, findings, seen.inputs, seen.head, start.fixes)
    findings, fixes = confirmed(findings, list(proposed), model, batch, scoring, unit)
    of_outputs = replace(start, findings=tuple(findings[len(found) :]))
    return model_result(of_outputs, seen.layers, findings[: len(found)], fixes)


def _require_runnable(model: nn.Module) -> None:
    if any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        raise InputError("TorchScript hides a model's layers. Check it before it is scripted.")
    weights = [p for p in model.parameters() if not nn.parameter.is_lazy(p)]
    if any(parameter.is_meta for parameter in weights):
        raise InputError("The model has weights on the meta device. Load or initialise them first.")
    if any(parameter.is_inference() for parameter in weights):
        raise InputError("The model cannot have gradients. Build it outside inference_mode().")


def _first_output(model: nn.Module, batch: Batch) -> Any:
    try:
        return batch.copied().through(model)
    except Exception as error:
        raise InputError(
            f"The model cannot run on these inputs ({batch.describe()}). It raised "
            f"{type(error).__name__}: {first_line(error).rstrip('.')}. Pass what its forward() "
            "takes: a tensor, or a tuple or dict of its arguments."
        ) from error


def _assumptions(model: nn.Module, scoring: Scoring) -> list[str]:
    notes = ["in train mode" if model.training else "in eval mode"]
    if any(is_fresh_norm(module) and not module.training for module in model.modules()):
        notes.append("batch norm has no statistics yet, so it took the batch's")
    if scoring.is_shifted:
        notes.append("the labels equal the inputs, so each position was scored on the next")
    return notes
