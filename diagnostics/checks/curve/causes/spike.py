"""A sudden rise of the training loss, from which it comes back.

Batch losses have long tails, so a rise is held against the largest swing around it, and not
against a standard deviation.
"""

import math
from typing import NamedTuple

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.rises import Rise, candidate_peaks, rise_around, running_median
from diagnostics.checks.curve.trace import Trace, noise_of
from diagnostics.checks.findings import FindingKind

SPIKE = FindingKind("spike", "warn", "The loss spikes")
_WINDOW = 15  # points whose median is the local level
_LEAST_WINDOW = 3
_WINDOWS = 8  # a short log has at least this many, so that its trend does not pass for noise
_SURROUNDINGS = 300  # points to either side, which show how far the loss usually swings
_WIDTHS = (1, 3, 9)  # of running medians: a rise that lasts stands out where single batches do not
_LEAST_RATIO = 1.2  # to the local level
_SWINGS = 2.5  # times the largest swing: healthy runs set records, but by less
_NOISES_IN_A_SWING = 2.0  # standard deviations, where few points show the largest swing
_LONE_SWINGS = 4.0  # for a single point, which may be a batch of hard rows
_AFTERMATH = 0.5  # the weight of the swings that follow a rise
_CALM_POINTS = 30  # after so many, what follows a rise cannot hide it
_BEYOND_A_BATCH = 2.0  # times ln K: a rise this large is seldom a batch of hard rows
_FIRST_KICK = 10  # steps in which an optimiser's first updates often overshoot
_LEAST_EPOCH_POINTS = 4  # with fewer, every point is near the edge of an epoch
_EDGE_STEPS = 5  # a running mean of so few batches is still noisy
_MOST_EDGE_POINTS = 12  # by then a running mean has forgotten a hard first batch
_ENOUGH_EDGES = 5
_SKEWED = 3.0  # times the median: a tenth of the batches cost more than this only if they are tiny
_NEARLY = 0.5  # of a peak
_MANY_POINTS = 10  # elsewhere that were nearly as high make it usual
_RESTART_HEIGHT = 0.5  # of ln K: a warm restart keeps the loss below this
_RESTART_LENGTH = 0.04  # of the log: and it takes longer than this to come back

ADVICE = (
    "Rerun from a checkpoint before it with another order of batches. If the spike moves with a "
    "batch, look at that batch's inputs and labels. If not, lower the learning rate or clip the "
    "gradients."
)


class _Swings(NamedTuple):
    """The furthest that the loss strays from its trend on either side of a rise."""

    before: float
    after: float


