"""Figures of calibration, from pooled forecasts. docs/methods.md defines each."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.draws import calibrated_draws
from diagnostics.checks.calibration.forecasts import ForecastSums
from diagnostics.checks.calibration.pools import Pools
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.fits import isotonic
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.noise import range_p, z_score

_MESH = 2**12  # steps from 0 to 1, on which the gaps are smoothed
_BISECTIONS = 18  # they settle the kernel's width to about four digits


def ece(binned: Pools) -> float:
    """The expected calibration error: the mean gap between probability and frequency."""
    return float(abs(binned.gaps).sum() / binned.total_weight)


def ece_floor(pools: Pools, edges: Array) -> float:
    """The mean ECE of a perfectly calibrated model with these probabilities and bins."""
    draws = calibrated_draws(pools, edges)
    gaps = draws.by_bin(draws.observed - draws.pools.predicted, edges)
    summed_gaps = abs(gaps).sum(axis=1)
    return float(summed_gaps.mean() / pools.total_weight)


def smooth_ece(pools: Pools) -> float:
    """The mean absolute gap under a reflected Gaussian as wide as that result."""
    spectrum = 2 * np.fft.rfft(_gaps_on_mesh(pools)).real  # of the gaps plus their mirror image
    frequencies = np.pi * np.arange(len(spectrum))

    def error_at(width: float) -> float:
        kernel = np.exp(-((frequencies * width) ** 2) / 2)
        smoothed = np.fft.irfft(spectrum * kernel)
        return float(abs(smoothed).sum() / 2)

    # The error falls as the kernel widens, so the two meet once.
    too_narrow = 1 / _MESH
    wide_enough = 1.0
    for _ in range(_BISECTIONS):
        middle = math.sqrt(too_narrow * wide_enough)
        if error_at(middle) > middle:
            too_narrow = middle
        else:
            wide_enough = middle
    return error_at(wide_enough)


def _gaps_on_mesh(pools: Pools) -> Array:
    """Each gap, shared between its two nearest points. A second half is left for the mirror."""
    gaps = pools.gaps / pools.total_weight
    place = pools.p * _MESH
    left = np.minimum(place.astype(int), _MESH - 1)
    right_share = place - left
    mesh = np.bincount(left, gaps * (1 - right_share), minlength=2 * _MESH)
    mesh += np.bincount(left + 1, gaps * right_share, minlength=2 * _MESH)
    return mesh


@dataclass(frozen=True)
class Split:
    """A mean score as `mcb - dsc + unc`: miscalibration, discrimination and uncertainty."""

    mcb: float  # what isotonic regression removes
    dsc: float  # what the recalibrated forecasts gain on a constant one
    unc: float  # the score of the best constant forecast


@dataclass(frozen=True)
class Decomposition:
    """The CORP split of the log loss, in the result's unit, and of the Brier score."""

    log: Split
    brier: Split


def isotonic_steps(pools: Pools) -> Pools:
    """The pools joined into the flat stretches of the isotonic fit. `at` is where each starts."""
    starts = isotonic(pools.observed / pools.weight, pools.weight).starts
    return pools.joined(starts, pools.at[starts])


def decomposition(steps: Pools, sums: ForecastSums, unit: Unit) -> Decomposition:
    """Both splits, from the forecasts' `isotonic_steps` and sums."""
    weight = steps.total_weight
    base_rate = min(float(steps.observed.sum()) / weight, 1)
    constant = np.full(len(steps), base_rate)

    def brier(frequencies: Array) -> float:
        # This short form holds for forecasts that are the mean outcome of their rows.
        return max(sums.squared_outcomes - dot(steps.observed, frequencies), 0)

    return Decomposition(
        log=_split(
            given=sums.log_loss,
            recalibrated=steps.log_loss(steps.frequency),
            constant=steps.log_loss(constant),
            scale=per_nat(unit) / weight,
        ),
        brier=_split(
            given=sums.brier,
            recalibrated=brier(steps.frequency),
            constant=brier(constant),
            scale=1 / weight,
        ),
    )


def _split(*, given: float, recalibrated: float, constant: float, scale: float) -> Split:
    """From the summed scores of three ways to forecast."""
    return Split(
        mcb=max(given - recalibrated, 0) * scale,
        dsc=max(constant - recalibrated, 0) * scale,
        unc=constant * scale,
    )


@dataclass(frozen=True)
class Kuiper:
    """Kuiper's test. Both are None where every probability is 0 or 1."""

    statistic: float | None
    p_value: float | None


def kuiper(pools: Pools) -> Kuiper:
    """The range of the cumulative gaps, with its p-value under Brownian motion."""
    walk = np.cumsum(pools.gaps)
    highest = max(float(walk.max()), 0)
    lowest = min(float(walk.min()), 0)
    statistic = z_score(highest - lowest, float(pools.variance.sum()))
    if statistic is None:
        return Kuiper(None, None)
    return Kuiper(statistic, range_p(statistic))
