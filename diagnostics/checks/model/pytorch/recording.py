"""Measures the inputs and each layer's output while a model runs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from diagnostics.checks.model.pytorch.batch import Batch, tensors_in
from diagnostics.checks.model.pytorch.flow import Flow, Origin, Step, is_leaf, is_one_layer
from diagnostics.checks.model.pytorch.values import is_measurable, sampled
from diagnostics.runs.layers import InputScale, Layer

# The kind of each activation, by the name of its function or class in lower case.
_ACTIVATIONS = {
    "relu": re.compile(r"relu6?"),
    "gelu": re.compile(r"(new|fast|quick)?(gelu|silu|mish|(hard)?swish)(activation|tanh)?"),
    "tanh": re.compile(r"tanh"),
    "sigmoid": re.compile(r"sigmoid"),
}
_NO_LAYERS = (nn.modules.dropout._DropoutNd, nn.Identity, nn.Flatten, nn.Unflatten, nn.Sequential)
_MOST_CALLS = 8  # measured of one layer, such as a cell that runs at each of many time steps
_LARGEST_GATE = 1e-4  # LayerScale starts a branch at this or less


@dataclass(frozen=True)
class Seen:
    """A layer with its place in the flow."""

    layer: Layer
    parameters: int  # as in an `Origin`
    order: int | None  # of the last step before it, or None if it does not come from the inputs
    gain: float


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    """Runs a borrowed model once, and holds what was seen."""

    def __init__(self, model: nn.Module, batch: Batch) -> None:
        super().__init__()
        self._model = model
        self._batch = batch.copied()
        self._leaf: tuple[str, nn.Module] | None = None  # that is running
        self._is_measuring = False
        self._calls: Counter[tuple[str, str]] = Counter()
        self.flow = Flow(model, self._batch.tensors, batch.samples, bool(closed_gates(model)))
        self.seen: list[Seen] = []
        self.inputs: dict[str, InputScale] = {}
        self.uses: dict[int, list[tuple[str, str]]] = {}  # layers and operations, by their weights

    def run(self) -> Any:
        """What the model returns."""
        hooks = []
        for name, module in self._model.named_modules():
            if is_leaf(module) and (name or is_one_layer(module)):
                hooks.append(module.register_forward_pre_hook(partial(self._enter, name)))
                hooks.append(module.register_forward_hook(partial(self._leave, name)))
        with self:
            output = self._batch.through(self._model)
        for hook in hooks:  # a checkpointed block runs again in the backward pass
            hook.remove()
        return output

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        operation = getattr(function, "__name__", "").strip("_")
        made = tensors_in(args[0] if operation == "setitem" else result)
        if made and not self._is_measuring:
            with torch.no_grad():
                self._note(operation, tensors_in((args, kwargs)), made)
        return result

    def _note(self, operation: str, given: Sequence[Tensor], made: Sequence[Tensor]) -> None:
        data = [tensor for tensor in given if self.flow.origin(tensor).from_inputs]
        raw = self.flow.raw_inputs(data[0]) if data else ()
        step = self.flow.follow(operation, given, made, self._leaf[0] if self._leaf else None)
        if step is not None:
            self._note_step(step, raw)
            if self._leaf is None:
                self._add(step.layer, f"{operation}()", made[0])
        kind = _activation(operation)
        is_inside_one = self._leaf is not None and _activation(type(self._leaf[1]).__name__)
        if kind and not is_inside_one:
            feeder = self.flow.origin(made[0]).step
            self._add(f"{operation}({feeder.layer if feeder else ''})", operation, made[0], kind)
        if operation in ("mul", "rmul") and len(given) == 1:
            self._note_factor(made[0])

    def _note_factor(self, product: Tensor) -> None:
        """Many models multiply an embedding by the root of its width, which no module shows."""
        feeder = self.flow.origin(product).step
        if feeder is not None and feeder.operation == "embedding" and self._leaf is None:
            self._add(f"mul({feeder.layer})", "mul", product)

    def _note_step(self, step: Step, raw: Sequence[Tensor]) -> None:
        self.uses.setdefault(step.weights, []).append((step.layer, step.operation))
        if not raw or step.layer in self.inputs or step.operation.startswith("embedding"):
            return
        unit_axis = 1 if step.channels else -1
        joined = raw[0] if len(raw) == 1 else torch.cat(list(raw), unit_axis)
        values = sampled(joined, self._batch.samples, unit_axis)
        self.inputs[step.layer] = InputScale.of(step.layer, values)

    def _enter(self, name: str, module: nn.Module, args: Any) -> None:
        self._leaf = (name, module)

    def _leave(self, name: str, module: nn.Module, args: Any, output: Any) -> None:
        self._leaf = None
        made = tensors_in(output)
        if not made or isinstance(module, _NO_LAYERS):
            return
        self._is_measuring = True
        with torch.no_grad():
            kind = type(module).__name__
            layer = self._add(name, kind, made[0], _activation(kind))
            if layer is not None and isinstance(module, nn.RNNBase) and args:
                gates = _input_gates(module, tensors_in(args)[0], self._batch.samples)
                self.seen[-1] = replace(self.seen[-1], layer=layer.with_activation("tanh", gates))
        self._is_measuring = False

    def _add(self, name: str, kind: str, output: Tensor, activation: str = "") -> Layer | None:
        origin = self.flow.origin(output)
        step = origin.step
        # One ReLU may serve a whole network, so its calls are counted for each layer it follows.
        key = (name, step.layer if step else "")
        self._calls[key] += 1
        if self._calls[key] > _MOST_CALLS or not is_measurable(output):
            return None
        values = sampled(output, self._batch.samples, _unit_axis(output, step))
        layer = Layer.of(name, kind, values, activation)
        if step is not None and step.layer != name:
            layer = replace(layer, fed_by=step.layer)
        order = step.order if step else None
        self.seen.append(Seen(layer, origin.parameters, order, origin.gain))
        return layer

    def hidden(self, scores: Origin) -> list[Layer]:
        """The layers on the way to the head of these scores, and last what the head takes in.

        Their signal is what it would be without pooling.
        """
        # A branch that starts at zero, as LoRA's does, may be added to the head after it.
        head = scores.largest if closed_gates(self._model) else scores.step
        if head is None:
            return []
        layers = []
        is_trained = _is_pretrained(self._model)
        for seen in self.seen:
            is_used = seen.parameters & scores.parameters == seen.parameters
            if is_used and seen.order is not None and seen.order < head.order:
                layers.append(_unpooled(replace(seen.layer, is_trained=is_trained), seen.gain))
        if layers and is_measurable(head.incoming):
            values = sampled(head.incoming, self._batch.samples)
            features = Layer.of(layers[-1].source, "", values)
            layers.append(_unpooled(features, head.incoming_gain))
        return layers


def closed_gates(model: nn.Module) -> dict[str, nn.Parameter]:
    """The trainable weights that start at or near zero, and so hide what lies before them."""
    gates = {}
    for name, parameter in model.named_parameters():
        is_weight = parameter.requires_grad and "bias" not in name.rpartition(".")[2]
        is_built = not nn.parameter.is_lazy(parameter) and is_measurable(parameter)
        if is_weight and is_built and _is_near_zero(parameter.detach().flatten()):
            gates[name] = parameter
    return gates


def _is_near_zero(values: Tensor) -> bool:
    """The last value alone mostly settles it, which spares a pass over the whole model."""
    return bool(values[-1].abs() <= _LARGEST_GATE and values.abs().max() <= _LARGEST_GATE)


def _is_pretrained(model: nn.Module) -> bool:
    """Whether it has frozen layers, or a normalisation whose scales have moved apart."""
    for name, parameter in model.named_parameters():
        if not name.endswith("weight") or nn.parameter.is_lazy(parameter):
            continue
        has_moved = parameter.ndim == 1 and len(parameter.unique()) > 1
        if has_moved or not parameter.requires_grad:
            return True
    return False


def _activation(name: str) -> str:
    for kind, names in _ACTIVATIONS.items():
        if names.fullmatch(name.lower()):
            return kind
    return ""


def _unit_axis(output: Tensor, step: Step | None) -> int:
    has_channels = step is not None and output.ndim > 2 and output.shape[1] == step.channels
    return 1 if has_channels else -1


def _input_gates(module: nn.RNNBase, inputs: Tensor, samples: int) -> Any:
    """A recurrent layer hides its gates. This is what its inputs alone make of them, as a tanh."""
    before = nn.functional.linear(inputs, module.weight_ih_l0)
    if module.mode == "RNN_RELU":
        before = torch.zeros_like(before)
    has_sigmoids = module.mode != "RNN_TANH"
    return sampled((before / 2 if has_sigmoids else before).tanh(), samples)


def _unpooled(layer: Layer, gain: float) -> Layer:
    return replace(layer, signal=1.0 if math.isinf(gain) else layer.signal * gain)
