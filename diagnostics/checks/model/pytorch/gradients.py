"""The gradient of each parameter, and the rule for those that get none."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

import torch
from torch import Tensor, nn

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.checks.model.pytorch.borrowing import unlisted_layers
from diagnostics.checks.model.pytorch.flow import Flow
from diagnostics.checks.model.pytorch.recording import closed_gates
from diagnostics.runs.layers import Layer
from diagnostics.text import counted

NO_GRADIENT = FindingKind("no-gradient", "warn", "Trainable parameters get no gradient")
UNUSED_LAYERS = FindingKind("unused-layers", "note", "Some layers are not used")
NOT_FINITE = FindingKind("not-finite", "fail", "A layer gives NaN or infinity")
# Parts that a model may well leave unused in one pass.
_SPARE_NAME = re.compile(r"pooler|aux|expert|mask_token", re.IGNORECASE)
_LIBRARIES = ("transformers.", "timm.", "torchvision.")
_LAYERS_NAMED = 4

Gradients = Mapping[str, float | None]  # each one's norm, for the trainable parameters by name


def gradients_of(loss: Tensor, parameters: Mapping[str, nn.Parameter]) -> Gradients:
    """Take the backward pass. No tensor keeps a gradient from it, and no optimiser's hook runs.

    `torch.autograd.grad` would be simpler, but refuses a model with checkpointed blocks.
    """
    trainable = {name: p for name, p in parameters.items() if p.requires_grad}
    leaves = {id(leaf): leaf for leaf in [*trainable.values(), *_leaves_under(loss)]}
    with ExitStack() as undo:
        for leaf in leaves.values():
            undo.callback(setattr, leaf, "grad", leaf.grad)
            leaf.grad = None
            if hooks := getattr(leaf, "_post_accumulate_grad_hooks", None):
                undo.callback(hooks.update, dict(hooks))
                hooks.clear()
        if loss.requires_grad:
            loss.backward()
        return {name: _norm(parameter.grad) for name, parameter in trainable.items()}


def parameters_under(model: nn.Module, outputs: Sequence[Tensor]) -> set[str]:
    """The names of the parameters that a gradient of these tensors would reach."""
    leaves = {leaf for output in outputs for leaf in _leaves_under(output)}
    return {name for name, parameter in model.named_parameters() if parameter in leaves}


def _leaves_under(loss: Tensor) -> Iterator[Tensor]:
    """A model may use tensors that it does not list as its parameters."""
    waiting = [loss.grad_fn]
    visited = {None, loss.grad_fn}
    while waiting:
        node = waiting.pop()
        if hasattr(node, "variable"):
            yield node.variable
        earlier = {before for before, _ in getattr(node, "next_functions", ())} - visited
        visited |= earlier
        waiting += earlier


def _norm(gradient: Tensor | None) -> float | None:
    if gradient is None:
        return None
    values = gradient.coalesce().values() if gradient.is_sparse else gradient
    peak = float(values.abs().max()) if values.numel() else 0.0
    if peak == 0 or not math.isfinite(peak):
        return peak
    return peak * float(torch.linalg.vector_norm(values.float() / peak))  # squares may underflow


def with_gradients(layers: Sequence[Layer], gradients: Gradients, model: nn.Module) -> list[Layer]:
    """The layers, each with the root mean square of its trainable parameters' gradients."""
    norms = {}
    for name, norm in gradients.items():
        norms[id(model.get_parameter(name))] = norm or 0.0
    held = {name: [parameter] for name, parameter in model.named_parameters()}
    held |= {name: list(module.parameters()) for name, module in model.named_modules()}

    measured = []
    for layer in layers:
        own = [parameter for parameter in held.get(layer.name, []) if id(parameter) in norms]
        size = sum(parameter.numel() for parameter in own)
        if size:
            norm = math.hypot(*(norms[id(parameter)] for parameter in own))
            layer = replace(layer, gradient=norm / math.sqrt(size))
        measured.append(layer)
    return measured


def no_gradient(
    model: nn.Module,
    flow: Flow,
    gradients: Gradients,
    outputs: Sequence[Tensor],
    used: Collection[str],
    may_be_0: bool,
) -> list[LayerFinding]:
    """Layers that are cut off from the loss, and those that are not used.

    The scores come first in `outputs`, and `used` are the parameters that another pass used.
    `may_be_0` says that something else explains a zero.
    """
    if not gradients:
        message = "Every parameter of the model is frozen, so training would change nothing."
        advice = "Call requires_grad_(True) on the layers that should learn."
        kind = replace(NO_GRADIENT, title="No parameter is trainable")
        return [found_at("", kind, message, advice)]

    feeding, *feeding_others = (flow.feeds(flow.origin(output)) for output in outputs)
    learning = {flow.owners[name] for name, norm in gradients.items() if norm}
    idle = _idle_experts(model, flow, gradients)
    at_zero = {name for name, gate in closed_gates(model).items() if gate.squeeze().ndim > 1}
    stuck, cut, unused, spare = [], [], [], []
    for name, norm in gradients.items():
        layer = flow.owners[name]
        if norm or (norm == 0 and may_be_0):
            continue
        if name.startswith(idle) and (norm == 0 or name not in feeding):
            spare.append(layer)
        elif norm == 0 and name in at_zero:
            stuck.append(layer)
        elif norm == 0:
            # A layer's bias, or a lone parameter, may cancel out with no harm done.
            if layer not in learning and layer != name:
                cut.append(layer)
        elif name in feeding:
            cut.append(layer)
        elif any(name in names for names in feeding_others) or _is_spare(model, name):
            spare.append(layer)
        elif name not in used:
            unused.append(layer if layer not in learning else name)
    faults = [
        (_cut_off, _latest_first(cut, flow)),
        (_stuck_at_zero, _latest_first(stuck, flow)),
        (_unused, unused),
        (_spare, spare),
    ]
    return [finding(layers) for finding, layers in faults if layers]


