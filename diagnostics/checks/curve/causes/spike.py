"""A sudden rise of the training loss, from which it comes back.

Batch losses have long tails, so a rise is held against the largest swing around it, and not
against a standard deviation. `rises` measures a rise, and this file judges it.
"""

import math

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.rises import REACH, Rise, Surroundings, candidate_peaks
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import FindingKind

SPIKE = FindingKind("spike", "warn", "The loss spikes")
ADVICE = (
    "Rerun from a checkpoint before it with another order of batches. If the spike moves with a "
    "batch, look at that batch's inputs and labels. If not, lower the learning rate or clip the "
    "gradients."
)

# Where to look.
_WINDOW = 15  # points whose median is the local level
_LEAST_WINDOW = 3
_WINDOWS = 8  # a short log has at least this many, so that its trend does not pass for noise
_WIDTHS = (1, 3, 9)  # of running medians: a rise that lasts stands out where single batches do not
_FIRST_KICK = 10  # steps in which an optimiser's first updates often overshoot

# How far a rise must stand out.
_LEAST_RATIO = 1.2  # to the local level
_SWINGS = 2.5  # times the largest swing: healthy runs set records, but by less
_LONE_SWINGS = 4.0  # for what may be one batch of hard rows
_AFTERMATH = 0.5  # the weight of the swings that follow a rise, as a real spike leaves some
_CALM_POINTS = 30  # after so many, what follows a rise cannot hide it
_EARLY = 0.25  # of the way: so long may the first fall last

# What one batch can do.
_BEYOND_A_BATCH = 2.0  # times ln K: a rise this large is seldom a batch of hard rows
_EDGE_STEPS = 5  # a running mean of so few batches is still noisy
_MOST_EDGE_POINTS = 12  # by then it has forgotten a hard first batch
_LEAST_EPOCH_POINTS = 4  # with fewer, every point is near the edge of an epoch
_ENOUGH_EDGES = 5  # within reach of a rise, to show what is usual at an epoch's edge
_SKEWED = 3.0  # times the median: a tenth of the batches cost more than this only if they are tiny
_NEARLY = 0.5  # of a peak
_MANY_POINTS = 10  # elsewhere that were nearly as high make it usual

# What a warm restart does.
_RESTART_HEIGHT = 0.5  # of ln K: it keeps the loss below this
_RESTART_LENGTH = 0.04  # of the log: and it takes longer than this to come back


def spikes(evidence: Evidence) -> Sighting | None:
    """Rises that go far beyond the swings of the loss around them."""
    trace = evidence.train
    if trace is None:
        return None
    window = _window(trace)
    found: list[Rise] = []
    earliest = _end_of_first_kick(evidence, trace)
    for peak in candidate_peaks(trace.losses, window, evidence.setback):
        if found and peak < earliest:  # it is a part of the last spike
            continue
        surroundings = Surroundings(trace.losses, peak, window, spikes=found)
        rises = (surroundings.rise(width) for width in _WIDTHS if width <= window)
        clear = (rise for rise in rises if rise.start >= earliest and _is_clear(evidence, rise))
        spike = next(clear, None)
        if spike and not _is_a_hard_row(trace, spike):
            found.append(spike)
            earliest = spike.stop + 1
    return _described(evidence, trace, found) if found else None


