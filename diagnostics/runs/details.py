"""What the scores say of each row, beyond its loss."""

from dataclasses import dataclass

import numpy as np

from diagnostics.maths.arrays import Array, at_least, long_side_first, row_argmax, row_dots, row_max
from diagnostics.maths.blocks import BLOCK_CELLS
from diagnostics.maths.losses import cell_losses, row_loss
from diagnostics.maths.scores import CLIPPED_LOSS, Scores
from diagnostics.runs.head import Head

THRESHOLD = 0.5  # above it, a sigmoid predicts its label, and a soft label counts as present
_LEAST_PROBABILITY = 1e-300  # in place of 0, whose logarithm would make its product NaN


@dataclass(frozen=True)
class Details:
    """For each row: the top class, its probability, the Brier score, and its own entropy."""

    predicted: Array
    confidence: Array
    brier: Array
    entropy: Array  # the loss in nats that the row would have on average, if its scores were right


def row_details(head: Head, scores: Scores, labels: Array) -> Details:
    """In one pass over the scores."""
    count = len(labels)
    details = Details(np.empty(count, np.intp), np.empty(count), np.empty(count), np.empty(count))
    # The Brier score is a sum over the classes of a softmax, and a mean over two or over sigmoids.
    terms = 1 if head.is_multiclass else len(head.classes)

    def describe(rows: slice) -> None:
        p = long_side_first(scores.class_probabilities(rows))
        details.predicted[rows] = row_argmax(p)
        details.confidence[rows] = row_max(p)
        details.entropy[rows] = _own_entropy(p, head)
        truth = labels[rows]
        if truth.ndim == 1:
            p[np.arange(len(p)), truth] -= 1
        else:
            p -= truth
        details.brier[rows] = row_dots(p, p) / terms

    list(scores.map(describe, BLOCK_CELLS // 2))  # probabilities are float64
    return details


def _own_entropy(p: Array, head: Head) -> Array:
    if head.is_multilabel:
        return np.asarray((_summed_entropy(p) + _summed_entropy(1 - p)) / p.shape[1])
    return _summed_entropy(p)


def _summed_entropy(p: Array) -> Array:
    logs = at_least(p, _LEAST_PROBABILITY)
    return -row_dots(p, np.log(logs, out=logs))


def share_of_labels_right(scores: Scores, labels: Array) -> Array:
    """For multilabel: the share of each row's labels that are on the right side of 0.5."""

    def agreeing(rows: slice) -> Array:
        said = scores.probabilities(rows) > THRESHOLD
        return np.asarray((said == (labels[rows] > THRESHOLD)).mean(axis=1))

    return np.concatenate(list(scores.map(agreeing)))


def clipped_share_losses(scores: Scores, labels: Array) -> Array:
    """For labels of shape (rows, classes): each row's loss with every surprise clipped."""

    def clipped(rows: slice) -> Array:
        block = scores.given(rows)
        cells = cell_losses(block, labels[rows], scores.kind, scores.sigmoids, CLIPPED_LOSS)
        return row_loss(cells, scores)

    return np.concatenate(list(scores.map(clipped)))
