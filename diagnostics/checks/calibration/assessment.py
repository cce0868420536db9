"""How strong the evidence of miscalibration is, how large the gap is, and which way it points."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from diagnostics.checks.calibration.measures import ece
from diagnostics.checks.calibration.pools import DEFAULT_BINS, LOGIT_RANGE, Pools, even_edges
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.fits import LogisticFit, fit_logistic
from diagnostics.maths.inference import (
    chance_gain,
    corrected,
    effective_rows,
    expected_gaps,
    gaps_p,
    likelihood_ratio_p,
)
from diagnostics.maths.links import log_odds, sigmoid

Direction = Literal["overconfident", "underconfident", "miscalibrated"]

# Two tests share the chance of a false alarm. The logistic fit finds the usual faults, so it gets
# most. The gaps in groups of forecasts find the shapes that no logistic curve follows.
_LOGISTIC_SHARE = 0.75
_GROUPS_SHARE = 1 - _LOGISTIC_SHARE
_MOST_GROUPS = 10
_INFORMATION_PER_GROUP = 10  # with less, a group's gap is too far from normal for a χ² test
_LEAST_GROUP_P = 1e-9  # it keeps the loss of a sure, wrong group finite

_LEAST_LOGIT_SPREAD = 1e-6  # logits that are closer are one value, and have no slope
# A fit this good or this steep is on its way to an infinite slope.
_LEAST_FITTED_LOSS = 1e-6
_STEEPEST_SLOPE = 1e3

_MOSTLY = 0.6  # the share of the fault that one direction must explain, to give it its name
_LEAST_AGREEMENT = 0.5  # the share of a slope's distance from 1 that must survive an intercept


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """The evidence on one target. Losses are means, in nats."""

    p_value: float
    rows: float  # how many equally weighted rows the forecasts are worth
    information: float  # Σ p(1 - p) over such rows: those that are nearly sure add little
    gap: float  # the ECE, less what noise alone would show
    cost: float  # the loss that miscalibration adds, less what noise alone would show
    loss: float
    slope: float | None  # of the logistic fit, if that is finite
    intercept: float | None
    direction: Direction
    predicted: float  # the mean probability
    observed: float  # the mean outcome


class _Evidence(NamedTuple):
    p_value: float
    cost: float  # as in Assessment, but it may be negative


@dataclass(frozen=True, kw_only=True)
class _Logits:
    """Pools on the logit scale, and how much they can tell."""

    pools: Pools
    x: Array  # each pool's logit
    loss: float  # of these logits, summed
    pool_information: Array  # each pool's weight * p(1 - p)
    information: float
    test_rows: float  # the effective rows, where weights count most on the uncertain ones

    @property
    def vary(self) -> bool:
        return bool(np.ptp(self.x) > _LEAST_LOGIT_SPREAD)

    def mean_gain(self, fit: LogisticFit) -> float:
        return (self.loss - fit.loss) / self.pools.total_weight


def assess(pools: Pools, *, top_label: bool = False, comparisons: int = 1) -> Assessment:
    """Test these forecasts. The p-value allows for their being the worst of `comparisons`."""
    logits = _on_logit_scale(pools)
    fit = fit_logistic(logits.x, pools.weight, pools.observed)
    evidence = _both_tests(logits, fit)
    binned = pools.binned(even_edges(DEFAULT_BINS))
    if top_label:
        direction = _top_label_direction(binned)
    else:
        direction = _class_direction(logits, fit, evidence.cost)

    weight = pools.total_weight
    is_finite = _is_finite(logits, fit)
    return Assessment(
        p_value=corrected(evidence.p_value, comparisons),
        rows=effective_rows(weight, float(pools.squared_weight.sum())),
        information=logits.information,
        gap=_gap_beyond_noise(binned),
        cost=max(evidence.cost, 0.0),
        loss=logits.loss / weight,
        slope=fit.slope if is_finite else None,
        intercept=fit.intercept if is_finite else None,
        direction=direction,
        predicted=float(pools.predicted.sum()) / weight,
        observed=float(pools.observed.sum()) / weight,
    )


def _on_logit_scale(pools: Pools) -> _Logits:
    x = log_odds(pools.p).clip(-LOGIT_RANGE, LOGIT_RANGE)
    p = sigmoid(x)
    pool_information = pools.weight * p * sigmoid(-x)
    by_weight = float(pool_information.sum())
    by_squared_weight = dot(pool_information, pools.squared_weight / pools.weight)
    information = effective_rows(by_weight, by_squared_weight)
    return _Logits(
        pools=pools,
        x=x,
        loss=pools.log_loss(p),
        pool_information=pool_information,
        information=information,
        test_rows=pools.total_weight * information / by_weight,
    )


def _both_tests(logits: _Logits, fit: LogisticFit) -> _Evidence:
    logistic = _logistic_test(logits, fit)
    groups = min(int(logits.information / _INFORMATION_PER_GROUP), _MOST_GROUPS)
    if groups < 2:
        return logistic
    grouped = _groups_test(logits, groups)
    p_value = min(
        corrected(logistic.p_value, 1 / _LOGISTIC_SHARE),
        corrected(grouped.p_value, 1 / _GROUPS_SHARE),
    )
    return _Evidence(p_value, max(logistic.cost, grouped.cost))


def _logistic_test(logits: _Logits, fit: LogisticFit) -> _Evidence:
    """Do a new slope and intercept lower the loss by more than chance?"""
    parameters = 2 if logits.vary else 1
    gain = max(logits.mean_gain(fit), 0)
    return _Evidence(
        p_value=likelihood_ratio_p(gain, parameters, logits.test_rows),
        cost=gain - chance_gain(parameters, logits.test_rows),
    )


def _groups_test(logits: _Logits, groups: int) -> _Evidence:
    """Are the gaps in equally informative groups of forecasts wider than chance?"""
    edges = logits.pools.quantile_edges(groups, by=logits.pool_information)
    grouped = logits.pools.binned(edges)
    as_given = grouped.log_loss(grouped.p.clip(_LEAST_GROUP_P, 1 - _LEAST_GROUP_P))
    at_best = grouped.log_loss(grouped.frequency)
    gain = (as_given - at_best) / grouped.total_weight
    return _Evidence(
        p_value=gaps_p(grouped.gaps, grouped.variance),
        cost=gain - chance_gain(len(grouped), logits.test_rows),
    )


def _gap_beyond_noise(binned: Pools) -> float:
    noise = expected_gaps(binned.variance) / binned.total_weight
    return math.sqrt(max(ece(binned) ** 2 - noise**2, 0))


def _is_finite(logits: _Logits, fit: LogisticFit) -> bool:
    leaves_some_loss = fit.loss > _LEAST_FITTED_LOSS * logits.pools.total_weight
    is_moderate = abs(fit.slope) < _STEEPEST_SLOPE
    return logits.vary and leaves_some_loss and is_moderate and _outcomes_overlap(logits.pools)


def _outcomes_overlap(pools: Pools) -> bool:
    """Where one threshold parts the outcomes, the best slope is infinite."""
    happened = pools.at[pools.frequency > 0]
    did_not = pools.at[pools.frequency < 1]
    if not (happened.size and did_not.size):
        return False
    return bool(happened[0] < did_not[-1] and did_not[0] < happened[-1])


def _top_label_direction(binned: Pools) -> Direction:
    """Over- or underconfident where most of the ECE lies on one side of the diagonal."""
    mean_gap = float(binned.gaps.sum()) / binned.total_weight
    if abs(mean_gap) < _MOSTLY * ece(binned):
        return "miscalibrated"
    if mean_gap < 0:
        return "overconfident"
    return "underconfident"


def _class_direction(logits: _Logits, fit: LogisticFit, cost: float) -> Direction:
    """Over- or underconfident where a temperature alone mends most, and the full fit agrees."""
    pools = logits.pools
    scaled = fit_logistic(logits.x, pools.weight, pools.observed, intercept=False)
    full_slope = fit.slope if logits.vary else scaled.slope
    agreement = (full_slope - 1) / (scaled.slope - 1 or 1)

    mends_little = logits.mean_gain(scaled) < _MOSTLY * cost
    is_reversed = scaled.slope <= 0
    if mends_little or is_reversed or agreement < _LEAST_AGREEMENT:
        return "miscalibrated"
    if scaled.slope < 1:
        return "overconfident"
    return "underconfident"
