"""Whether a matrix of labels flags independent labels, or shares one unit among classes."""

import numpy as np

from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.probabilities import rounding_explains
from diagnostics.maths.scores import Kind

_TASKS = ("multiclass", "multilabel")
_STRAY_ROWS = 0.01  # so few rows of another sort are mistakes, and change nothing
_SUMMING_ROWS = 0.9  # sigmoids never sum to 1 in so many rows


def is_multilabel(labels: Array, scores: Array, kind: Kind, task: str | None) -> bool:
    """Judged from some rows of both, of shape (rows, classes), unless `task` says."""
    if task is not None:
        if task not in _TASKS:
            raise InputError(f"The task is 'multiclass' or 'multilabel', not {task!r}.")
        return task == "multilabel"

    labels = labels[(labels >= 0).all(axis=1)].astype(np.float64)
    if _are_votes_of_one_panel(labels):
        return False

    scores = scores[np.isfinite(scores).all(axis=1)]
    softmaxed = kind == "probabilities" and _share(rounding_explains(scores)) > _SUMMING_ROWS
    sum_to_one = rounding_explains(labels)
    if kind == "probabilities" and not softmaxed and _share(sum_to_one) == 1:
        question = (
            "Each row has one label, but its probabilities do not sum to 1. Are they independent "
            "sigmoids (multilabel), or one softmax whose rows must be rescaled (multiclass)?"
        )
        raise AmbiguousInputError(question, "task", _TASKS)

    are_counts = _share(labels.max(axis=1) > 1) > _STRAY_ROWS
    if _share(sum_to_one) > 1 - _STRAY_ROWS or are_counts:
        return False
    if softmaxed:
        question = (
            "Some rows have several labels or none, yet the probabilities sum to 1. Are the "
            "labels votes for one class (multiclass), or independent (multilabel)?"
        )
        raise AmbiguousInputError(question, "task", _TASKS)
    return True


def _are_votes_of_one_panel(labels: Array) -> bool:
    """Whether every labelled row has the same number of votes, and some class gets several."""
    if labels.max(initial=0) <= 1:
        return False
    sums = labels.sum(axis=1)
    return bool((sums[sums > 0] == sums.max()).all())


def _share(rows: Array) -> float:
    return int(np.count_nonzero(rows)) / max(len(rows), 1)
