"""Follows each tensor of a forward pass back to the weights and inputs that it was made from.

Operations are followed, not modules, so that `F.relu(x)` counts as much as `nn.ReLU()`.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from diagnostics.checks.model.pytorch.values import is_measurable, signal_of, size_of

_WEIGHING = re.compile(
    r"linear|bilinear|conv.*|.*matmul|.*mm|einsum|r?mul|embedding.*|(lstm|gru|rnn).*|multi_head.*"
)
_NORM = re.compile(r"(batch|layer|group|instance|rms)_norm")
_POOLING = re.compile(r"mean|sum|a?max|.*pool.*")
_ATTENTION = re.compile(r".*attention.*|softmax")
_MOST_PICK_GAIN = 1e4  # a class token with less of the tokens' signal is cut off from them
_CHOOSING = re.compile(r"topk|(arg)?(max|sort)|multinomial")
# After these, a change to a layer's scale or bias still has its plain effect on the loss.
_HARMLESS = re.compile(
    r"view.*|reshape|flatten|(un)?squeeze|transpose|permute|contiguous|getitem|clone|to|float|"
    r"type_as|mean|.*avg_pool.*|interpolate|log_softmax|dropout"
)


@dataclass(frozen=True, eq=False)
class Step:
    """One use of a layer's weights, or a normalisation, on values that come from the inputs."""

    layer: str
    operation: str
    order: int
    weights: int  # the parameters that its matrix is made from, as in an `Origin`
    channels: int | None  # where its output has the units second, as a convolution's has
    incoming: Tensor
    incoming_gain: float  # see `Origin.gain`
    norm_before: str | None  # the normalisation that hands it its values unchanged

    @property
    def is_norm(self) -> bool:
        """Whether it ends a normalisation. One that is written by hand ends with a product."""
        return bool(_NORM.fullmatch(self.operation)) or self.operation.endswith("mul")


@dataclass(frozen=True)
class Origin:
    """What a tensor was made from."""

    parameters: int = 0  # a bit for each, in the order of `Flow.parameters`
    from_inputs: bool = False
    step: Step | None = None  # the last
    largest: Step | None = None  # the same, but in a sum the last of the largest term
    since: tuple[str, ...] = ()  # the operations after the last, but for harmless ones
    gain: float = 1.0  # makes up for the signal that pooling has averaged away, which is no fault
    raw: tuple[Tensor, ...] = ()  # inputs that were joined to it, and have met no weights yet


