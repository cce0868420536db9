"""Tables of rows: the label, the prediction and the loss, beside the user's own columns."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.maths.arrays import Array, flat_positions, largest
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered

_AXIS_NAMES = {
    2: ("sample", "position"),
    3: ("sample", "pixel_row", "pixel_column"),
    4: ("sample", "slice", "pixel_row", "pixel_column"),
}
WORST = 100  # how many rows a table shows, unless more are asked for


@dataclass(frozen=True)
class RowFilter:
    """Losses in nats from `low` up to `high`, for some labels or some confusions."""

    low: float = -math.inf
    high: float = math.inf
    labels: tuple[int, ...] = ()
    confusions: tuple[int, ...] = ()  # as `confusion_keys` gives them


@dataclass(frozen=True)
class WorstRows:
    """At `most` so many rows, the worst first, out of the number that `matched` a filter."""

    table: pd.DataFrame
    matched: int
    most: int

    def __add__(self, other: "WorstRows") -> "WorstRows":
        both = _worst_first(pd.concat([self.table, other.table]))
        return WorstRows(both.iloc[: self.most], self.matched + other.matched, self.most)


def confusion_keys(part: Predictions) -> Array:
    """One number for each row's label and predicted class: label * classes + predicted."""
    return np.asarray(part.label_class * len(part.classes) + part.details.predicted)


def find_worst(part: Predictions, chosen: RowFilter, count: int = WORST) -> WorstRows:
    """The worst of the chosen rows, in nats. For multilabel, a chosen label's own loss counts."""
    shown = part
    keep = np.ones(len(part), bool)
    if chosen.labels and part.head.is_multilabel:
        shown = _one_label(part, chosen.labels[0])
    elif chosen.labels:
        keep &= np.isin(part.label_class, chosen.labels, kind="sort")
    if chosen.confusions:
        keep &= np.isin(confusion_keys(part), chosen.confusions, kind="sort")
    if chosen.low > -math.inf:
        keep &= part.losses >= chosen.low
    if chosen.high < math.inf:
        keep &= part.losses < chosen.high
    positions = np.flatnonzero(keep)
    return WorstRows(worst_among(shown, positions, count), len(positions), count)


@remembered
def _one_label(part: Predictions, column: int) -> Predictions:
    return part.one_label(column)


def worst_among(
    part: Predictions, positions: Array, count: int, unit: Unit = "nats"
) -> pd.DataFrame:
    """The table of the `count` worst rows among those at these positions."""
    worst = positions[largest(part.losses[positions], count)]
    return _worst_first(row_table(part, np.sort(worst), unit).to_pandas())


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["loss", "row"], ascending=[False, True], ignore_index=True)


def all_rows(run: Run, unit: Unit) -> Iterator[pa.Table]:
    """The table of every row, a part at a time."""
    run.require_losses("The loss of each row")
    return (row_table(part, np.arange(len(part)), unit) for part in run.parts())


def row_table(part: Predictions, ascending: Array, unit: Unit) -> pa.Table:
    """The table of the rows at these positions, with their loss in `unit`."""
    columns = {"row": part.rows[ascending], "loss": part.losses[ascending] * per_nat(unit)}
    if part.head.is_multilabel:
        columns |= _worst_label(part, ascending)
    else:
        columns |= _label_and_prediction(part, ascending)
    return with_users_columns(part, ascending, columns)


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
    ours = ours | _coordinates(part, ascending)
    columns = dict(ours)
    theirs = part.users_columns(ascending)
    for name, column in zip(theirs.column_names, theirs.columns, strict=True):
        is_taken = name in ours or name in reserved
        columns[f"{name} (file)" if is_taken else name] = column
    return pa.table(columns)


def _coordinates(part: Predictions, ascending: Array) -> dict[str, Array]:
    """Where rows stand in an array of sequences or images. A table's rows have no such columns."""
    axes = len(part.origin.shape)
    if axes < 2:
        return {}
    numbered = tuple(f"axis_{axis}" for axis in range(axes))
    along_axes = part.coordinates(part.rows[ascending])
    return dict(zip(_AXIS_NAMES.get(axes, numbered), along_axes, strict=True))


def _label_and_prediction(part: Predictions, ascending: Array) -> dict[str, Array]:
    labels = part.label_class[ascending]
    columns = {
        "label": class_names(part, labels),
        "predicted": class_names(part, part.details.predicted[ascending]),
        "confidence": part.details.confidence[ascending],
    }
    if part.has_soft_labels:
        columns["label_share"] = part.labels[ascending, labels]
    else:
        columns["p_label"] = np.exp(-part.losses[ascending])
    return columns


def _worst_label(part: Predictions, ascending: Array) -> dict[str, Array]:
    scores = part.scores.take(ascending)
    truth = part.labels[ascending]
    worst = np.empty(len(ascending), np.intp)
    probability = np.empty(len(ascending))

    def find(rows: slice) -> None:
        losses = cell_losses(scores.given(rows), truth[rows], scores.kind, sigmoids=True)
        worst[rows] = losses.argmax(axis=1)
        p = scores.probabilities(rows)
        probability[rows] = p.take(flat_positions(p, worst[rows]))

    list(scores.map(find))
    return {
        "worst_label": class_names(part, worst),
        "its_truth": truth[np.arange(len(worst)), worst],
        "its_probability": probability,
    }
