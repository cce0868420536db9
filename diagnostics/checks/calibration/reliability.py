"""The data of a reliability diagram, with the band in which a calibrated model would fall."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from diagnostics.checks.calibration.draws import calibrated_draws
from diagnostics.checks.calibration.measures import isotonic_steps, smooth_ece
from diagnostics.checks.calibration.pool_table import finite_logits
from diagnostics.checks.calibration.pools import Pools, even_edges
from diagnostics.maths.arrays import Array
from diagnostics.maths.fits import isotonic
from diagnostics.maths.links import log_odds, sigmoid

Method = Literal["binned", "isotonic", "smooth"]

_BARS = 50  # of the histogram
_BAND_QUANTILES = (0.025, 0.975)

# A logit axis leaves out the most extreme forecasts, which would squeeze the others together.
_AXIS_QUANTILES = np.array([0.001, 0.999])
_FARTHEST_LOGIT = 13
_AXIS_MARGINS = np.array([-0.7, 0.7])

# Soft labels can follow the scores exactly, which gives more steps than a chart can show.
_MOST_STEPS = 1000
_THINNED_STEPS = 500

_SMOOTH_POINTS = 100
# The kernel's width, as a share of the axis. A narrower one would mostly draw noise.
_LEAST_WIDTH = 0.03
_WIDTH_ON_LOGIT_AXIS = 0.04
_MOST_SHARE_OF_SPREAD = 0.3  # of the forecasts' standard deviation: it shrinks the curve by 8%
_LEAST_ROWS_NEARBY = 0.3  # under the kernel; with less, the curve gets no point there


@dataclass(frozen=True, kw_only=True)
class Diagram:
    """A reliability diagram. Its frames hold probabilities, even for a logit axis."""

    method: Method
    logit_axis: bool
    limits: tuple[float, float]  # the probabilities at which the axes end
    curve: pd.DataFrame  # predicted, observed and, if it is binned, rows
    band: pd.DataFrame  # predicted, low, high: 95% of a calibrated model's curves, at each point
    counts: pd.DataFrame  # low, high, rows: the histogram of the probabilities


class _Lines(NamedTuple):
    curve: pd.DataFrame
    band: pd.DataFrame


def diagram(pools: Pools, method: Method, edges: Array, *, logit_axis: bool, rows: int) -> Diagram:
    """The diagram of so many rows. `edges` are the bins of the binned method."""
    if logit_axis:
        limits = _logit_limits(pools)
        bar_edges = logit_edges(pools, _BARS)
    else:
        limits = (0.0, 1.0)
        bar_edges = even_edges(_BARS)

    rows_per_weight = rows / pools.total_weight
    if method == "binned":
        lines = _binned(pools, edges, rows_per_weight)
    elif method == "isotonic":
        lines = _isotonic(pools, bar_edges)
    else:
        lines = _smooth(pools, bar_edges, logit_axis)
    return Diagram(
        method=method,
        logit_axis=logit_axis,
        limits=_with_room_for_shift(limits, pools) if logit_axis else limits,
        curve=lines.curve,
        band=lines.band,
        counts=_histogram(pools, bar_edges, limits, rows_per_weight),
    )


def logit_edges(pools: Pools, bins: int) -> Array:
    """The upper edges of bins that are equally wide on a logit axis."""
    low, high = log_odds(np.array(_logit_limits(pools)))
    inner = np.linspace(low, high, bins + 1)[1:-1]
    return np.append(sigmoid(inner), 1.0)


def _logit_limits(pools: Pools) -> tuple[float, float]:
    reached = np.cumsum(pools.weight)
    ends = pools.at[np.searchsorted(reached, reached[-1] * _AXIS_QUANTILES)]
    logits = log_odds(ends).clip(-_FARTHEST_LOGIT, _FARTHEST_LOGIT)
    low, high = sigmoid(logits + _AXIS_MARGINS)
    return float(low), float(high)


def _with_room_for_shift(limits: tuple[float, float], pools: Pools) -> tuple[float, float]:
    """Where things happen far more or less often than predicted, the curve lies that far off."""
    whole = pools.binned(even_edges(1))
    shift = finite_logits(whole.frequency)[0] - finite_logits(whole.p)[0]
    ends = log_odds(np.array(limits))
    shifted_ends = (ends + shift).clip(-_FARTHEST_LOGIT, _FARTHEST_LOGIT)
    low, high = sigmoid(shifted_ends)
    return min(limits[0], float(low)), max(limits[1], float(high))


def _histogram(
    pools: Pools, edges: Array, limits: tuple[float, float], rows_per_weight: float
) -> pd.DataFrame:
    bars = pools.binned(edges)
    lower_edges = np.append(limits[0], edges)
    return pd.DataFrame(
        {
            "low": lower_edges[np.searchsorted(edges, bars.at)],
            "high": bars.at.clip(*limits),
            "rows": (bars.weight * rows_per_weight).round(),
        }
    )


def _curve(predicted: Array, observed: Array) -> pd.DataFrame:
    return pd.DataFrame({"predicted": predicted, "observed": observed})


def _band(predicted: Array, drawn_curves: Array) -> pd.DataFrame:
    """From a calibrated model's curves, of shape (draws, points)."""
    low, high = np.quantile(drawn_curves, _BAND_QUANTILES, axis=0).clip(0, 1)
    return pd.DataFrame({"predicted": predicted, "low": low, "high": high})


