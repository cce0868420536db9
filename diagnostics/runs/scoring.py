"""Check and score rows whose meaning is settled, and set aside those that do not count."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.maths.arrays import Array, first, renumbering
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import Scores, Seal
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LABELLED

_MOST_WEIGHT = 1e100  # its square must not overflow


@dataclass(frozen=True)
class GivenRows:
    """All rows as they were given, with their labels encoded. Each array has an entry a row."""

    labels: Array
    status: Array  # LABELLED, UNLABELLED or IGNORED
    scores: Array  # of shape (..., columns)
    losses: Array | None = None  # in nats, where they are given and `scores` has no columns
    weights: Array | None = None
    groups: Array | None = None  # a whole number of at least 0, shared by rows that belong together
    extra: pa.Table | None = None  # the user's other columns
    numbers: Array | None = None  # in the source, if these are not all its rows
    top_class: Array | None = None  # where the scores are its confidence
    seal: Seal | None = None  # where the scores are the caller's own array


class Scored(NamedTuple):
    """The scores of some rows, and their losses in nats."""

    scores: Scores
    losses: Array


def score_labelled_rows(head: Head, given: GivenRows) -> Scored:
    """The rows that have a label. One with a missing score has a loss of NaN."""
    labelled = given.status == LABELLED
    kept = None if labelled.all() else np.flatnonzero(labelled)
    scores = Scores(given.scores, head.kind, head.sigmoids, kept, seal=given.seal)
    if given.losses is not None:
        return Scored(scores, rows_of(given.losses, kept))
    truth = given.labels
    if given.top_class is not None:
        truth = given.labels == given.top_class
    with renumbering(kept):
        return Scored(scores, row_losses(scores, rows_of(truth, kept)))


def no_scores(rows: int) -> Array:
    """The scores of rows that have just a loss: a matrix without columns."""
    return np.empty((rows, 0))


def checked_weights(given: Array, kept: Array | None) -> Array:
    """The weights of the kept rows, as float64."""
    weights = rows_of(given, kept).astype(np.float64, copy=False)
    if weights.min(initial=0) >= 0 and weights.max(initial=0) < _MOST_WEIGHT:
        return weights
    row = first(~((weights >= 0) & (weights < _MOST_WEIGHT)))
    problem = (
        f"the weight {weights[row]:g} is not a number of at least 0 and below 1e100. Correct it."
    )
    with renumbering(kept):
        raise RowError(row, "weights", problem)


def rows_of(values: Array, kept: Array | None) -> Array:
    """The kept rows. None keeps all, without a copy."""
    return values if kept is None else values[kept]
