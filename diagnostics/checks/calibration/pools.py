"""Forecasts pooled by their probability. Every figure of calibration is read from such pools."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import sigmoid
from diagnostics.maths.noise import effective_rows, outcome_variance

DEFAULT_BINS = 15  # the usual number in papers that report an ECE
LOGIT_RANGE = 20.0  # the grid ends here, 2e-9 short of 0 and of 1
_ROUNDING_ERROR = 1e-12


def even_edges(bins: int) -> Array:
    """The upper edges of equal-width bins (a, b]."""
    return np.arange(1, bins + 1) / bins


_EVEN_IN_PROBABILITY = even_edges(DEFAULT_BINS * 140)  # the default bins' edges are among them
_EVEN_IN_LOGIT = sigmoid(np.linspace(-LOGIT_RANGE, LOGIT_RANGE, 2001))  # fine near 0 and 1
GRID = np.unique(np.concatenate([[0], _EVEN_IN_PROBABILITY, _EVEN_IN_LOGIT]))


@dataclass(frozen=True, kw_only=True)
class Pools:
    """Sums over forecasts, in order of probability. Each array has shape (pools,).

    No pool is empty. The pools of two sets of rows can be added.
    """

    at: Array  # the pool's one probability, or an edge of the range that it covers
    weight: Array
    predicted: Array  # the sum of weight * probability
    observed: Array  # the sum of weight * outcome
    squared_weight: Array

    @classmethod
    def of(cls, p: Array, outcomes: Array, weights: Array | None) -> "Pools":
        """One pool for each distinct probability. All have shape (rows,), and p is float64."""
        if weights is None and outcomes.dtype.kind != "f":
            rows = _sorted_plain_rows(p, outcomes)
        else:
            rows = _sorted_weighted_rows(p, outcomes, weights)
        differs_from_last = rows.at[1:] != rows.at[:-1]
        if differs_from_last.all():
            return rows
        starts = np.flatnonzero(np.append(True, differs_from_last))
        return rows.joined(starts, rows.at[starts])

    def __len__(self) -> int:
        return len(self.at)

    def __add__(self, other: "Pools") -> "Pools":
        at, slots = np.unique(np.append(self.at, other.at), return_inverse=True)

        def added(ours: Array, theirs: Array) -> Array:
            return np.bincount(slots, np.append(ours, theirs))

        return Pools(
            at=at,
            weight=added(self.weight, other.weight),
            predicted=added(self.predicted, other.predicted),
            observed=added(self.observed, other.observed),
            squared_weight=added(self.squared_weight, other.squared_weight),
        )

    def joined(self, starts: Array, at: Array) -> Self:
        """Neighbours joined into larger pools, which begin at the indices in `starts`."""
        return type(self)(
            at=at,
            weight=np.add.reduceat(self.weight, starts),
            predicted=np.add.reduceat(self.predicted, starts),
            observed=np.add.reduceat(self.observed, starts),
            squared_weight=np.add.reduceat(self.squared_weight, starts),
        )

    def binned(self, edges: Array) -> Self:
        """The non-empty bins with these upper edges, of which the last is 1."""
        ends = np.searchsorted(self.at, edges, "right")
        starts = np.append(0, ends[:-1])
        filled = ends > starts
        return self.joined(starts[filled], edges[filled])

    def widened(self, design_effect: float) -> Self:
        """The same pools, with as much noise as groups that have this design effect give them."""
        if design_effect == 1:
            return self
        return replace(self, squared_weight=self.squared_weight * design_effect)

    @property
    def total_weight(self) -> float:
        """The weight of all pools together."""
        return float(self.weight.sum())

    @property
    def p(self) -> Array:
        """Each pool's mean probability."""
        return np.asarray((self.predicted / self.weight).clip(0, 1))

    @property
    def frequency(self) -> Array:
        """Each pool's mean outcome."""
        return np.asarray((self.observed / self.weight).clip(0, 1))

    @property
    def gaps(self) -> Array:
        """Each pool's weight of outcomes beyond what was predicted."""
        return np.asarray(self.observed - self.predicted)

    @property
    def rows(self) -> Array:
        """How many equally weighted rows each pool is worth."""
        return effective_rows(self.weight, self.squared_weight)

    @property
    def variance(self) -> Array:
        """Of `observed`, if the probabilities are right."""
        return outcome_variance(self.p, self.squared_weight)

    def quantile_edges(self, bins: int, by: Array | None = None) -> Array:
        """The edges of bins with equal weight, or equal sums of `by`. Ties are never split."""
        reached = np.cumsum(self.weight if by is None else by)
        shares = even_edges(bins)[:-1] - _ROUNDING_ERROR
        last_of_bin = np.searchsorted(reached, reached[-1] * shares)
        return np.unique(np.append(self.at[last_of_bin], 1.0))

    def log_loss(self, p: Array) -> float:
        """The summed loss in nats of predicting these probabilities, one for each pool."""
        misses = np.maximum(self.weight - self.observed, 0)
        loss_on_hits = weigh(self.observed, surprise(p)).sum()
        loss_on_misses = weigh(misses, surprise(1 - p)).sum()
        return float(loss_on_hits + loss_on_misses)


def _sorted_plain_rows(p: Array, outcomes: Array) -> Pools:
    """A pool for each row, for 0/1 outcomes without weights. It spares the slow argsort."""
    # Probabilities sort as their bits do, so the outcome can ride in a spare bit.
    # Adding 0.0 turns -0.0 into 0.0.
    packed = np.sort(((p + 0.0).view(np.uint64) << 1) | outcomes.astype(np.uint64))
    ascending = (packed >> 1).view(np.float64)
    observed = (packed & 1).astype(float)
    ones = np.ones(len(p))
    return Pools(
        at=ascending, weight=ones, predicted=ascending, observed=observed, squared_weight=ones
    )


def _sorted_weighted_rows(p: Array, outcomes: Array, weights: Array | None) -> Pools:
    """A pool for each row that has any weight."""
    order = np.argsort(p)
    if weights is None:
        weight = np.ones(len(p))
    else:
        if not weights.all():
            order = order[weights[order] > 0]
        weight = weights[order]
    ascending = p[order]
    return Pools(
        at=ascending,
        weight=weight,
        predicted=weight * ascending,
        observed=weight * outcomes[order],
        squared_weight=weight * weight,
    )
