"""Rules for outputs that depend on the wrong inputs: other samples, or later tokens."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence
from torch.overrides import TorchFunctionMode

from diagnostics.checks.findings import TOO_FEW_ROWS, Finding, FindingKind
from diagnostics.checks.model.findings import found_at, named
from diagnostics.checks.model.pytorch.batch import Batch, tensors_in
from diagnostics.checks.model.pytorch.borrowing import (
    borrowed,
    switch_off_noise,
    use_batch_statistics,
)
from diagnostics.checks.model.pytorch.flow import is_leaf
from diagnostics.checks.model.pytorch.outputs import Scoring
from diagnostics.checks.model.pytorch.probes import Probe, experiment_on
from diagnostics.checks.model.pytorch.recording import closed_gates
from diagnostics.checks.model.pytorch.values import is_measurable

BATCH_MIXING = FindingKind("batch-mixing", "fail", "Samples of a batch are mixed")
_MEANT_TO_MIX = replace(BATCH_MIXING, severity="note")
SEES_FUTURE = FindingKind("sees-future", "fail", "A position sees later tokens")
RANDOM_OUTPUTS = FindingKind("random-outputs", "note", "Not all could be tested", cannot_tell=True)
_LEAST_CHANGE = 1e-5  # of the largest value: sums in another order differ by less in float32
_ROUNDINGS = 2  # in half precision, they differ by this many steps
_OPENED_GATE = 0.1  # the spread given to weights that start at zero
_MOST_KEPT = 4096  # values of each layer, to find where a change begins
_BATCH_NORM = re.compile(r"batch_?(re)?norm", re.IGNORECASE)


class _Event(NamedTuple):
    """Values go into a module, or come out of it, for the `call`th time."""

    module: str
    is_output: bool
    call: int


@dataclass
class _Trace:
    """What one probe watches in one pass."""

    probe: Probe
    events: dict[_Event, list[Tensor]] = field(default_factory=dict)
    scores: Tensor = None


def wrong_dependence(
    model: nn.Module, batch: Batch, scoring: Scoring, causal: bool
) -> list[Finding]:
    """Run the batch and a changed one, and see whether outputs change that should not."""
    experiment = experiment_on(batch, scoring, causal)
    rules = {BATCH_MIXING: experiment.mixing, SEES_FUTURE: experiment.future}
    probes = {kind: probe for kind, probe in rules.items() if probe is not None}
    untested = [] if experiment.mixing else [_untested("whether samples are mixed")]
    if causal and experiment.future is None:
        untested.append(_untested("whether a position sees later tokens"))
    if not probes:
        return untested

    norms = _SameStatistics()
    before = _traces(model, batch, scoring, list(probes.values()), norms)
    after = _traces(model, experiment.changed, scoring, list(probes.values()), norms)
    steps = [torch.finfo(p.dtype).eps for p in model.parameters() if p.is_floating_point()]
    tolerance = max(_LEAST_CHANGE, _ROUNDINGS * max(steps, default=0.0))
    for kind, one, other in zip(probes, before, after, strict=True):
        if _differ(one.scores, other.scores, tolerance):  # mixing would fail the second probe too
            if kind is BATCH_MIXING and (purpose := _purpose_of_mixing(model, batch)):
                return [_MEANT_TO_MIX.found(f"That is as it should be in {purpose}."), *untested]
            (again,) = _traces(model, batch, scoring, [one.probe], norms)
            if _differ(one.scores, again.scores, tolerance):
                return [_random_outputs(), *untested]
            return [*_found(kind, model, *_first_change(one, other, tolerance)), *untested]
    return untested


def _purpose_of_mixing(model: nn.Module, batch: Batch) -> str:
    """The kind of model that takes such a batch, if it is one that must mix its samples."""
    rows = batch.samples
    features = [one for one in batch.tensors if one.ndim > 1 and len(one) == rows]
    has_features = any(one.shape[1] != rows for one in features)
    links = batch.tensors
    if all(one.ndim == 2 and one.is_floating_point() for one in features):  # a row for each node
        links += _constants_of(model)
    has_adjacency = has_features and any(one.shape == (rows, rows) for one in links)
    pairs = [one for one in links if one.ndim == 2 and len(one) == 2 != rows]
    has_edges = any(not one.is_floating_point() for one in pairs)
    if has_adjacency or has_edges:
        return "a graph network"
    if len(features) > 1 and np.array_equal(batch.labels, np.arange(rows)):
        return "a contrastive model"
    return ""


def _constants_of(model: nn.Module) -> list[Tensor]:
    """A model of one fixed graph may keep it as a buffer or an attribute."""
    attributes = [value for module in model.modules() for value in vars(module).values()]
    held = [value for value in [*model.buffers(), *attributes] if isinstance(value, Tensor)]
    return [one for one in held if not (one.requires_grad or nn.parameter.is_lazy(one))]


def _untested(what: str) -> Finding:
    return TOO_FEW_ROWS.found(
        f"This batch cannot show {what}.",
        "Pass several different samples, in tensors that have a row for each.",
        title="Not all could be tested",
    )


def _random_outputs() -> Finding:
    return RANDOM_OUTPUTS.found(
        "The same batch gives other outputs each time, even without dropout. So it cannot be "
        "tested whether they depend on other samples or later tokens.",
        "Switch that noise off in eval mode, or draw it from PyTorch's generator.",
    )


class _SameStatistics(TorchFunctionMode):  # type: ignore[misc]
    """Batch norm mixes samples by design, so the second pass reuses the first's statistics."""

    def __init__(self) -> None:
        super().__init__()
        self._statistics: list[tuple[Tensor, Tensor]] = []
        self.calls = 0

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not functional.batch_norm or not kwargs["training"]:
            return function(*args, **(kwargs or {}))
        values = args[0]
        if self.calls == len(self._statistics):
            self._statistics.append(torch.var_mean(values, [0, *range(2, values.ndim)]))
        like = values if kwargs["weight"] is None else kwargs["weight"]
        variance, mean = (figure.to(like.dtype) for figure in self._statistics[self.calls])
        self.calls += 1
        return function(values, mean, variance, **{**kwargs, "training": False})


