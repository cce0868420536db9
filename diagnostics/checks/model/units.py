"""Rules for units that pass no gradient: saturated ones and dead ones."""

import math
from collections.abc import Sequence

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.runs.layers import Layer
from diagnostics.text import counted, percent

SATURATED = FindingKind("saturated", "warn", "A layer is saturated")
_MOST_SATURATED = 0.4  # a tanh with its recommended gain of 5/3 starts at 0.11
_FAILING_SHARE = 0.8  # the gradient then loses about nine tenths at this layer

DEAD_UNITS = FindingKind("dead-units", "warn", "A layer has dead units")
# Random weights leave as many units always on as dead, and in a deep network that can be half of
# them each. So only the excess of dead units counts.
_LEAST_EXCESS = 0.4
_CLEAR_EXCESS = 4.0  # standard errors, as a network has many layers to be unlucky in
_ENOUGH_ROWS = 32  # in fewer, units that fire rarely look dead
_NEARLY_ALL = 0.97
_LEAST_UNITS = 8  # a narrower layer is all dead by chance too often


def saturated_units(layers: Sequence[Layer], advice: str) -> LayerFinding | None:
    """The first layer whose tanh or sigmoid is mostly flat."""
    saturated = [layer for layer in layers if layer.saturated > _MOST_SATURATED]
    if not saturated:
        return None
    first = saturated[0]
    message = (
        f"In {_place(first)}, {percent(first.saturated)} of the values lie on the flat ends of the "
        f"activation, where almost no gradient passes.{_others(saturated)}"
    )
    fails = first.saturated > _FAILING_SHARE
    return _found(SATURATED, saturated, message, advice, fails)


def dead_units(layers: Sequence[Layer], advice: str) -> LayerFinding | None:
    """The first layer with far more units that never fire than random weights leave."""
    dead = [layer for layer in layers if _has_dead_units(layer)]
    if not dead:
        return None
    first = dead[0]
    message = (
        f"In {_place(first)}, {percent(first.dead)} of the {first.units:,} units fire for no "
        f"sample of the batch, so they get no gradient.{_others(dead)}"
    )
    fails = first.dead > _NEARLY_ALL
    return _found(DEAD_UNITS, dead, message, advice, fails)


def _found(
    kind: FindingKind, layers: Sequence[Layer], message: str, advice: str, fails: bool
) -> LayerFinding:
    first, *others = (layer.source for layer in layers)
    return found_at(first, kind, message, advice, severity="fail" if fails else None, others=others)


def _has_dead_units(layer: Layer) -> bool:
    if math.isnan(layer.dead) or layer.units < _LEAST_UNITS:
        return False
    if layer.dead > _NEARLY_ALL:
        return True
    if layer.is_trained:  # many of its units wait for something that this batch lacks
        return False
    excess = layer.dead - layer.always_on
    error = math.sqrt((layer.dead + layer.always_on) / layer.units)
    is_clear = excess > _CLEAR_EXCESS * error
    return layer.rows >= _ENOUGH_ROWS and excess > _LEAST_EXCESS and is_clear


def _place(layer: Layer) -> str:
    if layer.fed_by:
        return f"{named(layer.name)}, after {named(layer.fed_by)}"
    return named(layer.name)


def _others(layers: Sequence[Layer]) -> str:
    if len(layers) == 1:
        return ""
    return f" The same holds for {counted(len(layers) - 1, 'later layer')}."
