"""How much a figure could differ by chance: every standard error, interval, test and fold.

No other module turns a number of rows into an uncertainty. So this is the one place that has to
know about weights, and about rows that come in groups.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self, TypeVar

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.fits import maximise_logistic
from diagnostics.maths.sums import Moments, Tally

Amount = TypeVar("Amount", float, Array)

LEVEL = 0.05  # the usual chance of a false alarm
_SEED = 0  # so that the same input gives the same output
_Z_95 = 1.959963984540054
_Z_99_ONE_SIDED = 2.326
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
    by_group: Tally | None = None  # each group's weight and weighted sum

    @classmethod
    def of(cls, values: Array, weights: Array, groups: Array | None = None) -> Self:
        """All have shape (rows,). Rows with one number in `groups` are not independent."""
        by_group = None
        if groups is not None:
            by_group = Tally.of(groups, weights, weights * values)
        return cls(Moments.of(values, weights), Moments.of(values, weights * weights), by_group)

    @property
    def value(self) -> float:
        """The mean, or NaN if no row has any weight."""
        return self.by_weight.mean if self.by_weight.weight else math.nan

    @property
    def effective_rows(self) -> float:
        """How many independent, equally weighted rows or groups these are worth."""
        if not self.by_weight.weight:
            return 0.0
        squared_weight = self.by_squared_weight.weight
        if self.by_group is not None:
            group_weights = self.by_group.sums[0]
            squared_weight = dot(group_weights, group_weights)
        return effective_rows(self.by_weight.weight, squared_weight or 1.0)

    @property
    def error(self) -> float:
        """The standard error, or NaN with under two rows or groups."""
        rows = self.effective_rows
        if rows <= 1 + _ROUNDING_ERROR:
            return math.nan
        return math.sqrt(self._squared_gaps * rows / (rows - 1)) / self.by_weight.weight

    @property
    def _squared_gaps(self) -> float:
        """Each row's or group's weighted gap from the mean, squared and summed."""
        if self.by_group is not None:
            weights, sums = self.by_group.sums
            gaps = sums - weights * self.value
            return dot(gaps, gaps)
        heavy = self.by_squared_weight
        shift = heavy.mean - self.value
        return heavy.squares + heavy.weight * shift * shift

    @property
    def _half_width(self) -> float:
        return _t_95(self.effective_rows - 1) * self.error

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
        from scipy.special import stdtr

        if math.isnan(self.error):
            return None
        if abs(self.value) < _NO_DIFFERENCE:
            return 1.0
        if self.error == 0:
            return 0.0
        return 2 * float(stdtr(self.effective_rows - 1, -abs(self.value) / self.error))

    def is_clearly_above(self, bar: float, errors: float) -> bool:
        """Whether the mean is above the bar by more than so many standard errors."""
        return self.value - errors * self.error > bar


def _t_95(degrees: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    if degrees >= _DEGREES_FOR_SERIES:  # this spares the loss command SciPy's import
        return _Z_95 + (_Z_95**3 + _Z_95) / (4 * degrees) + 2.8226 / degrees**2
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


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


def expected_gaps(variances: Array) -> float:
    """The expected sum of the absolute values of normal noises with these variances."""
    return math.sqrt(2 / math.pi) * float(np.sqrt(variances).sum())


def chance_gain(parameters: float, rows: float) -> float:
    """The mean loss in nats that fitting so many parameters removes from mere noise."""
    return parameters / 2 / rows


def draw_outcomes(p: Array, weight: Array, squared_weight: Array, draws: int) -> Array:
    """Weighted sums of outcomes drawn from p: three of shape (pools,) to (draws, pools)."""
    rows = np.maximum(effective_rows(weight, squared_weight).round(), 1).astype(np.int64)
    counts = np.random.default_rng(_SEED).binomial(rows, p, (draws, len(rows)))
    return np.asarray(counts * (weight / rows))


def assign_folds(rows: int, folds: int) -> Array:
    """A fold for each row, at random, with the folds equal in size."""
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


def gaps_p(gaps: Array, variances: Array) -> float:
    """The χ² p-value of independent gaps with these variances."""
    from scipy.special import chdtrc

    statistic = (gaps**2 / np.maximum(variances, 1e-300)).sum()
    return float(chdtrc(len(gaps), statistic))


def likelihood_ratio_p(gain: float, parameters: int, rows: float) -> float:
    """The p-value of a fit with so many parameters that lowers the mean loss by `gain` nats."""
    from scipy.special import chdtrc

    return float(chdtrc(parameters, 2 * gain * rows))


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


def corrected(p_value: float, tests: float) -> float:
    """A p-value that allows for being the best of so many tests (Bonferroni)."""
    return min(p_value * tests, 1.0)


class SubsetBound:
    """A Chernoff bound on the sum of a random subset of some values from 0 to 1.

    It rests on the values' own distribution, so heavy tails are allowed for.
    """

    _LEVELS = 255  # the values are pooled, more finely near 0

    def __init__(self, values: Array) -> None:
        levels = (np.sqrt(values) * self._LEVELS).astype(np.intp)
        counts = np.bincount(levels)
        used = counts > 0
        self._rows = len(values)
        self._level_rows = counts[used].astype(float)
        means = np.bincount(levels, values)[used] / self._level_rows
        self._design = np.stack([means, np.ones(len(means))])

    def surprise(self, rows: float, total: float) -> float:
        """Minus the log of the bound on the chance that so many rows sum to this or more."""
        share = rows / self._rows
        start = (0.0, math.log(share / (1 - share)))
        fit = maximise_logistic(self._design, self._level_rows, np.array([total, rows]), start)
        blind_loss = -rows * math.log(share) - (self._rows - rows) * math.log1p(-share)
        return blind_loss - max(fit.loss, 0)


_LOG_RATES = np.linspace(-20, 3, 1151)  # above a rate of e³, the deviance's moments are settled
_MOST_SKEW = 0.5  # beyond it, the cube of a normal is no stand-in for a gamma
_RARE_EVENT_BOUND = 4.6  # -ln 0.01


def chance_kl(p: Array, rows: float, copies: int = 1) -> float:
    """About the 99th percentile of KL(frequencies ‖ p) in nats, for so many labels drawn from p.

    Each entry of p stands for `copies` classes. Counts are taken as Poisson given their sum, and
    their summed deviance as gamma.
    """
    log_rates = np.log(np.maximum(rows * p, 1e-300))
    steps = (log_rates - _LOG_RATES[0]) / (_LOG_RATES[1] - _LOG_RATES[0])
    nearest = np.clip(steps.round(), 0, len(_LOG_RATES) - 1).astype(int)
    classes = copies * np.bincount(nearest, minlength=len(_LOG_RATES))

    deviance = _poisson_deviance()
    with_count = dot(classes, deviance.covariance_with_count)
    # The sum is fixed, which takes away one degree of freedom.
    mean = max(dot(classes, deviance.mean) - 0.5, 1e-3)
    variance = max(dot(classes, deviance.variance) - with_count**2 / rows - 0.5, 0.25)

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
    counts = np.arange(64.0)
    log_counts = np.log(np.maximum(counts, 1))
    chances = np.exp(counts * log_rates - rates - np.cumsum(log_counts))
    deviances = counts * (log_counts - log_rates) - counts + rates
    mean = (chances * deviances).sum(axis=1)
    gaps = deviances - mean[:, None]
    return _Deviance(mean, (chances * gaps**2).sum(axis=1), (chances * gaps * counts).sum(axis=1))
