"""The distribution of losses, on a fixed grid with steps of 0.1% so that parts can be merged.

Read as integers, the bits of positive floats rise with their values. So a loss's step is just its
exponent and the first ten bits of its mantissa, and no logarithm is needed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally

# Losses beyond these ends share the first or the last step.
_LEAST_LOSS = 2.0**-40
_MOST_LOSS = 2.0**40
_DROPPED_BITS = 42  # of the mantissa's 52
_FIRST_STEP_BITS = int(np.float64(_LEAST_LOSS).view(np.int64)) >> _DROPPED_BITS

_BARS = 40
_SPAN_WITHOUT_LOSS = (0.1, 10.0)  # where every loss is 0, the bars lie around the usual baselines
_WIDEST_LOG_SPAN = 1e7  # beyond it, tiny losses would take most of the bars
_ALL_ALIKE = 1.05  # losses within this factor of each other are drawn with room around them
_ROOM_AROUND_ALIKE = 1.1


def _step_of(losses: Array) -> Array:
    """The step of the grid on which each loss lies, counted from 0."""
    bits = np.clip(losses, _LEAST_LOSS, _MOST_LOSS).view(np.int64)
    return (bits >> _DROPPED_BITS) - _FIRST_STEP_BITS


def _start_of(steps: Array) -> Array:
    """The loss at which each step starts."""
    bits = (steps + _FIRST_STEP_BITS) << _DROPPED_BITS
    return np.asarray(bits.view(np.float64))


@dataclass(frozen=True)
class LossGrid:
    """The finite losses, in nats, summed by step and apart for right and wrong rows."""

    tally: Tally  # the key is 2 * step for right rows, and one more for wrong ones

    @classmethod
    def of(cls, losses: Array, is_wrong: Array, weights: Array) -> Self:
        """The grid of finite losses. All three have shape (rows,)."""
        keys = 2 * _step_of(losses) + is_wrong
        return cls(Tally.of(keys, None, weights, weights * losses))

    @classmethod
    def of_possible(cls, losses: Array, rows: Array) -> Self:
        """The grid of losses that so many rows each may have: fractions of a row, as a rule."""
        return cls(Tally.of(2 * _step_of(losses), rows))

    @property
    def _steps(self) -> Array:
        return self.tally.keys // 2

    @property
    def _are_wrong(self) -> Array:
        return np.asarray(self.tally.keys % 2 == 1)

    @property
    def _rows(self) -> Array:
        return np.asarray(self.tally.sums[0])

    @property
    def _weight(self) -> Array:
        return np.asarray(self.tally.sums[1])

    @property
    def _weighted_loss(self) -> Array:
        return np.asarray(self.tally.sums[2])

    @property
    def largest(self) -> float:
        """The largest finite loss, to within a step. There must be one."""
        return float(_start_of(self._steps[-1:])[0])

    def is_zero_below(self, loss: float) -> bool:
        """Whether all losses below this edge of a bar are exactly 0."""
        is_below = _start_of(self._steps) < loss
        return not self._weighted_loss[is_below].sum() > 0

    def quantile(self, share: float) -> float:
        """The loss below which this share of the weight lies, or NaN if no loss is finite."""
        weight = self._weight
        if not weight.sum():
            return np.nan
        index = np.searchsorted(np.cumsum(weight), share * weight.sum())
        return float(self._weighted_loss[index] / weight[index])

    def share_of_worst(self, shares: Array) -> Array:
        """The share of the finite loss that the worst such shares of the rows carry."""
        weight = _running_sums(self._weight[::-1])
        loss = _running_sums(self._weighted_loss[::-1])
        if not loss[-1] > 0:
            return np.full(len(shares), np.nan)
        carried = np.interp(shares * weight[-1], weight, loss)
        return np.asarray(carried / loss[-1])

    def rows_above(self, losses: Array) -> Array:
        """For each of these losses, the number of rows with a higher, finite one."""
        rows_before = _running_sums(self._rows)
        first_above = np.searchsorted(self._steps, _step_of(losses), "right")
        return np.asarray(rows_before[-1] - rows_before[first_above])

    def rows_in(self, lows: Array, highs: Array) -> Array:
        """The rows in each of the bars of a histogram, whose first holds all that lies below."""
        rows_before = _running_sums(self._rows)
        starts = np.searchsorted(self._steps, _step_of(lows))
        starts[:1] = 0
        ends = np.searchsorted(self._steps, _step_of(highs))
        return np.asarray(rows_before[ends] - rows_before[starts])

    def histogram(self, log: bool) -> pd.DataFrame:
        """Bars from `low` to `high`, with their numbers of `right` and `wrong` rows.

        With `log`, they are equally wide on a log axis. That has no place for 0, so any losses
        below it get a first bar whose `low` is 0.
        """
        steps = self._steps
        if not len(steps):
            return pd.DataFrame({"low": [], "high": [], "right": [], "wrong": []})
        edges = _bar_edges(steps, log)
        if steps[0] < edges[0]:
            edges = np.append(0, edges)
        bars = np.searchsorted(edges, steps, "right") - 1

        def rows_by_bar(among: Array) -> Array:
            return np.bincount(bars[among], self._rows[among], len(edges) - 1).astype(int)

        bounds = np.where(edges > 0, _start_of(edges), 0)
        columns = {
            "low": bounds[:-1],
            "high": bounds[1:],
            "right": rows_by_bar(~self._are_wrong),
            "wrong": rows_by_bar(self._are_wrong),
        }
        return pd.DataFrame(columns)


def _running_sums(values: Array) -> Array:
    """The sum of the first 0, 1, 2, … values: (n,) to (n + 1,)."""
    return np.cumsum(np.append(0.0, values))


def _bar_edges(steps: Array, log: bool) -> Array:
    """The step at which each bar starts, and then the one after the last bar."""
    end = steps[-1] + 1
    on_axis = steps[steps > 0] if log else steps
    if steps[-1] == 0:
        low = _SPAN_WITHOUT_LOSS[0] if log else _LEAST_LOSS
        high = _SPAN_WITHOUT_LOSS[1]
    else:
        low, high = _start_of(np.array([on_axis[0], end]))
    if high / low < _ALL_ALIKE:
        low /= _ROOM_AROUND_ALIKE
        high *= _ROOM_AROUND_ALIKE

    if log:
        bounds = np.geomspace(max(low, high / _WIDEST_LOG_SPAN), high, _BARS + 1)
    else:
        bounds = np.linspace(low, high, _BARS + 1)
    edges = np.maximum(_step_of(bounds), 1 if log else 0)  # the first step holds 0
    edges[-1] = max(edges[-1], end)
    return np.unique(edges)
