"""What a calibrated model would show: outcomes drawn from the probabilities themselves."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.pools import Pools
from diagnostics.maths.arrays import Array
from diagnostics.maths.noise import draw_outcomes

_DRAWS = 400  # ten of them fall beyond each end of a 95% band
# Drawing for a few hundred pools is quick, however many rows they hold.
_POOLS_BY_NOISE = 300
_POOLS_BY_WEIGHT = 100
_LEAST_NOISE = 1e-12  # so that there are quantiles even where every forecast is sure


@dataclass(frozen=True)
class Draws:
    """Coarse pools, and what they might have `observed`, of shape (draws, pools)."""

    pools: Pools
    observed: Array

    def by_bin(self, values: Array, edges: Array) -> Array:
        """Values of shape (draws, pools), summed to (draws, non-empty bins)."""
        bin_of_pool = np.searchsorted(edges, self.pools.at)
        _, starts = np.unique(bin_of_pool, return_index=True)
        return np.add.reduceat(values, starts, axis=1)


def calibrated_draws(pools: Pools, edges: Array) -> Draws:
    """Draws for a few hundred pools, of which none straddles one of these edges."""
    noise = np.sqrt(pools.variance) + _LEAST_NOISE
    by_noise = pools.quantile_edges(_POOLS_BY_NOISE, by=noise)
    by_weight = pools.quantile_edges(_POOLS_BY_WEIGHT)
    coarse = pools.binned(np.unique(np.concatenate([edges, by_noise, by_weight])))
    observed = draw_outcomes(coarse.p, coarse.weight, coarse.squared_weight, _DRAWS)
    return Draws(coarse, observed)
