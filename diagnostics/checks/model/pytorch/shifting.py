"""Whether a language model's labels are shifted by one position: by it, or by its user."""

from typing import Any

from torch import nn

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.model.pytorch.batch import Batch, unwrapped
from diagnostics.maths.arrays import as_array
from diagnostics.runs.containers import scores_inside

CHECK_SHIFT = FindingKind(
    "check-shift", "note", "Check how the labels are shifted", cannot_tell=True
)
_CAUSAL_CLASSES = ("ForCausalLM", "LMHeadModel")  # as Hugging Face's names end


def is_shifted(model: nn.Module, batch: Batch, output: Any, causal: bool, ignored: Any) -> bool:
    """Hugging Face's causal models shift labels that equal their inputs. No other model does."""
    looks_alike = causal and scores_inside(output) is not output
    shifts = looks_alike or any(map(_shifts_labels, model.modules()))
    return shifts and _repeat_inputs(batch, ignored, ahead=0)


def doubts_about_shift(model: nn.Module, batch: Batch, causal: bool, ignored: Any) -> list[Finding]:
    """For labels that were scored as they are. The first loss is the same with a wrong shift."""
    if causal and _repeat_inputs(batch, ignored, ahead=0):
        message = "They equal the inputs, and were scored as they are."
        advice = (
            "Unless your loss shifts them, the model will learn to copy its input. If it does, "
            "pass ids[:, :-1] as the inputs and ids[:, 1:] as the labels."
        )
        return [CHECK_SHIFT.found(message, advice)]
    is_given_them = batch.holds_labels and _shifts_labels(unwrapped(model))
    if is_given_them and _repeat_inputs(batch, ignored, ahead=1):
        message = "Each is the next input already, and they were scored as they are."
        advice = "Given labels=, this model shifts them again. For its own loss, pass input_ids."
        return [CHECK_SHIFT.found(message, advice)]
    return []


def _shifts_labels(module: nn.Module) -> bool:
    return type(module).__name__.endswith(_CAUSAL_CLASSES)


def _repeat_inputs(batch: Batch, ignored: Any, ahead: int) -> bool:
    """Whether each label is the token that stands `ahead` positions later in the first input."""
    tokens = batch.kwargs.get("input_ids", next(iter(batch.tensors), None))
    if batch.labels.ndim != 2 or getattr(tokens, "shape", None) != batch.labels.shape:
        return False
    labels = batch.labels[:, : batch.labels.shape[1] - ahead]
    is_repeated = as_array(tokens, "inputs")[:, ahead:] == labels
    return bool((is_repeated | (labels == ignored)).all())
