"""The data of a reliability diagram, with the band in which a calibrated model would fall."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from diagnostics.checks.calibration.forecasts import Cells, even_edges
from diagnostics.checks.calibration.measures import (
    by_bin,
    calibrated_draws,
    isotonic_steps,
    smooth_ece,
)
from diagnostics.maths.arrays import Array
from diagnostics.maths.fits import isotonic
from diagnostics.maths.links import log_odds, sigmoid

Method = Literal["binned", "isotonic", "smooth"]
_BARS = 50
_BAND = (0.025, 0.975)


@dataclass(frozen=True)
class Diagram:
    """`curve` has predicted and observed, `band` predicted, low and high, and `counts` bars.

    `limits` are the probabilities at which the axes end.
    """

    method: Method
    logit_axis: bool
    limits: tuple[float, float]
    curve: pd.DataFrame
    band: pd.DataFrame
    counts: pd.DataFrame


def diagram(cells: Cells, method: Method, edges: Array, logit_axis: bool, rows: int) -> Diagram:
    limits = logit_limits(cells) if logit_axis else (0.0, 1.0)
    bar_edges = logit_edges(cells, _BARS) if logit_axis else even_edges(_BARS)
    rows_per_weight = rows / cells.weight.sum()
    if method == "binned":
        curve, band = _binned(cells, edges)
        curve["rows"] = (cells.pooled(edges).weight * rows_per_weight).round().astype(int)
    else:
        curve, band = (
            _isotonic(cells, bar_edges)
            if method == "isotonic"
            else _smooth(cells, bar_edges, logit_axis)
        )
    bars = cells.pooled(bar_edges)
    lows = np.append(limits[0], bar_edges)[np.searchsorted(bar_edges, bars.at)]
    counts = {
        "low": lows,
        "high": bars.at.clip(*limits),
        "rows": (bars.weight * rows_per_weight).round(),
    }
    return Diagram(method, logit_axis, limits, curve, band, pd.DataFrame(counts))


def logit_limits(cells: Cells) -> tuple[float, float]:
    reach = np.cumsum(cells.weight)
    ends = cells.at[np.searchsorted(reach, reach[-1] * np.array([0.001, 0.999]))]
    low, high = sigmoid(log_odds(ends).clip(-13, 13) + np.array([-0.7, 0.7]))
    return float(low), float(high)


def logit_edges(cells: Cells, bins: int) -> Array:
    low, high = log_odds(np.array(logit_limits(cells)))
    return np.append(sigmoid(np.linspace(low, high, bins + 1)[1:-1]), 1.0)


def _frames(
    x: Array, observed: Array, band_x: Array, draws: Array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    low, high = np.quantile(draws, _BAND, axis=0).clip(0, 1)
    return (
        pd.DataFrame({"predicted": x, "observed": observed}),
        pd.DataFrame({"predicted": band_x, "low": low, "high": high}),
    )


def _binned(cells: Cells, edges: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    binned = cells.pooled(edges)
    draws = by_bin(*calibrated_draws(cells, edges), edges) / binned.weight
    return _frames(binned.p, binned.frequency, binned.p, draws)


def _isotonic(cells: Cells, edges: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    steps = isotonic_steps(cells)
    if len(steps.at) > 1000:  # soft labels can follow the scores exactly
        steps = steps.joined(
            starts := np.arange(0, len(steps.at), len(steps.at) // 500), steps.at[starts]
        )
    ends = cells.at[np.append(np.searchsorted(cells.at, steps.at[1:]), len(cells.at)) - 1]
    coarse, draws = calibrated_draws(cells, edges)
    fits = np.array([isotonic(draw / coarse.weight, coarse.weight)[1] for draw in draws])
    return _frames(
        np.column_stack([steps.at, ends]).ravel(), steps.frequency.repeat(2), coarse.p, fits
    )


def _smooth(cells: Cells, edges: Array, logit_axis: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Outcomes against probabilities, both smoothed, so that calibration stays on the diagonal."""
    coarse, draws = calibrated_draws(cells, edges)
    if logit_axis:
        low, high = log_odds(np.array(logit_limits(cells)))
        place, width = (log_odds(coarse.p).clip(low, high) - low) / (high - low), 0.04
    else:
        place, width = coarse.p, max(smooth_ece(coarse), 0.03)
    points = np.linspace(place.min(), place.max(), 100)[:, None]
    images = np.stack([place, -place, 2 - place])[:, None]
    kernel = np.exp(-(((points - images) / width) ** 2) / 2).sum(axis=0)
    kernel = kernel[(kernel * coarse.rows).sum(axis=1) > 0.3]
    kernel /= (kernel * coarse.weight).sum(axis=1, keepdims=True)
    x, observed = (kernel * coarse.predicted).sum(axis=1), (kernel * coarse.observed).sum(axis=1)
    return _frames(x, observed, x, np.einsum("dc,pc->dp", draws, kernel))