def gradient_not_finite(flow: Flow, gradients: Gradients) -> list[LayerFinding]:
    """The last layer whose gradient is NaN or infinite, which is the first on the way back."""
    layers = [flow.owners[name] for name, norm in gradients.items() if not math.isfinite(norm or 0)]
    if not layers:
        return []
    last = max(layers, key=lambda layer: flow.orders.get(layer, 0))
    kind = replace(NOT_FINITE, title="A gradient is NaN or infinite")
    message = f"The loss is finite, but on the way back that begins at {named(last)}."
    advice = "After it, look for a square root, norm or logarithm of 0, also inside where()."
    return [found_at(last, kind, message, advice)]


def unregistered(model: nn.Module, loss: Tensor) -> list[LayerFinding]:
    """Weights that the loss depends on, but that no optimiser is given."""
    listed = set(model.parameters())
    missing = {leaf for leaf in _leaves_under(loss) if isinstance(leaf, nn.Parameter)} - listed
    if not missing:
        return []
    holders = [
        name for name, layer in unlisted_layers(model) if not missing.isdisjoint(layer.parameters())
    ]
    where = f"those of {_listed(holders)}" if holders else "some that it uses"
    finding = found_at(
        holders[0] if holders else "",
        replace(NO_GRADIENT, title="Some weights will never be trained"),
        f"model.parameters() lacks {where}.",
        "Build each layer in __init__, and keep several in an nn.ModuleList or nn.ModuleDict.",
    )
    return [finding]


def _idle_experts(model: nn.Module, flow: Flow, gradients: Gradients) -> tuple[str, ...]:
    """The prefixes of the modules that a router could choose, and gave no row of this batch."""
    learning = [name for name, norm in gradients.items() if norm]
    idle = []
    for owner, module in model.named_modules():
        if isinstance(module, nn.ModuleList | nn.ModuleDict) and len(module) in flow.choices:
            experts = [f"{owner}.{name}." for name, _ in module.named_children()]
            busy = [one for one in experts if any(name.startswith(one) for name in learning)]
            if busy:
                idle += [one for one in experts if one not in busy]
    return tuple(idle)


def _is_spare(model: nn.Module, parameter: str) -> bool:
    """A library's model holds parts for other tasks, such as the head that it was trained with."""
    parent = model.get_submodule(parameter.rpartition(".")[0].rpartition(".")[0])
    is_of_library = type(parent).__module__.startswith(_LIBRARIES)
    return is_of_library or bool(_SPARE_NAME.search(parameter))


def _cut_off(latest_first: Sequence[str]) -> LayerFinding:
    return found_at(
        latest_first[0],
        NO_GRADIENT,
        f"The output depends on {_listed(latest_first)}, but no gradient comes back.",
        f"After {named(latest_first[0])}, look for detach(), .data, no_grad() or a step such as "
        "round() or argmax(). If it is meant to stay as it is, call requires_grad_(False) on it.",
    )


def _stuck_at_zero(latest_first: Sequence[str]) -> LayerFinding:
    return found_at(
        latest_first[0],
        NO_GRADIENT,
        f"The weights of {_listed(latest_first)} start at zero, and so does their gradient.",
        "Of two matrices in a row, as in LoRA, start one at random.",
    )


def _latest_first(layers: Sequence[str], flow: Flow) -> list[str]:
    return sorted(set(layers), key=lambda layer: (-flow.orders.get(layer, 0), layer))


def _unused(layers: Sequence[str]) -> LayerFinding:
    return found_at(
        layers[0],
        NO_GRADIENT,
        f"Nothing from {_listed(layers)} reaches the output as a tensor.",
        "Check that forward() calls it, keeps its result, and takes no detour through NumPy. If it "
        "is spare, delete it or call requires_grad_(False) on it.",
    )


def _spare(layers: Sequence[str]) -> LayerFinding:
    return found_at(
        layers[0],
        UNUSED_LAYERS,
        f"The logits do not depend on {_listed(layers)}.",
        "That is usual for a pooler, an expert that got no row, or a head with a loss of its own.",
    )


def _listed(layers: Sequence[str]) -> str:
    names = list(dict.fromkeys(layers))
    shown = ", ".join(map(named, names[:_LAYERS_NAMED]))
    if len(names) <= _LAYERS_NAMED:
        return shown
    return f"{shown} and {counted(len(names) - _LAYERS_NAMED, 'more layer')}"
