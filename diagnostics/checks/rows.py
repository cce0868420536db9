"""Choosing rows, and finding the worst among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.checks.row_tables import row_table
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, largest
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables.frames import table_as_frame

WORST = 100  # how many rows a table shows, unless more are asked for


@dataclass(frozen=True)
class RowFilter:
    """Rows with a loss in nats from `low` up to `high`, of some labels or some confusions.

    A multilabel row has every label, so there a chosen label leaves no row out. It ranks them.
    """

    low: float = -math.inf
    high: float = math.inf
    labels: tuple[int, ...] = ()
    confusions: tuple[int, ...] = ()  # as `confusion_keys` gives them

    @property
    def limits_loss(self) -> bool:
        """Whether only some losses are chosen."""
        return self.low > -math.inf or self.high < math.inf

    def ranking_label(self, run: Run) -> int | None:
        """The label of a multilabel run whose own loss ranks the rows, if one is chosen."""
        if self.labels and run.head.is_multilabel:
            return self.labels[0]
        return None


@dataclass(frozen=True)
class WorstRows:
    """At `most` so many rows, the worst first, out of the number that `matched` a filter."""

    table: pd.DataFrame
    matched: int
    most: int
    ranked_by: str = "loss"  # a column

    def __add__(self, other: "WorstRows") -> "WorstRows":
        both = _worst_first(pd.concat([self.table, other.table]), self.ranked_by)
        matched = self.matched + other.matched
        return WorstRows(both.iloc[: self.most], matched, self.most, self.ranked_by)


def find_row(run: Run, row: int) -> tuple[Predictions, int]:
    """The part of the run that holds the row with this number, and its index there."""
    for part in run.parts_holding([range(row, row + 1)]):
        index = part.index_of(row)
        if index is not None:
            return part, index
    raise InputError(f"Row {row:,} is not among the rows that were scored.")


def confusion_keys(part: Predictions) -> Array:
    """One number for each row's label and predicted class: label * classes + predicted.

    Without scores no mistake is known, so each label is paired with itself.
    """
    predicted = part.details.predicted if part.head.has_scores else part.label_class
    return np.asarray(part.label_class * len(part.classes) + predicted)


def find_worst(part: Predictions, chosen: RowFilter, count: int = WORST) -> WorstRows:
    """The worst of the chosen rows, in nats."""
    indices = _chosen_indices(part, chosen)
    label = chosen.ranking_label(part)
    if label is None:
        return WorstRows(worst_among(part, indices, count), len(indices), count)
    worst = indices[largest(_losses_of_label(part, label)[indices], count)]
    table = table_as_frame(row_table(part, np.sort(worst), "nats", label))
    return WorstRows(_worst_first(table, "its_loss"), len(indices), count, "its_loss")


def _chosen_indices(part: Predictions, chosen: RowFilter) -> Array:
    keep = np.ones(len(part), bool)
    if chosen.labels and not part.head.is_multilabel:
        keep &= np.isin(part.label_class, chosen.labels, kind="sort")
    if chosen.confusions:
        keep &= np.isin(confusion_keys(part), chosen.confusions, kind="sort")
    if chosen.low > -math.inf:
        keep &= part.losses >= chosen.low
    if chosen.high < math.inf:
        keep &= part.losses < chosen.high
    return np.flatnonzero(keep)


@remembered
def _losses_of_label(part: Predictions, label: int) -> Array:
    return part.one_label(label).losses


def worst_among(part: Predictions, indices: Array, count: int, unit: Unit = "nats") -> pd.DataFrame:
    """The table of the `count` worst rows among those at these indices."""
    worst = indices[largest(part.losses[indices], count)]
    return _worst_first(table_as_frame(row_table(part, np.sort(worst), unit)), "loss")


def _worst_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values([column, "row"], ascending=[False, True], ignore_index=True)


def chosen_rows(run: Run, chosen: RowFilter, unit: Unit) -> Iterator[pa.Table]:
    """The table of all the chosen rows, in their own order and a part at a time."""
    run.require_losses("The loss of each row")
    label = chosen.ranking_label(run)
    return (row_table(part, _chosen_indices(part, chosen), unit, label) for part in run.parts())
