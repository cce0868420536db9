"""Fitted maps from scores to better probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from diagnostics.checks.calibration.floor import floored_log_odds
from diagnostics.checks.calibration.forecasts import short_of_sure
from diagnostics.checks.calibration.parameters import (
    Curve,
    FlooredPlatt,
    FlooredTemperature,
    FlooredTemperatureAndBias,
    Isotonic,
    Parameters,
    Platt,
    Temperature,
    TemperatureAndBias,
)
from diagnostics.checks.calibration.snippet import snippet
from diagnostics.checks.calibration.snippet_input import described_scores, scores_from_table
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats, long_side_first
from diagnostics.maths.links import sigmoid, softmax
from diagnostics.maths.probabilities import check_probabilities, normalized, rounding_explains
from diagnostics.maths.scores import MASKED_BELOW, Kind, Scores
from diagnostics.maths.temperature import floored_logits
from diagnostics.runs.containers import headers_of
from diagnostics.runs.from_arrays import one_kind
from diagnostics.runs.head import Head
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Origin, remembered


def sigmoid_logits(scores: Scores, rows: slice, floor: float = 0.0) -> Array:
    """Float64 of shape (rows, sigmoids). A softmax of two is one sigmoid, of the second class."""
    if not scores.sigmoids:
        z = floored_logits(scores, rows, floor).astype(np.float64)
        return z[:, 1:] - z[:, :1]
    if floor:
        return floored_log_odds(scores.probabilities(rows), floor)
    return scores.logits(rows).astype(np.float64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibrator:
    """`slope * logit + bias` for each output, or else an isotonic curve for each.

    `slope` and `bias` have an entry for each output, or a single one for all.
    """

    method: str  # "none" leaves the probabilities as they are
    head: Head
    origin: Origin
    has_masks: bool  # whether the run's logits rule some classes out
    slope: Array
    bias: Array
    floor: float = 0.0  # added to each probability before its logit is taken
    curves: tuple[Curve, ...] = ()

    @property
    def changes_nothing(self) -> bool:
        """Whether it gives the model's own probabilities."""
        return self.method == "none"

    @property
    def parameters(self) -> Parameters:
        """What was fitted, in the method's own terms."""
        if self.curves:
            return Isotonic(self.curves)
        if self.method == "platt" and self.floor:
            return FlooredPlatt(self.slope, self.bias, self.floor)
        if self.method == "platt":
            return Platt(self.slope, self.bias)
        temperature = 1 / float(self.slope[0])
        if self.method == "temperature_bias" and self.floor:
            return FlooredTemperatureAndBias(temperature, self.bias, self.floor)
        if self.method == "temperature_bias":
            return TemperatureAndBias(temperature, self.bias)
        if self.floor:
            return FlooredTemperature(temperature, self.floor)
        return Temperature(temperature)

    @property
    def code(self) -> str:
        """Python that turns `logits` or `probabilities` into `calibrated`.

        It takes them as the run was given them: in that order of columns, and on that scale.
        """
        return snippet(self, described_scores(self.head, self.origin))

    @property
    def table_code(self) -> str | None:
        """As `code`, from a DataFrame `table`. None unless the scores were a table's columns."""
        layout = self.origin.layout
        is_from_an_array = bool(self.origin.shape)
        if layout.cells is None or is_from_an_array:
            return None
        return snippet(self, scores_from_table(self.head, layout))

    def transform(
        self, scores: Any = None, *, logits: Any = None, probabilities: Any = None
    ) -> Array:
        """Recalibrated probabilities, in the shape given. A missing score stays NaN.

        Pass `scores` of the run's own kind, or else `logits` or `probabilities`. The last axis
        has the run's classes in their order, unless a frame has the headers that the run's had.
        """
        kind = self.head.kind
        if scores is None:
            scores, kind = one_kind(logits, probabilities)
        values = as_floats(scores, kind)
        layout = self.origin.layout
        if layout.order and headers_of(scores) == layout.columns:
            by_class = self._transform(values[:, layout.order], kind)
            return by_class[:, np.argsort(layout.order)]
        return self._transform(values, kind)

    def _transform(self, values: Array, kind: Kind) -> Array:
        matrix = self._as_matrix(values, kind)
        sigmoids = self.head.is_multilabel or matrix.shape[-1] == 1
        if self.origin.layout.normalize and kind == "probabilities" and not sigmoids:
            matrix = normalized(matrix, kind)
        source = Scores(matrix, kind, sigmoids)
        blocks = source.map(lambda rows: self._check_and_apply(source, rows))
        return np.concatenate(list(blocks)).reshape(values.shape)

    def apply(self, scores: Scores) -> Array:
        """Recalibrated probabilities of shape (rows, columns), for scores known to be valid."""
        recalibrated = np.empty((len(scores), scores.width))

        def fill(rows: slice) -> None:
            recalibrated[rows] = self._apply_to_block(scores, rows)

        list(scores.map(fill))
        return recalibrated

    def _as_matrix(self, values: Array, kind: Kind) -> Array:
        """A user's scores with a row for each row, if they are as wide as those fitted."""
        head = self.head
        is_one_sigmoid = head.is_binary or not head.has_loss
        matrix = np.atleast_2d(values)
        if is_one_sigmoid and values.ndim == 1 and not self._is_one_row(values, kind):
            matrix = values[:, None]

        widths = (1, 2) if is_one_sigmoid else (len(head.classes),)
        if matrix.shape[-1] not in widths:
            raise InputError(
                f"The scores have shape {values.shape}, but {head.width} columns were fitted."
            )
        # A lone column is read as the second class's, which is wrong if the first is positive.
        needs_both_columns = head.width == 2 and head.positive == 0
        if needs_both_columns and matrix.shape[-1] != 2:
            raise InputError("Two columns were fitted. Pass both, in the same order.")
        return matrix

    def _is_one_row(self, flat: Array, kind: Kind) -> bool:
        """Whether flat scores are those of a row's two classes, and not one for each row."""
        has_two_columns = self.head.width == 2 and not self.origin.has_margins
        if not (has_two_columns and len(flat) == 2):
            return False
        if kind == "probabilities":
            return bool(rounding_explains(flat[None])[0])
        raise InputError(
            "Two logits may be one row or two. Pass [[a, b]] for one row, or [[a], [b]] for two."
        )

    def _check_and_apply(self, scores: Scores, rows: slice) -> Array:
        given = scores.given(rows)
        if scores.kind == "probabilities":
            check_probabilities(given, rows.start, scores.sigmoids)
        return np.where(np.isnan(given), np.nan, self._apply_to_block(scores, rows))

    def _apply_to_block(self, scores: Scores, rows: slice) -> Array:
        if self.changes_nothing:
            return scores.probabilities(rows)
        if self.head.is_multiclass:
            logits = long_side_first(floored_logits(scores, rows, self.floor))
            scaled = np.multiply(logits, self.slope[0], dtype=np.float64)
            scaled += self.bias
            return softmax(scaled)
        z = sigmoid_logits(scores, rows, self.floor)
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


@remembered
def unchanged(run: Predictions) -> Calibrator:
    """The calibrator that leaves this run's probabilities as they are. Fits start from it."""
    return Calibrator(
        method="none",
        head=run.head,
        origin=run.origin,
        has_masks=run.head.kind == "logits" and _has_masks(run.scores),
        slope=np.ones(1),
        bias=np.zeros(1),
    )


def _has_masks(logits: Scores) -> bool:
    def of_block(rows: slice) -> bool:
        block = logits.given(rows)
        return bool(block.min() <= MASKED_BELOW or (logits.sigmoids and block.max() == np.inf))

    return any(logits.map(of_block))
