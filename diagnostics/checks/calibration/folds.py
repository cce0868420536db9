"""The folds on which recalibration is scored: each by a fit that never saw it."""

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.noise import assign_folds
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

FOLDS = 5  # each fit sees four fifths of the rows


@remembered
def fold_of_rows(run: Predictions) -> Array:
    """Each row's fold, of shape (rows,). A group's rows share one."""
    return assign_folds(len(run), FOLDS, run.groups)


@remembered
def filled_folds(run: Predictions) -> tuple[int, ...]:
    """The folds that have any weight. A run of few groups cannot fill them all."""
    weights = np.bincount(fold_of_rows(run), run.weights)
    return tuple(np.flatnonzero(weights).tolist())


def rows_in_fold(run: Predictions, fold: int) -> Array:
    """The indices of a fold's rows, ascending."""
    return np.flatnonzero(fold_of_rows(run) == fold)
