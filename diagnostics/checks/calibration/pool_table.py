"""The pools of many targets on the same edges, so that one array operation serves them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diagnostics.checks.calibration.pools import DEFAULT_BINS, LOGIT_RANGE, Pools, even_edges
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import log_odds
from diagnostics.maths.noise import outcome_variance


@dataclass(frozen=True, kw_only=True)
class PoolTable:
    """The sums of `Pools`, each of shape (targets, pools). Here a pool may be empty."""

    weight: Array
    predicted: Array
    observed: Array
    squared_weight: Array

    @classmethod
    def of(cls, pools: Pools) -> "PoolTable":
        """A table of one target."""
        return cls(
            weight=pools.weight[None],
            predicted=pools.predicted[None],
            observed=pools.observed[None],
            squared_weight=pools.squared_weight[None],
        )

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, targets: Array) -> "PoolTable":
        """The table of the targets at these indices."""
        return PoolTable(
            weight=self.weight[targets],
            predicted=self.predicted[targets],
            observed=self.observed[targets],
            squared_weight=self.squared_weight[targets],
        )

    def joined(self, bin_of_pool: Array, bins: int) -> "PoolTable":
        """The pools summed into so many bins. The bins may differ from target to target."""
        first_slots = np.arange(len(self))[:, None] * bins
        slots = (first_slots + bin_of_pool).reshape(-1)

        def summed(values: Array) -> Array:
            sums = np.bincount(slots, values.reshape(-1), minlength=len(self) * bins)
            return sums.reshape(len(self), bins)

        return PoolTable(
            weight=summed(self.weight),
            predicted=summed(self.predicted),
            observed=summed(self.observed),
            squared_weight=summed(self.squared_weight),
        )

    def in_default_bins(self, edges: Array) -> "PoolTable":
        """The pools with these upper edges, summed into the usual bins of the ECE."""
        return self.joined(np.searchsorted(even_edges(DEFAULT_BINS), edges), DEFAULT_BINS)

    def per_weight(self, sums: Array) -> Array:
        """Each pool's sum over its weight, and 0 for an empty pool."""
        means = np.zeros(sums.shape)
        return np.divide(sums, self.weight, out=means, where=self.weight > 0)

    @cached_property
    def total_weight(self) -> Array:
        """Of each target."""
        return np.asarray(self.weight.sum(axis=1))

    def mean(self, sums: Array) -> Array:
        """Sums for each pool, as a mean for each target."""
        return np.asarray(sums.sum(axis=1) / self.total_weight)

    @cached_property
    def p(self) -> Array:
        """Each pool's mean probability."""
        return np.asarray(self.per_weight(self.predicted).clip(0, 1))

    @cached_property
    def logits(self) -> Array:
        """The logit of each pool's mean probability."""
        return finite_logits(self.p)

    @property
    def frequency(self) -> Array:
        """Each pool's mean outcome."""
        return np.asarray(self.per_weight(self.observed).clip(0, 1))

    @property
    def gaps(self) -> Array:
        """Each pool's weight of outcomes beyond what was predicted."""
        return np.asarray(self.observed - self.predicted)

    @property
    def variance(self) -> Array:
        """Of `observed`, if the probabilities are right and no two rows are alike."""
        return outcome_variance(self.p, self.squared_weight)


def finite_logits(p: Array) -> Array:
    """The logits of probabilities, of which 0 and 1 count as the ends of the grid."""
    return np.asarray(log_odds(p).clip(-LOGIT_RANGE, LOGIT_RANGE))
