"""Faults to plant in a healthy model. Each returns the layers that a finding may rightly name.

A fault returns none if the model has no place for it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor, nn

from benchmarks.torch_models import Attention, Case, Language, Recurrent, between, pick


class Followed(nn.Module):
    """A layer, and then a line of code in `forward`."""

    def __init__(self, layer: nn.Module, line: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.layer = layer
        self.line = line

    def forward(self, x: Tensor) -> Tensor:
        return self.line(self.layer(x))


def _follow(case: Case, name: str, line: Callable[[Tensor], Tensor]) -> list[str]:
    case.model.set_submodule(name, Followed(case.model.get_submodule(name), line))
    return [name, f"{name}.layer"]


def _scale(case: Case, names: list[str], random: Generator, factor: float) -> list[str]:
    if not names:
        return []
    name = pick(random, *names)
    for parameter in case.model.get_submodule(name).parameters():
        parameter.data *= factor
    return [name]


def raw_inputs(case: Case, random: Generator) -> list[str]:
    if not case.first:
        return []
    x = case.inputs
    if x.ndim > 2:
        case.inputs = 255 * (x - x.min()) / (x.max() - x.min())
    else:  # one column in its own unit, such as an income
        x[:, pick(random, *x.std(dim=0).topk(3).indices)] *= between(random, 300, 100_000)
    return [case.first]


def saturated(case: Case, random: Generator) -> list[str]:
    return _scale(case, case.before_tanh, random, between(random, 50, 500))


def dead(case: Case, random: Generator) -> list[str]:
    if not case.before_relu:
        return []
    name = pick(random, *case.before_relu)
    case.model.get_submodule(name).bias.data -= between(random, 8, 50)
    return [name]


def tiny_layer(case: Case, random: Generator) -> list[str]:
    return _scale(case, case.unnormalised, random, 1 / between(random, 3000, 1_000_000))


def huge_layer(case: Case, random: Generator) -> list[str]:
    unbounded = [name for name in case.unnormalised if name not in case.before_tanh]
    return _scale(case, unbounded, random, between(random, 3000, 1_000_000))


def _stack(case: Case, depth: int, gain: float) -> list[str]:
    """Put ReLU layers of this gain before the head of an MLP."""
    if not isinstance(case.model, nn.Sequential) or case.inputs.ndim > 2:
        return []
    head = case.model.pop(-1)
    names = []
    for _ in range(depth):
        layer = nn.Linear(head.in_features, head.in_features, bias=False)
        nn.init.normal_(layer.weight, std=gain * (2 / head.in_features) ** 0.5)
        names.append(str(len(case.model)))
        case.model.extend([layer, nn.ReLU()])
    case.model.append(head)
    return names


def shrinking_stack(case: Case, random: Generator) -> list[str]:
    return _stack(case, between(random, 12, 30), random.uniform(0.3, 0.5))


def growing_stack(case: Case, random: Generator) -> list[str]:
    return _stack(case, between(random, 10, 20), random.uniform(2, 4))


def detached(case: Case, random: Generator) -> list[str]:
    if not case.trunk:
        return []
    return _follow(case, pick(random, *case.trunk), Tensor.detach)


def skipped_layer(case: Case, random: Generator) -> list[str]:
    blocks = [name for name, module in case.model.named_modules() if isinstance(module, Attention)]
    if not blocks:
        return []
    name = pick(random, *blocks)
    attention = case.model.get_submodule(name)
    attention.forward = attention.out.__call__
    return [f"{name}.qkv"]


def _mixed(case: Case, random: Generator, line: Callable[[Tensor], Tensor]) -> list[str]:
    places = [*case.trunk, *case.before_relu]
    return _follow(case, pick(random, *places), line) if places else []


def view_for_transpose(case: Case, random: Generator) -> list[str]:
    return _mixed(case, random, lambda x: x.transpose(0, 1).reshape(x.shape))


def mean_over_the_batch(case: Case, random: Generator) -> list[str]:
    return _mixed(case, random, lambda x: x - x.mean(dim=0))


def time_first(case: Case, random: Generator) -> list[str]:
    if not isinstance(case.model, Recurrent):
        return []
    case.model.rnn.batch_first = False
    return ["rnn"]


def no_mask(case: Case, random: Generator) -> list[str]:
    if not case.causal:
        return []
    modules: dict[str, Any] = dict(case.model.named_modules())
    if isinstance(case.model, Recurrent):
        old = case.model.rnn
        case.model.rnn = nn.LSTM(old.input_size, 16, batch_first=True, bidirectional=True)
        case.model.head = nn.Linear(32, case.model.head.out_features)
        return ["rnn"]
    blocks = [name for name, module in modules.items() if isinstance(module, Attention)]
    if not blocks:
        return []
    name = pick(random, *blocks)
    modules[name].causal = False
    return [name, f"{name}.out"]


def tied_at_default_size(case: Case, random: Generator) -> list[str]:
    if not isinstance(case.model, Language):
        return []
    case.model.head.weight = case.model.embed.weight
    case.model.embed.reset_parameters()
    case.model.places.reset_parameters()
    nn.init.ones_(case.model.norm.weight)
    return ["head"]


def large_head(case: Case, random: Generator) -> list[str]:
    head = case.model.get_submodule(case.head)
    if case.causal or not head.weight.any():
        return []
    head.weight.data = torch.randn_like(head.weight) * between(random, 3, 30)
    return [case.head]


class Fault(NamedTuple):
    plant: Callable[[Case, Generator], list[str]]
    codes: tuple[str, ...]


FAULTS = {
    "pixels to 255, or a raw column": Fault(raw_inputs, ("unscaled-inputs",)),
    "large weights before a tanh or sigmoid": Fault(saturated, ("saturated",)),
    "a negative bias before a ReLU, GELU or SiLU": Fault(dead, ("dead-units",)),
    "one tiny layer": Fault(tiny_layer, ("vanishing-signal",)),
    "many layers that shrink": Fault(shrinking_stack, ("vanishing-signal",)),
    "one huge layer": Fault(huge_layer, ("exploding-signal",)),
    "many layers that grow": Fault(growing_stack, ("exploding-signal",)),
    "detach() after a layer": Fault(detached, ("no-gradient",)),
    "a layer that is never called": Fault(skipped_layer, ("no-gradient",)),
    "reshape() in place of transpose()": Fault(view_for_transpose, ("batch-mixing",)),
    "a mean over the batch": Fault(mean_over_the_batch, ("batch-mixing",)),
    "an LSTM without batch_first": Fault(time_first, ("batch-mixing",)),
    "no causal mask, or an LSTM both ways": Fault(no_mask, ("sees-future",)),
    "a tied embedding of the default size": Fault(tied_at_default_size, ("tied-embedding",)),
    "a large last layer": Fault(large_head, ("too-confident", "bias-mismatch")),
}
