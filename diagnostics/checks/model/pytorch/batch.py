"""One batch, in the form that a model's `forward` takes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_array

_LABEL_KEYS = ("labels", "label")
_WRAPPERS = (nn.DataParallel, nn.parallel.DistributedDataParallel)


def tensors_in(value: Any) -> list[Tensor]:
    """The tensors in any nesting of tuples, lists and dicts."""
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def unwrapped(model: nn.Module) -> nn.Module:
    """The model inside `torch.compile` or a data-parallel wrapper."""
    if isinstance(model, _WRAPPERS):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if "_orig_mod" in model._modules else model


@dataclass(frozen=True)
class Batch:
    """The arguments of `forward`, and the labels. The inputs have their samples on `axis`."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    labels: Array
    samples: int
    axis: int
    holds_labels: bool  # they came in the dict of the inputs

    @property
    def tensors(self) -> list[Tensor]:
        """All tensors among the arguments."""
        return tensors_in((self.args, self.kwargs))

    def mapped(self, change: Callable[[Tensor], Tensor]) -> Self:
        """With each tensor among the arguments changed."""
        args, kwargs = tree_map(
            lambda leaf: change(leaf) if isinstance(leaf, Tensor) else leaf,
            (self.args, self.kwargs),
        )
        return replace(self, args=args, kwargs=kwargs)

    def copied(self) -> Self:
        """With tensors of its own, as a model may write to its inputs."""
        return self.mapped(lambda tensor: tensor.detach().clone())

    def describe(self) -> str:
        """The type and shape of each argument."""
        parts = []
        for leaf in tree_leaves((self.args, self.kwargs)):
            is_tensor = isinstance(leaf, Tensor)
            parts.append(f"{leaf.dtype} {tuple(leaf.shape)}" if is_tensor else type(leaf).__name__)
        return ", ".join(dict.fromkeys(parts))

    def through(self, model: nn.Module) -> Any:
        """What the model returns."""
        return unwrapped(model)(*self.args, **self.kwargs)


def batch_for(model: nn.Module, inputs: Any, labels: Any, batch_first: bool) -> Batch:
    """The batch on the model's device and in its dtype. `labels` may be None if a dict has them."""
    keys = [key for key in _LABEL_KEYS if isinstance(inputs, Mapping) and key in inputs]
    if labels is None and keys:
        labels = inputs[keys[0]]
    if labels is None:
        raise InputError("Pass the batch's labels, or inputs in a dict that has the key 'labels'.")
    truth = np.atleast_1d(as_array(labels, "labels"))
    args, kwargs = tree_map(_as_tensor, _arguments(unwrapped(model), inputs, labels))
    tensors = [tensor for tensor in tensors_in((args, kwargs)) if tensor.ndim]
    if truth.size == 0 or any(len(tensor) == 0 for tensor in tensors[:1]):
        raise InputError("The batch is empty. Pass the inputs and labels of some samples.")
    samples, axis = _samples_and_axis(tensors, truth, batch_first)
    return _moved_to(model, Batch(args, kwargs, truth, samples, axis, bool(keys)))


def _as_tensor(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # a DataFrame
        value = value.to_numpy()
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        return torch.from_numpy(value.copy())
    return value


def _arguments(
    model: nn.Module, inputs: Any, labels: Any
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A tuple or a dict is spread over the arguments, unless `forward` takes it whole."""
    signature = inspect.signature(model.forward)
    if isinstance(inputs, Mapping):
        keywords = _keywords(model, signature, inputs, labels)
        if keywords and _binds(signature, (), keywords):
            return (), keywords
        return (dict(inputs),), {}
    if type(inputs) in (tuple, list) and _binds(signature, tuple(inputs), {}):
        return tuple(inputs), {}
    return (inputs,), {}


def _keywords(
    model: nn.Module, signature: inspect.Signature, inputs: Mapping[str, Any], labels: Any
) -> dict[str, Any]:
    """Those that `forward` takes. It gets the labels only if it cannot do without them."""
    parameters = signature.parameters
    takes_any = any(entry.kind is entry.VAR_KEYWORD for entry in parameters.values())
    keywords = {key: value for key, value in inputs.items() if takes_any or key in parameters}
    for key in _LABEL_KEYS:
        keywords.pop(key, None)
        if key in parameters and parameters[key].default is inspect.Parameter.empty:
            keywords[key] = labels
    has_decoder = getattr(getattr(model, "config", None), "is_encoder_decoder", False)
    is_generator = hasattr(model, "prepare_decoder_input_ids_from_labels")
    if has_decoder and is_generator and "decoder_input_ids" not in keywords:
        shifted = model.prepare_decoder_input_ids_from_labels(torch.as_tensor(labels))
        keywords["decoder_input_ids"] = shifted
    return keywords


def _binds(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _samples_and_axis(tensors: list[Tensor], labels: Array, batch_first: bool) -> tuple[int, int]:
    if not tensors:
        return len(labels), 0
    first = tensors[0]
    if not batch_first and first.ndim > 1:
        return first.shape[1], 1
    if any(len(tensor) == len(labels) for tensor in tensors):
        return len(labels), 0
    if first.ndim > 1 and first.shape[1] == len(labels):  # (time, batch, ...)
        return len(labels), 1
    has_flat_labels = len(labels) % len(first) == 0
    return (len(first) if has_flat_labels else len(labels)), 0


def _moved_to(model: nn.Module, batch: Batch) -> Batch:
    weights = next((p for p in model.parameters() if p.is_floating_point()), None)
    if weights is None:
        return batch
    # Whoever moved one input has left the others behind on purpose, as lengths must be.
    if all(tensor.device != weights.device for tensor in batch.tensors):
        batch = batch.mapped(lambda tensor: tensor.to(weights.device))
    return batch.mapped(
        lambda tensor: tensor.to(weights.dtype) if tensor.is_floating_point() else tensor
    )
