"""Line up the rows of two runs, and refuse runs that are not on the same rows."""

from collections.abc import Sequence

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, first
from diagnostics.runs.classes import match_names
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import cells
from diagnostics.tables.ids import match_ids
from diagnostics.text import counted, listing, quoted


def pair_rows(run: Predictions, other: Predictions, names: Sequence[str]) -> tuple[Array, str]:
    """The other run's position for each row of the first, and what they were paired by."""
    ours, theirs = _ids(run), _ids(other)
    both, skipped = f"{names[0]} and {names[1]}", run.census.skipped + other.census.skipped
    if ours is not None and theirs is not None:
        shown = [f"the scored rows of {name}" if skipped else name for name in names]
        order, paired_by = match_ids(ours, theirs, *shown), f"id {quoted(run.origin.id_column)}"
    elif run.skips_same_rows_as(other):
        order, paired_by = np.arange(len(run)), "position"
    else:
        counts = [f"{len(r):,} ({r.census.skipped:,} skipped)" for r in (run, other)]
        raise InputError(
            f"{both} differ in their rows: {counts[0]} against {counts[1]}. Score both on the "
            "same rows."
        )
    if (differing := _labels_differ(run, other, order, both)).any():
        raise InputError(
            f"The labels of {both} differ in {counted(int(differing.sum()), 'row')}, starting with "
            f"row {run.rows[first(differing)]}, when paired by {paired_by}. Score both on the same "
            "rows, with an id column if their order differs."
        )
    shares = run.weights / run.census.weight, other.weights[order] / other.census.weight
    if not np.allclose(*shares, rtol=1e-4, atol=0):
        raise InputError(f"The weights of {both} differ. Give both the same.")
    return order, paired_by


def _ids(run: Predictions) -> cells.Column | None:
    name = run.origin.id_column
    if name is None or run.extra is None or name not in run.extra.column_names:
        return None
    return run.users_columns()[name]


def _labels_differ(run: Predictions, other: Predictions, order: Array, both: str) -> Array:
    found = match_names(other.classes, run.classes)
    ours_of = np.array([found.get(name, -1) for name in other.classes])
    if run.labels.ndim == other.labels.ndim == 1:
        return np.asarray(run.labels != ours_of[other.labels[order]])
    if run.labels.shape != other.labels.shape or ours_of.min() < 0:
        raise InputError(
            f"{both} have different labels: {listing(run.classes)} against "
            f"{listing(other.classes)}. Compare runs of one task."
        )
    return np.asarray(abs(run.labels[:, ours_of] - other.labels[order]).max(axis=1) > 1e-6)
