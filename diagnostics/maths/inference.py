"""How much a figure could differ by chance: standard errors, intervals, tests and folds.

Every interval and test of a mean is here. So this is the one place where a mean has to know about
weights, and about rows that come in groups.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.spread import Spread, of_groups
from diagnostics.maths.sums import Moments, Tally

Amount = TypeVar("Amount", float, Array)

LEVEL = 0.05  # the usual chance of a false alarm
_SEED = 0  # so that the same input gives the same output
_Z_95 = 1.959963984540054
_DEGREES_FOR_SERIES = 100  # from here on, a series gives Student's t to five digits
_ROUNDING_ERROR = 1e-9
_NO_DIFFERENCE = 1e-12
_LARGEST_EXPONENT = 700  # e to any more overflows


# Means


class Interval(NamedTuple):
    """The ends of a 95% interval."""

    low: float
    high: float

    def scaled(self, factor: float) -> "Interval":
        """The interval in another unit."""
        return Interval(self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Mean:
    """A weighted mean with its sampling error. The means of two sets of rows can be merged.

    Weights are taken as sampling weights, so a row of weight 0 is no row at all.
    """

    by_weight: Moments
    by_squared_weight: Moments
    by_group: Tally | None = None  # each group's weight, weighted sum and squared weight

    @classmethod
    def of(cls, values: Array, weights: Array, groups: Array | None = None) -> Self:
        """All have shape (rows,). Rows with one number in `groups` are not independent."""
        by_group = None
        if groups is not None:
            by_group = Tally.of(groups, weights, weights * values, weights * weights)
        return cls(Moments.of(values, weights), Moments.of(values, weights * weights), by_group)

    @property
    def value(self) -> float:
        """The mean, or NaN if no row has any weight."""
        return self.by_weight.mean if self.by_weight.weight else math.nan

    @property
    def _rows(self) -> float:
        """How many equally weighted rows these are worth, if no two are alike."""
        return effective_rows(self.by_weight.weight, self.by_squared_weight.weight or 1.0)

    @property
    def effective_rows(self) -> float:
        """How many independent, equally weighted rows these are worth."""
        return self._rows / self.design_effect

    @property
    def design_effect(self) -> float:
        """How many times the groups widen the variance of the mean: at least 1."""
        if not (self._of_rows.squares > 0 and math.isfinite(self._of_rows.squares)):
            return 1.0  # equal values show no effect, and nor do ones whose squares overflow
        return max(self._spread.squares / self._of_rows.squares, 1.0)

    @property
    def degrees(self) -> float:
        """The degrees of freedom: one less than the rows or groups, if their weights are equal."""
        return self._spread.degrees

    @property
    def error(self) -> float:
        """The standard error, or NaN with under two rows or groups."""
        squares, degrees = self._spread
        if degrees <= _ROUNDING_ERROR:
            return math.nan
        return math.sqrt(squares * (degrees + 1) / degrees) / self.by_weight.weight

    @cached_property
    def _spread(self) -> Spread:
        if self.by_group is None or not self.by_weight.weight:
            return self._of_rows
        return of_groups(self.by_group, self._of_rows)

    @property
    def _of_rows(self) -> Spread:
        heavy = self.by_squared_weight
        shift = heavy.mean - self.value
        return Spread(heavy.squares + heavy.weight * shift * shift, self._rows - 1)

    def margin(self, errors: float) -> float:
        """The gap that chance passes as seldom as so many known standard errors. It may be NaN."""
        if math.isnan(self.error):
            return math.nan
        return _student(errors, self.degrees) * self.error

    @property
    def _half_width(self) -> float:
        return self.margin(_Z_95)

    @property
    def interval(self) -> Interval | None:
        """Student's 95% interval, if there are rows enough."""
        if math.isnan(self.error):
            return None
        return Interval(self.value - self._half_width, self.value + self._half_width)

    @property
    def log_interval(self) -> Interval | None:
        """The same on the log scale, for values such as losses: positive, with a long tail."""
        if math.isnan(self.error) or not self.value > 0:
            return None
        factor = math.exp(min(self._half_width / self.value, _LARGEST_EXPONENT))
        return Interval(self.value / factor, self.value * factor)

    @property
    def p_value(self) -> float | None:
        """Of the two-sided t-test against a mean of 0, if there are rows enough."""
        return _t_test(self.value, self.error, self.degrees)

    def is_clearly_above(self, bar: float, errors: float) -> bool:
        """Whether the mean is above the bar, as surely as by so many known standard errors."""
        return self.value - self.margin(errors) > bar

    def is_clearly_below(self, bar: float, errors: float) -> bool:
        """As `is_clearly_above`, on the other side."""
        return self.value + self.margin(errors) < bar


