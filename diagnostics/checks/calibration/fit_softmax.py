"""Fit a temperature, alone or with a bias for each class, to a multiclass run."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, unchanged
from diagnostics.checks.calibration.floor import best_floor, wrong_zeros
from diagnostics.checks.calibration.folds import filled_folds, fold_of_rows, rows_in_fold
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.sums import merged
from diagnostics.maths.temperature import ROWS_PER_BIAS, Derivatives, SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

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
        fitted = self._improved(replace(fitted, method=method), rows)
        if fitted.floor:  # it was chosen before there was a bias
            fitted = self._improved(fitted, rows)
        return fitted

    def without_each_fold(self, calibrator: Calibrator) -> dict[int, Calibrator]:
        """The same method, by the fold that it is fitted without.

        All fits start from `calibrator`, so one pass gives the first step of each. In a large run
        they have so little way to go that they need no other.
        """
        rows = _rows_to_fit(self.run).with_rough_steps()
        by_fold = self._derivatives_by_fold(calibrator, rows)
        fits = {}
        for fold in filled_folds(self.run):
            others = [own for other, own in by_fold.items() if other != fold]
            # A fold is left out by weights of 0, which spares a copy of the scores.
            kept = replace(rows, weights=rows.weights * (fold_of_rows(self.run) != fold))
            fits[fold] = self._improved(calibrator, kept, merged(others) if others else None)
        return fits

    def _derivatives_by_fold(
        self, calibrator: Calibrator, rows: SoftmaxFit
    ) -> dict[int, Derivatives]:
        if calibrator.floor:  # each fit moves to a floor of its own first, so they share nothing
            return {}
        bias = calibrator.bias if calibrator.method == "temperature_bias" else None
        return {
            fold: rows.take(rows_in_fold(self.run, fold)).derivatives(calibrator.slope[0], bias)
            for fold in filled_folds(self.run)
        }

    def _improved(
        self, start: Calibrator, rows: SoftmaxFit, known: Derivatives | None = None
    ) -> Calibrator:
        slope = float(start.slope[0])
        bias = start.bias
        if start.floor:
            rows = _with_best_floor(self.run, rows, bias)
        if start.method == "temperature_bias":
            slope, bias, _ = rows.best_slope_and_bias(slope, bias, known)
        else:
            slope = rows.best_slope(slope, known=known)
        return replace(start, slope=np.array([slope]), bias=bias, floor=rows.floor)

    def losses(self, calibrator: Calibrator, positions: Array) -> Array:
        """The recalibrated loss in nats of the rows at these ascending positions."""
        rows = SoftmaxFit(self.run.scores, self.run.labels, self.run.weights, calibrator.floor)
        return rows.take(positions).losses(calibrator.slope[0], calibrator.bias)


@remembered
def _by_temperature(run: Predictions) -> Calibrator:
    rows = _rows_to_fit(run)
    if wrong_zeros(run).size:
        rows = _with_best_floor(run, rows, bias=None)
    return replace(
        unchanged(run),
        method="temperature",
        slope=np.array([rows.best_slope()]),
        bias=np.zeros(len(run.classes)),
        floor=rows.floor,
    )


def _rows_to_fit(run: Predictions) -> SoftmaxFit:
    return SoftmaxFit(run.scores, run.labels, run.weights / run.weights.mean())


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
