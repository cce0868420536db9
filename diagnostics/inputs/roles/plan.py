"""A plan: how a source's rows become a run. It is settled once, then applied to every piece."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs.roles.score_kind import Scale, unscaled
from diagnostics.maths.arrays import Array, first
from diagnostics.runs import classes as names
from diagnostics.runs.from_arrays import Rows, normalized
from diagnostics.runs.head import Head, ignored_number, matrix_labels, soft_binary
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Origin
from diagnostics.tables import cells

Conditions = Sequence[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`codes` maps each spelling of a label to its class. Without it, the labels are numbers."""

    head: Head
    origin: Origin = field(default_factory=Origin)
    labels: tuple[str, ...]
    scores: tuple[str, ...]
    width: int
    codes: Mapping[str, int] | None = None
    label_width: int = 1
    label_lists: bool = False  # each cell lists the labels that apply
    predicted: str | None = None
    weight: str | None = None
    where: Conditions = ()
    scale: Scale = "plain"
    normalize: bool = False

    def apply(self, table: pa.Table, start: int = 0) -> Predictions:
        """The run of these rows. A RowError counts rows over the whole source."""
        table, kept = select_rows(table, self.where)
        numbers = start + kept
        try:
            given = self._rows(table, numbers)
        except RowError as error:
            raise RowError(int(numbers[error.row]), error.column, error.problem) from None
        return Predictions.score(self.head, self.origin, given)

    def _rows(self, table: pa.Table, numbers: Array) -> Rows:
        scores = unscaled(cells.matrix(table, self.scores, self.width), self.scale)
        if self.normalize:
            scores = normalized(scores, self.head.kind)
        labels, status = self._labels(table)
        top_class = None
        if self.predicted is not None:
            top_class = self._encoded(table, self.predicted)
            scores = np.where(top_class[:, None] < 0, np.nan, scores)
            if self.head.task == "binary":
                other = -scores if self.head.kind == "logits" else 1 - scores
                scores, top_class = np.where(top_class[:, None] == 1, scores, other), None
        weights = None if self.weight is None else cells.numbers(table[self.weight], self.weight)
        used = {*self.labels, *self.scores, self.predicted}
        extra = table.select([name for name in table.column_names if name not in used])
        return Rows(labels, status, scores, weights, extra, numbers, top_class)

    def _labels(self, table: pa.Table) -> tuple[Array, Array]:
        if self.label_lists:
            return self._flags(table[self.labels[0]])
        if self.codes is not None:
            codes = self._encoded(table, self.labels[0])
            return codes, np.minimum(codes, 0).astype(np.int8)
        values = cells.matrix(table, self.labels, self.label_width)
        ignore = ignored_number(self.origin.ignore_label)
        if self.label_width == 1:
            return soft_binary(values[:, 0], ignore, self.head.positive)
        return matrix_labels(values, self.head.task == "multilabel", ignore)

    def _flags(self, column: cells.Column) -> tuple[Array, Array]:
        rows, slots, values = cells.list_members(column)
        code_of = names.match_names(values, self.head.classes) | {"": names.UNLABELLED}
        by_position = names.match_names(values, names.numbered(self.width))
        code_of = (by_position if len(code_of) == 1 else {}) | code_of
        codes = np.array([code_of.get(value, names.UNKNOWN) for value in values], np.intp)[slots]
        if (unknown := codes == names.UNKNOWN).any():
            problem = names.unknown_label(values[slots[first(unknown)]], self.head.classes)
            raise RowError(int(rows[first(unknown)]), self.labels[0], problem)
        flags = np.zeros((len(column), self.width), np.int8)
        flags[rows[codes >= 0], codes[codes >= 0]] = 1
        blank = (
            ~cells.matches(column, r"\[") if cells.is_text(column) else np.asarray(column.is_null())
        )
        return flags, blank * np.int8(names.UNLABELLED)

    def _encoded(self, table: pa.Table, column: str) -> Array:
        slots, values = cells.factorize(table[column])
        known = self.codes or {}
        found = [known.get(v, names.UNKNOWN) if v.strip() else names.UNLABELLED for v in values]
        codes = np.array(found, np.intp)[slots]
        if (unknown := codes == names.UNKNOWN).any():
            row = first(unknown)
            raise RowError(row, column, names.unknown_label(values[slots[row]], self.head.classes))
        return np.asarray(codes)

    def columns_at_fault(self, error: RowError) -> Sequence[str]:
        if isinstance(error.column, int):
            return [self.scores[min(error.column, len(self.scores) - 1)]]
        roles = {"labels": self.labels, "scores": self.scores, "weights": (self.weight or "",)}
        return roles.get(error.column, (error.column,))


def select_rows(table: pa.Table, where: Conditions) -> tuple[pa.Table, Array]:
    """The rows that meet every condition, and their positions."""
    if not where:
        return table, np.arange(table.num_rows)
    keep = np.ones(table.num_rows, bool)
    for column, wanted in where:
        slots, values = cells.factorize(table[column])
        keep &= np.array([names.loose(value) == names.loose(wanted) for value in values], bool)[
            slots
        ]
    return table.filter(keep), np.flatnonzero(keep)
