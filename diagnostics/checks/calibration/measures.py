"""Figures of calibration, from pooled pairs."""

import math

import numpy as np

from diagnostics.checks.calibration.forecasts import Cells, PairSums
from diagnostics.checks.result import Record
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.fits import isotonic

_DRAWS = 400
_NULL_CELLS = 300
_MESH = 2**12


def ece(binned: Cells) -> float:
    return float(abs(binned.observed - binned.predicted).sum() / binned.weight.sum())


def calibrated_draws(cells: Cells, edges: Array) -> tuple[Cells, Array]:
    """A few hundred cells that keep these edges, and `observed` for labels drawn from p."""
    spread = cells.quantile_edges(_NULL_CELLS, np.sqrt(cells.variance) + 1e-12)
    coarse = cells.pooled(
        np.unique(np.concatenate([edges, spread, cells.quantile_edges(_NULL_CELLS // 3)]))
    )
    rows = np.maximum(coarse.rows.round(), 1).astype(np.int64)
    counts = np.random.default_rng(0).binomial(rows, coarse.p, (_DRAWS, len(rows)))
    return coarse, counts * (coarse.weight / rows)


def by_bin(coarse: Cells, draws: Array, edges: Array) -> Array:
    _, starts = np.unique(np.searchsorted(edges, coarse.at), return_index=True)
    return np.add.reduceat(draws, starts, axis=1)


def ece_floor(cells: Cells, edges: Array) -> float:
    """The mean ECE of a perfectly calibrated model with these probabilities."""
    coarse, draws = calibrated_draws(cells, edges)
    gaps = by_bin(coarse, draws - coarse.predicted, edges)
    return float(abs(gaps).sum(axis=1).mean() / cells.weight.sum())


def smooth_ece(cells: Cells) -> float:
    """The mean absolute residual under a reflected Gaussian as wide as that result."""
    place, residuals = cells.p * _MESH, (cells.observed - cells.predicted) / cells.weight.sum()
    left = np.minimum(place.astype(int), _MESH - 1)
    mesh = np.bincount(left, residuals * (1 - (place - left)), 2 * _MESH)
    mesh += np.bincount(left + 1, residuals * (place - left), 2 * _MESH)
    spectrum = 2 * np.fft.rfft(mesh).real  # of the residuals plus their mirror image
    frequencies = np.pi * np.arange(len(spectrum))

    def error_at(width: float) -> float:
        smoothed = np.fft.irfft(spectrum * np.exp(-((frequencies * width) ** 2) / 2))
        return float(abs(smoothed).sum() / 2)

    low, high = 1 / _MESH, 1.0
    for _ in range(18):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if error_at(middle) > middle else (low, middle)
    return error_at(high)


def isotonic_steps(cells: Cells) -> Cells:
    """The cells joined into the flat stretches of the isotonic fit. `at` is where each starts."""
    starts, _ = isotonic(cells.observed / cells.weight, cells.weight)
    return cells.joined(starts, cells.at[starts])


def decomposition(steps: Cells, sums: PairSums, per_nat: float) -> Record:
    """Each score as miscalibration - discrimination + uncertainty (CORP)."""
    weight, observed = float(steps.weight.sum()), float(steps.observed.sum())
    rate = np.full(len(steps.at), min(observed / weight, 1))

    def split(given: float, recalibrated: float, constant: float, scale: float) -> Record:
        mcb, dsc = max(given - recalibrated, 0), max(constant - recalibrated, 0)
        return Record(
            mcb=mcb * scale / weight, dsc=dsc * scale / weight, unc=constant * scale / weight
        )

    def brier(p: Array) -> float:
        return max(sums.squared_outcomes - dot(steps.observed, p), 0)

    return Record(
        log=split(sums.log_loss, steps.log_loss(steps.frequency), steps.log_loss(rate), per_nat),
        brier=split(sums.brier, brier(steps.frequency), brier(rate), 1),
    )


def spiegelhalter_z(sums: PairSums) -> float | None:
    variance = sums.spiegelhalter_variance
    return sums.spiegelhalter / math.sqrt(variance) if variance > 0 else None


def kuiper(cells: Cells) -> Record:
    """The range of the cumulative residuals, with its p-value under Brownian motion."""
    variance = float(cells.variance.sum())
    if not variance > 0:
        return Record(statistic=None, p_value=None)
    walk = np.cumsum(cells.observed - cells.predicted)
    statistic = float(max(walk.max(), 0) - min(walk.min(), 0)) / math.sqrt(variance)
    terms = (
        4 * (-1) ** (k - 1) * k * math.erfc(k * statistic / math.sqrt(2)) for k in range(1, 60)
    )
    return Record(statistic=statistic, p_value=min(sum(terms), 1.0) if statistic > 0.3 else 1.0)
