"""Runs a user's model, and leaves no trace on it."""

import random
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

BatchNorm = nn.modules.batchnorm._BatchNorm
_CONTAINERS = (dict, OrderedDict, defaultdict, deque, list, set)  # another kind may be read-only


@contextmanager
def borrowed(model: nn.Module, changing: Iterable[str] = ()) -> Iterator[None]:
    """Inside, the model may be run and changed. Afterwards it is as it was, even after an error.

    Frozen weights are too large to copy, so they may only change in the layers named `changing`.
    Every use starts from the same random state, and so draws the same dropout.
    """
    whole = nn.ModuleList([model, *(layer for _, layer in unlisted_layers(model))])
    changed = {id(p) for name in changing for p in model.get_submodule(name).parameters()}
    for module in whole.modules():
        if getattr(module, "max_norm", None):  # such an embedding rescales its own rows
            changed.update(map(id, module.parameters()))

    with torch.inference_mode(False), torch.enable_grad(), ExitStack() as undo:
        undo.enter_context(_random_states_kept(model))
        torch.clear_autocast_cache()  # it holds casts of the weights, and misses a change to them
        undo.callback(torch.clear_autocast_cache)
        for parameter in whole.parameters():
            may_change = parameter.requires_grad or id(parameter) in changed
            if may_change and not nn.parameter.is_lazy(parameter):
                undo.callback(setattr, parameter, "data", parameter.data)
                parameter.data = parameter.data.clone()
        for module in list(whole.modules()):
            _set_aside(module, undo)
        yield


def unlisted_layers(model: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """The layers in plain lists, tuples and dicts, which PyTorch overlooks."""
    for owner, module in model.named_modules():
        for name, value in vars(module).items():
            if name == "_modules" or not isinstance(value, dict | list | tuple):
                continue
            for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(entry, nn.Module):
                    yield f"{owner}.{name}[{key}]".removeprefix("."), entry


@contextmanager
def _random_states_kept(model: nn.Module) -> Iterator[None]:
    of_python = random.getstate()
    of_numpy = np.random.get_state()
    devices = [device for device in {p.device for p in model.parameters()} if device.type != "cpu"]
    kind = devices[0].type if devices else "cuda"
    try:
        with torch.random.fork_rng(devices, device_type=kind):
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)


def _set_aside(module: nn.Module, undo: ExitStack) -> None:
    """Arrange for its attributes to come back. Its hooks, buffers and mode are among them."""
    undo.callback(setattr, module, "__class__", type(module))  # a lazy module changes its class
    attributes = vars(module)
    containers = [value for value in attributes.values() if type(value) in _CONTAINERS]
    for container in [attributes, *containers]:
        undo.callback(_refill, container, container.copy())
    beside_forward = getattr(module.forward, "__globals__", {})
    _keep_generators([*attributes.values(), *beside_forward.values()], undo)
    for tensors in (attributes, module._buffers, module._parameters):
        for name, value in tensors.items():
            if isinstance(value, Tensor):
                tensors[name] = _stand_in(value)


def _keep_generators(values: Iterable[Any], undo: ExitStack) -> None:
    for value in values:
        kind = type(value)  # isinstance would wake a lazy object among a script's variables
        if issubclass(kind, torch.Generator | np.random.RandomState):
            undo.callback(value.set_state, value.get_state())
        elif issubclass(kind, np.random.Generator):
            undo.callback(setattr, value.bit_generator, "state", value.bit_generator.state)
        elif kind is random.Random:
            undo.callback(value.setstate, value.getstate())


def _refill(container: Any, content: Any) -> None:
    """In place, as the handle of a hook points at the very dict that holds it."""
    container.clear()
    if isinstance(container, list | deque):
        container.extend(content)
    else:
        container.update(content)


def _stand_in(tensor: Tensor) -> Tensor:
    if nn.parameter.is_lazy(tensor):
        return type(tensor)(tensor.requires_grad, tensor.device, tensor.dtype)
    if isinstance(tensor, nn.Parameter) or tensor.requires_grad:
        return tensor
    return tensor.clone()


def use_batch_statistics(model: nn.Module, samples: int) -> None:
    """Make each batch norm that has no statistics of its own yet take the batch's, as it will."""
    for module in model.modules():
        if is_fresh_norm(module):
            module.training = True
        is_flat = isinstance(module, nn.BatchNorm1d | nn.LazyBatchNorm1d)
        if samples == 1 and is_flat:  # one row has no spread
            module.training = False


def is_fresh_norm(module: nn.Module) -> bool:
    """Whether this is a batch norm whose running statistics were never updated or loaded."""
    if not isinstance(module, BatchNorm) or module.running_var is None:
        return False
    return nn.parameter.is_lazy(module.running_var) or bool((module.running_var == 1).all())


def switch_off_noise(model: nn.Module) -> None:
    """Switch off dropout and its kin, whose noise would pass for a signal. Batch norm stays."""
    for module in model.modules():
        if isinstance(module, nn.RNNBase):  # cuDNN has no backward pass in eval mode
            module.training = True
            module.dropout = 0.0
        elif not isinstance(module, BatchNorm):
            module.training = False
