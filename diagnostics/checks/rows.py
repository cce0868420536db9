"""Tables of rows: the label, the prediction and the loss, beside the user's own columns."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.losses import cell_losses
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.tables.cells import take_rows

WORST = 100


@dataclass(frozen=True)
class RowFilter:
    """Losses in nats from `low` up to `high`, for some labels or some (label, predicted) pairs."""

    low: float = -math.inf
    high: float = math.inf
    labels: tuple[int, ...] = ()
    pairs: tuple[int, ...] = ()  # label * classes + predicted


@dataclass(frozen=True)
class WorstRows:
    table: pd.DataFrame
    matched: int
    most: int

    def __add__(self, other: "WorstRows") -> "WorstRows":
        both = _worst_first(pd.concat([self.table, other.table])).head(self.most)
        return WorstRows(both, self.matched + other.matched, self.most)


def find_worst(part: Predictions, chosen: RowFilter, count: int = WORST) -> WorstRows:
    shown, masks = part, []
    if chosen.labels and part.head.task == "multilabel":
        shown = part.remember("label", chosen.labels[0], lambda: part.one_label(chosen.labels[0]))
    elif chosen.labels:
        masks.append(np.isin(part.label_class, chosen.labels, kind="sort"))
    if chosen.pairs:
        keys = part.label_class * len(part.classes) + part.details.predicted
        masks.append(np.isin(keys, chosen.pairs, kind="sort"))
    if chosen.low > -math.inf:
        masks.append(part.losses >= chosen.low)
    if chosen.high < math.inf:
        masks.append(part.losses < chosen.high)
    positions = np.flatnonzero(np.logical_and.reduce(masks)) if masks else np.arange(len(part))
    return WorstRows(worst_among(shown, positions, count), len(positions), count)


def worst_among(
    part: Predictions, positions: Array, count: int, unit: Unit = "nats"
) -> pd.DataFrame:
    top = positions[largest(part.losses[positions], count)]
    return _worst_first(row_table(part, np.sort(top), unit).to_pandas())


def largest(values: Array, count: int) -> Array:
    """The positions of the largest values, largest first. Among equals the earlier one wins."""
    if len(values) > count:
        bar = np.partition(values, -count)[-count]
        at = np.concatenate([np.flatnonzero(values > bar), np.flatnonzero(values == bar)[:count]])
    else:
        at = np.arange(len(values))
    return np.asarray(at[np.argsort(-values[at], kind="stable")][:count])


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["loss", "row"], ascending=[False, True], ignore_index=True)


def all_rows(run: Run, unit: Unit) -> Iterator[pa.Table]:
    run.require_losses("The loss of each row")
    return (row_table(part, np.arange(len(part)), unit) for part in run.parts())


def row_table(part: Predictions, ascending: Array, unit: Unit) -> pa.Table:
    columns = {"row": part.rows[ascending], "loss": part.losses[ascending] * per_nat(unit)}
    if part.head.task == "multilabel":
        return with_users_columns(part, ascending, columns | _worst_label(part, ascending))
    columns |= {
        "label": class_names(part, part.label_class[ascending]),
        "predicted": class_names(part, part.details.predicted[ascending]),
        "confidence": part.details.confidence[ascending],
    }
    if part.labels.ndim == 1:
        columns["p_label"] = np.exp(-part.losses[ascending])
    else:
        columns["label_share"] = part.labels[ascending, part.label_class[ascending]]
    return with_users_columns(part, ascending, columns)


def class_names(run: Run, indices: Array) -> pa.Array:
    return run.remember("names", None, lambda: pa.array(run.classes, pa.string())).take(indices)


def with_users_columns(
    part: Predictions, ascending: Array, ours: dict[str, Array], reserved: Container[str] = ()
) -> pa.Table:
    columns = dict(ours)
    if part.extra is not None:
        theirs = take_rows(part.extra, part.in_source(ascending))
        for name, column in zip(theirs.column_names, theirs.columns, strict=True):
            columns[f"{name} (file)" if name in ours or name in reserved else name] = column
    return pa.table(columns)


def _worst_label(part: Predictions, ascending: Array) -> dict[str, Array]:
    scores, truth = replace(part.scores, kept=part.in_source(ascending)), part.labels[ascending]
    worst, p = np.empty(len(ascending), np.intp), np.empty(len(ascending))

    def find(rows: slice) -> None:
        worst[rows] = cell_losses(scores.given(rows), truth[rows], scores.kind, True).argmax(axis=1)
        p[rows] = np.take_along_axis(scores.probabilities(rows), worst[rows, None], axis=1)[:, 0]

    list(scores.map(find))
    return {
        "worst_label": class_names(part, worst),
        "its_truth": truth[np.arange(len(worst)), worst],
        "its_probability": p,
    }
