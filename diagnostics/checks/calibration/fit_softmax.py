"""Fit a temperature, alone or with a bias for each class, to a multiclass run."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, unchanged
from diagnostics.checks.calibration.floor import best_floor, wrong_zeros
from diagnostics.checks.calibration.folds import fold_of_rows
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.temperature import SlopeAndBias, SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

_ROWS_PER_BIAS = 10  # with fewer rows a class, the biases would mostly fit noise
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
        if len(self.run) < _ROWS_PER_BIAS * len(self.run.classes):
            return ["temperature"]
        return ["temperature", "temperature_bias"]

    def fit(self, method: str) -> Calibrator:
        """Fitted on all rows."""
        fitted = _by_temperature(self.run)
        if method == "temperature":
            return fitted
        fitted = self.refit(replace(fitted, method=method), held_out=None)
        if fitted.floor:  # it was chosen before there was a bias
            fitted = self.refit(fitted, held_out=None)
        return fitted

    def refit(self, calibrator: Calibrator, held_out: int | None) -> Calibrator:
        """The same method, fitted without one fold. Starting from `calibrator` saves passes."""
        rows = _rows_to_fit(self.run, held_out)
        best = SlopeAndBias(calibrator.slope[0], calibrator.bias)
        if calibrator.floor:
            rows = _with_best_floor(self.run, rows, best.bias)
        if calibrator.method == "temperature_bias":
            best = rows.best_slope_and_bias(best)
        else:
            best = best._replace(slope=rows.best_slope(best.slope))
        return replace(calibrator, slope=np.array([best.slope]), bias=best.bias, floor=rows.floor)

    def losses(self, calibrator: Calibrator, positions: Array) -> Array:
        """The recalibrated loss in nats of the rows at these ascending positions."""
        rows = SoftmaxFit(self.run.scores, self.run.labels, self.run.weights, calibrator.floor)
        return rows.take(positions).losses(calibrator.slope[0], calibrator.bias)


@remembered
def _by_temperature(run: Predictions) -> Calibrator:
    rows = _rows_to_fit(run, held_out=None)
    if wrong_zeros(run).size:
        rows = _with_best_floor(run, rows, bias=None)
    return replace(
        unchanged(run),
        method="temperature",
        slope=np.array([rows.best_slope()]),
        bias=np.zeros(len(run.classes)),
        floor=rows.floor,
    )


def _rows_to_fit(run: Predictions, held_out: int | None) -> SoftmaxFit:
    """A fold is left out by weights of 0, which spares a copy of the scores."""
    weights = run.weights / run.weights.mean()
    if held_out is not None:
        weights[fold_of_rows(run) == held_out] = 0
    return SoftmaxFit(run.scores, run.labels, weights)


def _with_best_floor(run: Predictions, rows: SoftmaxFit, bias: Array | None) -> SoftmaxFit:
    some = _some_rows(rows, wrong_zeros(run))

    def fit_at(floor: float) -> tuple[float, float]:
        floored = replace(some, floor=floor)
        slope = floored.best_slope(bias=bias)
        return slope, dot(some.weights, floored.losses(slope, bias))

    return replace(rows, floor=best_floor(fit_at))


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
