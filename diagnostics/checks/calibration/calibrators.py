"""Fitted maps from scores to better probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from diagnostics.checks.calibration.forecasts import short_of_sure
from diagnostics.checks.calibration.parameters import (
    Curve,
    Isotonic,
    Parameters,
    Platt,
    Temperature,
    TemperatureAndBias,
)
from diagnostics.checks.calibration.snippet import snippet
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats
from diagnostics.maths.links import sigmoid, softmax
from diagnostics.maths.probabilities import check_probabilities
from diagnostics.maths.scores import Scores
from diagnostics.runs.from_arrays import one_kind
from diagnostics.runs.head import Head


def sigmoid_logits(scores: Scores, rows: slice) -> Array:
    """Float64 of shape (rows, sigmoids). A softmax of two is one sigmoid, of the second class."""
    z = scores.logits(rows).astype(np.float64)
    if scores.sigmoids:
        return z
    return z[:, 1:] - z[:, :1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibrator:
    """`slope * logit + bias` for each output, or else an isotonic curve for each.

    `slope` and `bias` have an entry for each output, or a single one for all.
    """

    method: str
    head: Head
    slope: Array
    bias: Array
    curves: tuple[Curve, ...] = ()

    @property
    def parameters(self) -> Parameters:
        """What was fitted, in the method's own terms."""
        if self.curves:
            return Isotonic(self.curves)
        if self.method == "platt":
            return Platt(slope=self.slope, intercept=self.bias)
        temperature = 1 / float(self.slope[0])
        if self.method == "temperature":
            return Temperature(temperature)
        return TemperatureAndBias(temperature, self.bias)

    @property
    def code(self) -> str:
        """Python that turns the model's `logits` or `probabilities` into `calibrated`."""
        return snippet(self.head, self.parameters)

    def transform(
        self, scores: Any = None, *, logits: Any = None, probabilities: Any = None
    ) -> Array:
        """Recalibrated probabilities, in the shape given. A missing score stays NaN.

        Pass `scores` of the run's own kind, or else `logits` or `probabilities`.
        """
        kind = self.head.kind
        if scores is None:
            scores, kind = one_kind(logits, probabilities)
        values = as_floats(scores, kind)
        matrix = self._as_matrix(values)
        sigmoids = self.head.is_multilabel or matrix.shape[-1] == 1
        source = Scores(matrix, kind, sigmoids)
        blocks = source.map(lambda rows: self._check_and_apply(source, rows))
        return np.concatenate(list(blocks)).reshape(values.shape)

    def apply(self, scores: Scores) -> Array:
        """Recalibrated probabilities of shape (rows, columns), for scores known to be valid."""
        blocks = scores.map(lambda rows: self._apply_to_block(scores, rows))
        return np.concatenate(list(blocks))

    def _as_matrix(self, values: Array) -> Array:
        """A user's scores with a row for each row, if they are as wide as those fitted."""
        head = self.head
        is_one_sigmoid = head.is_binary or not head.has_loss
        matrix = np.atleast_2d(values)
        if is_one_sigmoid and values.ndim == 1:  # a score for each row, not one row of scores
            matrix = values[:, None]

        widths = (1, 2) if is_one_sigmoid else (len(head.classes),)
        if matrix.shape[-1] not in widths:
            raise InputError(
                f"The scores have shape {values.shape}, but {head.width} columns were fitted."
            )
        # A lone column is read as the second class's, which is wrong if the first is positive.
        needs_both_columns = head.width == 2 and head.positive == 0
        if needs_both_columns and values.shape[-1] != 2:
            raise InputError("Two columns were fitted. Pass both, in the same order.")
        return matrix

    def _check_and_apply(self, scores: Scores, rows: slice) -> Array:
        given = scores.given(rows)
        if scores.kind == "probabilities":
            check_probabilities(given, rows.start, scores.sigmoids)
        return np.where(np.isnan(given), np.nan, self._apply_to_block(scores, rows))

    def _apply_to_block(self, scores: Scores, rows: slice) -> Array:
        if self.head.is_multiclass:
            return softmax(scores.logits(rows) * self.slope + self.bias)
        z = sigmoid_logits(scores, rows)
        if self.curves:
            p = self._along_curves(z)
        else:
            p = short_of_sure(sigmoid(z * self.slope + self.bias))
        if scores.sigmoids:
            return p
        return np.hstack([1 - p, p])

    def _along_curves(self, z: Array) -> Array:
        columns = []
        for logits, curve in zip(z.T, self.curves, strict=True):
            columns.append(np.interp(logits, curve.logits, curve.probabilities))
        return np.column_stack(columns)
