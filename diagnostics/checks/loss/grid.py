"""The distribution of losses, on a fixed grid with steps of 0.1% so that parts can be merged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally

_LEAST, _MOST = 2.0**-40, 2.0**40
_DROPPED_BITS = 42  # a float's exponent and ten bits of its mantissa make the cell
_FIRST = int(np.float64(_LEAST).view(np.int64)) >> _DROPPED_BITS
_BARS = 40


def _cell(losses: Array) -> Array:
    return (np.clip(losses, _LEAST, _MOST).view(np.int64) >> _DROPPED_BITS) - _FIRST


def _edge(cells: Array) -> Array:
    return np.asarray(((cells + _FIRST) << _DROPPED_BITS).view(np.float64))


@dataclass(frozen=True)
class LossGrid:
    """Rows, weight and weighted loss by cell, apart for right and wrong rows. All are finite."""

    tally: Tally

    @classmethod
    def of(cls, losses: Array, wrong: Array, weights: Array) -> Self:
        return cls(Tally.of(2 * _cell(losses) + wrong, None, weights, weights * losses))

    def quantile(self, share: float) -> float:
        _, weights, losses = self.tally.sums
        if not weights.sum():
            return np.nan
        at = np.searchsorted(np.cumsum(weights), share * weights.sum())
        return float(losses[at] / weights[at])

    def share_of_worst(self, shares: Array) -> Array:
        """The share of the finite loss that the worst such shares of the rows carry."""
        _, weights, losses = (np.cumsum(np.append(0.0, sums[::-1])) for sums in self.tally.sums)
        if not losses[-1] > 0:
            return np.full(len(shares), np.nan)
        return np.asarray(np.interp(shares * weights[-1], weights, losses) / losses[-1])

    def rows_above(self, losses: Array) -> Array:
        below = np.append(0, np.cumsum(self.tally.sums[0]))
        return np.asarray(
            below[-1] - below[np.searchsorted(self.tally.keys // 2, _cell(losses), "right")]
        )

    def histogram(self, log: bool) -> pd.DataFrame:
        """Bars from `low` to `high`. The first one also holds all that lies below it."""
        cells, wrong = np.divmod(self.tally.keys, 2)
        if not len(cells):
            return pd.DataFrame({"low": [], "high": [], "right": [], "wrong": []})
        low, high = _edge(np.array([cells[0], cells[-1] + 1]))
        if log and cells[0] == 0 < cells[-1]:  # losses of 0 get the first bar, not decades of space
            low = _edge(cells[cells > 0][:1])[0] / 3
        if high / low < 1.05:  # all rows alike: leave room around the one bar
            low, high = low / 1.1, high * 1.1
        spacing = (
            np.geomspace(max(low, high / 1e7), high, _BARS + 1)
            if log
            else np.linspace(low, high, _BARS + 1)
        )
        edges = np.unique(
            np.append(_cell(spacing[:-1]), max(_cell(spacing[-1:])[0], cells[-1] + 1))
        )
        bars = np.maximum(np.searchsorted(edges, cells, "right") - 1, 0)
        counts = np.bincount(2 * bars + wrong, self.tally.sums[0], 2 * len(edges) - 2).astype(int)
        bounds = _edge(edges)
        return pd.DataFrame(
            {"low": bounds[:-1], "high": bounds[1:], "right": counts[::2], "wrong": counts[1::2]}
        )
