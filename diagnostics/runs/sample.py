"""Some rows of a run, in memory, for work that needs more than sums but not every row."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.runs.labels import LABELLED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.runs.scoring import GivenRows

_USUAL_CELLS = 2**20  # a million rows of one score: rare events need many
# With very many classes, it takes more cells to have rows enough for a test.
_WANTED_ROWS = 1_000
_MOST_CELLS = 2**24
_LEAST_ROWS = 100  # a draw of fewer might hold none


def sample_of(run: Run) -> Predictions:
    """Rows at random, or all if they are few. They are the same whether it is streamed or not."""
    if isinstance(run, Predictions) and _share_to_draw(run) >= 1:
        return run
    return _drawn(run)


def _share_to_draw(run: Run) -> float:
    width = max(run.head.width, 1)  # a row without scores has its loss
    rows = max(_USUAL_CELLS // width, min(_WANTED_ROWS, _MOST_CELLS // width), _LEAST_ROWS)
    return rows / run.census.rows


@remembered
def _drawn(run: Run) -> Predictions:
    parts = run.add_up(_draw_from, _share_to_draw(run))
    joined: dict[str, Any] = {}
    for field in fields(GivenRows):
        arrays = [getattr(part, field.name) for part in parts]
        if arrays[0] is not None:
            joined[field.name] = _concatenated(arrays)
    return Predictions.score(run.head, run.origin, GivenRows(**joined))


def _concatenated(arrays: list[Array]) -> Array:
    """One part's soft labels may all be 0 or 1, and so be held as classes."""
    if len(arrays) == 1:  # spares a second copy of the scores
        return arrays[0]
    matrices = [array for array in arrays if array.ndim > 1]
    if matrices:
        classes = np.arange(matrices[0].shape[1])
        arrays = [array if array.ndim > 1 else array[:, None] == classes for array in arrays]
    return np.concatenate(arrays)


def _draw_from(part: Predictions, share: float) -> list[GivenRows]:
    lots = pd.util.hash_array(part.rows) / 2.0**64  # a row's number decides, not its part
    indices = np.flatnonzero((lots < share) & (part.weights > 0))
    if not len(indices):
        return []
    given = GivenRows(
        labels=part.labels[indices],
        status=np.full(len(indices), LABELLED, np.int8),
        scores=part.scores.take(indices).given(slice(None)),
        losses=None if part.head.has_scores else part.losses[indices],
        weights=part.weights[indices] if part.is_weighted else None,
        groups=None if part.groups is None else part.groups[indices],
        numbers=part.rows[indices],
    )
    return [given]
