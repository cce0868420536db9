"""A sudden rise of the training loss, from which it comes back."""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.trace import Trace, noise_of
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import Array, largest

SPIKE = FindingKind("spike", "warn", "The loss spikes")
_WINDOW = 30  # points to either side of a rise, which give the local level and noise
_LEAST_WINDOW = 3
_WINDOWS = 8  # a short log has at least this many, so that its trend does not pass for noise
_MOST_CANDIDATES = 40  # the highest rises: enough to find a spike, and to mark the worst
_SOFTENING = 0.02  # of a guess's loss, added before the log so that losses near 0 do not swing it
_NOISES = 6.0  # of the log loss: a million healthy points stay below this
_LEAST_RATIO = 1.25  # to the local level
_RAISED = 0.25  # a point belongs to a spike while it keeps this share of the rise
_LASTING_POINTS = 3  # hard batches do not come this many in a row
_LONE_BATCH = 2.0  # times a guess's loss: one small batch of hard rows can cost up to this
_FIRST_KICK = 10  # steps in which an optimiser's first updates often overshoot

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
    """Rises that stand far out of the local noise of the log loss."""
    trace = evidence.train
    if trace is None:
        return None
    window = int(np.clip(len(trace) // _WINDOWS, _LEAST_WINDOW, _WINDOW))
    found: list[_Rise] = []
    for peak, level in _candidates(trace.losses, window, evidence.setback):
        rise = _rise_around(trace.losses, peak, level)
        is_new = all(rise.stop < other.start or rise.start > other.stop for other in found)
        if is_new and _is_spike(evidence, trace, rise, window):
            found.append(rise)
    return _described(evidence, trace, found) if found else None


def _candidates(losses: Array, window: int, least_rise: float) -> list[tuple[int, float]]:
    """The peaks that rise most above the window before theirs, each with that window's level."""
    padded = np.pad(losses, (0, -len(losses) % window), mode="edge")
    blocks = padded.reshape(-1, window)
    medians = np.sort(blocks, axis=1)[:, window // 2]
    levels = np.append(medians[0], medians[:-1])
    rises = blocks.max(axis=1) - levels
    candidates = []
    for block in largest(rises, _MOST_CANDIDATES):
        if rises[block] > least_rise:
            peak = block * window + blocks[block].argmax()
            candidates.append((int(peak), float(levels[block])))
    return candidates


def _rise_around(losses: Array, peak: int, level: float) -> _Rise:
    is_low = losses < level + _RAISED * (losses[peak] - level)
    # argmax gives 0 where no point is low, and the rise then reaches that end of the log.
    before = int(is_low[peak::-1].argmax()) or peak + 1
    after = int(is_low[peak:].argmax()) or len(losses) - peak
    return _Rise(peak - before + 1, peak, peak + after - 1, level)


def _is_spike(evidence: Evidence, trace: Trace, rise: _Rise, window: int) -> bool:
    is_by_batch = trace.spacing == 1 and not evidence.is_by_epoch and window == _WINDOW
    if rise.start < (_FIRST_KICK if is_by_batch else 1):
        return False
    before = trace.losses[max(rise.start - window, 0) : rise.start]
    after = trace.losses[rise.stop + 1 : rise.stop + 1 + window]
    level = float(np.median(before[-max(window // 2, 1) :]))
    height = float(trace.losses[rise.peak])
    if height - level < evidence.setback or height < _LEAST_RATIO * level:
        return False

    softening = _SOFTENING * evidence.guess
    noise = noise_of(np.log(np.concatenate([before, after]) + softening))
    if np.log((height + softening) / (level + softening)) < _NOISES * noise:
        return False
    lasts = rise.stop - rise.start + 1 >= _LASTING_POINTS
    is_mean = evidence.is_by_epoch or len(trace) < _WINDOW * _WINDOWS
    return lasts or is_mean or height > _LONE_BATCH * evidence.guess + level


def _described(evidence: Evidence, trace: Trace, found: list[_Rise]) -> Sighting:
    worst = found[0]
    message = (
        f"At {evidence.at(trace.steps[worst.peak])} the training loss jumps from about "
        f"{evidence.figure(worst.level)} to {evidence.amount(trace.losses[worst.peak])}, far "
        "beyond its noise there."
    )
    if worst.stop == len(trace) - 1:
        message += " The log ends before it comes back, so training may be diverging."
    if len(found) > 1:
        message += f" This is the largest of at least {len(found)} spikes."
    marks = [Mark(SPIKE.code, trace.role, float(trace.steps[rise.peak])) for rise in sorted(found)]
    return Sighting(SPIKE.found(message, _ADVICE), tuple(marks))
