"""Moments of functions of normal logits, by numerical integration."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array

NORMAL_NODES = np.linspace(-8, 8, 321)  # values of a standard normal variable

_GUMBEL_MEAN = float(np.euler_gamma)
_GUMBEL_VARIANCE = math.pi**2 / 6
_MAXIMUM_STEPS = 1500
_LARGEST_EXPONENT = 50  # a chance is 1 long before this, and much more would overflow
_NEARLY_ONE = 1 - 1e-16  # keeps a logarithm finite


class MeanAndVariance(NamedTuple):
    """The first two moments of a random variable."""

    mean: float
    variance: float


def normal_moments(values: Array) -> MeanAndVariance:
    """Of a function of a standard normal variable, given its values at NORMAL_NODES."""
    chances = _normal_chances(NORMAL_NODES)
    return _moments(values, chances)


@lru_cache(maxsize=512)
def log_sum_exp_moments(count: int, spread: float) -> MeanAndVariance:
    """Of the log-sum-exp of so many independent N(0, spread²) logits.

    Adding a Gumbel variable to it gives the maximum of the logits plus a Gumbel variable each,
    whose distribution is a power of one that a single integral gives.
    """
    if count == 1:
        return MeanAndVariance(0.0, spread**2)
    if spread == 0:
        return MeanAndVariance(math.log(count), 0.0)
    # The maximum lies between these, but for a negligible chance.
    lowest = -7 * spread - 4
    highest = 8.5 * spread + math.log(count) + 25
    x = np.linspace(lowest, highest, _MAXIMUM_STEPS)
    one_is_above = np.minimum(_chance_above(x, spread), _NEARLY_ONE)
    all_are_below = np.exp(count * np.log1p(-one_is_above))
    middles = (x[1:] + x[:-1]) / 2
    maximum = _moments(middles, np.diff(all_are_below))
    variance = max(maximum.variance - _GUMBEL_VARIANCE, 0)
    return MeanAndVariance(maximum.mean - _GUMBEL_MEAN, variance)


def _chance_above(x: Array, spread: float) -> Array:
    """The chance that a N(0, spread²) logit plus a Gumbel variable is above each x."""
    steps = int(np.clip(40 * spread, 200, 2000))  # wider logits need more, to resolve the Gumbel
    nodes = np.linspace(-8.5, 8.5, steps)
    leads = np.minimum(spread * nodes - x[:, None], _LARGEST_EXPONENT)
    above = -np.expm1(-np.exp(leads))
    return np.asarray((above * _normal_chances(nodes)).sum(axis=1))


def _normal_chances(nodes: Array) -> Array:
    density = np.exp(-(nodes**2) / 2)
    return np.asarray(density / density.sum())


def _moments(values: Array, chances: Array) -> MeanAndVariance:
    mean = float((chances * values).sum())
    variance = float((chances * (values - mean) ** 2).sum())
    return MeanAndVariance(mean, variance)