def _binned(pools: Pools, edges: Array, rows_per_weight: float) -> _Lines:
    binned = pools.binned(edges)
    curve = _curve(binned.p, binned.frequency)
    curve["rows"] = (binned.weight * rows_per_weight).round().astype(int)

    draws = calibrated_draws(pools, edges)
    drawn_curves = draws.by_bin(draws.observed, edges) / binned.weight
    return _Lines(curve, _band(binned.p, drawn_curves))


def _isotonic(pools: Pools, edges: Array) -> _Lines:
    steps = isotonic_steps(pools)
    if len(steps) > _MOST_STEPS:
        starts = np.arange(0, len(steps), len(steps) // _THINNED_STEPS)
        steps = steps.joined(starts, steps.at[starts])
    # Each step is drawn from its first pool to its last.
    next_starts = np.append(np.searchsorted(pools.at, steps.at[1:]), len(pools))
    corners = np.column_stack([steps.at, pools.at[next_starts - 1]]).ravel()
    curve = _curve(corners, steps.frequency.repeat(2))

    draws = calibrated_draws(pools, edges)
    weight = draws.pools.weight
    drawn_curves = [isotonic(observed / weight, weight).values for observed in draws.observed]
    return _Lines(curve, _band(draws.pools.p, np.array(drawn_curves)))


def _smooth(pools: Pools, edges: Array, logit_axis: bool) -> _Lines:
    """Outcomes against probabilities, both smoothed, so that calibration stays on the diagonal."""
    draws = calibrated_draws(pools, edges)
    coarse = draws.pools
    if logit_axis:
        low, high = log_odds(np.array(_logit_limits(pools)))
        places = (log_odds(coarse.p).clip(low, high) - low) / (high - low)
        width = _WIDTH_ON_LOGIT_AXIS
    else:
        places = coarse.p
        width = min(max(smooth_ece(coarse), _LEAST_WIDTH), _widest_kernel(coarse))

    kernel = _kernel(coarse, places, width)
    predicted = (kernel * coarse.predicted).sum(axis=1)
    observed = (kernel * coarse.observed).sum(axis=1)
    drawn_curves = np.einsum("dc,pc->dp", draws.observed, kernel)
    return _Lines(_curve(predicted, observed), _band(predicted, drawn_curves))


def _widest_kernel(pools: Pools) -> float:
    """One as wide as the forecasts are spread would average them all into a single point."""
    mean = np.average(pools.p, weights=pools.weight)
    spread = float(np.sqrt(np.average((pools.p - mean) ** 2, weights=pools.weight)))
    return _MOST_SHARE_OF_SPREAD * spread or _LEAST_WIDTH


def _kernel(pools: Pools, places: Array, width: float) -> Array:
    """The factors, of shape (points, pools), that turn the pools' sums into local means.

    `places` says where each pool stands on the axis, from 0 to 1. The Gaussian is reflected at
    both ends.
    """
    points = np.linspace(places.min(), places.max(), _SMOOTH_POINTS)[:, None]
    with_mirror_images = np.stack([places, -places, 2 - places])[:, None]
    distances = (points - with_mirror_images) / width
    kernel = np.exp(-(distances**2) / 2).sum(axis=0)
    rows_nearby = (kernel * pools.rows).sum(axis=1)
    kernel = kernel[rows_nearby > _LEAST_ROWS_NEARBY]
    weight_nearby = (kernel * pools.weight).sum(axis=1, keepdims=True)
    return np.asarray(kernel / weight_nearby)
