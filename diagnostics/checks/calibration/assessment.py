"""How strong the evidence of miscalibration is, and how large the gap, for many targets at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.curves import Curves, fit_curves, mean_loss
from diagnostics.checks.calibration.pool_table import PoolTable, finite_logits
from diagnostics.checks.calibration.sharing import Reference, Sharing
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import sigmoid
from diagnostics.maths.noise import chance_gain, chi_squared_p, effective_rows, expected_gaps

# Two tests share the chance of a false alarm. The logistic fit finds the usual faults, so it gets
# most. The gaps in ranges of forecasts find the shapes that no logistic curve follows.
_LOGISTIC_SHARE = 0.75
_RANGES_SHARE = 1 - _LOGISTIC_SHARE
_MOST_RANGES = 10
_INFORMATION_PER_RANGE = 10  # with less, a range's gap is too far from normal for a χ² test

_LEAST_LOGIT_SPREAD = 1e-6  # logits that are closer are one value, and have no slope
# A fit this good or this steep is on its way to an infinite slope.
_LEAST_FITTED_LOSS = 1e-6
_STEEPEST_SLOPE = 1e3
_ROUNDING_ERROR = 1e-12
_LEAST_VARIANCE = 1e-200


class _Evidence(NamedTuple):
    p_value: Array
    cost: Array  # as in Assessment, but it may be negative


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The evidence on some targets. Each figure has shape (targets,), and losses are mean nats."""

    table: PoolTable
    edges: Array  # the upper edge of each of the table's pools
    curves: Curves  # with the best slope and intercept
    sharing: Sharing
    comparisons: float  # the p-values allow for so many tests

    @classmethod
    def of(cls, table: PoolTable, edges: Array, comparisons: float = 1) -> "Assessment":
        """As if no two rows were alike."""
        return cls(
            table=table,
            edges=edges,
            curves=fit_curves(table),
            sharing=Sharing.none(len(table)),
            comparisons=comparisons,
        )

    def take(self, targets: Array) -> "Assessment":
        """That of the targets at these indices."""
        return Assessment(
            table=self.table.take(targets),
            edges=self.edges,
            curves=Curves(*(values[targets] for values in self.curves)),
            sharing=Sharing(*(values[targets] for values in self.sharing)),
            comparisons=self.comparisons,
        )

    # What was said and seen

    @cached_property
    def predicted(self) -> Array:
        """The mean probability."""
        return self.table.mean(self.table.predicted)

    @cached_property
    def observed(self) -> Array:
        """The mean outcome."""
        return self.table.mean(self.table.observed)

    @cached_property
    def loss(self) -> Array:
        """Of the probabilities as they are."""
        return mean_loss(self.table, self.table.logits)

    @cached_property
    def _binned(self) -> PoolTable:
        return self.table.in_default_bins(self.edges)

    @cached_property
    def ece(self) -> Array:
        """Over the default bins."""
        return self._binned.mean(abs(self._binned.gaps))

    @cached_property
    def gap(self) -> Array:
        """The ECE, less what noise alone would show."""
        variances = self._binned.variance * self.sharing.in_bins[:, None]
        noise = expected_gaps(variances) / self.table.total_weight
        return np.asarray(np.sqrt(np.maximum(self.ece**2 - noise**2, 0)))

    # How much it can tell

    @cached_property
    def rows(self) -> Array:
        """How many independent, equally weighted rows the forecasts are worth."""
        squared_weight = self.table.squared_weight.sum(axis=1) * self.sharing.effect
        return effective_rows(self.table.total_weight, squared_weight)

    @cached_property
    def _uncertainty(self) -> Array:
        """Each pool's p(1 - p)."""
        return np.asarray(sigmoid(self.table.logits) * sigmoid(-self.table.logits))

    @cached_property
    def test_rows(self) -> Array:
        """As `rows`, where weights count most on the uncertain ones."""
        by_weight = (self._uncertainty * self.table.weight).sum(axis=1)
        by_squared_weight = (self._uncertainty * self.table.squared_weight).sum(axis=1)
        typical_weight = by_squared_weight / by_weight
        return np.asarray(self.table.total_weight / typical_weight / self.sharing.effect)

    @cached_property
    def information(self) -> Array:
        """Σ p(1 - p) over such rows: those that are nearly sure add little."""
        return np.asarray(self.test_rows * self.table.mean(self._uncertainty * self.table.weight))

    # The tests

    @cached_property
    def p_value(self) -> Array:
        """Of both tests together. It allows for the `comparisons`."""
        return np.asarray(np.minimum(self._evidence.p_value * self.comparisons, 1))

    @cached_property
    def cost(self) -> Array:
        """The loss that miscalibration adds, less what noise alone would show."""
        return np.asarray(np.maximum(self._evidence.cost, 0))

    @cached_property
    def _evidence(self) -> _Evidence:
        logistic = self._logistic_test()
        ranges = np.minimum(self.information // _INFORMATION_PER_RANGE, _MOST_RANGES)
        in_ranges = self._ranges_test(ranges)
        p_value = np.minimum(logistic.p_value / _LOGISTIC_SHARE, in_ranges.p_value / _RANGES_SHARE)
        cost = np.maximum(logistic.cost, in_ranges.cost)
        has_ranges = ranges > 1
        return _Evidence(
            np.where(has_ranges, p_value, logistic.p_value),
            np.where(has_ranges, cost, logistic.cost),
        )

    def _logistic_test(self) -> _Evidence:
        """Do a new slope and intercept lower the loss by more than chance?"""
        parameters = np.where(self.logits_vary, 2, 1)
        gain = self.loss - self.curves.loss
        p_value = chi_squared_p(2 * gain * self.test_rows, parameters, self.sharing.degrees)
        return _Evidence(p_value, gain - chance_gain(parameters, self.test_rows))

    def _ranges_test(self, ranges: Array) -> _Evidence:
        """Are the gaps in so many equally informative ranges of forecasts wider than chance?"""
        information = self._uncertainty * self.table.weight
        reached = np.cumsum(information, axis=1)
        share_before = (reached - information) / reached[:, -1:] + _ROUNDING_ERROR
        last_range = np.maximum(ranges - 1, 0)[:, None]
        range_of_pool = np.minimum(share_before * ranges[:, None], last_range).astype(np.intp)
        joined = self.table.joined(range_of_pool, _MOST_RANGES)

        parameters = np.count_nonzero(joined.weight, axis=1)
        variances = np.maximum(joined.variance * self.sharing.effect[:, None], _LEAST_VARIANCE)
        statistic = (joined.gaps**2 / variances).sum(axis=1)
        gain = mean_loss(joined, joined.logits) - mean_loss(joined, finite_logits(joined.frequency))
        p_value = chi_squared_p(statistic, parameters, self.sharing.degrees)
        return _Evidence(p_value, gain - chance_gain(parameters, self.test_rows))

    # The fitted curves

    @cached_property
    def logits_vary(self) -> Array:
        """Whether there is more than one probability."""
        filled = self.table.weight > 0
        highest = self.table.logits.max(axis=1, where=filled, initial=-np.inf)
        lowest = self.table.logits.min(axis=1, where=filled, initial=np.inf)
        return np.asarray(highest - lowest > _LEAST_LOGIT_SPREAD)

    @cached_property
    def has_slope(self) -> Array:
        """Whether the best slope is one finite number."""
        leaves_some_loss = self.curves.loss > _LEAST_FITTED_LOSS
        is_moderate = abs(self.curves.slope) < _STEEPEST_SLOPE
        overlap = _outcomes_overlap(self.table)
        return np.asarray(self.logits_vary & leaves_some_loss & is_moderate & overlap)

    @cached_property
    def shifted(self) -> Curves:
        """The best curves that only add to the logit."""
        return fit_curves(self.table, "intercept")

    @cached_property
    def scaled(self) -> Curves:
        """The best curves that only multiply the logit, as a temperature does."""
        return fit_curves(self.table, "slope")

    def reference(self) -> Reference:
        """The curves from which to take each row's error. An infinite slope would leave none."""
        slope = np.where(self.has_slope, self.curves.slope, 1)
        intercept = np.where(self.has_slope, self.curves.intercept, self.shifted.intercept)
        fitted = slope[:, None] * self.table.logits + intercept[:, None]
        information = self.table.weight * sigmoid(fitted) * sigmoid(-fitted) + _LEAST_VARIANCE
        centre = np.average(self.table.logits, axis=1, weights=information)
        return Reference(slope, intercept, centre)


def _outcomes_overlap(table: PoolTable) -> Array:
    """Where one threshold parts the outcomes, the best slope is infinite."""
    happened = table.frequency > 0
    did_not = (table.frequency < 1) & (table.weight > 0)
    return np.asarray(_ever_before(happened, did_not) & _ever_before(did_not, happened))


def _ever_before(earlier: Array, later: Array) -> Array:
    """Whether a pool of the first kind lies below one of the second."""
    has_been = np.logical_or.accumulate(earlier, axis=1)
    return np.asarray((has_been[:, :-1] & later[:, 1:]).any(axis=1))
