"""Tables of rows: the label, the prediction and the loss, beside the user's own columns."""

from collections.abc import Container, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.maths.arrays import Array, flat_indices
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.labels import IGNORED, LABELLED, UNLABELLED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables import cells

_AXIS_NAMES = {
    2: ("sample", "position"),
    3: ("sample", "pixel_row", "pixel_column"),
    4: ("sample", "slice", "pixel_row", "pixel_column"),
}
_WHY_SKIPPED = {IGNORED: "ignored label", UNLABELLED: "no label", LABELLED: "missing score"}
# The numbers that the checks work out for a row. Any others in a table of rows are the user's.
_FIGURES = (
    *("loss", "confidence", "p_label", "label_share", "p_suggested"),
    *("its_loss", "its_truth", "its_probability"),
    *("change", "first_loss", "second_loss", "mean_loss"),
)


def lists_rows(table: pd.DataFrame) -> bool:
    """Whether a table lists rows of a run, and not figures about them."""
    return "row" in table


def is_users_column(table: pd.DataFrame, name: str) -> bool:
    """Whether a column of numbers came with the run, so that it must not be rounded."""
    return lists_rows(table) and name not in _FIGURES


def all_rows(run: Run, unit: Unit) -> Iterator[pa.Table]:
    """The table of every row, a part at a time. A row that does not count says why."""
    run.require_losses("The loss of each row")
    return (_with_skipped_rows(part, unit) for part in run.all_parts())


def _with_skipped_rows(part: Predictions, unit: Unit) -> pa.Table:
    indices = np.arange(len(part))
    offsets = part.scores.offsets(indices)
    is_skipped = np.ones(len(part) + len(part.skipped_rows), bool)
    is_skipped[offsets] = False

    numbers = np.empty(len(is_skipped), np.int64)
    numbers[offsets] = part.rows
    numbers[is_skipped] = part.skipped_rows
    figures = pa.table(_figures(part, indices, unit))
    if is_skipped.any():
        figures = figures.take(_places_among(~is_skipped))
    reasons = pa.array(_WHY_SKIPPED.values(), pa.string())
    which = pc.index_in(part.skipped_status, pa.array(list(_WHY_SKIPPED)))

    ours = {"row": numbers, **dict(zip(figures.column_names, figures.columns, strict=True))}
    ours["skipped"] = reasons.take(which).take(_places_among(is_skipped))
    theirs = pa.table({}) if part.extra is None else part.extra
    return _side_by_side(ours | _coordinates(part, numbers), _with_guesses_named(part, theirs))


def _places_among(is_member: Array) -> pa.Array:
    """Each member's place among the members, and null for the others."""
    return pa.array(np.cumsum(is_member) - 1, mask=~is_member)


def row_table(
    part: Predictions,
    ascending: Array,
    unit: Unit,
    label: int | None = None,
    *,
    leading: dict[str, Array] | None = None,
) -> pa.Table:
    """The table of the rows at these indices, with their loss in `unit`.

    A multilabel row also shows one of its labels: this one, or else its worst. A check's own
    `leading` columns follow the row's number.
    """
    columns = {"row": part.rows[ascending]} | (leading or {})
    columns |= _figures(part, ascending, unit, label)
    return with_users_columns(part, ascending, columns)


def _figures(
    part: Predictions, ascending: Array, unit: Unit, label: int | None = None
) -> dict[str, Array]:
    columns = {"loss": part.losses[ascending] * per_nat(unit)}
    if part.head.is_multilabel:
        return columns | _one_label(part, ascending, unit, label)
    if part.head.has_labels:
        columns["label"] = class_names(part, part.label_class[ascending])
    if part.head.has_scores:
        columns |= _prediction(part, ascending)
    return columns


def class_names(run: Run, indices: Array) -> pa.Array:
    """The name of each class index."""
    return _all_class_names(run).take(indices)


@remembered
def _all_class_names(run: Run) -> pa.Array:
    return pa.array(run.classes, pa.string())


def with_users_columns(
    part: Predictions, ascending: Array, ours: dict[str, Array], reserved: Container[str] = ()
) -> pa.Table:
    """Our columns, the rows' coordinates, and the user's columns, marked if their name is taken."""
    ours = ours | _coordinates(part, part.rows[ascending])
    theirs = _with_guesses_named(part, part.users_columns(ascending))
    return _side_by_side(ours, theirs, reserved)


def _with_guesses_named(run: Run, theirs: pa.Table) -> pa.Table:
    """The model's best guesses are spelled as the labels are: " The" for "ĠThe"."""
    name = run.origin.sequences.expected if run.origin.sequences else None
    vocabulary = run.head.vocabulary
    if vocabulary is None or name not in theirs.column_names:
        return theirs
    slots, guesses = cells.factorize(theirs[name])
    named = pa.array(map(vocabulary.name_of, guesses), pa.string()).take(slots)
    return theirs.set_column(theirs.column_names.index(name), name, named)


def _side_by_side(
    ours: dict[str, Array], theirs: pa.Table, reserved: Container[str] = ()
) -> pa.Table:
    columns = dict(ours)
    for name, column in zip(theirs.column_names, theirs.columns, strict=True):
        is_taken = name in ours or name in reserved
        columns[f"{name} (file)" if is_taken else name] = column
    return pa.table(columns)


def _coordinates(part: Predictions, numbers: Array) -> dict[str, Array]:
    """Where rows stand in an array of sequences or images. A table's rows have no such columns."""
    axes = len(part.origin.shape)
    if axes < 2:
        return {}
    numbered = tuple(f"axis_{axis}" for axis in range(axes))
    names = _AXIS_NAMES.get(axes, numbered)
    if part.has_sequences and part.head.vocabulary is not None:
        names = ("document", "position")
    return dict(zip(names, part.coordinates(numbers), strict=True))


def _prediction(part: Predictions, ascending: Array) -> dict[str, Array]:
    labels = part.label_class[ascending]
    columns = {
        "predicted": class_names(part, part.details.predicted[ascending]),
        "confidence": part.details.confidence[ascending],
    }
    if part.has_soft_labels:
        columns["label_share"] = part.labels[ascending, labels]
    else:
        columns["p_label"] = np.exp(-part.losses[ascending])
    return columns


def _one_label(
    part: Predictions, ascending: Array, unit: Unit, label: int | None
) -> dict[str, Array]:
    scores = part.scores.take(ascending)
    shown = np.empty(len(ascending), np.intp)
    loss = np.empty(len(ascending))
    probability = np.empty(len(ascending))

    def find(rows: slice) -> None:
        truth = part.labels[ascending[rows]]
        losses = cell_losses(scores.given(rows), truth, scores.kind, sigmoids=True)
        shown[rows] = losses.argmax(axis=1) if label is None else label
        cells = flat_indices(losses, shown[rows])
        loss[rows] = losses.take(cells)
        probability[rows] = scores.probabilities(rows).take(cells)

    list(scores.map(find))
    return {
        "worst_label" if label is None else "label": class_names(part, shown),
        "its_loss": loss * per_nat(unit),
        "its_truth": part.labels[ascending, shown],
        "its_probability": probability,
    }