def _window(trace: Trace) -> int:
    """It is odd, so that it has a middle."""
    points = int(np.clip(len(trace) // _WINDOWS, _LEAST_WINDOW, _WINDOW))
    return points if points % 2 else points + 1


def _end_of_first_kick(evidence: Evidence, trace: Trace) -> int:
    is_by_batch = trace.spacing == 1 and not evidence.is_by_epoch
    is_long = len(trace) > _WINDOW * _WINDOWS
    return _FIRST_KICK if is_by_batch and is_long else 1


def _is_clear(evidence: Evidence, rise: Rise) -> bool:
    is_large = rise.size > max(evidence.setback, (_LEAST_RATIO - 1) * rise.level)
    return is_large and rise.is_record and rise.size > _least_size(evidence, rise)


def _least_size(evidence: Evidence, rise: Rise) -> float:
    """The more a rise looks like one batch of hard rows, the further it must stand out."""
    usual_swing = max(rise.swing_before, _AFTERMATH * rise.swing_after)
    least_beyond_a_batch = _BEYOND_A_BATCH * evidence.untrained
    if rise.size < least_beyond_a_batch:
        is_lone = rise.stop == rise.start and not evidence.is_by_epoch
        distance = _steps_to_epoch_edge(evidence, rise)
        is_near_edge = distance <= _EDGE_STEPS
        is_short_batch = is_lone and distance <= 1
        if is_short_batch or (is_near_edge and _has_long_epochs(evidence)):
            return least_beyond_a_batch
        if is_lone or is_near_edge:
            return _LONE_SWINGS * usual_swing
    follows_a_calm = rise.start > min(_CALM_POINTS, _EARLY * len(evidence.main))
    if follows_a_calm:
        usual_swing = min(usual_swing, rise.swing_before / _AFTERMATH)
    return _SWINGS * usual_swing


def _steps_to_epoch_edge(evidence: Evidence, rise: Rise) -> float:
    """An epoch's last batch is short, and its running mean starts from one batch.

    A rise that lasts is neither, and counts as infinitely far.
    """
    trace = evidence.main
    starts = evidence.epoch_starts
    if not len(starts):
        return math.inf
    epoch_points = len(trace) / len(starts)
    lasts = rise.stop - rise.start >= min(epoch_points / 2, _MOST_EDGE_POINTS)
    if epoch_points < _LEAST_EPOCH_POINTS or lasts:
        return math.inf
    distance = float(abs(np.append(starts, trace.steps[-1]) - trace.steps[rise.start]).min())
    return round(distance / trace.spacing) if evidence.curve.step_word == "epoch" else distance


def _has_long_epochs(evidence: Evidence) -> bool:
    return len(evidence.main) / len(evidence.epoch_starts) > REACH / _ENOUGH_EDGES


def _is_a_hard_row(trace: Trace, rise: Rise) -> bool:
    """Most tiny batches cost next to nothing, and a long log has many that cost a lot."""
    around = trace.losses[max(rise.start - REACH, 0) : rise.start + REACH]
    median, upper_tenth = np.quantile(around, [0.5, 0.9])
    is_nearly_as_high = trace.losses > _NEARLY * trace.losses[rise.peak]
    is_nearly_as_high[: int(_EARLY * rise.start)] = False  # the first fall
    is_nearly_as_high[rise.start : rise.stop + REACH] = False  # its own aftermath
    is_common = np.count_nonzero(is_nearly_as_high) > _MANY_POINTS
    return bool(is_common and upper_tenth > _SKEWED * median)


def _is_like_a_restart(evidence: Evidence, trace: Trace, rise: Rise) -> bool:
    is_mild = trace.losses[rise.peak] < _RESTART_HEIGHT * evidence.untrained
    is_slow = rise.stop - rise.start > max(_RESTART_LENGTH * len(trace), 1)
    return bool(is_mild and is_slow)


def _described(evidence: Evidence, trace: Trace, found: list[Rise]) -> Sighting:
    worst = max(found, key=lambda rise: trace.losses[rise.peak] - rise.level)
    message = (
        f"At {evidence.at(trace.steps[worst.peak])} the training loss jumps from about "
        f"{evidence.figure(worst.level)} to {evidence.amount(trace.losses[worst.peak])}, far "
        "beyond its noise there."
    )
    if len(found) > 1:
        message += f" This is the largest of at least {len(found)} spikes."
    if worst.stop == len(trace) - 1:
        message += " The log ends before it comes back, so training may be diverging."
    # The log may end too soon after the last restart to show its slow fall.
    finished = [rise for rise in found if rise.stop < len(trace) - 1 or rise is worst]
    if all(_is_like_a_restart(evidence, trace, rise) for rise in finished):
        finding = SPIKE.found(
            f"{message} It stays far below a guess and falls slowly, as after a warm restart.",
            "If the learning rate or the data changed there, this is expected. If not, lower the "
            "learning rate or clip the gradients.",
            severity="note",
            title="The loss jumps, as at a warm restart",
        )
    else:
        finding = SPIKE.found(message, ADVICE)
    marks = [Mark(SPIKE.code, trace.role, float(trace.steps[rise.peak])) for rise in found]
    return Sighting(finding, tuple(marks))
