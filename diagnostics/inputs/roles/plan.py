"""A plan: how a source's rows become a run. It is settled once, then applied to every piece."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs.roles.score_kind import require_within_scale, unscaled
from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.arrays import Array, renumbering
from diagnostics.maths.probabilities import normalized
from diagnostics.runs.head import Head
from diagnostics.runs.labels import IGNORED, LABELLED, Encoded, LabelEncoder
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Origin
from diagnostics.runs.score_layout import Scale
from diagnostics.runs.scoring import GivenRows
from diagnostics.runs.sequences.columns import Sequencing
from diagnostics.tables import cells, lists
from diagnostics.tables.groups import group_hashes, group_numbers
from diagnostics.tables.numbers import numbers
from diagnostics.tables.where import Condition, Selected, are_zero, select_rows


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The columns of each role, and how to turn their cells into labels and scores."""

    encoder: LabelEncoder
    labels: Columns
    scores: Columns
    predicted: str | None = None  # where a single score belongs to the label in this column
    weight: str | None = None
    sequence_length: int | None = None  # if each sequence of an array is a group
    labels_are_tokens: bool = False
    sequencing: Sequencing | None = None  # if a table's rows stand in sequences
    masks: Columns = ()  # a row with a 0 in any of them is ignored
    where: Sequence[Condition] = ()
    sampled: Array | None = None  # the only rows that have scores, all of which meet `where`
    scale: Scale = "plain"
    normalize: bool = False
    origin: Origin = field(default_factory=Origin)

    @property
    def head(self) -> Head:
        """What the scores mean."""
        return self.encoder.head

    @property
    def used(self) -> set[str | None]:
        """The columns that become the run's labels and scores."""
        return {*self.labels, *self.scores, self.predicted}

    def apply(self, table: pa.Table, start: int | None = None) -> Predictions:
        """The run of a whole table, or of the piece of one that starts at this row number."""
        if self.sampled is None:
            chosen = select_rows(table, self.where)
        else:
            chosen = Selected(table.take(self.sampled), self.sampled)
        row_numbers = chosen.indices + (start or 0)
        table = chosen.table
        if self.sequencing is not None:
            table = self.sequencing.with_positions(table, row_numbers)
        with renumbering(row_numbers):
            given = self._given(table, row_numbers)
        groups = self._groups(table, row_numbers, is_a_piece=start is not None)
        given = replace(given, numbers=row_numbers, groups=groups)
        return Predictions.score(self.head, self.origin, given)

    def _groups(self, table: pa.Table, row_numbers: Array, is_a_piece: bool) -> Array | None:
        if self.sequence_length is not None:
            return row_numbers // self.sequence_length
        if self.origin.group is None:
            return None
        if is_a_piece:
            return group_hashes(table[self.origin.group], row_numbers)
        return group_numbers(table[self.origin.group])

    def columns_at_fault(self, error: RowError) -> Columns:
        """The columns that an error means by a role or by a score's position."""
        if isinstance(error.column, int):
            return (self.scores[min(error.column, len(self.scores) - 1)],)
        of_role = {"labels": self.labels, "scores": self.scores, "weights": (self.weight or "",)}
        return of_role.get(error.column, (error.column,))

    def _given(self, table: pa.Table, row_numbers: Array) -> GivenRows:
        written = lists.matrix(table, self.scores, self.head.width)
        labels, status = self._labels(table)
        status = self._masked(status, table)
        scores = unscaled(written, self.scale)
        if self.normalize:
            scores = normalized(scores, self.head.kind)
        else:
            require_within_scale(written, self.scale, status == LABELLED)
        weights, extra = self._beside(table)
        given = GivenRows(labels, status, scores, weights=weights, extra=extra)
        if self.predicted is None:
            return given
        return self._of_predicted(given, self._classes(table, self.predicted))

    def _masked(self, status: Array, table: pa.Table) -> Array:
        """The rows' statuses, with those ignored that a mask leaves out."""
        for name in self.masks:
            status = np.where(are_zero(table[name]), np.int8(IGNORED), status)
        return status

    def _beside(self, table: pa.Table) -> tuple[Array | None, pa.Table]:
        """The weights, and the user's other columns."""
        weights = None
        if self.weight is not None:
            weights = numbers(table[self.weight], self.weight)
        used = self.used
        return weights, table.select([name for name in table.column_names if name not in used])

    def _of_predicted(self, given: GivenRows, predicted: Encoded) -> GivenRows:
        """For scores that belong to each row's predicted label."""
        is_known = predicted.status[:, None] == LABELLED
        scores = np.where(is_known, given.scores, np.nan)
        if not self.head.is_binary:
            return replace(given, scores=scores, top_class=predicted.labels)
        of_the_other = -scores if self.head.kind == "logits" else 1 - scores
        is_positive = predicted.labels[:, None] == 1
        return replace(given, scores=np.where(is_positive, scores, of_the_other))

    def _labels(self, table: pa.Table) -> Encoded:
        name = self.labels[0]
        if self.encoder.form == "class":
            return self._classes(table, name)
        if self.encoder.form == "list":
            members = lists.list_members(table[name])
            return self.encoder.from_lists(members, _holds_no_list(table[name]), name)
        width = 1 if self.encoder.form == "share" else self.head.width
        return self.encoder.from_numbers(lists.matrix(table, self.labels, width))

    def _classes(self, table: pa.Table, name: str) -> Encoded:
        return self.encoder.from_classes(cells.factorize(table[name]), name)


def _holds_no_list(column: cells.Column) -> Array:
    if cells.is_text(column):
        return ~cells.matches(column, r"\[")
    return cells.to_numpy(column.is_null())
