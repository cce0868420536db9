"""Rules for the depth at which the signal vanishes or explodes.

Both judge what reaches the head, so a branch that starts at zero, or a large value that a
normalisation takes back, is no fault. `path` holds the hidden layers in the order in which they
ran, and ends with what the head takes in.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from diagnostics.checks.findings import FindingKind, Severity
from diagnostics.checks.init import VANISHING_SIGNAL
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.maths.arrays import Array
from diagnostics.runs.layers import InputScale, Layer
from diagnostics.text import number

VANISHING = replace(VANISHING_SIGNAL, title="The signal vanishes")
_MOST_SHRINKING = 1e3  # PyTorch's default weights get there after about eight ReLU layers
_ADAM_COPES = 1e4  # up to here, a gradual loss of signal stalls plain SGD alone
_SMALL_EMBEDDING = 0.01  # the spread at which recommenders start theirs
_NO_SIGNAL = 1e-30  # stands in for 0, which has no logarithm

EXPLODING = FindingKind("exploding-signal", "fail", "The signal explodes")
_MOST_GROWTH = 10.0  # a default head turns that into logits with a spread of about 6
_OVERFLOW = 1e300  # stands in for infinity


def vanishing_depth(
    inputs: Sequence[InputScale], path: Sequence[Layer], advice: str
) -> LayerFinding | None:
    """The layer after which the samples all look alike."""
    signals = np.array([layer.signal for layer in path])
    if not path or not np.isfinite(signals).all():
        return None
    start = _starting_signal(inputs, signals)
    if start == 0:
        return None
    best_from_here = np.maximum.accumulate(signals[::-1])[::-1]
    shrinking = start / np.maximum(best_from_here, _NO_SIGNAL)
    if shrinking[-1] <= _MOST_SHRINKING:
        return None
    place, is_sudden = _where_it_passes(shrinking, _MOST_SHRINKING)
    message = (
        f"The differences between samples {_course('shrink', path, place, is_sudden)}. "
        f"{number(signals[-1] / start, 2)} of their size reaches the head."
    )
    others = [] if is_sudden else [layer.source for layer in path]
    is_mild = not is_sudden and shrinking[-1] <= _ADAM_COPES
    severity: Severity = "note" if is_mild else "fail"
    source = path[place].source
    return found_at(source, VANISHING, message, advice, severity=severity, others=others)


def _starting_signal(inputs: Sequence[InputScale], signals: Array) -> float:
    """At most 1. Sparse inputs start lower, and ids have no size until they are embedded."""
    if inputs:
        return min(1.0, *(scale.signal for scale in inputs))
    return float(np.clip(signals.max(), _SMALL_EMBEDDING, 1.0))


def exploding_depth(
    inputs: Sequence[InputScale], path: Sequence[Layer], advice: str
) -> LayerFinding | None:
    """The layer from which the values are far larger than the inputs."""
    sizes = [float(np.hypot(scale.means, scale.spreads).max()) for scale in inputs]
    start = max([1.0, *sizes])
    spreads = np.array([layer.spread for layer in path])
    if not path or not math.isfinite(sum(sizes)) or spreads[-1] <= _MOST_GROWTH * start:
        return None
    growth = np.maximum.accumulate(np.minimum(spreads, _OVERFLOW)) / start
    if math.isinf(spreads[-1]):
        growth = growth[: max(np.argmax(np.isinf(spreads)), 1)]
        if growth[-1] <= _MOST_GROWTH:  # a NaN out of nowhere is no explosion
            return None
    place, is_sudden = _where_it_passes(growth, _MOST_GROWTH)
    message = (
        f"The values {_course('grow', path, place, is_sudden)}. They reach the head with a "
        f"spread of {number(spreads[-1], 3)}."
    )
    others = [] if is_sudden else [layer.source for layer in path]
    return found_at(path[place].source, EXPLODING, message, advice, others=others)


def _where_it_passes(factors: Array, limit: float) -> tuple[int, bool]:
    """The one layer that makes most of a rising factor, or else the first beyond the limit."""
    logs = np.log(factors)
    steps = np.diff(logs, prepend=0.0)
    steepest = int(np.argmax(steps))
    if steps[steepest] > logs[-1] / 2:
        return steepest, True
    return int(np.argmax(factors > limit)), False


def _course(verb: str, path: Sequence[Layer], place: int, is_sudden: bool) -> str:
    name = named(path[place].source)
    if is_sudden:
        return f"{verb} all at once in {name}"
    return f"{verb} from layer to layer, and leave the healthy range at {name}"
