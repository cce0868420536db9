"""The rows on which a shifted prior of a multiclass run is looked for.

The fits take many steps, so they are made on a sample, which one pass draws from a stream too.
"""

from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.losses import class_mass
from diagnostics.maths.scores import Scores
from diagnostics.maths.temperature import ROWS_PER_BIAS, SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

MOST_CLASSES = 1_500  # the sample's size grows with the square of their number
_SAMPLE_ROWS = 30_000  # they settle the biases of a few classes to about 0.03
_GOLDEN_RATIO = 0.6180339887498949  # its multiples fall evenly between whole numbers


class _Rows(NamedTuple):
    """Lists of arrays, so that parts merge."""

    logits: list[Array]
    labels: list[Array]
    weights: list[Array]


def draw_sample(run: Run, shares: Array) -> SoftmaxFit:
    """About equally many rows of each class, weighted back to these `shares` of the labels."""
    classes = len(shares)
    rows_per_class = max(_SAMPLE_ROWS / classes, ROWS_PER_BIAS)
    chances = rows_per_class / np.maximum(shares * run.census.rows, rows_per_class)
    if run.census.rows <= _SAMPLE_ROWS:
        chances = np.ones(classes)
    logits, labels, weights = map(np.concatenate, run.add_up(_sampled_rows, chances))

    if labels.ndim == 1:
        weights *= shares[labels] / class_mass(labels, weights, classes)[labels]
    return SoftmaxFit(Scores(logits, "logits", sigmoids=False), labels, weights / weights.mean())


def _sampled_rows(part: Predictions, chances: Array) -> _Rows:
    """A row's number decides whether it is drawn, so it does not matter how the run is cut up."""
    chance = chances[part.label_class]
    is_drawn = (part.rows * _GOLDEN_RATIO) % 1 < chance
    indices = np.flatnonzero(is_drawn & (part.weights > 0))
    scores = part.scores.take(indices)
    weights = part.weights[indices] / chance[indices]
    return _Rows(list(scores.map(scores.logits)), [part.labels[indices]], [weights])
