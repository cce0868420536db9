"""Fit a temperature, Platt scaling or an isotonic curve to each sigmoid of a run."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator, Curve, margins
from diagnostics.maths.arrays import Array
from diagnostics.maths.fits import fit_logistic, isotonic
from diagnostics.maths.sums import Tally
from diagnostics.maths.temperature import LEAST_SLOPE, MOST_SLOPE
from diagnostics.runs.head import Head
from diagnostics.runs.predictions import Predictions

_CELLS_PER_UNIT = 256  # of asinh(logit): fine enough to move a fit by under 1e-5


def outcomes(run: Predictions) -> Array:
    """What each sigmoid predicts, a column each."""
    if run.head.task == "multilabel":
        return run.labels
    return (run.hits if run.head.task == "top-label" else run.label_share(1))[:, None]


@dataclass(frozen=True)
class SigmoidFit:
    """Each column's logits pooled by fold, so that no fit touches the rows again."""

    head: Head
    folds: int
    tallies: tuple[Tally, ...]

    @staticmethod
    def pool(run: Predictions, fold: Array, folds: int) -> tuple[Tally, ...]:
        truth, weights = outcomes(run), run.weights / run.weights.mean()

        def block(rows: slice) -> tuple[Tally, ...]:
            x, w = margins(run.scores, rows).T, weights[rows]
            cells = (np.arcsinh(x).clip(-16, 16) * _CELLS_PER_UNIT + 16.5 * _CELLS_PER_UNIT).astype(
                np.intp
            )
            keys = cells * folds + fold[rows]
            return tuple(
                Tally.of(k, w, w * z, w * y) for k, z, y in zip(keys, x, truth[rows].T, strict=True)
            )

        return run.scores.total(block, 2**21)

    def calibrator(
        self, method: str, held_out: int = -1, _start: Calibrator | None = None
    ) -> Calibrator:
        columns = [self._cells(tally, held_out) for tally in self.tallies]
        slope, bias = np.ones(1), np.zeros(1)
        if method == "temperature":
            slope = np.clip(
                [fit_logistic(*np.hstack(columns), intercept=False)[0]], LEAST_SLOPE, MOST_SLOPE
            )
        elif method == "platt":
            slope, bias = np.array([_platt(*column) for column in columns]).T
        else:
            return Calibrator(method, self.head, slope, bias, tuple(_curve(*c) for c in columns))
        return Calibrator(method, self.head, slope, bias)

    def _cells(self, tally: Tally, held_out: int) -> Array:
        """Mean logit, weight and outcomes by cell, without one fold."""
        cells, fold = np.divmod(tally.keys, self.folds)
        kept = (fold != held_out) & (tally.sums[0] > 0)
        weight, logits, successes = Tally.of(cells[kept], *tally.sums[:, kept]).sums
        return np.array([logits / weight, weight, successes])


def _platt(x: Array, weight: Array, successes: Array) -> tuple[float, float]:
    # Platt's softened targets keep the fit finite where the classes do not overlap.
    yes, no = successes.sum(), (weight - successes).sum()
    softened = successes * (yes + 1) / (yes + 2) + (weight - successes) / (no + 2)
    return fit_logistic(x, weight, softened)[:2]


def _curve(x: Array, weight: Array, successes: Array) -> Curve:
    """The isotonic steps, joined by ramps. Half a row keeps a step off 0 and 1."""
    if not len(x):
        return np.zeros(1), np.full(1, 0.5)
    starts, _ = isotonic((successes / weight).round(12), weight)
    total, hits = (np.add.reduceat(values, starts) for values in (weight, successes))
    rates, margin = (hits / total).round(12), 0.5 / (total + 1)
    rates = np.where((rates > 0) & (rates < 1), rates, rates.clip(margin, 1 - margin))
    knots = np.union1d(starts, np.append(starts[1:], len(x)) - 1)
    return x[knots], isotonic(rates, total)[1][np.searchsorted(starts, knots, "right") - 1]
