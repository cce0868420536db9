"""A sudden rise of the training loss, from which it comes back.

Batch losses have long tails, so a rise is held against the largest swing around it, and not
against a standard deviation.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diagnostics.checks.curve.evidence import Evidence, Sighting
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.trace import Trace, noise_of
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import Array, largest

SPIKE = FindingKind("spike", "warn", "The loss spikes")
_WINDOW = 15  # points whose median is the local level
_LEAST_WINDOW = 3
_WINDOWS = 8  # a short log has at least this many, so that its trend does not pass for noise
_MOST_CANDIDATES = 20  # of each kind: enough to find a spike, and to mark the worst
_SURROUNDINGS = 300  # points to either side, which show how far the loss usually swings
_WIDTHS = (1, 3, 9)  # of running medians: a rise that lasts stands out where single batches do not
_LEAST_RATIO = 1.2  # to the local level
_RAISED = 0.25  # a point belongs to a spike while it keeps this share of the rise
_SWINGS = 2.5  # times the largest swing: healthy runs set records, but by less
_NOISES_IN_A_SWING = 2.0  # standard deviations, where few points show the largest swing
_LONE_SWINGS = 4.0  # for a single point, which may be a batch of hard rows
_BEYOND_A_BATCH = 2.0  # times ln K: a rise this large is seldom a batch of hard rows
_FIRST_KICK = 10  # steps in which an optimiser's first updates often overshoot
_LEAST_EPOCH_POINTS = 4  # with fewer, every point is near the edge of an epoch
_EDGE_STEPS = 5
_SKEWED = 3.0  # times the median: a tenth of the batches cost more than this only if they are tiny
_LASTING_POINTS = 6  # hard rows do not come this many in a row
_MANY_POINTS = 20
_RESTART_HEIGHT = 0.5  # of ln K: a warm restart keeps the loss below this
_RESTART_LENGTH = 0.04  # of the log: and it takes longer than this to come back

_ADVICE = (
    "Rerun from a checkpoint before it with another order of batches. If the spike moves with a "
    "batch, look at that batch's inputs and labels. If not, lower the learning rate or clip the "
    "gradients."
)


class _Rise(NamedTuple):
    """The positions of its first, highest and last point, and the level before it."""

    start: int
    peak: int
    stop: int
    level: float


def spikes(evidence: Evidence) -> Sighting | None:
    """Rises that go far beyond the swings of the loss around them."""
    trace = evidence.train
    if trace is None:
        return None
    window = int(np.clip(len(trace) // _WINDOWS, _LEAST_WINDOW, _WINDOW)) | 1
    found: list[_Rise] = []
    for peak in _candidates(trace.losses, window, evidence.setback):
        if found and peak <= found[-1].stop:
            continue
        rise = _spike_at(evidence, trace, peak, window, found)
        if rise and not _is_a_hard_row(trace, rise):
            found.append(rise)
    return _described(evidence, trace, found) if found else None


def _candidates(losses: Array, window: int, least_rise: float) -> list[int]:
    """In order, the peaks of the windows whose top or median most exceeds the windows before."""
    padded = np.pad(losses, (0, -len(losses) % window), mode="reflect")
    blocks = np.sort(padded.reshape(-1, window), axis=1)
    medians = blocks[:, window // 2]
    before = np.pad(medians, (2, 0), mode="edge")
    levels = np.minimum(before[:-2], before[1:-1])
    peaks = set()
    for rises in (blocks[:, -1] - levels, medians - levels):
        for block in largest(rises, _MOST_CANDIDATES):
            if blocks[block, -1] - levels[block] > least_rise:
                start = int(block) * window
                peaks.add(start + int(losses[start : start + window].argmax()))
    return sorted(peaks)


def _spike_at(
    evidence: Evidence, trace: Trace, peak: int, window: int, earlier: list[_Rise]
) -> _Rise | None:
    """The rise at this peak, if it stands out as single points or in a running median."""
    offset = max(peak - _SURROUNDINGS, 0)
    losses = trace.losses[offset : peak + _SURROUNDINGS]
    is_calm = np.ones(len(losses), bool)
    for spike in earlier:
        is_calm[max(spike.start - offset, 0) : max(spike.stop + 1 - offset, 0)] = False
    trend = _running_median(losses, 2 * window + 1, "edge")
    swings_of_points = abs(losses - trend) * is_calm

    for width in _WIDTHS:
        if width > window:
            break
        smooth = _running_median(losses, width, "reflect")
        local = _rise_around(smooth, peak - offset, window)
        top = local.start + int(losses[local.start : local.stop + 1].argmax())
        rise = _Rise(local.start + offset, top + offset, local.stop + offset, local.level)
        size = float(smooth[local.peak]) - rise.level
        is_large = size > max(evidence.setback, (_LEAST_RATIO - 1) * rise.level)
        is_record = losses[top] - rise.level > swings_of_points[: local.start].max(initial=0)
        is_new = not earlier or rise.start > earlier[-1].stop
        if not (is_large and is_record and is_new) or rise.start < _first_position(evidence, trace):
            continue

        swings = abs(smooth - trend) * is_calm
        before = swings[: max(local.start - width // 2, 0)].max(initial=0)
        after = swings[local.stop + 1 + width // 2 :].max(initial=0)
        before = max(before, _NOISES_IN_A_SWING * noise_of(losses) / width**0.5)
        # A real spike leaves swings behind it, so those count only where little came before.
        around = max(before, after / 2)
        if local.start > 2 * window:
            around = min(around, 2 * before)
        is_lone = rise.stop == rise.start and not evidence.is_by_epoch
        if size > _BEYOND_A_BATCH * evidence.untrained:
            bar = _SWINGS * around
        elif _is_at_epoch_edge(evidence, trace, rise):
            continue
        elif is_lone:
            bar = _LONE_SWINGS * max(before, after)
        else:
            bar = _SWINGS * around
        if size > bar:
            return rise
    return None


def _running_median(values: Array, width: int, ends: Literal["edge", "reflect"]) -> Array:
    """Centred on each value. `ends` says what stands in for the values beyond the two ends."""
    windows = sliding_window_view(np.pad(values, width // 2, mode=ends), width)
    return np.asarray(np.sort(windows, axis=1)[:, width // 2])


def _rise_around(losses: Array, near: int, window: int) -> _Rise:
    """The points around the highest one near this position that stay well above those before."""
    first = max(near - window // 2, 0)
    peak = first + int(losses[first : near + window // 2 + 1].argmax())
    lately = losses[max(peak - 3 * window, 0) : max(peak, 1)]
    base = float(np.median(lately))
    is_low = losses <= base + _RAISED * (losses[peak] - base)
    # argmax gives 0 where no point is low, and the rise then reaches that end.
    start = peak + 1 - (int(is_low[peak::-1].argmax()) or peak + 1)
    stop = peak - 1 + (int(is_low[peak:].argmax()) or len(losses) - peak)
    level = np.median(losses[max(start - window, 0) : max(start, 1)])
    return _Rise(start, peak, stop, float(level))


def _first_position(evidence: Evidence, trace: Trace) -> int:
    """A rise before this belongs to the start."""
    is_by_batch = trace.spacing == 1 and not evidence.is_by_epoch
    return _FIRST_KICK if is_by_batch and len(trace) > _WINDOW * _WINDOWS else 1


def _is_at_epoch_edge(evidence: Evidence, trace: Trace, rise: _Rise) -> bool:
    """An epoch's last batch is short, and its running mean starts from one batch."""
    starts = evidence.epoch_starts
    if not 0 < len(starts) <= len(trace) / _LEAST_EPOCH_POINTS:
        return False
    edges = np.append(starts, trace.steps[-1])
    distance = abs(edges - trace.steps[rise.start]).min()
    reach = trace.spacing if evidence.curve.step_word == "epoch" else _EDGE_STEPS
    is_short = rise.stop - rise.start < len(trace) / len(starts) / 2
    return bool(is_short and distance <= reach)


def _is_a_hard_row(trace: Trace, rise: _Rise) -> bool:
    """Most tiny batches cost next to nothing, and a long log has many that cost a lot."""
    around = trace.losses[max(rise.start - _SURROUNDINGS, 0) : rise.start + _SURROUNDINGS]
    median, upper_tenth = np.quantile(around, [0.5, 0.9])
    if upper_tenth <= _SKEWED * median or rise.stop - rise.start + 1 >= _LASTING_POINTS:
        return False
    return bool(np.count_nonzero(trace.losses > trace.losses[rise.peak] / 2) > _MANY_POINTS)


def _is_like_a_restart(evidence: Evidence, trace: Trace, rise: _Rise) -> bool:
    is_mild = trace.losses[rise.peak] < _RESTART_HEIGHT * evidence.untrained
    is_slow = rise.stop - rise.start > max(_RESTART_LENGTH * len(trace), 1)
    return bool(is_mild and is_slow)


def _described(evidence: Evidence, trace: Trace, found: list[_Rise]) -> Sighting:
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
        finding = SPIKE.found(message, _ADVICE)
    marks = [Mark(SPIKE.code, trace.role, float(trace.steps[rise.peak])) for rise in found]
    return Sighting(finding, tuple(marks))
