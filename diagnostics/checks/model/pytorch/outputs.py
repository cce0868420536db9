"""From what a model returns to a run, and to the loss that training would take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from diagnostics.checks.model.pytorch.batch import Batch, tensors_in, unwrapped
from diagnostics.checks.model.pytorch.shifting import is_shifted
from diagnostics.errors import InputError, Message
from diagnostics.maths.arrays import Array
from diagnostics.runs.containers import scores_inside
from diagnostics.runs.from_arrays import DEFAULT_IGNORE_LABEL, ArrayOptions
from diagnostics.runs.predictions import Predictions

_SCORE_KEYS = ("out", "output", "scores", "pred")  # "out" is torchvision's, for segmentation
_IMAGE_AXES = 4


@dataclass(frozen=True)
class Scoring:
    """How this model's outputs meet the labels. Here both have their samples on the first axis."""

    labels: Array
    samples: int
    is_time_major: bool  # the model's outputs are (time, batch, ...)
    is_shifted: bool  # each position is scored on the next one's label
    options: ArrayOptions
    class_axis: int | None = None  # of `scores_of`, once it is settled
    ends_in_sigmoid: bool = False

    def returned_scores(self, output: Any) -> Tensor:
        """The tensor of scores in what the model returned."""
        return _scores_among(output, self.labels)

    def scores_of(self, output: Any) -> Tensor:
        """Those scores as (samples, ...)."""
        scores = self.returned_scores(output)
        if self.is_time_major:
            return scores.reshape(-1, self.samples, scores.shape[-1]).transpose(0, 1)
        is_flat = scores.ndim == 2 and len(scores) == self.labels.size
        if is_flat and self.labels.size > len(self.labels):
            return scores.reshape(*self.labels.shape, -1)
        return torch.atleast_1d(scores)

    def run_of(self, scores: Tensor) -> Predictions:
        """The scores with the labels, for the init check."""
        options: ArrayOptions = {**self.options, "class_axis": self.class_axis}
        if scores.dtype != torch.float64:
            scores = scores.float()
        run = Predictions.from_logits(self.labels, scores, **options)
        if self.ends_in_sigmoid and run.head.sigmoids:  # as BCELoss wants it
            return Predictions.from_probabilities(self.labels, scores, **options)
        return run

    def loss_of(self, scores: Tensor) -> Tensor:
        """The mean cross-entropy of the rows that count, as a tensor that has a gradient."""
        run = self.run_of(scores.detach())
        if scores.ndim > 1:
            scores = scores.movedim(run.origin.layout.class_axis, -1)
        logits = scores.reshape(-1, run.head.width)[torch.tensor(run.rows)].float()
        if run.head.kind == "probabilities":
            logits = logits.logit(eps=torch.finfo(logits.dtype).eps)
        truth = torch.tensor(run.labels, device=logits.device)
        if not run.head.sigmoids:
            return functional.cross_entropy(logits, truth.float() if truth.ndim > 1 else truth)
        positives = truth.reshape(len(logits), -1)[:, -run.head.width :]
        return functional.binary_cross_entropy_with_logits(logits, positives.float())


def scoring_for(
    model: nn.Module, batch: Batch, output: Any, causal: bool, options: ArrayOptions
) -> Scoring:
    """Settle the layout of the labels, and whether the model's own loss would shift them."""
    labels = batch.labels
    is_time_major = batch.axis == 1 and _has_a_label_a_position(batch)
    if is_time_major:
        labels = labels.reshape(batch.tensors[0].shape[:2]).T
    elif len(labels) != batch.samples and labels.ndim == 1:  # those of all positions, laid flat
        labels = labels.reshape(batch.samples, -1)

    ignored = ignored_label(options)
    shifts = is_shifted(model, batch, output, causal, ignored)
    if shifts:
        labels = np.roll(labels.astype(np.int64), -1, axis=1)
        labels[:, -1] = ignored
    options = {"name": type(unwrapped(model)).__name__, **options}
    scoring = Scoring(labels, batch.samples, is_time_major, shifts, options)
    scores = scoring.scores_of(output).detach()
    scoring = replace(scoring, class_axis=options.get("class_axis", _class_axis(scores, labels)))
    if scores.ndim <= 2:
        return scoring
    return replace(scoring, class_axis=scoring.run_of(scores).origin.layout.class_axis)


def ignored_label(options: ArrayOptions) -> Any:
    """The label of positions that do not count."""
    return options.get("ignore_label", DEFAULT_IGNORE_LABEL)


def with_reading(run: Predictions, notes: list[str]) -> Predictions:
    """The run, with these assumptions in the line that says how it was read."""
    reading = Message.joining("; ", [run.origin.reading, *notes])
    return replace(run, origin=replace(run.origin, reading=reading))


def _has_a_label_a_position(batch: Batch) -> bool:
    times, samples = batch.tensors[0].shape[:2]
    return batch.labels.shape in ((times, samples), (times * samples,))


def _scores_among(output: Any, labels: Array) -> Tensor:
    """The logits by name, or else the narrowest of the tensors that fit the labels."""
    output = scores_inside(output)
    if isinstance(output, Mapping):
        if "last_hidden_state" in output:
            raise InputError("The model returns hidden states, and no logits. Add a head to it.")
        output = next((output[key] for key in _SCORE_KEYS if key in output), output)
    if isinstance(output, Tensor) and output.is_floating_point():
        if output.ndim == 0 and labels.size > 1:
            raise InputError("The model returns one number, such as a loss. Return its logits.")
        return output
    fitting = [tensor for tensor in tensors_in(output) if _may_be_scores(tensor, labels)]
    if not fitting:
        raise InputError(
            f"The model returns a {type(output).__name__} with no scores that fit labels of shape "
            f"{labels.shape}. Return the logits alone, or under the key 'logits'."
        )
    return min(fitting, key=Tensor.numel)


def _may_be_scores(tensor: Tensor, labels: Array) -> bool:
    if not tensor.is_floating_point() or tensor.ndim == 0 or tensor.numel() % labels.size:
        return False
    if labels.dtype.kind not in "iu":
        return True
    width = tensor.numel() // labels.size
    return bool(labels.max() < max(width, 2))


def _class_axis(scores: Tensor, labels: Array) -> int | None:
    """An image has its classes second, even where it is as wide as they are many."""
    if scores.ndim < _IMAGE_AXES:
        return None
    without = (len(scores), *scores.shape[2:])
    return 1 if labels.shape in (without, tuple(scores.shape)) else None
