"""Fit a temperature, alone or with a bias for each class, to a multiclass run."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.folds import fold_of_rows
from diagnostics.maths.arrays import Array
from diagnostics.maths.temperature import SlopeAndBias, SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

_ROWS_PER_BIAS = 10  # with fewer rows a class, the biases would mostly fit noise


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
        best = SlopeAndBias(_best_slope(self.run), np.zeros(len(self.run.classes)))
        if method == "temperature_bias":
            best = _rows_to_fit(self.run).best_slope_and_bias(best)
        return self._calibrator(method, best)

    def refit(self, calibrator: Calibrator, held_out: int) -> Calibrator:
        """The same method, fitted without one fold. Starting from `calibrator` saves passes."""
        rows = _rows_to_fit(self.run, held_out)
        start = SlopeAndBias(calibrator.slope[0], calibrator.bias)
        if calibrator.method == "temperature_bias":
            best = rows.best_slope_and_bias(start)
        else:
            best = SlopeAndBias(rows.best_slope(start.slope), start.bias)
        return self._calibrator(calibrator.method, best)

    def losses(self, calibrator: Calibrator, positions: Array) -> Array:
        """The recalibrated loss in nats of the rows at these ascending positions."""
        rows = SoftmaxFit(self.run.scores, self.run.labels, self.run.weights).take(positions)
        return rows.losses(calibrator.slope[0], calibrator.bias)

    def _calibrator(self, method: str, fitted: SlopeAndBias) -> Calibrator:
        slope = np.array([fitted.slope])
        return Calibrator(method=method, head=self.run.head, slope=slope, bias=fitted.bias)


@remembered
def _best_slope(run: Predictions) -> float:
    return _rows_to_fit(run).best_slope()


def _rows_to_fit(run: Predictions, held_out: int | None = None) -> SoftmaxFit:
    """A fold is left out by weights of 0, which spares a copy of the scores."""
    weights = run.weights / run.weights.mean()
    if held_out is not None:
        weights[fold_of_rows(run) == held_out] = 0
    return SoftmaxFit(run.scores, run.labels, weights)
