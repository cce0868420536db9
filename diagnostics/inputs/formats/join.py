"""Labels from a second file: joined by id where both files have one, else by position."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, Option, Place
from diagnostics.inputs.formats.source import Piece, Source, require_same_axes
from diagnostics.inputs.layouts.naming import column_names
from diagnostics.inputs.options import Options
from diagnostics.maths.arrays import Array
from diagnostics.tables import ids, names
from diagnostics.tables.keys import Keys, find_keys, require_same_order, tells_rows_apart
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import RENAMED, split
from diagnostics.tables.where import Condition, parse_conditions, select_rows
from diagnostics.text import quoted

_ROWS_COMPARED = 2_000  # to tell whether a column of both files is a copy


class JoinedSource(Source):
    """The scores' columns, and beside them the labels'.

    Where both have a column of one name, the labels file's keeps it: the truth comes from there.
    """

    def __init__(self, scores: Source, labels: Source, options: Options) -> None:
        self.scores = scores
        self.labels = labels
        self._take_over(scores)
        self.size = scores.size + labels.size
        self.shape = scores.shape
        self.classes = scores.classes or labels.classes
        self.tokens = scores.tokens or labels.tokens
        self.keeps_blank_cells = labels.keeps_blank_cells

        ours = scores.first_rows
        theirs = labels.first_rows
        keys = find_keys(ours, theirs, options.id)
        conditions = parse_conditions(options.where, [*ours.column_names, *theirs.column_names])
        self.label_columns = _label_columns(ours, theirs, keys, conditions, options)
        own_columns = set(ours.column_names) - set(self.label_columns)
        self._on_scores = [condition for condition in conditions if condition.column in own_columns]

        self.label_rows: Array | None = None  # the labels' row for each row of scores
        if keys is None:
            _require_same_rows(scores, labels, check_order=options.id is None)
            how = "by position"
        else:
            self.label_rows = self._match(keys, conditions, may_repeat=options.runs is not None)
            how = f"by {quoted(keys.ours)}"
        self._copies = self._find_copies(ours)
        self.notes = (*scores.notes, f"labels joined from {labels.name} {how}")

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The scores' pieces with their labels, or just the labels if nothing else is wanted."""
        only_labels = columns and set(columns) <= set(self.label_columns)
        if only_labels and self.label_rows is None:
            yield from self.labels.pieces(columns)
            return
        for piece in self.scores.pieces():
            yield Piece(piece.start, partial(_joined, piece, self._beside), piece.done)

    def place(self, row: int, column: str | None = None) -> Place:
        """In whichever file the column came from."""
        if column not in self.label_columns:
            return self.scores.place(row, column)
        if self.label_rows is None:
            return self.labels.place(row)
        return self.labels.place(int(self.label_rows[row]))

    def _load(self) -> pa.Table:
        return self._beside(self.scores.table, 0)

    def _match(self, keys: Keys, conditions: Sequence[Condition], *, may_repeat: bool) -> Array:
        """Only rows that are chosen must have a partner. The others' labels are never read."""
        all_labels = self.labels.table
        on_labels = [c for c in conditions if c.column in all_labels.column_names]
        scores = select_rows(self.scores.table, self._on_scores)
        labels = select_rows(all_labels, on_labels)
        our_ids = scores.table[keys.ours]
        their_ids = labels.table[keys.theirs]
        ids.require_distinct(their_ids, self.labels.name)
        if not may_repeat:
            ids.require_distinct(our_ids, self.name)

        among_chosen = ids.find_ids(our_ids, their_ids)
        found = np.append(labels.indices, -1)[among_chosen]
        if on_labels:  # a row whose label was not chosen is left out later, by that label's values
            found = np.where(found >= 0, found, ids.find_ids(our_ids, all_labels[keys.theirs]))
        ids.require_found(our_ids, found, self.labels.name)
        if not self._on_scores:
            is_used = np.isin(np.arange(len(their_ids)), among_chosen)
            ids.require_found(their_ids, np.where(is_used, 0, -1), self.name)

        label_rows = np.zeros(self.scores.table.num_rows, np.int64)
        label_rows[scores.indices] = found
        return label_rows

    def _find_copies(self, ours: pa.Table) -> list[str]:
        """The scores' columns that only repeat one of the labels file's."""
        shared = [name for name in self.label_columns if name in ours.column_names]
        if not shared:
            return []
        chosen = select_rows(ours, self._on_scores).indices[:_ROWS_COMPARED]
        own = ours.select(shared).take(chosen)
        theirs = self._labels_for(0, ours.num_rows).select(shared).take(chosen)
        return [name for name in shared if ids.as_ids(own[name]).equals(ids.as_ids(theirs[name]))]

    def _labels_for(self, start: int, count: int) -> pa.Table:
        if self.label_rows is None:
            return self.labels.slice(start, count).select(self.label_columns)
        return self.labels.table.select(self.label_columns).take(
            self.label_rows[start : start + count]
        )

    def _beside(self, table: pa.Table, start: int) -> pa.Table:
        labels = self._labels_for(start, table.num_rows)
        table = table.drop_columns(self._copies)
        clashing = set(self.label_columns)
        ours = [name + RENAMED if name in clashing else name for name in table.column_names]
        header = column_names([*ours, *self.label_columns])
        return pa.table([*table.columns, *labels.columns], header)


def _joined(piece: Piece, beside: Callable[[pa.Table, int], pa.Table]) -> Iterable[pa.Table]:
    return (beside(table, start) for start, table in piece.tables())


def _require_same_rows(scores: Source, labels: Source, *, check_order: bool) -> None:
    if scores.rows != labels.rows:
        hint = ""
        if labels.rows == scores.rows + 1:
            hint = " Is its first line a header, such as 0? Write label there."
        raise InputError(
            f"It has {scores.rows:,} rows, but {labels.name} has {labels.rows:,} labels.{hint} "
            "Give one label a row, or an id column in both files (",
            Option("id"),
            ").",
        )
    require_same_axes(scores.shape, labels.shape)
    if check_order:
        require_same_order(scores.first_rows, labels.first_rows, scores.name, labels.name)


def _label_columns(
    ours: pa.Table,
    theirs: pa.Table,
    keys: Keys | None,
    conditions: Sequence[Condition],
    options: Options,
) -> tuple[str, ...]:
    """The labels file's columns, less those that the scores file has the last word on."""
    columns = list(theirs.column_names)
    key = keys.theirs if keys else None
    if key in ours.column_names or not any(c.column == key for c in conditions):
        columns = [name for name in columns if name != key]
    if len(columns) > 1 and _is_pandas_index(theirs, columns[0]):
        columns = columns[1:]

    filtered = {condition.column for condition in conditions}
    splitting = set(split(options.runs))
    named = set(split(options.label))

    def is_the_scores_own(name: str) -> bool:
        if name not in ours.column_names or name in named or names.truth_rank(name):
            return False
        return name in filtered | splitting or names.has_word(name, names.OUTPUT)

    return tuple([name for name in columns if not is_the_scores_own(name)] or columns)


def _is_pandas_index(table: pa.Table, name: str) -> bool:
    return names.is_unnamed(name) and tells_rows_apart(Sample(table.select([name]), None), name)
