"""Fitted maps from scores to better probabilities, and the few lines that apply them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from diagnostics.checks.result import Record
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats
from diagnostics.maths.links import sigmoid, softmax
from diagnostics.maths.probabilities import check_probabilities
from diagnostics.maths.scores import Scores
from diagnostics.runs.from_arrays import one_kind
from diagnostics.runs.head import Head
from diagnostics.text import shorten

Curve = tuple[Array, Array]  # logits, and the probabilities they map to


def margins(scores: Scores, rows: slice) -> Array:
    """The logit of each sigmoid. Two softmax columns are one sigmoid, of the second class."""
    z = scores.logits(rows).astype(np.float64)
    return z if scores.sigmoids else z[:, 1:] - z[:, :1]


@dataclass(frozen=True, eq=False)
class Calibrator:
    """`slope * logit + bias` for each output, or else an isotonic curve for each."""

    method: str
    head: Head
    slope: Array
    bias: Array
    curves: tuple[Curve, ...] = ()

    def transform(
        self, scores: Any = None, *, logits: Any = None, probabilities: Any = None
    ) -> Array:
        """Recalibrated probabilities, in the shape given. `scores` are of the run's own kind."""
        given, kind = (
            (scores, self.head.kind) if scores is not None else one_kind(logits, probabilities)
        )
        values = as_floats(given, kind)
        binary = self.head.task in ("binary", "top-label")
        matrix = values[:, None] if values.ndim == 1 and binary else np.atleast_2d(values)
        if matrix.shape[-1] not in ((1, 2) if binary else (len(self.head.classes),)):
            raise InputError(
                f"The scores have shape {values.shape}, but {self.head.width} columns were fitted."
            )
        if values.shape[-1] != self.head.width == 2 and self.head.positive == 0:
            raise InputError("Two columns were fitted. Pass both, in the same order.")
        source = Scores(matrix, kind, self.head.task == "multilabel" or matrix.shape[-1] == 1)
        return np.concatenate(list(source.map(lambda rows: self._checked(source, rows)))).reshape(
            values.shape
        )

    def _checked(self, scores: Scores, rows: slice) -> Array:
        given = scores.given(rows)
        if scores.kind == "probabilities":
            check_probabilities(given, rows.start, scores.sigmoids)
        return np.where(np.isnan(given), np.nan, self.apply(scores, rows))

    def apply(self, scores: Scores, rows: slice) -> Array:
        if self.head.task == "multiclass":
            return softmax(scores.logits(rows) * self.slope + self.bias)
        x = margins(scores, rows)
        if self.curves:
            p = np.column_stack(
                [np.interp(z, *curve) for z, curve in zip(x.T, self.curves, strict=True)]
            )
        else:
            p = sigmoid(x * self.slope + self.bias).clip(1e-300, 1 - 2**-53)
        return p if scores.sigmoids else np.hstack([1 - p, p])

    @property
    def parameters(self) -> Record:
        if self.curves:
            return Record(curves=[{"logits": x, "probabilities": y} for x, y in self.curves])
        if self.method == "platt":
            return Record(slope=self.slope, intercept=self.bias)
        temperature = Record(temperature=1 / float(self.slope[0]))
        return temperature if self.method == "temperature" else Record(temperature, bias=self.bias)

    @property
    def code(self) -> str:
        """Python that turns the model's `logits` or `probabilities` into `calibrated`."""
        multiclass = self.head.task == "multiclass"
        two_columns = self.head.task == "binary" and self.head.width == 2
        if self.head.kind == "logits":
            z = "logits[:, 1] - logits[:, 0]" if two_columns else "logits"
        elif two_columns:
            z = "np.diff(np.log(np.maximum(probabilities, 2.22e-16)))[:, 0]"
        elif multiclass:
            z = "np.log(np.maximum(probabilities, 2.22e-16))"
        else:
            z = "logit(probabilities).clip(-36.04, 36.04)"
        if self.curves:
            steps = [
                f"np.interp(z{f'[:, {j}]' * (len(self.curves) > 1)}, {_list(x)}, {_list(y)})"
                for j, (x, y) in enumerate(self.curves)
            ]
            result = (
                steps[0]
                if len(steps) == 1
                else "np.column_stack([\n    " + ",\n    ".join(steps) + ",\n])"
            )
        else:
            scaled = (
                f"z * {_list(self.slope)}"
                if self.method == "platt"
                else f"z / {1 / self.slope[0]:.5g}"
            )
            scaled += "" if self.method == "temperature" else f" + {_list(self.bias)}"
            result = f"softmax({scaled}, axis=1)" if multiclass else f"expit({scaled})"
        body = f"z = {z}\ncalibrated = {result}"
        if self.head.task == "binary":
            body += f"  # of the class {shorten(self.head.classes[1])!r}"
            body = (
                f"# {self.head.kind}: of one class throughout, not of the predicted one\n"
                * self.head.one_column
                + body
            )
        special = ", ".join(name for name in ("expit", "logit", "softmax") if f"{name}(" in body)
        imports = "import numpy as np\n" * (
            "np." in body
        ) + f"from scipy.special import {special}\n" * bool(special)
        return f"{imports}\n{body}"


def _list(values: Array) -> str:
    text = ", ".join(f"{value:.6g}" for value in values)
    return text if len(values) == 1 else f"[{text}]"
