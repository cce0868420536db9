"""A loss that settles on a floor: that of a second softmax or sigmoid, or of label smoothing."""

import math

import numpy as np

from diagnostics.checks.activations import SOFTMAX_TWICE
from diagnostics.checks.curve.baselines import Baselines
from diagnostics.checks.curve.evidence import CLEAR_ERRORS, Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss import SIGMOID_TWICE, softmax_cap

_ROUNDING = 6e-4  # of a loss that was printed with three decimals
_NEAR = 0.04  # of ln K: an honest plateau ends this close above a floor about once in 25 runs
_VERY_NEAR = 0.01
_SETTLED = 0.02  # of ln K: a loss that fell more over its last third is only passing by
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
        _smoothing(evidence, baselines, _VERY_NEAR)
        or _softmax_twice(evidence, baselines)
        or _sigmoid_twice(evidence, baselines)
        or _validation_softmax_twice(evidence, baselines)
        or _smoothing(evidence, baselines, _NEAR)
    )


def _softmax_twice(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    trace = evidence.main
    height = -math.log(softmax_cap(baselines.n_classes))
    if trace.least < height - _ROUNDING:
        return None
    touches = np.count_nonzero(trace.losses < height + _TOUCH)
    is_pressed = touches >= _TOUCHES and trace.noise > _TOUCH
    if not (is_pressed or _rests_on(trace, height, _NEAR, baselines)):
        return None

    message = (
        f"The {trace.name} settles at {evidence.amount(trace.end.loss)} and never goes below "
        f"{evidence.figure(height)}, the least that {baselines.n_classes:,} classes allow when "
        "probabilities go through a second softmax."
    )
    advice = (
        "Print a row of what the loss function gets. If it sums to 1, remove the model's softmax."
    )
    if is_pressed or trace.end.loss < height + _TOUCH:
        finding = SOFTMAX_TWICE.found(message, advice)
    else:
        finding = _perhaps(SOFTMAX_TWICE, "Softmax may be applied twice", message, advice)
    return _on_floor(evidence, trace, finding, "softmax twice", height)


def _validation_softmax_twice(evidence: Evidence, baselines: Baselines) -> Sighting | None:
    """Some models apply a softmax in evaluation mode only."""
    trace = evidence.validation
    height = -math.log(softmax_cap(baselines.n_classes))
    if trace is None or trace.least < height - _ROUNDING:
        return None
    trains_well = evidence.main.end.loss < _FAR_BELOW * height
    if not (trains_well and _rests_on(trace, height, _NEAR, baselines)):
        return None
    finding = _perhaps(
        SOFTMAX_TWICE,
        "Softmax may be applied twice in validation",
        f"The training loss falls to {evidence.amount(evidence.main.end.loss)}, but the validation "
        f"loss stays at {evidence.figure(trace.end.loss)}. It never goes below "
        f"{evidence.figure(height)}, the least that {baselines.n_classes:,} classes allow when "
        "probabilities go through a second softmax.",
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
    height = (1 - positives) * math.log(2) - positives * math.log(softmax_cap(2))
    # Above the prior there is no honest plateau to mistake for it.
    near = _NEAR if height > baselines.guess else _VERY_NEAR
    # The floor is a mean over both classes, so a single batch may lie below it.
    keeps_above = trace.end.loss + CLEAR_ERRORS * trace.end.error > height - _TOUCH
    is_possible = trace.least > -math.log(softmax_cap(2)) - _ROUNDING
    if not (keeps_above and is_possible and _rests_on(trace, height, near, baselines)):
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


def _smoothing(evidence: Evidence, baselines: Baselines, near: float) -> Sighting | None:
    trace = evidence.main
    for smoothing in reversed(_USUAL_SMOOTHINGS):
        height = _smoothed_entropy(baselines.n_classes, smoothing)
        if trace.least >= height - _ROUNDING and _rests_on(trace, height, near, baselines):
            finding = SMOOTHING_FLOOR.found(
                f"The {trace.name} settles at {evidence.amount(trace.end.loss)}. Label smoothing "
                f"of {smoothing:g} allows nothing below {evidence.figure(height)}.",
                "If you smooth the labels, this is healthy. If not, it is a coincidence.",
            )
            return _on_floor(evidence, trace, finding, f"smoothing {smoothing:g}", height)
    return None


def _smoothed_entropy(classes: int, smoothing: float) -> float:
    other = smoothing / classes
    true = 1 - smoothing + other
    return -true * math.log(true) - (classes - 1) * other * math.log(other)


def _rests_on(trace: Trace, height: float, near: float, baselines: Baselines) -> bool:
    """Whether the loss has stopped falling, within a share `near` of ln K above the height."""
    is_near = trace.end.loss - height < near * baselines.uniform
    late_change = trace.part(0.6, 0.8).loss - trace.end.loss
    return is_near and abs(late_change) < _SETTLED * baselines.uniform


def _perhaps(kind: FindingKind, title: str, message: str, advice: str) -> Finding:
    doubt = "A hard task can end at this height by chance."
    return kind.found(f"{message} {doubt}", advice, severity="warn", title=title)


def _on_floor(
    evidence: Evidence, trace: Trace, finding: Finding, name: str, height: float
) -> Sighting:
    step = trace.step_reaching(trace.end.loss + _NEAR * evidence.guess)
    level = evidence.level(name, height)
    return sighted(finding, trace.role, step, trace.steps[-1], level=level)