class _SameNoise(TorchFunctionMode):  # type: ignore[misc]
    """A private generator's draws come from the global one, which each pass starts alike."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if kwargs and "generator" in kwargs:
            kwargs = {**kwargs, "generator": None}
        return function(*args, **(kwargs or {}))


def _traces(
    model: nn.Module, batch: Batch, scoring: Scoring, probes: list[Probe], norms: _SameStatistics
) -> list[_Trace]:
    traces = [_Trace(probe) for probe in probes]
    calls: Counter[tuple[str, bool]] = Counter()

    def watch(name: str, module: nn.Module, *given: Any) -> None:
        is_output = len(given) > 1
        values = [tensor for tensor in tensors_in(_unpacked(given[-1])) if is_measurable(tensor)]
        calls[name, is_output] += 1
        event = _Event(name, is_output, calls[name, is_output])
        for trace in traces:
            trace.events[event] = _kept(trace.probe, values[:1])

    # The first pass gave the model's own warnings. A checkpointed block warns of no_grad.
    with borrowed(model), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        switch_off_noise(model)
        use_batch_statistics(model, batch.samples)
        for gate in closed_gates(model).values():  # a fault behind one shows after the first step
            gate.data.normal_(0, _OPENED_GATE)
        for name, module in model.named_modules():
            module.register_forward_pre_hook(partial(watch, name))
            module.register_forward_hook(partial(watch, name))
        norms.calls = 0
        with norms, _SameNoise():
            scores = scoring.scores_of(batch.copied().through(model))
        if scores.ndim > 2:
            scores = scores.movedim(scoring.class_axis, -1)
        for trace in traces:
            trace.scores = _own_scores(trace.probe, scores)
    return traces


def _unpacked(values: Any) -> Any:
    """A packed sequence has no axis for its samples until it is padded."""
    if isinstance(values, PackedSequence):
        return pad_packed_sequence(values, batch_first=True)[0]
    return [_unpacked(value) for value in values] if isinstance(values, tuple) else values


def _kept(probe: Probe, tensors: Sequence[Tensor]) -> list[Tensor]:
    dense = [tensor for tensor in tensors if tensor.layout == torch.strided]
    parts = [part.flatten() for tensor in dense for part in probe.parts_of(tensor)]
    return [part[:: len(part) // _MOST_KEPT | 1].clone() for part in parts]


def _own_scores(probe: Probe, scores: Tensor) -> Tensor:
    """Their layout is known: the samples come first, and the positions before other axes."""
    return next(probe.parts_of(scores), scores.new_zeros(1)).clone()


def _differ(one: Tensor, other: Tensor, tolerance: float) -> bool:
    if one.shape != other.shape or torch.equal(one, other):
        return False
    finite = one.isfinite() & other.isfinite()
    if not finite.any():
        return False
    gaps = (one.float() - other.float())[finite].abs()
    return bool(gaps.max() > tolerance * one[finite].float().abs().max())


def _first_change(one: _Trace, other: _Trace, tolerance: float) -> tuple[_Event, str]:
    """The first event that has changed under every layout, and the last module to end before it."""
    previous = ""
    for event, parts in one.events.items():
        pairs = list(zip(parts, other.events.get(event, []), strict=False))
        if pairs and all(_differ(*pair, tolerance) for pair in pairs):
            return event, previous
        if event.is_output and event.module:
            previous = event.module
    return _Event("", True, 1), previous


def _found(kind: FindingKind, model: nn.Module, event: _Event, previous: str) -> list[Finding]:
    module = model.get_submodule(event.module)
    if event.is_output and _BATCH_NORM.search(type(module).__name__):  # one written by hand
        return []
    layer, place = _place(event, previous, is_leaf(module))
    if kind is SEES_FUTURE:
        message = f"Changing the late tokens of a sequence changed its early outputs. {place}"
        advice = (
            "Give attention a causal mask that hides each later position, pad a convolution on "
            "the left alone, and run a recurrent layer in one direction."
        )
        return [found_at(layer, kind, message, advice)]
    message = f"Changing the other samples changed the output of one that stayed the same. {place}"
    return [found_at(layer, kind, message, _mixing_advice(module, event))]


def _place(event: _Event, previous: str, is_a_leaf: bool) -> tuple[str, str]:
    """The layer to mend, and a sentence that says where the change begins."""
    name = event.module
    if event.is_output and (is_a_leaf or not previous):
        return name, f"That begins inside {named(name)}."
    if event.is_output:
        return name or previous, f"That begins in forward() of {named(name)}, after '{previous}'."
    after = f"between {named(previous)} and" if previous else "before"
    return name, f"That begins {after} {named(name)}."


def _mixing_advice(module: nn.Module, event: _Event) -> str:
    if event.is_output and getattr(module, "batch_first", True) is False:
        return (
            "This layer takes the first axis for time, so build it with batch_first=True. If your "
            "inputs and labels do have time first, pass batch_first=False to check_model."
        )
    return (
        "Swap axes with transpose() or permute(), never with view() or reshape(), and check the "
        "dim of each softmax, mean and sum."
    )
