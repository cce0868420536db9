"""A loss that settles on a floor: that of a second softmax or sigmoid, or of label smoothing."""

import math

import numpy as np

from diagnostics.checks.activations import SOFTMAX_TWICE
from diagnostics.checks.curve.baselines import Baselines
from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import CLEAR_ERRORS, Trace
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss import SIGMOID_TWICE, softmax_cap

_HALF_PRECISION = 0.002  # of a loss: arithmetic in 16 bits can take it this far below a floor
_WEAK = 0.9  # of the prior: so many weak models end above this that a floor there means nothing
_NEAR = 0.04  # of ln K: an honest run ends this close above a floor about once in 50
_NEAR_OF_RANGE = 0.18  # of the way from the floor up to a guess: few honest runs stop there
_VERY_NEAR = 0.01
_SETTLED = 0.02  # of ln K: a loss that fell more in its last fifth is only passing by
_TOUCHES = 3  # points right on a floor, with none below it, are no coincidence
_TOUCH = 0.003  # nats
_FAR_BELOW = 0.5  # of the floor: a training loss down here has shown that the task allows it

SMOOTHING_FLOOR = FindingKind("label-smoothing", "note", "The loss rests on a smoothing floor")
_USUAL_SMOOTHINGS = (0.05, 0.1, 0.15, 0.2)  # round settings only: a free one explains any plateau


def floor(evidence: Evidence) -> Sighting | None:
    """The floor that the loss rests on, if any."""
    baselines = evidence.baselines
    if baselines is None:
        return None
    return (
        _softmax_twice(evidence, baselines)
        or _sigmoid_twice(evidence, baselines)
        or _validation_softmax_twice(evidence, baselines)
        or _smoothing(evidence, baselines)
    )