def spikes(evidence: Evidence) -> Sighting | None:
    """Rises that go far beyond the swings of the loss around them."""
    trace = evidence.train
    if trace is None:
        return None
    window = int(np.clip(len(trace) // _WINDOWS, _LEAST_WINDOW, _WINDOW)) | 1
    found: list[Rise] = []
    for peak in candidate_peaks(trace.losses, window, evidence.setback):
        if found and peak <= found[-1].stop:
            continue
        rise = _spike_at(evidence, trace, peak, window, found)
        if rise and not _is_a_hard_row(trace, rise):
            found.append(rise)
    return _described(evidence, trace, found) if found else None


def _spike_at(
    evidence: Evidence, trace: Trace, peak: int, window: int, earlier: list[Rise]
) -> Rise | None:
    """The rise at this peak, if it stands out as single points or in a running median."""
    offset = max(peak - _SURROUNDINGS, 0)
    losses = trace.losses[offset : peak + _SURROUNDINGS]
    trend = running_median(losses, 2 * window + 1, "edge")
    is_calm = np.ones(len(losses), bool)
    for spike in earlier:
        is_calm[max(spike.start - offset, 0) : max(spike.stop + 1 - offset, 0)] = False
    first = earlier[-1].stop + 1 if earlier else _first_position(evidence, trace)
    swings_of_points = abs(losses - trend) * is_calm

    for width in (width for width in _WIDTHS if width <= window):
        smooth = running_median(losses, width, "reflect")
        local = rise_around(smooth, peak - offset, window)
        top = local.start + int(losses[local.start : local.stop + 1].argmax())
        rise = Rise(local.start + offset, top + offset, local.stop + offset, local.level)
        size = float(smooth[local.peak]) - rise.level
        is_large = size > max(evidence.setback, (_LEAST_RATIO - 1) * rise.level)
        is_record = losses[top] - rise.level > swings_of_points[: local.start].max(initial=0)
        if not (is_large and is_record and rise.start >= first):
            continue

        swings = abs(smooth - trend) * is_calm
        noise = noise_of(np.delete(losses, slice(local.start, local.stop + 1))) / width**0.5
        before = swings[: max(local.start - width // 2, 0)].max(initial=_NOISES_IN_A_SWING * noise)
        after = swings[local.stop + 1 + width // 2 :].max(initial=0)
        if _stands_out(evidence, trace, rise, size, _Swings(before, after)):
            return rise
    return None


def _stands_out(evidence: Evidence, trace: Trace, rise: Rise, size: float, swings: _Swings) -> bool:
    """The more a rise looks like one batch of hard rows, the further it must stand out."""
    # A real spike leaves swings behind it, so those count less.
    usual = max(swings.before, _AFTERMATH * swings.after)
    if size < _BEYOND_A_BATCH * evidence.untrained:
        is_lone = rise.stop == rise.start and not evidence.is_by_epoch
        distance = _steps_to_epoch_edge(evidence, trace, rise)
        if is_lone and distance <= 1:
            return False
        if distance <= _EDGE_STEPS and _has_long_epochs(evidence, trace):
            return False
        if is_lone or distance <= _EDGE_STEPS:
            return size > _LONE_SWINGS * usual

    if rise.start > min(_CALM_POINTS, len(trace) // 4):
        usual = min(usual, swings.before / _AFTERMATH)
    return size > _SWINGS * usual


def _first_position(evidence: Evidence, trace: Trace) -> int:
    """A rise before this belongs to the start."""
    is_by_batch = trace.spacing == 1 and not evidence.is_by_epoch
    return _FIRST_KICK if is_by_batch and len(trace) > _WINDOW * _WINDOWS else 1


def _steps_to_epoch_edge(evidence: Evidence, trace: Trace, rise: Rise) -> float:
    """An epoch's last batch is short, and its running mean starts from one batch.

    A rise that lasts is neither, and counts as infinitely far.
    """
    starts = evidence.epoch_starts
    if not len(starts):
        return math.inf
    epoch_points = len(trace) / len(starts)
    lasts = rise.stop - rise.start >= min(epoch_points / 2, _MOST_EDGE_POINTS)
    if epoch_points < _LEAST_EPOCH_POINTS or lasts:
        return math.inf
    distance = float(abs(np.append(starts, trace.steps[-1]) - trace.steps[rise.start]).min())
    return round(distance / trace.spacing) if evidence.curve.step_word == "epoch" else distance


def _has_long_epochs(evidence: Evidence, trace: Trace) -> bool:
    """Whether a rise's surroundings hold too few edges of epochs to show what is usual at one."""
    return len(trace) / len(evidence.epoch_starts) > _SURROUNDINGS / _ENOUGH_EDGES


def _is_a_hard_row(trace: Trace, rise: Rise) -> bool:
    """Most tiny batches cost next to nothing, and a long log has many that cost a lot."""
    around = trace.losses[max(rise.start - _SURROUNDINGS, 0) : rise.start + _SURROUNDINGS]
    median, upper_tenth = np.quantile(around, [0.5, 0.9])
    is_nearly_as_high = trace.losses > _NEARLY * trace.losses[rise.peak]
    is_nearly_as_high[: rise.start // 4] = False  # the first fall
    is_nearly_as_high[rise.start : rise.stop + _SURROUNDINGS] = False  # its own aftermath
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
