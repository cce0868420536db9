"""From positions in the order of logging to steps that rise.

A counter that falls has gone back to a checkpoint or to a fresh start, and what follows replaces
the later points. But if it starts again while the loss carries on, the curve carries on too.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.inputs.logs.axis import stride
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Series

_MOST_RESTARTS = 200  # with more falls than this, a counter goes round, or the rows are unsorted
_UNSORTED_SHARE = 0.2  # no run is taken up again at so many of its points
_LEAST_UNSORTED_FALLS = 3
_POINTS_OF_A_LEVEL = 5  # whose median is the level of the loss at one end of a stretch
_POINTS_OF_THE_NOISE = 50
_NOISY_RISES = 0.25  # of its changes: a loss that rises less often is a trend without noise
_CLEAR_CHANGE = 3  # times the usual change from one point to the next
_LEAST_ROUNDS = 3  # of one length, for a counter that goes round to be counting within epochs


@dataclass(frozen=True, eq=False)
class Stretches:
    """The stretches of a log in which its counter does not fall.

    Each begins at the entry in `firsts`, and is moved along the axis by its one of `shifts`.
    `carries_on` says whether it follows the one before it, and so replaces nothing.
    """

    firsts: Array
    shifts: Array
    carries_on: Array
    is_unsorted: bool = False

    def of_entries(self, count: int) -> Array:
        """The stretch of each entry."""
        return np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=count))

    @property
    def go_round(self) -> bool:
        """Whether they follow each other at one length, as epochs do."""
        lengths = np.diff(self.firsts)
        are_many = len(self.firsts) >= _LEAST_ROUNDS
        return bool(are_many and self.carries_on[1:].all() and np.ptp(lengths) <= 1)


class Settled(NamedTuple):
    """A series, and what became of the entries: which are kept, and how many share a step."""

    series: Series | None
    abandoned: list[Series]
    is_kept: Array
    merged: int


def find_stretches(positions: Array, losses: Array, counts_batches: bool = False) -> Stretches:
    """Where the counter falls, and what each fall means."""
    firsts = np.append(0, np.flatnonzero(np.diff(positions) < 0) + 1)
    falls = len(firsts) - 1
    if not falls:
        return _one_stretch(is_unsorted=False)
    gap = stride(positions)
    starts_again = positions[firsts] <= positions.min() + gap / 2
    are_frequent = falls >= max(_LEAST_UNSORTED_FALLS, _UNSORTED_SHARE * len(positions))
    are_too_many = (are_frequent or falls > _MOST_RESTARTS) and not starts_again[1:].all()
    only_falls = falls == len(positions) - 1
    has_each_step_once = (np.diff(np.sort(positions)) == gap).all()  # a restart repeats some
    if only_falls or are_too_many or has_each_step_once:
        return _one_stretch(is_unsorted=True)

    carries_on = starts_again.copy()
    carries_on[0] = False
    if not counts_batches and falls <= _MOST_RESTARTS:
        _keep_where_the_loss_carries_on(carries_on, np.split(losses, firsts[1:]))
    jumps = positions[firsts - 1] + gap - positions[firsts]
    shifts = np.cumsum(np.where(carries_on, jumps, 0))
    is_fresh = starts_again & ~carries_on
    shifts -= np.maximum.accumulate(np.where(is_fresh, shifts, 0))
    return Stretches(firsts, shifts, carries_on)


def _one_stretch(is_unsorted: bool) -> Stretches:
    return Stretches(np.zeros(1, int), np.zeros(1), np.zeros(1, bool), is_unsorted)


def _keep_where_the_loss_carries_on(carries_on: Array, losses: list[Array]) -> None:
    starts_again = np.flatnonzero(carries_on)
    for place in starts_again:
        carries_on[place] = _carries_on(losses[0], losses[place - 1], losses[place])
    has_one_length = np.ptp([len(own) for own in losses[:-1]]) <= 1
    if has_one_length and carries_on[1:].mean() > 1 / 2:
        # These are epochs. Their means show a fresh start better than a few noisy points do.
        means = [sum(own.tolist()) / len(own) for own in losses]  # NumPy would warn of infinities
        for place in starts_again:
            began, was, now = means[0], means[place - 1], means[place]
            carries_on[place] |= abs(now - was) <= abs(now - began)


def _carries_on(first: Array, before: Array, after: Array) -> bool:
    """Whether the loss after a fall is nearer to where it was than to where it once began."""
    count = int(np.clip(min(len(first), len(before), len(after)) // 10, 1, _POINTS_OF_A_LEVEL))
    began = np.median(first[:count])
    was = np.median(before[-count:])
    now = np.median(after[:count])
    if not np.isfinite([began, was, now]).all():
        return not np.isfinite(now)
    latest = before[-_POINTS_OF_THE_NOISE:]
    changes = np.diff(latest[np.isfinite(latest)])
    has_noise = len(changes) >= _POINTS_OF_A_LEVEL and (changes > 0).mean() > _NOISY_RISES
    if has_noise and abs(now - was) <= _CLEAR_CHANGE * np.median(np.abs(changes)):
        return True
    return bool(abs(now - was) < abs(now - began))


def settle(name: str, steps: Array, losses: Array, stretch: Array, limits: Array) -> Settled:
    """The series of these entries. Those of a stretch are kept below its one of `limits`."""
    is_kept = steps < limits[stretch]
    if is_kept.all():
        series = _as_series(name, steps, losses)
        return Settled(series, [], is_kept, len(steps) - len(series))
    abandoned = []
    for place in np.unique(stretch[~is_kept]):
        is_own = ~is_kept & (stretch == place)
        abandoned.append(_as_series(name, steps[is_own], losses[is_own]))
    if not is_kept.any():
        return Settled(None, abandoned, is_kept, 0)
    series = _as_series(name, steps[is_kept], losses[is_kept])
    return Settled(series, abandoned, is_kept, int(is_kept.sum()) - len(series))


def limits_of(starts: Array) -> Array:
    """For stretches that start at these steps, the step from which each is replaced."""
    return np.minimum.accumulate(np.append(starts[1:], np.inf)[::-1])[::-1]


def _as_series(name: str, steps: Array, losses: Array) -> Series:
    """Sorted, with the mean of the losses at a repeated step. A NaN among them stays one."""
    if (np.diff(steps) > 0).all():
        return Series(name, steps, losses)
    distinct, slots, counts = np.unique(steps, return_inverse=True, return_counts=True)
    return Series(name, distinct, np.bincount(slots, losses / counts[slots]))
