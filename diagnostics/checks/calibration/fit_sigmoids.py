"""Fit a temperature, Platt scaling or an isotonic curve to each sigmoid of a run."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, sigmoid_logits, unchanged
from diagnostics.checks.calibration.floor import best_floor, floored_log_odds, wrong_zeros
from diagnostics.checks.calibration.folds import FOLDS, filled_folds, fold_of_rows
from diagnostics.checks.calibration.parameters import Curve
from diagnostics.maths.arrays import Array
from diagnostics.maths.fits import LogisticFit, fit_logistic, isotonic
from diagnostics.maths.links import sigmoid
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import Scores
from diagnostics.maths.sums import Tally
from diagnostics.maths.temperature import LEAST_SLOPE, MOST_SLOPE
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

# Logits are pooled by asinh(logit), so most finely near 0.
_POOLS_PER_UNIT = 256  # fine enough to move a fit by under 1e-5
_WIDEST_ASINH = 16  # a logit of over four million
_POOL_OF_ZERO = (_WIDEST_ASINH + 0.5) * _POOLS_PER_UNIT  # so that no pool's number is negative
_BLOCK_CELLS = 2**21  # large blocks leave few tallies to merge
_RATE_DECIMALS = 12  # so that rounding error does not part equal rates


class _LogitPools(NamedTuple):
    """One sigmoid's rows, pooled in order of logit. Each has shape (pools,)."""

    logit: Array  # the mean
    weight: Array
    successes: Array


@dataclass(frozen=True)
class SigmoidFitter:
    """Calibrators for a binary, multilabel or top-label run. The rows are read only once."""

    run: Predictions
    with_floor: bool | None = None  # by default, if the run has wrong zeros

    @property
    def methods(self) -> list[str]:
        """Those that apply, simplest first."""
        return ["temperature", "platt", "isotonic"]

    def fit(self, method: str) -> Calibrator:
        """Fitted on all rows."""
        return self._fit(method, held_out=None)

    def without_each_fold(self, calibrator: Calibrator) -> dict[int, Calibrator]:
        """The same method, by the fold that it is fitted without."""
        return {fold: self._fit(calibrator.method, fold) for fold in filled_folds(self.run)}

    def losses(self, calibrator: Calibrator, indices: Array) -> Array:
        """The recalibrated loss in nats of the rows at these ascending indices."""
        outcomes = _outcomes(self.run)[indices]
        p = calibrator.apply(self.run.scores.take(indices))
        sigmoids = outcomes.shape[1]
        of_sigmoids = p[:, -sigmoids:]  # of a softmax of two, the second column
        return row_losses(Scores(of_sigmoids, "probabilities", sigmoids=True), outcomes)

    def _fit(self, method: str, held_out: int | None) -> Calibrator:
        sigmoids = [_pools_without(tally, held_out) for tally in _tallies(self.run)]
        start = replace(unchanged(self.run), method=method)
        if method == "isotonic":  # it needs only the order of the scores, so no floor
            return replace(start, curves=tuple(_isotonic_curve(pools) for pools in sigmoids))

        if self.with_floor or (self.with_floor is None and wrong_zeros(self.run).size):
            start = replace(start, floor=_shared_floor(sigmoids, intercept=method == "platt"))
            sigmoids = [_floored(pools, start.floor) for pools in sigmoids]
        if method == "temperature":
            return replace(start, slope=np.array([_shared_slope(sigmoids)]))
        fits = [_platt(pools) for pools in sigmoids]
        slope = np.array([fit.slope for fit in fits])
        return replace(start, slope=slope, bias=np.array([fit.intercept for fit in fits]))


def _outcomes(run: Predictions) -> Array:
    """What each sigmoid predicts, of shape (rows, sigmoids)."""
    if run.head.is_multilabel:
        return run.labels
    if run.head.is_binary:
        return run.label_share(1)[:, None]
    return run.hits[:, None]


