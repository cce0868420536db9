"""Is one run's loss really lower than another's, on the same rows?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.checks.calibration import miscalibration_loss
from diagnostics.checks.compare.alignment import (
    Alignment,
    align,
    comparable,
    distinct_names,
    have_scores,
    in_memory,
    short_names,
)
from diagnostics.checks.compare.coincidence import coincidence
from diagnostics.checks.compare.pieces import on_shared_pieces
from diagnostics.checks.compare.verdict import WORSE, Contest, Side
from diagnostics.checks.findings import Finding, gravest_first
from diagnostics.checks.loss import check_loss
from diagnostics.checks.result import Result, defined
from diagnostics.checks.row_tables import class_names, with_users_columns
from diagnostics.checks.sequences import Breakdown
from diagnostics.maths.arrays import Array, largest, ratio
from diagnostics.maths.inference import Interval, Mean
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables.frames import table_as_frame

BY_TEXT = "text"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result):
    """`difference` is the second run's loss minus the first one's, in `unit`.

    Where a loss is infinite, `interval` and `p_value` describe `clipped_difference`. `winner` is
    one of `sources`, or None.
    """

    KEYS: ClassVar[tuple[str, ...]] = (
        "sources",
        "readings",
        "rows",
        "groups",
        "paired_by",
        "losses",
        "bits_per_byte",
        "difference",
        "clipped_difference",
        "interval",
        "p_value",
        "winner",
        "calibration_difference",
    )

    runs: tuple[Predictions, Predictions]
    order: Array  # the second run's index for each of the first one's rows
    changes: Array  # of each of those rows' loss, in nats and clipped
    sources: tuple[str, str]
    readings: tuple[str, str]
    rows: int
    groups: int | None
    paired_by: str
    losses: tuple[float, float]
    difference: float | None
    clipped_difference: float
    interval: Interval | None
    p_value: float | None
    winner: str | None
    bytes_a_piece: float | None  # where the runs differ in their tokens, and a row is a piece

    @property
    def is_worse(self) -> bool:
        """Whether the second run's loss is significantly higher, or it alone is infinite."""
        return any(finding.kind is WORSE for finding in self.findings)

    @property
    def bits_per_byte(self) -> tuple[float | None, ...]:
        """Of each run, where it is a text whose bytes are known."""
        return tuple(check_loss(run, trained=False).bits_per_byte for run in self.runs)

    @property
    def sequences(self) -> Breakdown | None:
        """The changes by document and by position, if the first run's rows stand in sequences."""
        first, second = self.runs
        return Breakdown(_as_changes(first, second), self.unit) if first.has_sequences else None

    def losses_of_row(self, row: int) -> tuple[float, float]:
        """Both losses in nats of the row with this number in the first run."""
        first, second = self.runs
        index = first.index_of(row)
        return float(first.losses[index]), float(second.losses[self.order[index]])

    @property
    def calibration_difference(self) -> float | None:
        """The part of the clipped difference that recalibrating both runs would remove."""
        if not have_scores(*self.runs):
            return None
        first, second = self.runs
        in_nats = miscalibration_loss(second) - miscalibration_loss(first)
        return float(in_nats) * per_nat(self.unit)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's rows, mean `change`, and `part` of the difference. Gains come first.

        It is empty if neither run gives each row's class.
        """
        first, second = self.runs
        changes = self.changes * per_nat(self.unit)
        if first.head.is_multilabel and second.head.is_multilabel:
            table = _changes_by_label(first, second, self.unit)
        elif _has_classes(first):
            table = _changes_by_class(first, changes)
        elif _has_classes(second):
            table = _changes_by_class(second, changes[np.argsort(self.order)])
        else:
            table = pd.DataFrame(columns=["class", "rows", "change", "part"])
        return table.sort_values("part", ignore_index=True)

    def count_changed(self, *, gained: bool) -> int:
        """The number of rows whose loss fell in the second run, or else rose."""
        return int(np.count_nonzero(self.changes < 0 if gained else self.changes > 0))

    def changed_rows(self, count: int = 50, *, gained: bool) -> pd.DataFrame:
        """At most `count` rows whose loss fell most in the second run, or else rose most."""
        return table_as_frame(self.table(count, gained=gained))

    def table(self, count: int | None = None, *, gained: bool | None = None) -> pa.Table:
        """Every row's change, the greatest rise first. `gained` keeps those that fell, or rose."""
        first, second = self.runs
        amounts = -self.changes if gained else self.changes
        chosen = largest(amounts, self.rows if count is None else count)
        if gained is not None:
            chosen = chosen[amounts[chosen] > 0]
        indices = np.sort(chosen)

        scale = per_nat(self.unit)
        columns = {
            "row": first.rows[indices],
            "change": self.changes[indices] * scale,
            "first_loss": first.losses[indices] * scale,
            "second_loss": second.losses[self.order[indices]] * scale,
        }
        if _has_classes(first):
            columns["label"] = class_names(first, first.label_class[indices])
        elif _has_classes(second):
            columns["label"] = class_names(second, second.label_class[self.order[indices]])
        table = with_users_columns(first, indices, columns)
        return table.take(np.searchsorted(indices, chosen))


