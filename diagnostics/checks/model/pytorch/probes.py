"""A changed batch, and the parts of a model's values that the change must leave alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from diagnostics.checks.model.pytorch.batch import Batch
from diagnostics.checks.model.pytorch.outputs import Scoring, ignored_label
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_array

_TOKEN_KEYS = ("decoder_input_ids", "input_ids", "inputs_embeds")
_MASK_VALUES = 2


@dataclass(frozen=True)
class Probe:
    """The outputs of one sample must stay as they are: all, or those at `positions`."""

    sample: int
    samples: int
    positions: Tensor | None = None
    length: int = 0  # of the sequences

    def parts_of(self, tensor: Tensor) -> Iterator[Tensor]:
        """Those values under each layout that the tensor may have, as no axis says what it is."""
        for own in self._of_sample(tensor):
            if self.positions is None:
                yield own
                continue
            for axis in _axes_of_size(own, self.length):
                yield own.index_select(axis, self.positions.to(own.device))

    def _of_sample(self, tensor: Tensor) -> list[Tensor]:
        if axes := _axes_of_size(tensor, self.samples):
            return [tensor.select(axis, self.sample) for axis in axes]
        if tensor.ndim == 0 or len(tensor) % self.samples:
            return []
        samples_first = tensor.unflatten(0, (self.samples, -1))[self.sample]
        samples_second = tensor.unflatten(0, (-1, self.samples))[:, self.sample]
        return [samples_first, samples_second]


def _axes_of_size(tensor: Tensor, size: int) -> list[int]:
    return [axis for axis in range(tensor.ndim) if tensor.shape[axis] == size]


@dataclass(frozen=True)
class Experiment:
    """One changed batch serves both probes. A probe is None if this batch allows no such test."""

    changed: Batch
    mixing: Probe | None
    future: Probe | None


def experiment_on(batch: Batch, scoring: Scoring, causal: bool) -> Experiment:
    """Keep one sample, and make the others copies of it, which the model is sure to accept.

    If `causal`, the first sample instead keeps its early tokens and gets other late ones.
    """
    kept = _sample_to_keep(batch.samples)
    first_copy = 1 if causal else 0
    varied = _varied_inputs(batch)
    changed = {id(tensor): _as_copies(tensor, batch.axis, kept, first_copy) for tensor in varied}

    future = None
    if causal:
        tokens = _tokens(batch, scoring, varied)
        counted = _counted_positions(batch, scoring)
        if len(counted) > 1:
            # An odd number of early tokens ends inside a block, where blocks leak within.
            early = counted[: min(len(counted) // 2 | 1, len(counted) - 1)]
            length = scoring.labels.shape[1]
            future = Probe(0, batch.samples, torch.from_numpy(early), length)
            _change_late_tokens(changed[id(tokens)], batch.axis, length, early[-1] + 1, tokens)

    differs = any(not torch.equal(changed[id(tensor)], tensor) for tensor in varied)
    mixing = Probe(kept, batch.samples) if batch.samples > 1 and differs else None
    return Experiment(batch.mapped(lambda tensor: changed.get(id(tensor), tensor)), mixing, future)


def _sample_to_keep(samples: int) -> int:
    """One near the middle, so that it has others on both sides, whichever way a fault runs.

    A wrong reshape can return a sample to itself if its place shares a factor with their number.
    """
    places = range(samples // 2, 0, -1)
    return next((place for place in places if math.gcd(place, samples) == 1), 0)


def _varied_inputs(batch: Batch) -> list[Tensor]:
    """The inputs to change. Masks and lengths stay: they may set the shape of the whole batch."""
    dense = [tensor for tensor in batch.tensors if tensor.layout == torch.strided]
    by_sample = [tensor for tensor in dense if batch.axis in _axes_of_size(tensor, batch.samples)]
    are_ids = all(tensor.shape == (batch.samples,) for tensor in batch.tensors)
    if len(batch.tensors) == 1 or are_ids:
        return by_sample
    no_lengths = [tensor for tensor in by_sample if tensor.ndim > 1 or tensor.is_floating_point()]
    no_masks = [tensor for tensor in no_lengths if len(tensor.unique()) > _MASK_VALUES]
    return no_masks or no_lengths[:1]


def _as_copies(tensor: Tensor, axis: int, kept: int, first: int) -> Tensor:
    copies = tensor.detach().clone()
    copies.movedim(axis, 0)[first:] = tensor.detach().select(axis, kept)
    return copies


def _tokens(batch: Batch, scoring: Scoring, varied: Sequence[Tensor]) -> Tensor:
    """The input whose positions are those of the labels, such as that of a decoder."""
    has_positions = scoring.labels.ndim > 1
    length = scoring.labels.shape[1] if has_positions else 0
    fitting = [tensor for tensor in varied if length in tensor.movedim(batch.axis, 0).shape[1:]]
    if not fitting:
        raise InputError(
            "causal=True needs a label for each position of the inputs, but the labels have shape "
            f"{batch.labels.shape}."
        )
    for key in _TOKEN_KEYS:
        if any(batch.kwargs.get(key) is tensor for tensor in fitting):
            return batch.kwargs[key]
    return max(fitting, key=_likeness_to(scoring.labels, batch.axis))


def _likeness_to(labels: Array, axis: int) -> Callable[[Tensor], float]:
    """How often a position's label is the next token of an input."""

    def likeness(tensor: Tensor) -> float:
        tokens = as_array(tensor.movedim(axis, 0), "inputs")
        if tokens.shape != labels.shape:
            return 0.0
        if np.array_equal(tokens, labels):  # the targets, for a model that takes its own loss
            return -1.0
        return float(np.sum(tokens[:, 1:] == labels[:, :-1]))

    return likeness


def _counted_positions(batch: Batch, scoring: Scoring) -> Array:
    """Those of the first sample. Padding on the left attends to everything, which does no harm."""
    labels = scoring.labels[0].reshape(scoring.labels.shape[1], -1)[:, 0]
    counts = labels != ignored_label(scoring.options)
    mask = batch.kwargs.get("attention_mask")
    is_for_labels = "decoder_input_ids" not in batch.kwargs
    if is_for_labels and isinstance(mask, Tensor) and mask.shape == scoring.labels.shape:
        counts &= as_array(mask[0], "inputs") != 0
    return np.flatnonzero(counts)


def _change_late_tokens(tensor: Tensor, axis: int, length: int, start: int, given: Tensor) -> None:
    """In place, in the first sample. Each token becomes the next higher one that the batch has."""
    first = tensor.select(axis, 0)
    late = first.movedim(_axes_of_size(first, length)[0], 0)[start:]
    if tensor.is_floating_point():
        late.copy_(late.flip(-1) + given.detach().std())
        return
    known = given.unique()
    late.copy_(known[(torch.searchsorted(known, late.contiguous()) + 1) % len(known)])
