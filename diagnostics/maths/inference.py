"""Every interval and test of a mean.

So this is the one place where a mean has to know about weights, and about rows that come in groups.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import LARGEST_EXPONENT
from diagnostics.maths.noise import LEVEL, effective_rows, normal_p
from diagnostics.maths.spread import Spread, of_groups
from diagnostics.maths.sums import Moments, Tally

_Z_95 = 1.959963984540054
_DEGREES_FOR_SERIES = 100  # from here on, a series gives Student's t to five digits
_ROUNDING_ERROR = 1e-9
_NO_DIFFERENCE = 1e-12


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
    def of(cls, values: Array, weights: Array | None = None, groups: Array | None = None) -> Self:
        """All have shape (rows,). Rows with one number in `groups` are not independent."""
        by_group = None
        if weights is None:
            if groups is not None:
                by_group = Tally.of(groups, None, values, None)
            moments = Moments.of(values)
            return cls(moments, moments, by_group)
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
        factor = math.exp(min(self._half_width / self.value, LARGEST_EXPONENT))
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