def compare_paired(run: Run, other: Run, *, unit: Unit = "nats") -> Comparison:
    """As `compare`, for runs that must have the same rows, labels and weights."""
    shared = on_shared_pieces([comparable(run), comparable(other)])
    first, second = map(in_memory, shared.runs)
    scale = per_nat(unit)

    changes = row_changes(first, second)
    first_name, second_name = distinct_names([first, second])
    first_label, second_label = short_names([first_name, second_name])
    contest = Contest(
        first=_side(first, first_name, first_label, unit),
        second=_side(second, second_name, second_label, unit),
        change=changes.mean,
        bytes_a_row=shared.bytes_a_piece,
        unit=unit,
    )
    interval = changes.mean.interval
    return Comparison(
        headline=contest.headline(),
        findings=gravest_first([changes.doubt, shared.finding, *contest.findings()]),
        unit=unit,
        runs=(first, second),
        order=changes.alignment.order,
        changes=changes.by_row,
        sources=(first_name, second_name),
        readings=(first.origin.reading, second.origin.reading),
        rows=len(first),
        groups=first.census.groups or second.census.groups,
        paired_by=BY_TEXT if shared.finding else changes.alignment.by,
        losses=(contest.first.loss, contest.second.loss),
        difference=defined(contest.second.loss - contest.first.loss),
        clipped_difference=changes.mean.value * scale,
        interval=interval.scaled(scale) if interval else None,
        p_value=changes.mean.p_value,
        bytes_a_piece=shared.bytes_a_piece,
        winner=contest.winner.name if contest.winner else None,
    )


@dataclass(frozen=True)
class Changes:
    """In nats. The second run remembers this, so it must not refer to the first."""

    alignment: Alignment
    by_row: Array
    mean: Mean
    doubt: Finding | None  # about whether these are the same rows


def row_changes(first: Predictions, second: Predictions) -> Changes:
    """How each row's loss changes from the first run to the second, which must pair with it."""
    # A run remembers only its last few results, and many runs are set against one first.
    return _changes(second, first)


@remembered
def _changes(second: Predictions, first: Predictions) -> Changes:
    alignment = align(first, second)
    by_row = second.bounded_losses()[alignment.order] - first.bounded_losses()
    if first.groups is not None or second.groups is None:
        mean = first.mean_of(by_row)
    else:  # rows belong together in both runs, even if just the second one's file says so
        mean = Mean.of(by_row, first.weights, second.groups[alignment.order])
    return Changes(alignment, by_row, mean, coincidence(first, second, alignment))


@remembered
def _as_changes(first: Predictions, second: Predictions) -> Predictions:
    """The first run's rows, with each one's change in the place of its loss."""
    return replace(first, losses=row_changes(first, second).by_row)


def _side(run: Predictions, name: str, label: str, unit: Unit) -> Side:
    result = check_loss(run, unit=unit, trained=False)
    return Side(name, label, result.loss or 0.0, result.infinite_rows)


def _has_classes(run: Run) -> bool:
    """Whether each row has one class, and it is known."""
    return run.head.has_labels and not run.head.is_multilabel


def _changes_by_class(run: Predictions, changes: Array) -> pd.DataFrame:
    rows = np.bincount(run.label_class)
    seen = np.flatnonzero(rows)
    weights = np.bincount(run.label_class, run.weights)[seen]
    sums = np.bincount(run.label_class, run.weights * changes)[seen]
    columns = {
        "class": [run.classes[index] for index in seen.tolist()],
        "rows": rows[seen],
        "change": ratio(sums, weights),
        "part": sums / weights.sum(),
    }
    return pd.DataFrame(columns)


def _changes_by_label(first: Predictions, second: Predictions, unit: Unit) -> pd.DataFrame:
    """A label with an infinite loss in either run gets NaN."""
    before = check_loss(first, unit=unit).by_class.set_index("class")
    after = check_loss(second, unit=unit).by_class.set_index("class")
    change = (after.loss - before.loss).replace([np.inf, -np.inf], np.nan)
    columns = {"rows": before.rows, "change": change, "part": change / len(change)}
    return pd.DataFrame(columns).reset_index()
