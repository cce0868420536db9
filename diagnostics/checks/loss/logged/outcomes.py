"""A block of any run as plain choices between classes, so that each formula is written once."""

from dataclasses import dataclass

import numpy as np

from diagnostics.maths.arrays import Array, dot, row_sums
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import log_sum_exp, softplus
from diagnostics.maths.scores import Scores
from diagnostics.runs.predictions import Predictions


@dataclass(frozen=True)
class Outcomes:
    """A row for each softmax. A sigmoid is one over two classes, so a multilabel row has several.

    A hard label lists just its own class with a share of 1. A soft one lists all classes.
    """

    surprises: Array  # (rows, classes), in nats
    p: Array  # (rows, classes)
    classes: Array  # (rows, listed)
    shares: Array  # (rows, listed)
    weights: Array  # (rows,): the sigmoids of a multilabel row share its weight

    def at_labels(self, cells: Array) -> Array:
        """The cells of the listed classes: (rows, classes) to (rows, listed)."""
        return np.take_along_axis(cells, self.classes, axis=1)

    def total(self, values: Array) -> float:
        """The weighted sum of a value for each row."""
        return dot(self.weights, np.where(self.weights > 0, values, 0))

    def total_at_labels(self, values: Array) -> float:
        """The weighted sum of values of shape (rows, listed), each for its share of the label."""
        return self.total(row_sums(weigh(self.shares, values)))

    def cross_entropy(self, logits: Array) -> float:
        """The summed loss that these labels have under logits of shape (rows, classes)."""
        return self.total_at_labels(log_sum_exp(logits)[:, None] - self.at_labels(logits))


def outcomes_of(part: Predictions, rows: slice) -> Outcomes:
    """The outcomes of these rows."""
    labels = part.labels[rows]
    weights = part.weights[rows]
    if part.head.is_multilabel:
        width = part.head.width
        weights = np.repeat(weights / width, width)
        labels = labels.ravel()
        if part.has_soft_labels:
            labels = np.stack([1 - labels, labels], axis=1)

    if labels.ndim == 1:
        classes = labels[:, None].astype(np.intp)
        shares = np.ones(classes.shape)
    else:
        classes = np.broadcast_to(np.arange(labels.shape[1]), labels.shape)
        shares = labels.astype(np.float64)
    surprises = surprises_of(part.scores, rows)
    return Outcomes(surprises, np.exp(-surprises), classes, shares, weights)


def surprises_of(scores: Scores, rows: slice) -> Array:
    """-log p of each class, as float64: a row for each softmax, or for each sigmoid."""
    given = scores.given(rows).astype(np.float64)
    if scores.sigmoids:
        given = given.reshape(-1, 1)
    if scores.kind == "probabilities":
        p = given.clip(0, 1)
        return surprise(np.hstack([1 - p, p]) if scores.sigmoids else p)
    if scores.sigmoids:
        return softplus(np.hstack([given, -given]))
    return np.asarray(log_sum_exp(given)[:, None] - given)