@dataclass(frozen=True)
class Difference:
    """The `second` mean loss minus the `first`, where they are of separate samples."""

    first: Mean
    second: Mean

    @property
    def value(self) -> float:
        """The difference itself."""
        return self.second.value - self.first.value

    @cached_property
    def _noise(self) -> tuple[float, float]:
        """Welch's standard error and degrees of freedom. The error may be NaN.

        A small sample often misses the long tail of its losses, and so looks both low and steady.
        So the error is at least what it would be if both had their pooled variance.
        """
        means = (self.first, self.second)
        variances = np.array([mean.error**2 for mean in means])
        if not variances.sum() > 0:
            return float(variances.sum()), 1.0
        degrees = np.array([mean.degrees for mean in means])
        rows = np.array([mean.effective_rows for mean in means])
        pooled = np.average(variances * rows, weights=degrees) * (1 / rows).sum()
        shares = variances / variances.sum()
        return math.sqrt(max(variances.sum(), pooled)), float(1 / (shares**2 / degrees).sum())

    @property
    def interval(self) -> Interval | None:
        """The 95% interval, if both samples have rows enough."""
        error, degrees = self._noise
        if math.isnan(error):
            return None
        half_width = _student(_Z_95, degrees) * error
        outwards = max(half_width, self._reach_of_the_tail)
        if self.value < 0:
            return Interval(self.value - outwards, self.value + half_width)
        return Interval(self.value - half_width, self.value + outwards)

    @property
    def _reach_of_the_tail(self) -> float:
        """How much wider the gap may be, as the higher loss has its interval on the log scale."""
        lower, higher = sorted([self.first, self.second], key=lambda mean: mean.value)
        if higher.log_interval is None:
            return 0.0
        return math.hypot(higher.log_interval.high - higher.value, lower.margin(_Z_95))

    @property
    def p_value(self) -> float | None:
        """Of the two-sided test against equal means, if both samples have rows enough."""
        return _t_test(self.value, *self._noise)

    @property
    def is_clear(self) -> bool:
        """Whether the means differ beyond noise."""
        return self.p_value is not None and self.p_value < LEVEL


def _t_test(value: float, error: float, degrees: float) -> float | None:
    from scipy.special import stdtr

    if math.isnan(error):
        return None
    if abs(value) < _NO_DIFFERENCE:
        return 1.0
    if error == 0:
        return 0.0
    return 2 * float(stdtr(degrees, -abs(value) / error))


def _student(z: float, degrees: float) -> float:
    """How many estimated standard errors are passed as seldom as `z` known ones."""
    if degrees >= _DEGREES_FOR_SERIES:  # this spares the loss command SciPy's import
        first_term = (z**3 + z) / (4 * degrees)
        second_term = (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
        return z + first_term + second_term
    from scipy.special import stdtrit

    return -float(stdtrit(degrees, normal_p(z) / 2))


# Noise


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
    in_turn = np.resize(np.arange(folds, dtype=np.int8), rows)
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


_RANGE_ALWAYS_REACHED = 0.3  # and below it, the series converges badly
_RANGE_TERMS = 60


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
