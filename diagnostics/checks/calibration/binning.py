"""The bins over which the ECE is taken and the diagram is drawn."""

from typing import Literal, NamedTuple

import numpy as np

from diagnostics.checks.calibration.forecasts import Target, pool_exactly
from diagnostics.checks.calibration.pools import GRID, Pools, even_edges
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered

Binning = Literal["width", "mass"]
_MOST_BINS = 1000


class Bins(NamedTuple):
    """The bins' upper edges, and fine pools of which none straddles one."""

    edges: Array
    pools: Pools


def require_valid_bins(bins: int, binning: Binning) -> None:
    """Refuse a number or a kind of bins that cannot be made."""
    if binning not in ("width", "mass") or bins not in range(1, _MOST_BINS + 1):
        raise InputError(f"Use from 1 to {_MOST_BINS:,} bins, of equal 'width' or equal 'mass'.")


def make_bins(run: Run, target: Target, on_grid: Pools, bins: int, binning: Binning) -> Bins:
    """Bins for the target's forecasts. A streamed run has only its pools `on_grid` to go by."""
    if binning == "width":
        return Bins(even_edges(bins), on_grid)
    if isinstance(run, Predictions):
        return _exact_bins_by_mass(run, target, bins)
    return _bins_by_mass(on_grid, bins)


@remembered
def _exact_bins_by_mass(run: Predictions, target: Target, bins: int) -> Bins:
    return _bins_by_mass(pool_exactly(run, target).pools, bins)


def _bins_by_mass(pools: Pools, bins: int) -> Bins:
    edges = pools.quantile_edges(bins)
    return Bins(edges, pools.binned(np.union1d(GRID, edges)))
