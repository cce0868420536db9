"""A loss that rises and does not come back."""

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import CLEAR_ERRORS, CONFIRMING_ERRORS, Trace
from diagnostics.checks.findings import FindingKind

DIVERGED = FindingKind("diverged", "fail", "Training diverged")
_LAST_POINTS = 5  # their median shows a blow-up that ends a long log
_POINTS_FOR_MEDIAN = 50  # in a shorter log, the last point is a mean and can speak for itself
_BLOWN_UP = 3.0  # times both the first loss and a guess's: no batch is that unlucky
_VALIDATION_BLOWN_UP = 10.0  # overfitting alone can take a validation loss to a few guesses
_LEAST_RATIO = 1.3  # of the end to the lowest stretch
_NOTHING_LEFT = 0.95  # of a guess's loss
_LEARNED = 0.85  # of a guess's loss
_NEAR = 0.1  # of a guess's loss
_SHARED_SETBACK = 0.5  # of a setback: that is enough where both losses rise
_AROUND = 0.1  # of the log: so many points give its level at one place
_EARLY = 0.2  # of the log
_AFTER_THE_START = (0.1, 0.5)  # the first half of the log, less its first fall

_ADVICE = (
    "Go back to a checkpoint from before the rise. Lower the learning rate or warm it up, clip "
    "the gradients, and check that they are zeroed at each step."
)


def diverged(evidence: Evidence) -> Sighting | None:
    """The loss ends far above where it has been, or blows up and is left at a guess."""
    trace = evidence.main
    if trace.role == "validation":
        return _blown_up(evidence, trace, _VALIDATION_BLOWN_UP)
    return (
        _blown_up(evidence, trace, _BLOWN_UP)
        or _risen(evidence, trace)
        or _both_rise(evidence, trace)
        or _left_at_a_guess(evidence, trace)
    )


def _blown_up(evidence: Evidence, trace: Trace, times: float) -> Sighting | None:
    count = _LAST_POINTS if len(trace) >= _POINTS_FOR_MEDIAN else 1
    last = float(np.median(trace.losses[-count:]))
    start = _start(evidence, trace)
    if last <= times * start:
        return None
    step = _last_sound_step(evidence, trace)
    end = evidence.amount(trace.losses[-1])
    message = (
        f"The {trace.name} climbs after {evidence.at(step)} and ends at {end}, far above "
        f"its first value of {evidence.figure(trace.first)}."
    )
    return sighted(DIVERGED.found(message, _ADVICE), trace.role, step, trace.steps[-1])


def _risen(evidence: Evidence, trace: Trace) -> Sighting | None:
    lowest = trace.lowest
    # The median keeps one spike from passing for the level.
    end = min(float(np.median(trace.end_points)), trace.stretches[-1].loss)
    least_rise = max(
        evidence.setback, (_LEAST_RATIO - 1) * lowest.loss, CLEAR_ERRORS * lowest.error
    )
    if end > lowest.loss and _has_lost_its_gain(evidence, trace):
        end = trace.end.loss
    elif end - lowest.loss <= least_rise:
        return None
    if _is_recovering(evidence, trace, end) or _validation_improves(evidence, trace):
        return None

    step = trace.steps[trace.stretch_starts[trace.lowest_stretch]]
    message = (
        f"The {trace.name} was down to {evidence.amount(lowest.loss)} near {evidence.at(step)}, "
        f"and ends near {evidence.figure(end)}."
    )
    if end >= _NOTHING_LEFT * evidence.guess:
        finding = DIVERGED.found(f"{message} All that was learned is lost.", _ADVICE)
    else:
        finding = DIVERGED.found(
            f"{message} That is expected only if the data, the loss or the schedule changed there.",
            _ADVICE,
            severity="warn",
            title="The loss rose and has not come back",
        )
    return sighted(finding, trace.role, step, trace.steps[-1])


