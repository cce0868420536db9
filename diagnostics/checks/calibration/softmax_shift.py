"""What a bias for each class, a temperature, or both would do for a multiclass run.

The fits take many steps, so they are made on a sample, which one pass draws from a stream too.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, column_sums, dot, row_dots, row_max, row_sums
from diagnostics.maths.inference import effective_rows
from diagnostics.maths.losses import class_mass
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

MOST_CLASSES = 1_500  # the sample's size grows with the square of their number
ROWS_PER_BIAS = 10  # with fewer rows a class, the biases would mostly fit noise
_SAMPLE_ROWS = 30_000  # they settle the biases of a few classes to about 0.03
_GOLDEN_RATIO = 0.6180339887498949  # its multiples fall evenly between whole numbers
_BIAS_PENALTY = 0.05  # in rows: it keeps the bias of a class with no rows finite
_LEAST_SLOPE = 1e-3
_CLOSE_ENOUGH = 0.02  # standard errors from the best fit
_MOST_STEPS = 60


class Fit(NamedTuple):
    """The map softmax(slope * logits + bias), and its mean loss in nats."""

    slope: float
    bias: Array
    loss: float


class _Rows(NamedTuple):
    """Lists of arrays, so that parts merge."""

    logits: list[Array]
    labels: list[Array]
    weights: list[Array]


@dataclass(frozen=True)
class Sample:
    """Rows that stand for a whole run."""

    logits: Array  # (rows, classes), less their row's greatest
    weights: Array  # (rows,), with a mean of 1
    mass: Array  # (classes,): the weight of each class's labels
    own_logits: float  # the weighted sum of the logits of the true classes

    @property
    def rows(self) -> float:
        """How many equally weighted rows it is worth."""
        return effective_rows(float(self.weights.sum()), dot(self.weights, self.weights))

    def as_given(self) -> Fit:
        """The map that changes nothing."""
        bias = np.zeros(len(self.mass))
        loss, _ = self._loss_and_gradient(1.0, bias)
        return Fit(1.0, bias, loss / len(self.weights))

    def fit(self, start: Fit, *, slope: bool, bias: bool) -> Fit:
        """The best map that differs from `start` only in its slope, its bias, or both."""
        from scipy.optimize import minimize

        # Parameters that are scaled to about their standard errors take few steps.
        scales = np.sqrt(np.append(len(self.weights), self.mass / 3 + 1))
        is_free = np.append(slope, np.full(len(self.mass), bias))

        def objective(scaled: Array) -> tuple[float, Array]:
            point = scaled / scales
            loss, gradient = self._loss_and_gradient(point[0], point[1:])
            return loss, gradient * is_free / scales

        bounds = [(_LEAST_SLOPE * scales[0], None)] + [(None, None)] * len(self.mass)
        first = np.append(start.slope, start.bias) * scales
        found = minimize(
            objective,
            first,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"gtol": _CLOSE_ENOUGH, "maxiter": _MOST_STEPS},
        )
        best = found.x / scales
        return Fit(float(best[0]), best[1:], float(found.fun) / len(self.weights))

    def _loss_and_gradient(self, slope: float, bias: Array) -> tuple[float, Array]:
        shares = self.logits * slope
        shares += bias
        top = row_max(shares)
        shares -= top[:, None]
        np.exp(shares, out=shares)
        sums = row_sums(shares)

        loss = dot(self.weights, np.log(sums) + top)
        loss -= slope * self.own_logits + dot(self.mass, bias)
        by_slope = dot(self.weights / sums, row_dots(shares, self.logits)) - self.own_logits
        by_bias = column_sums(self.weights / sums, shares) - self.mass + 2 * _BIAS_PENALTY * bias
        return loss + _BIAS_PENALTY * dot(bias, bias), np.append(by_slope, by_bias)


def draw_sample(run: Run, shares: Array) -> Sample:
    """About equally many rows of each class, weighted back to these `shares` of the labels."""
    classes = len(shares)
    rows_per_class = max(_SAMPLE_ROWS / classes, ROWS_PER_BIAS)
    chances = rows_per_class / np.maximum(shares * run.census.rows, rows_per_class)
    if run.census.rows <= _SAMPLE_ROWS:
        chances = np.ones(classes)
    logits, labels, weights = map(np.concatenate, run.add_up(_sampled_rows, chances))

    if labels.ndim == 1:
        own_logits = logits[np.arange(len(labels)), labels]
        weights *= shares[labels] / class_mass(labels, weights, classes)[labels]
    else:
        own_logits = row_dots(logits, labels)
    weights /= weights.mean()
    return Sample(logits, weights, class_mass(labels, weights, classes), dot(weights, own_logits))


def _sampled_rows(part: Predictions, chances: Array) -> _Rows:
    """A row's number decides whether it is drawn, so it does not matter how the run is cut up."""
    chance = chances[part.label_class]
    is_drawn = (part.rows * _GOLDEN_RATIO) % 1 < chance
    positions = np.flatnonzero(is_drawn & (part.weights > 0))
    scores = part.scores.take(positions)

    def of_block(rows: slice) -> Array:
        logits = scores.logits(rows).astype(np.float64)
        return np.asarray(logits - row_max(logits)[:, None])

    weights = part.weights[positions] / chance[positions]
    return _Rows(list(scores.map(of_block)), [part.labels[positions]], [weights])
