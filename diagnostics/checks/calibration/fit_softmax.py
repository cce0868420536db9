"""Fit a temperature, alone or with a bias for each class, to a multiclass run."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, unchanged
from diagnostics.checks.calibration.floor import best_floor, wrong_zeros
from diagnostics.checks.calibration.folds import filled_folds, fold_of_rows, rows_in_fold
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.sums import merged
from diagnostics.maths.temperature import ROUGH_PRECISION, ROWS_PER_BIAS, Derivatives, SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

# On so many rows, a rough fit and an exact one give the same loss to about four digits.
_MANY_ROWS = 50_000
_ZEROS_THAT_SETTLE_A_FLOOR = 20  # so that no fold has a say of its own in it
# Each floor that is tried takes a few passes, so it is set on evenly spaced rows.
_CELLS_FOR_FLOOR = 2**17
_LEAST_ROWS_FOR_FLOOR = 500


@dataclass(frozen=True)
class SoftmaxFitter:
    """Calibrators for a multiclass run. Every step of a fit is a pass over the scores."""

    run: Predictions

    @property
    def methods(self) -> list[str]:
        """Those that apply, simplest first."""
        if len(self.run) < ROWS_PER_BIAS * len(self.run.classes):
            return ["temperature"]
        return ["temperature", "temperature_bias"]

    def fit(self, method: str) -> Calibrator:
        """Fitted on all rows."""
        fitted = _by_temperature(self.run)
        if method == "temperature":
            return fitted
        rows = _rows_to_fit(self.run)
        fitted = replace(fitted, method=method)
        for _ in range(2 if fitted.floor else 1):  # the floor was chosen before there was a bias
            fitted = _improved(_with_own_floor(self.run, fitted, rows), rows)
        return fitted

    def without_each_fold(self, calibrator: Calibrator) -> dict[int, Calibrator]:
        """The same method, by the fold that it is fitted without.

        All fits start from `calibrator`, so one pass gives the first step of each. In a large run
        they have so little way to go that they need no other.
        """
        run = self.run
        rows = _rows_to_fit(run)

        def without(fold: int) -> SoftmaxFit:  # weights of 0 spare a copy of the scores
            return replace(rows, weights=rows.weights * (fold_of_rows(run) != fold))

        fits = {}
        has_settled_floor = _is_large(run) and len(wrong_zeros(run)) >= _ZEROS_THAT_SETTLE_A_FLOOR
        if calibrator.floor and not has_settled_floor:
            for fold in filled_folds(run):
                start = _with_own_floor(run, calibrator, without(fold))
                fits[fold] = _improved(start, without(fold))
            return fits

        by_fold = _derivatives_by_fold(run, calibrator)
        for fold in by_fold:
            known = merged(own for other, own in by_fold.items() if other != fold)
            fits[fold] = _improved(calibrator, without(fold), known)
        return fits

    def losses(self, calibrator: Calibrator, positions: Array) -> Array:
        """The recalibrated loss in nats of the rows at these ascending positions."""
        rows = SoftmaxFit(self.run.scores, self.run.labels, self.run.weights, calibrator.floor)
        return rows.take(positions).losses(calibrator.slope[0], calibrator.bias)


@remembered
def _by_temperature(run: Predictions) -> Calibrator:
    rows = _rows_to_fit(run)
    if wrong_zeros(run).size:
        rows = replace(rows, floor=_best_floor(run, rows, bias=None))
    return replace(
        unchanged(run),
        method="temperature",
        slope=np.array([rows.best_slope()]),
        bias=np.zeros(len(run.classes)),
        floor=rows.floor,
    )


def _derivatives_by_fold(run: Predictions, calibrator: Calibrator) -> dict[int, Derivatives]:
    rows = replace(_rows_to_fit(run), floor=calibrator.floor)
    by_biases = calibrator.method == "temperature_bias"
    by_fold = {}
    for fold in filled_folds(run):
        own = rows.take(rows_in_fold(run, fold))
        by_fold[fold] = own.derivatives(calibrator.slope[0], calibrator.bias, by_biases=by_biases)
    return by_fold


def _improved(start: Calibrator, rows: SoftmaxFit, known: Derivatives | None = None) -> Calibrator:
    """The best calibrator with this method and floor. `known` are the derivatives at the start."""
    rows = replace(rows, floor=start.floor)
    slope = float(start.slope[0])
    if start.method == "temperature":
        return replace(start, slope=np.array([rows.best_slope(slope, known=known)]))
    slope, bias, _ = rows.best_slope_and_bias(slope, start.bias, known)
    return replace(start, slope=np.array([slope]), bias=bias)


def _is_large(run: Predictions) -> bool:
    return bool(np.count_nonzero(run.weights) >= _MANY_ROWS)


def _rows_to_fit(run: Predictions) -> SoftmaxFit:
    rows = SoftmaxFit(run.scores, run.labels, run.weights / run.weights.mean())
    if _is_large(run):
        return replace(rows, precision=ROUGH_PRECISION)
    return rows


def _with_own_floor(run: Predictions, calibrator: Calibrator, rows: SoftmaxFit) -> Calibrator:
    """With the floor that suits these rows, if it has one."""
    if not calibrator.floor:
        return calibrator
    return replace(calibrator, floor=_best_floor(run, rows, calibrator.bias))


def _best_floor(run: Predictions, rows: SoftmaxFit, bias: Array | None) -> float:
    some = _some_rows(rows, wrong_zeros(run))

    def fit_at(floor: float) -> tuple[float, float]:
        floored = replace(some, floor=floor)
        slope = floored.best_slope(bias=bias)
        return slope, dot(some.weights, floored.losses(slope, bias))

    return best_floor(fit_at)


def _some_rows(rows: SoftmaxFit, zeros: Array) -> SoftmaxFit:
    """Rows that are weighted to stand for all. Wrong `zeros` may be rare, so are drawn apart."""
    wanted = max(_CELLS_FOR_FLOOR // rows.scores.width, _LEAST_ROWS_FOR_FLOOR)
    is_zero = np.zeros(len(rows.weights), bool)
    is_zero[zeros] = True
    weights = np.zeros(len(rows.weights))
    for is_of_kind in (is_zero, ~is_zero):
        positions = np.flatnonzero(is_of_kind & (rows.weights > 0))
        step = max(len(positions) // wanted, 1)
        drawn = positions[::step]
        weights[drawn] = rows.weights[drawn] * step
    return replace(rows, weights=weights).take(np.flatnonzero(weights))