def _softmax_twice(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    height = softmax_floor(baselines.n_classes)
    if not fits_second_softmax(evidence, baselines):
        return None
    trace = evidence.main
    is_pressed = _is_pressed(trace, height)
    if not (is_pressed or _ends_just_above(trace, height, baselines)):
        return None

    message = (
        f"The {trace.name} ends near {evidence.amount(trace.end.loss)} and "
        f"{_never_below_floor(evidence, baselines)}"
    )
    advice = (
        "Print a row of what the loss function gets. If it sums to 1, remove the model's softmax."
    )
    smoothing = _smoothing_that_fits(trace, baselines, _VERY_NEAR)
    if smoothing:
        message += f" Label smoothing of {smoothing:g} has nearly the same floor, and is healthy."
    if not smoothing and (is_pressed or trace.end.loss < height + _TOUCH):
        finding = SOFTMAX_TWICE.found(message, advice)
    else:
        finding = _perhaps(SOFTMAX_TWICE, "Softmax may be applied twice", message, advice)
    return _on_floor(evidence, trace, finding, "softmax twice", height)


def _never_below_floor(evidence: Evidence, baselines: Baselines) -> str:
    return (
        f"never goes below {evidence.figure(softmax_floor(baselines.n_classes))}, the least that "
        f"{baselines.n_classes:,} classes allow when probabilities go through a second softmax."
    )


def _ends_just_above(trace: Trace, height: float, baselines: Baselines) -> bool:
    """Each wrong row costs 1 more than the floor, so a good model ends a little above it."""
    top = baselines.guess if baselines.guess > height else baselines.uniform
    near = _NEAR_OF_RANGE * (top - height)
    return trace.end.loss - height < near and trace.late_fall < near


def softmax_floor(classes: int) -> float:
    """The loss of a row whose first softmax is sure and right. A sure and wrong one costs 1 more.

    >>> round(softmax_floor(10), 3)
    1.461
    """
    return -math.log(softmax_cap(classes))


def fits_second_softmax(evidence: Evidence, baselines: Baselines) -> bool:
    """Whether no loss lies below the floor, and none of the last far above what it allows."""
    height = softmax_floor(baselines.n_classes)
    return all(
        _keeps_above(trace, height) and trace.end_points.max() < height + 1 + _TOUCH
        for trace in evidence.traces
    )


def gap_to_softmax_floor(evidence: Evidence, baselines: Baselines) -> float:
    """From halfway between the level at which the loss ends and its lowest point."""
    trace = evidence.main
    return (trace.end.loss + trace.least) / 2 - softmax_floor(baselines.n_classes)


def _keeps_above(trace: Trace, height: float) -> bool:
    return trace.least >= height - max(trace.rounding, _HALF_PRECISION * height)


def _is_pressed(trace: Trace, height: float) -> bool:
    """Whether noisy batches pile up on the floor, where free ones would scatter through it."""
    lowest = np.partition(trace.losses, _TOUCHES)[_TOUCHES - 1]
    return bool(trace.noise > _TOUCH and lowest - height < max(_TOUCH, trace.rounding))


def _validation_softmax_twice(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    """Some models apply a softmax in evaluation mode only."""
    trace = evidence.validation
    height = softmax_floor(baselines.n_classes)
    if trace is None or not _keeps_above(trace, height):
        return None
    trains_well = evidence.main.end.loss < _FAR_BELOW * height
    if not (trains_well and _rests_on(trace, height, _NEAR, baselines)):
        return None
    finding = _perhaps(
        SOFTMAX_TWICE,
        "Softmax may be applied twice in validation",
        f"The training loss falls to {evidence.amount(evidence.main.end.loss)}, but the validation "
        f"loss stays at {evidence.figure(trace.end.loss)}. It "
        f"{_never_below_floor(evidence, baselines)}",
        "In evaluation mode, print a row of what the loss function gets. If it sums to 1, take the "
        "validation loss from the logits.",
    )
    return _on_floor(evidence, trace, finding, "softmax twice", height)


def _sigmoid_twice(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    """A second sigmoid gives 0.5 at best to a negative, and 0.731 to a positive."""
    if baselines.n_classes > 2:
        return None
    trace = evidence.main
    positives = 0.5 if baselines.shares is None else float(baselines.shares[1])
    height = (1 - positives) * math.log(2) + positives * softmax_floor(2)
    if _WEAK * baselines.guess < height < baselines.guess:
        return None
    # Above the prior there is no honest plateau to mistake for it.
    near = _NEAR if height > baselines.guess else _VERY_NEAR
    # The floor is a mean over both classes, so a single batch may lie below it.
    keeps_above = trace.end.loss + CLEAR_ERRORS * trace.end.error > height - _TOUCH
    is_possible = all(_keeps_above(each, softmax_floor(2)) for each in evidence.traces)
    has_fallen = trace.first - trace.end.loss > _NEAR * baselines.scale + trace.noise
    if not (
        has_fallen and keeps_above and is_possible and _rests_on(trace, height, near, baselines)
    ):
        return None
    finding = _perhaps(
        SIGMOID_TWICE,
        "Sigmoid may be applied twice",
        f"The {trace.name} settles at {evidence.amount(trace.end.loss)}. With {positives:.0%} "
        f"positives, a second sigmoid allows no mean below {evidence.figure(height)}.",
        "Print what the loss function gets. If it expects logits, and all values are between 0 "
        "and 1, remove the model's sigmoid.",
    )
    return _on_floor(evidence, trace, finding, "sigmoid twice", height)


def _smoothing(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    trace = evidence.main
    smoothing = _smoothing_that_fits(trace, baselines, _NEAR)
    if smoothing is None:
        return None
    height = _smoothed_entropy(baselines.n_classes, smoothing)
    finding = SMOOTHING_FLOOR.found(
        f"The {trace.name} settles at {evidence.amount(trace.end.loss)}. Label smoothing of "
        f"{smoothing:g} allows nothing below {evidence.figure(height)}.",
        "If you smooth the labels, this is healthy. If not, it is a coincidence.",
    )
    return _on_floor(evidence, trace, finding, f"smoothing {smoothing:g}", height)


def _smoothing_that_fits(trace: Trace, baselines: Baselines, near: float) -> float | None:
    for smoothing in reversed(_USUAL_SMOOTHINGS):
        height = _smoothed_entropy(baselines.n_classes, smoothing)
        if _keeps_above(trace, height) and _rests_on(trace, height, near, baselines):
            return smoothing
    return None


def _smoothed_entropy(classes: int, smoothing: float) -> float:
    other = smoothing / classes
    true = 1 - smoothing + other
    return -true * math.log(true) - (classes - 1) * other * math.log(other)


def _rests_on(trace: Trace, height: float, near: float, baselines: Baselines) -> bool:
    """Whether the loss has stopped falling, within a share `near` of ln K above the height."""
    is_near = -_TOUCH - trace.rounding < trace.end.loss - height < near * baselines.scale
    return is_near and trace.late_fall < _SETTLED * baselines.scale


def _perhaps(kind: FindingKind, title: str, message: str, advice: str) -> Finding:
    doubt = "A hard task can end at this height by chance."
    return kind.found(f"{message} {doubt}", advice, severity="warn", title=title)


def _on_floor(
    evidence: Evidence, trace: Trace, finding: Finding, name: str, height: float
) -> Sighting:
    step = trace.step_reaching((1 + _NEAR) * trace.end.loss)
    level = evidence.level(name, height)
    return sighted(finding, trace.role, step, trace.steps[-1], level=level)
