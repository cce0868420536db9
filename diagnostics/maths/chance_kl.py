"""How far the frequencies of a few labels stray from the probabilities behind them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, dot

_Z_99_ONE_SIDED = 2.326
_LOG_RATES = np.linspace(-20, 3, 1151)  # above a rate of e³, the deviance's moments are settled
_LEAST_RATE = 1e-300  # in place of 0, which has no logarithm
_COUNTS_SUMMED = 64  # at a rate of e³, higher counts hardly occur
# Where one class has nearly all rows, the deviance's mean and variance would come out below 0.
_LEAST_MEAN = 1e-3
_LEAST_VARIANCE = 0.25
_MOST_SKEW = 0.5  # beyond it, the cube of a normal is no stand-in for a gamma
_RARE_EVENT_BOUND = 4.6  # -ln 0.01

# The share of rows that are alone in their class estimates the probability of the classes
# not yet seen (Good and Turing). Past a fifth, the labels' entropy is a third of a nat too low.
_MOST_LONE_SHARE = 0.2
_LONE_ROWS = 1.5  # a weighted count below this is one row


def shows_frequencies(shares: Array, rows: float) -> bool:
    """Whether so many labels, with these shares of shape (classes,), can stand for the prior."""
    classes = len(shares)
    is_sorted_batch = classes > 2 and np.count_nonzero(shares) == 1
    if classes > rows or is_sorted_batch:
        return False
    lone_share = shares[shares * rows < _LONE_ROWS].sum()
    return bool(lone_share <= _MOST_LONE_SHARE)


def chance_kl(p: Array, rows: float, copies: int = 1) -> float:
    """About the 99th percentile of KL(frequencies ‖ p) in nats, for so many labels drawn from p.

    Each entry of p stands for `copies` classes. Counts are taken as Poisson given their sum, and
    their summed deviance as gamma.
    """
    log_rates = np.log(np.maximum(rows * p, _LEAST_RATE))
    steps = (log_rates - _LOG_RATES[0]) / (_LOG_RATES[1] - _LOG_RATES[0])
    nearest = np.clip(steps.round(), 0, len(_LOG_RATES) - 1).astype(int)
    classes = copies * np.bincount(nearest, minlength=len(_LOG_RATES))

    deviance = _poisson_deviance()
    with_count = dot(classes, deviance.covariance_with_count)
    # The sum is fixed, which takes away one degree of freedom.
    mean = max(dot(classes, deviance.mean) - 0.5, _LEAST_MEAN)
    variance = max(dot(classes, deviance.variance) - with_count**2 / rows - 0.5, _LEAST_VARIANCE)

    skew = variance / (9 * mean**2)
    if skew >= _MOST_SKEW:
        return _RARE_EVENT_BOUND / rows
    return mean * (1 - skew + _Z_99_ONE_SIDED * math.sqrt(skew)) ** 3 / rows


class _Deviance(NamedTuple):
    mean: Array
    variance: Array
    covariance_with_count: Array


@cache
def _poisson_deviance() -> _Deviance:
    """The moments of a Poisson count's deviance, at each of _LOG_RATES."""
    log_rates = _LOG_RATES[:, None]
    rates = np.exp(log_rates)
    counts = np.arange(float(_COUNTS_SUMMED))
    log_counts = np.log(np.maximum(counts, 1))
    chances = np.exp(counts * log_rates - rates - np.cumsum(log_counts))
    deviances = counts * (log_counts - log_rates) - counts + rates
    mean = (chances * deviances).sum(axis=1)
    gaps = deviances - mean[:, None]
    return _Deviance(mean, (chances * gaps**2).sum(axis=1), (chances * gaps * counts).sum(axis=1))