def _both_rise(evidence: Evidence, train: Trace) -> Sighting | None:
    """The validation loss is back at a guess, and the training loss has risen too.

    Together they show a rise that is too small or too uneven to trust in the batches alone.
    """
    validation = evidence.validation
    if validation is None:
        return None
    least_rise = _SHARED_SETBACK * evidence.setback
    last = float(validation.losses[-1])
    if last < max(_NOTHING_LEFT * evidence.guess, validation.least + least_rise):
        return None
    step = validation.steps[validation.losses.argmin()]
    way = np.searchsorted(train.steps, step) / len(train)
    then = train.part(max(way - _AROUND, 0), min(way + _AROUND / 2, 1))
    end = train.part(1 - _AROUND, 1)
    is_clear = end.errors_above(then) > CONFIRMING_ERRORS or end.loss > _BLOWN_UP * then.loss
    has_risen = is_clear and end.loss - then.loss >= least_rise
    if not has_risen or validation.is_halfway_back(last):
        return None
    message = (
        f"After {evidence.at(step)} the validation loss climbs from "
        f"{evidence.figure(validation.least)} to {evidence.amount(last)}, and the training loss "
        f"from about {evidence.figure(then.loss)} to {evidence.figure(end.loss)}."
    )
    return sighted(DIVERGED.found(message, _ADVICE), train.role, step, validation.steps[-1])


def _is_recovering(evidence: Evidence, trace: Trace, end: float) -> bool:
    """Whether it is halfway back, and is either below a guess or still on its way down."""
    is_alive = trace.late_fall > 0 or end < _NOTHING_LEFT * evidence.guess
    return is_alive and trace.is_halfway_back(end)


def _has_lost_its_gain(evidence: Evidence, trace: Trace) -> bool:
    """Whether a loss that clearly beat a guess is back above it, however small that rise is."""
    lowest = trace.lowest
    had_learned = lowest.loss + CLEAR_ERRORS * lowest.error < _LEARNED * evidence.guess
    last = min(trace.end.loss, trace.stretches[-1].loss)
    was_below = trace.part(*_AFTER_THE_START).loss < evidence.guess
    return had_learned and was_below and last > evidence.guess


def _validation_improves(evidence: Evidence, train: Trace) -> bool:
    """Whether it is at its best when the log ends. The rise is then in the batches."""
    trace = evidence.validation
    if trace is None or len(trace) == 1:
        return False
    is_recent = trace.steps[-1] >= train.steps[-len(train.end_points)]
    return bool(is_recent and trace.losses[-1] < trace.losses[:-1].min())


def _left_at_a_guess(evidence: Evidence, trace: Trace) -> Sighting | None:
    """A blow-up can kill every unit, and the loss then settles where it began."""
    peak = int(trace.losses.argmax())
    blew_up = trace.losses[peak] > _BLOWN_UP * max(_start(evidence, trace), trace.end_points.max())
    started_high = trace.first > _BLOWN_UP * evidence.untrained
    if not blew_up or started_high or trace.end.loss < _NOTHING_LEFT * evidence.guess:
        return None
    had_time = peak > _EARLY * len(trace)
    if had_time and trace.end.loss < trace.losses[peak // 2 : peak].mean() + _NEAR * evidence.guess:
        return None  # it came back to where it was, as a spike does
    message = (
        f"The {trace.name} shoots up to {evidence.amount(trace.losses[peak])} at "
        f"{evidence.at(trace.steps[peak])}. It ends near {evidence.figure(trace.end.loss)}, which "
        "is no better than an untrained network, so the jump has probably killed its units."
    )
    return sighted(DIVERGED.found(message, _ADVICE), trace.role, trace.steps[peak])


def _start(evidence: Evidence, trace: Trace) -> float:
    """The first loss, or that of an untrained network if it is higher."""
    return max(trace.first, evidence.untrained)


def _last_sound_step(evidence: Evidence, trace: Trace) -> float:
    """Where it leaves its lowest level for good. A lucky batch long after that does not count."""
    sound = min(trace.lowest.loss + evidence.setback, _start(evidence, trace))
    calm = [place for place, stretch in enumerate(trace.stretches) if stretch.loss <= sound]
    stops = np.append(trace.stretch_starts[2:], [len(trace), len(trace)])  # of the next stretch
    stop = stops[calm[-1]] if calm else len(trace)
    return float(trace.steps[np.flatnonzero(trace.losses[:stop] <= sound).max(initial=0)])