class Flow:
    """The origins of the tensors of one pass. `is_closed` says that some weights start at zero."""

    def __init__(self, model: nn.Module, inputs: Sequence[Tensor], samples: int, is_closed: bool):
        self.parameters = dict(model.named_parameters())
        self.owners = {name: _owner_of(model, name) for name in self.parameters}
        self.orders: dict[str, int] = {}  # of each layer's last step
        self.choices: set[int] = set()  # the numbers of options that a router may have had
        self._steps = 0
        self._samples = samples
        self._is_closed = is_closed
        self._has_attended = False
        self._origins = WeakIdKeyDictionary()
        for place, parameter in enumerate(self.parameters.values()):
            self._origins[parameter] = Origin(parameters=1 << place)
        for tensor in inputs:
            self._origins[tensor] = Origin(from_inputs=True)

    def origin(self, tensor: Tensor) -> Origin:
        """Where the tensor comes from. A constant comes from nothing."""
        origin: Origin = self._origins.get(tensor, Origin())
        return origin

    def feeds(self, origin: Origin) -> set[str]:
        """The names of the parameters that went into a tensor."""
        places = enumerate(self.parameters)
        return {name for place, name in places if origin.parameters >> place & 1}

    def follow(
        self, operation: str, given: Sequence[Tensor], made: Sequence[Tensor], layer: str | None
    ) -> Step | None:
        """Note an operation, and return it if it is a step. `layer` is the leaf that runs it."""
        parameters = 0
        for tensor in given:
            parameters |= self.origin(tensor).parameters
        data = [tensor for tensor in given if self.origin(tensor).from_inputs]
        step = self._step(operation, given, data[0], made[0], layer) if data else None
        if _ATTENTION.fullmatch(operation):
            self._has_attended = True
        if data and _CHOOSING.fullmatch(operation):
            self.choices.update(data[0].shape[-1:])
        origin = Origin()
        if step is not None:
            origin = Origin(from_inputs=True, step=step, largest=step, gain=step.incoming_gain)
        elif data:
            origin = self._passed_on(operation, data, made[0])
        for tensor in made:
            self._origins[tensor] = replace(origin, parameters=parameters)
        return step

    def raw_inputs(self, tensor: Tensor) -> tuple[Tensor, ...]:
        """The inputs in this tensor that have met no weights yet."""
        origin = self.origin(tensor)
        is_raw = origin.from_inputs and origin.step is None and tensor.is_floating_point()
        return (tensor.detach(),) if is_raw else origin.raw

    def _step(
        self, operation: str, given: Sequence[Tensor], data: Tensor, made: Tensor, layer: str | None
    ) -> Step | None:
        weights = [tensor for tensor in given if self._is_weight(tensor)]
        is_weighing = bool(weights) and _WEIGHING.fullmatch(operation)
        if not (is_weighing or _NORM.fullmatch(operation)):
            return None
        if layer is None and weights:
            last_parameter = self.origin(weights[0]).parameters.bit_length() - 1
            layer = list(self.owners.values())[last_parameter]
        before = self.origin(data)
        previous = before.step
        follows_norm = previous is not None and previous.is_norm and not before.since
        has_channels = operation.startswith(("conv", "batch", "group", "instance"))
        if layer is None:
            layer = f"{operation}()"
        self._steps += 1
        self.orders[layer] = self._steps
        return Step(
            layer=layer,
            operation=operation,
            order=self._steps,
            weights=self.origin(max(weights, key=Tensor.dim)).parameters if weights else 0,
            channels=made.shape[1] if has_channels else None,
            incoming=data.detach(),
            incoming_gain=before.gain,
            norm_before=previous.layer if previous and follows_norm else None,
        )

    def _is_weight(self, tensor: Tensor) -> bool:
        origin = self.origin(tensor)
        return origin.parameters != 0 and not origin.from_inputs

    def _passed_on(self, operation: str, data: Sequence[Tensor], made: Tensor) -> Origin:
        origins = [self.origin(tensor) for tensor in data]
        latest = max(origins, key=lambda origin: origin.step.order if origin.step else 0)
        since = latest.since if _HARMLESS.fullmatch(operation) else (*latest.since, operation)
        gain = min((origin.gain for origin in origins if origin.step), default=1.0)
        if latest.step and made.numel() < data[0].numel():
            gain *= self._pooling_gain(operation, data[0], made)
        raw = latest.raw
        if operation in ("cat", "concat", "hstack") and latest.step:
            raw = tuple(part for tensor in data for part in self.raw_inputs(tensor))
        largest = latest.largest
        if operation in ("add", "iadd") and len(data) == 2:
            largest = self.origin(_larger_term(data[0], data[1], made)).largest or largest
        return Origin(
            from_inputs=True, step=latest.step, largest=largest, since=since, gain=gain, raw=raw
        )

    def _pooling_gain(self, operation: str, before: Tensor, after: Tensor) -> float:
        """To pick a class token is pooling too: all its signal is an average that attention took.

        It may have none until the branches that start at zero have grown.
        """
        is_pick = operation == "getitem"
        if _POOLING.fullmatch(operation) or (is_pick and self._is_closed):
            return self._signal_lost(before, after)
        if is_pick and self._has_attended:
            lost = self._signal_lost(before, after)
            return lost if lost <= _MOST_PICK_GAIN else 1.0
        return 1.0

    def _signal_lost(self, before: Tensor, after: Tensor) -> float:
        had = signal_of(before, self._samples)
        has = signal_of(after, self._samples)
        if not had > has:
            return 1.0
        return had / has if has else math.inf


def _larger_term(first: Tensor, second: Tensor, total: Tensor) -> Tensor:
    """The first is not measured, as a sum in place has overwritten it."""
    if not is_measurable(second) or second.layout != torch.strided:
        return first
    return second if size_of(second) > size_of(total - second) else first


def _owner_of(model: nn.Module, parameter: str) -> str:
    """The name of the layer that holds a parameter, or its own name if that is no leaf."""
    path = parameter.rpartition(".")[0].partition(".parametrizations.")[0]
    is_a_layer = bool(path) or is_one_layer(model)
    return path if is_a_layer and is_leaf(model.get_submodule(path)) else parameter


def is_one_layer(model: nn.Module) -> bool:
    """Whether the whole model is one of PyTorch's own layers, as a linear probe is."""
    return is_leaf(model) and type(model).__module__.startswith("torch.nn.")


def is_leaf(module: nn.Module) -> bool:
    """Whether the module calls no others that are layers in their own right."""
    children = module._modules.keys() - {"parametrizations"}
    return not children or isinstance(module, nn.MultiheadAttention)