@remembered
def _tallies(run: Predictions) -> tuple[Tally, ...]:
    """For each sigmoid, the summed weight, logit and outcome, keyed by pool and fold."""
    outcomes = _outcomes(run)
    folds = fold_of_rows(run)
    relative_weights = run.weights / run.weights.mean()

    def of_block(rows: slice) -> tuple[Tally, ...]:
        logits = sigmoid_logits(run.scores, rows).T
        weights = relative_weights[rows]
        keys = _pool_numbers(logits) * FOLDS + folds[rows]
        tallies = []
        for own_keys, z, y in zip(keys, logits, outcomes[rows].T, strict=True):
            tallies.append(Tally.of(own_keys, weights, weights * z, weights * y))
        return tuple(tallies)

    return run.scores.total(of_block, _BLOCK_CELLS)


def _pool_numbers(logits: Array) -> Array:
    squeezed = np.arcsinh(logits).clip(-_WIDEST_ASINH, _WIDEST_ASINH)
    return np.asarray((squeezed * _POOLS_PER_UNIT + _POOL_OF_ZERO).astype(np.intp))


def _pools_without(tally: Tally, held_out: int | None) -> _LogitPools:
    pool_numbers, folds = np.divmod(tally.keys, FOLDS)
    kept = tally.sums[0] > 0
    if held_out is not None:
        kept &= folds != held_out
    weight, summed_logits, successes = Tally.of(pool_numbers[kept], *tally.sums[:, kept]).sums
    return _LogitPools(summed_logits / weight, weight, successes)


def _floored(pools: _LogitPools, floor: float) -> _LogitPools:
    return pools._replace(logit=floored_log_odds(sigmoid(pools.logit), floor))


def _shared_floor(sigmoids: list[_LogitPools], *, intercept: bool) -> float:
    """The floor that is best for all sigmoids together, under one slope and perhaps intercept."""
    logits, weight, successes = np.hstack(sigmoids)
    tally = Tally.of(_pool_numbers(logits), weight, weight * logits, successes)
    weight, summed_logits, successes = tally.sums
    pools = _LogitPools(summed_logits / weight, weight, successes)

    def fit_at(floor: float) -> tuple[float, float]:
        fit = fit_logistic(*_floored(pools, floor), intercept=intercept)
        return max(abs(fit.slope), LEAST_SLOPE), fit.loss

    return best_floor(fit_at)


def _shared_slope(sigmoids: list[_LogitPools]) -> float:
    """One over the temperature that is best for all sigmoids together."""
    logits, weight, successes = np.hstack(sigmoids)
    fit = fit_logistic(logits, weight, successes, intercept=False)
    return float(np.clip(fit.slope, LEAST_SLOPE, MOST_SLOPE))


def _platt(pools: _LogitPools) -> LogisticFit:
    """Platt's softened outcomes keep the fit finite where the classes do not overlap."""
    failures = pools.weight - pools.successes
    positives = pools.successes.sum()
    negatives = failures.sum()
    from_successes = pools.successes * (positives + 1) / (positives + 2)
    from_failures = failures / (negatives + 2)
    return fit_logistic(pools.logit, pools.weight, from_successes + from_failures)


def _isotonic_curve(pools: _LogitPools) -> Curve:
    """The isotonic steps, joined by ramps."""
    count = len(pools.logit)
    if not count:
        return Curve(np.zeros(1), np.full(1, 0.5))
    rates = (pools.successes / pools.weight).round(_RATE_DECIMALS)
    starts = isotonic(rates, pools.weight).starts
    step_weight = np.add.reduceat(pools.weight, starts)
    step_successes = np.add.reduceat(pools.successes, starts)
    heights = _step_heights(step_successes, step_weight)

    ends = np.append(starts[1:], count) - 1
    knots = np.union1d(starts, ends)
    step_of_knot = np.searchsorted(starts, knots, "right") - 1
    return Curve(pools.logit[knots], heights[step_of_knot])


def _step_heights(successes: Array, weight: Array) -> Array:
    """Each step's rate. Half a row keeps it off 0 and 1, where a new row could cost infinity."""
    rates = (successes / weight).round(_RATE_DECIMALS)
    half_a_row = 0.5 / (weight + 1)
    is_unsure = (rates > 0) & (rates < 1)
    rates = np.where(is_unsure, rates, rates.clip(half_a_row, 1 - half_a_row))
    return isotonic(rates, weight).values  # a step that moved may have passed its neighbour
