"""Fixes that name the model's own layers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from torch import nn

from diagnostics.checks.findings import Finding
from diagnostics.checks.init import Fix, ScaleFix, listed_in_code, with_named_head
from diagnostics.checks.model.depth import EXPLODING, VANISHING
from diagnostics.checks.model.findings import LayerFinding, named
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS
from diagnostics.checks.model.pytorch.head import ACTIVATIONS, TIED_EMBEDDING, Head
from diagnostics.checks.model.pytorch.symmetry import SAME_UNITS, WEIGHTED
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED
from diagnostics.maths.arrays import Array
from diagnostics.runs.layers import InputScale
from diagnostics.text import counted

# The activation that Kaiming's rule is told of. A tanh or a sigmoid stays steep with a gain of 1.
_STARTED_FOR = {
    SATURATED: "linear",
    SAME_UNITS: "linear",
    DEAD_UNITS: "relu",
    VANISHING: "relu",
    EXPLODING: "relu",
}
ENLARGING = (UNSCALED_INPUTS, EXPLODING)  # these make the values of all later layers large
_FEATURES_LAST = (nn.Linear, nn.LayerNorm, nn.RNNBase, nn.RNNCellBase)
_MOST_FEATURES_LISTED = 100  # more are pixels or the like, which share one scale
_DIGITS = 4


@dataclass(frozen=True)
class Candidate:
    """A fix whose loss only a trial can tell. `layers` are those whose weights it changes."""

    code: str
    action: str
    pytorch: str
    layers: Sequence[str] = ()


def candidates(
    model: nn.Module,
    findings: Sequence[Finding],
    inputs: Sequence[InputScale],
    head: Head,
    guessed: Sequence[Fix],
) -> Iterator[Candidate | Fix]:
    """A fix for each finding that has one. `guessed` are the init check's, which knows no names.

    Those whose loss follows from the logits alone come as a `Fix`. Those of notes come last.
    """
    by_code = {fix.code: fix for fix in guessed}
    scales = {scale.layer: scale for scale in inputs}
    modules = dict(model.named_modules())
    is_upstream = any(finding.kind in ENLARGING for finding in findings)
    for finding in sorted(findings, key=lambda finding: not finding.is_problem):
        if not isinstance(finding, LayerFinding):
            continue
        found: Candidate | Fix | None = None
        if finding.kind is UNSCALED_INPUTS and finding.layer in modules:
            found = _standardise(scales[finding.layer], modules[finding.layer])
        elif finding.kind in _STARTED_FOR:
            found = _start_again(finding, modules)
        elif finding.kind is TIED_EMBEDDING:
            found = _shrink_features(head, guessed, modules)
        elif finding.kind in ACTIVATIONS.values():
            found = _remove_activation(finding.code, head, by_code.get(finding.code))
        elif finding.code in by_code and not is_upstream:  # a smaller head would hide the cause
            found = _at_head(by_code[finding.code], head, modules)
        if found is not None:
            yield found


def _standardise(scale: InputScale, layer: nn.Module) -> Candidate:
    means = scale.means
    spreads = np.where(scale.spreads > 0, scale.spreads, 1.0)
    if len(means) > _MOST_FEATURES_LISTED and scale.lowest >= 0:
        spreads = np.sqrt([np.mean(scale.spreads**2) + means.var()])
        means = np.array([means.mean()])
    swap = "" if isinstance(layer, _FEATURES_LAST) else ".transpose(1, -1)"
    code = f"""\
# These figures are the batch's. It is better to take them from the training set, in its loader.
mean = {listed_in_code(_rounded(means))}
std = {listed_in_code(_rounded(spreads))}
def standardise(layer, args, mean=mean, std=std):
    x = args[0]{swap}
    x = (x - x.new_tensor(mean)) / x.new_tensor(std)
    return x{swap}, *args[1:]
model.get_submodule({scale.layer!r}).register_forward_pre_hook(standardise)"""
    return Candidate(UNSCALED_INPUTS.code, f"Standardise the inputs of {named(scale.layer)}", code)


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.{_DIGITS}g}") for value in values]


def _start_again(finding: LayerFinding, modules: dict[str, nn.Module]) -> Candidate | None:
    names = list(dict.fromkeys([finding.layer, *finding.others]))
    weighted = [name for name in names if isinstance(modules.get(name), WEIGHTED)]
    if not weighted:
        return _reset(finding, modules)
    code = f"""\
import torch
for seed, name in enumerate({listed_in_code(weighted)}):
    layer = model.get_submodule(name)
    gain = torch.nn.init.calculate_gain({_STARTED_FOR[finding.kind]!r})
    draws = torch.randn(layer.weight.shape, generator=torch.Generator().manual_seed(seed))
    layer.weight.data.copy_(draws * gain / draws[0].numel() ** 0.5)
    if layer.bias is not None:
        layer.bias.data.zero_()"""
    which = named(weighted[0]) if len(weighted) == 1 else counted(len(weighted), "layer")
    return Candidate(finding.code, f"Give {which} Kaiming weights and no bias", code, weighted)


def _reset(finding: LayerFinding, modules: dict[str, nn.Module]) -> Candidate | None:
    if not hasattr(modules.get(finding.layer), "reset_parameters"):
        return None
    code = f"""\
import torch
with torch.random.fork_rng():
    torch.manual_seed(0)
    model.get_submodule({finding.layer!r}).reset_parameters()"""
    action = f"Give {named(finding.layer)} its default start"
    return Candidate(finding.code, action, code, [finding.layer])


def _shrink_features(
    head: Head, guessed: Sequence[Fix], modules: dict[str, nn.Module]
) -> Candidate | None:
    """Scale what the head takes in. Its own matrix must stay level with the other embeddings."""
    scale = next((fix.scale for fix in guessed if isinstance(fix, ScaleFix)), None)
    if scale is None:
        return None
    norm = head.norm_before
    if norm is not None and getattr(modules.get(norm), "weight", None) is not None:
        code = f"for p in model.get_submodule({norm!r}).parameters():\n    p.data *= {scale:g}"
        return Candidate(TIED_EMBEDDING.code, f"Multiply {named(norm)} by {scale:g}", code, [norm])
    if head.name not in modules:
        return None
    code = f"""\
# This holds until you write the factor into forward().
head = model.get_submodule({head.name!r})
head.register_forward_pre_hook(lambda layer, args: args[0] * {scale:g})"""
    action = f"Multiply the input of {named(head.name)} by {scale:g}"
    return Candidate(TIED_EMBEDDING.code, action, code)


def _remove_activation(code: str, head: Head, guessed: Fix | None) -> Candidate | None:
    if head.activation_layer is None:  # the guessed code undoes it
        return Candidate(code, guessed.action, guessed.pytorch) if guessed else None
    parent, _, own = head.activation_layer.rpartition(".")
    pytorch = f"""\
from torch import nn
model.get_submodule({parent!r}).add_module({own!r}, nn.Identity())"""
    return Candidate(code, f"Remove the {head.activation}, {named(head.activation_layer)}", pytorch)


def _at_head(fix: Fix, head: Head, modules: dict[str, nn.Module]) -> Candidate | Fix | None:
    renamed = with_named_head(fix, head.name)
    if head.name not in modules or nn.parameter.is_lazy(getattr(modules[head.name], "weight", 0)):
        return None
    if head.is_plain:
        return renamed
    return Candidate(fix.code, renamed.action, renamed.pytorch, [head.name])
