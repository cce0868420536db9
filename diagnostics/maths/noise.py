"""How much a figure could differ by chance: standard errors, p-values, draws and folds.

These take plain numbers. A mean of rows, with their weights and groups, is in `inference`.
"""

import math
from typing import TypeVar

import numpy as np

from diagnostics.maths.arrays import Array

Amount = TypeVar("Amount", float, Array)

LEVEL = 0.05  # the usual chance of a false alarm
_SEED = 0  # so that the same input gives the same output
_RANGE_ALWAYS_REACHED = 0.3  # and below it, the series converges badly
_RANGE_TERMS = 60


# Errors and draws


def effective_rows(weight: Amount, squared_weight: Amount) -> Amount:
    """How many equally weighted rows are worth as much, from the sums of w and of w²."""
    rows: Amount = weight * weight / squared_weight
    return rows


def standard_error(variance: float, rows: float) -> float:
    """Of the mean of so many rows, each with this variance."""
    return math.sqrt(variance / rows)


def share_error(share: float, rows: float) -> float:
    """The standard error of a share, such as an accuracy."""
    return standard_error(share * (1 - share), rows)


def mix_error(shares: Array, rows: float) -> float:
    """About the summed standard errors of the classes' shares, for shares of shape (classes,)."""
    return float(np.sqrt(shares / rows).sum())


def outcome_variance(p: Array, squared_weight: Array) -> Array:
    """The variance of each weighted sum of 0/1 outcomes, if their probability p is right."""
    return np.asarray(squared_weight * p * (1 - p))


def expected_gaps(variances: Array) -> Array:
    """The expected sum, along the last axis, of the sizes of normal noises with these variances."""
    return np.asarray(math.sqrt(2 / math.pi) * np.sqrt(variances).sum(axis=-1))


def chance_gain(parameters: Amount, rows: Amount) -> Amount:
    """The mean loss in nats that fitting so many parameters removes from mere noise."""
    gain: Amount = parameters / 2 / rows
    return gain


def draw_outcomes(p: Array, weight: Array, squared_weight: Array, draws: int) -> Array:
    """Weighted sums of outcomes drawn from p: three of shape (pools,) to (draws, pools)."""
    worth = effective_rows(weight, squared_weight)
    rows = np.maximum(worth.round(), 1).astype(np.int64)
    counts = np.random.default_rng(_SEED).binomial(rows, p, (draws, len(rows)))
    # Only whole rows can be drawn. The noise is scaled to what the pool is really worth.
    noise = (counts / rows - p) * np.sqrt(rows / worth)
    return np.asarray(weight * (p + noise))


def assign_folds(rows: int, folds: int, groups: Array | None = None) -> Array:
    """A fold for each row, at random. The folds hold equally many rows, or whole groups."""
    if groups is not None:
        distinct, group_of_row = np.unique(groups, return_inverse=True)
        return np.asarray(assign_folds(len(distinct), folds)[group_of_row])
    in_turn = np.tile(np.arange(folds, dtype=np.int8), rows // folds + 1)[:rows]
    return np.random.default_rng(_SEED).permuted(in_turn)


# Tests


def z_score(gap: float, variance: float) -> float | None:
    """A gap in standard errors, or None if it could not vary."""
    if not variance > 0:
        return None
    return gap / math.sqrt(variance)


def normal_p(z: float) -> float:
    """The two-sided p-value of a z-score."""
    return math.erfc(abs(z) / math.sqrt(2))


def correlation_p(correlation: float, rows: float) -> float:
    """About the two-sided p-value of a correlation over so many rows."""
    return normal_p(correlation * math.sqrt(max(rows - 1, 0)))


def chi_squared_p(
    statistic: Array | float, parameters: Array | float, degrees: Array | float = math.inf
) -> Array:
    """The p-value of each χ² statistic, such as twice the nats that so many parameters gain.

    `degrees` are those of the variance by which it was divided, if that had to be estimated.
    """
    from scipy.special import chdtrc, fdtrc

    statistic = np.maximum(statistic, 0)
    if_known = chdtrc(parameters, statistic)
    if_estimated = fdtrc(parameters, degrees, statistic / parameters)
    return np.where(np.isinf(degrees), if_known, if_estimated)


def range_p(statistic: float) -> float:
    """The chance that a standard Brownian motion covers a range this wide (Kuiper's test)."""
    if statistic <= _RANGE_ALWAYS_REACHED:
        return 1.0
    total = 0.0
    for k in range(1, _RANGE_TERMS):
        total += 4 * (-1) ** (k - 1) * k * normal_p(k * statistic)
    return min(total, 1.0)


def absence_surprise(expected: float, rows: float) -> float:
    """About minus the log of the chance that none of so many expected rows turns up."""
    return rows * math.log1p(expected / rows)


def errors_for_best_of(log_choices: float) -> float:
    """The standard errors that the best of e^`log_choices` noises seldom passes (Chernoff)."""
    return math.sqrt(2 * (log_choices - math.log(LEVEL)))


def errors_for_tests(tests: int) -> float:
    """The standard errors that keep the usual level over so many two-sided tests (Bonferroni)."""
    from scipy.special import ndtri

    return -float(ndtri(LEVEL / 2 / tests))


def corrected(p_value: float, tests: float) -> float:
    """A p-value that allows for being the best of so many tests (Bonferroni)."""
    return min(p_value * tests, 1.0)
