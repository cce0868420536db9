"""The order of a table's rows in their documents, kept as a few numbers for each document.

A segment is a series of neighbouring rows of one document, whose positions go up by one. Those of
a table's pieces add up, so a stream's rows can be checked and counted without being held.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import Option, RowError
from diagnostics.maths.arrays import Array, first, renumbering
from diagnostics.runs.sequences.places import Places, SequenceColumns
from diagnostics.tables import cells
from diagnostics.tables.groups import empty_cells, group_hashes
from diagnostics.tables.numbers import parse_numbers
from diagnostics.text import quoted

_MOST_POSITION = 2**31


@dataclass(frozen=True)
class Segments:
    """Each array has an entry for each segment. `rows` and `positions` are those of its start."""

    rows: Array
    documents: Array
    positions: Array
    lengths: Array

    @classmethod
    def of(cls, columns: SequenceColumns, table: pa.Table, rows: Array) -> Self:
        """Of a table whose rows have these numbers. Those stand in for missing positions."""
        documents = np.zeros(len(rows), np.int64)
        positions = rows
        with renumbering(rows):
            if columns.document is not None:
                documents = _documents(table[columns.document], columns.document, rows)
            if columns.position is not None:
                positions = _positions(table[columns.position], columns.position)
        is_start = np.ones(len(rows), bool)
        is_start[1:] = (np.diff(documents) != 0) | (np.diff(positions) != 1) | (np.diff(rows) != 1)
        starts = np.flatnonzero(is_start)
        lengths = np.diff(starts, append=len(rows))
        return cls(rows[starts], documents[starts], positions[starts], lengths)

    def __add__(self, other: "Segments") -> "Segments":
        return Segments(
            np.concatenate([self.rows, other.rows]),
            np.concatenate([self.documents, other.documents]),
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.lengths, other.lengths]),
        )

    @cached_property
    def _as_read(self) -> tuple[Array, Array]:
        """The segments in the order of the text, and whether each then opens a document."""
        order = Places(self.documents, self.positions).reading_order()
        return order, ~pd.Index(self.documents[order]).duplicated()

    def first_rows(self) -> Array:
        """The number of the row that each document starts with."""
        order, opens = self._as_read
        return np.asarray(self.rows[order[opens]])

    def require_each_position_once(self, columns: SequenceColumns) -> None:
        """Refuse a position that one document has twice."""
        order, opens = self._as_read
        starts = self.positions[order]
        ends = starts + self.lengths[order]
        overlaps = np.flatnonzero(~opens[1:] & (starts[1:] < ends[:-1]))
        if not overlaps.size:
            return
        repeated = starts[overlaps + 1]
        in_earlier = self.rows[order[overlaps]] + repeated - starts[overlaps]
        second_rows = np.maximum(in_earlier, self.rows[order[overlaps + 1]])
        earliest = int(second_rows.argmin())
        within = "" if columns.document is None else f" for one {quoted(columns.document)}"
        raise RowError(
            int(second_rows[earliest]),
            columns.position or "",
            f"position {repeated[earliest]} stands twice{within}. Correct it, name the column "
            "that tells the texts apart with ",
            Option("document"),
            " or the models with ",
            Option("runs"),
            ", or take the rows in their order with ",
            Option("position", "none"),
            ".",
        )

    def counted(self) -> Self:
        """With positions that count each document's rows from 0, in the table's order."""
        order, opens = self._as_read
        before = np.cumsum(self.lengths[order]) - self.lengths[order]
        positions = np.empty_like(before)
        positions[order] = before - np.maximum.accumulate(np.where(opens, before, 0))
        return replace(self, positions=positions)

    def positions_of(self, rows: Array) -> Array:
        """The positions of the rows with these numbers."""
        own = np.searchsorted(self.rows, rows, side="right") - 1
        return np.asarray(self.positions[own] + rows - self.rows[own])


def _documents(column: cells.Column, name: str, rows: Array) -> Array:
    encoded = cells.dictionary_encoded(column)
    is_empty = empty_cells(encoded)
    if is_empty.any():
        problem = "the cell is empty. Give each row its document, or leave them out with "
        raise RowError(first(is_empty), name, problem, Option("document", "none"), ".")
    return group_hashes(encoded, rows)


def _positions(column: cells.Column, name: str) -> Array:
    values = parse_numbers(column).values
    is_usable = (values >= 0) & (values < _MOST_POSITION) & (values == np.floor(values))
    if is_usable.all():
        return values.astype(np.int64)
    row = first(~is_usable)
    cell = cells.as_text(column.slice(row, 1))[0].as_py()
    raise RowError(
        row,
        name,
        f"{quoted(cell) if cell else 'an empty cell'} is no position, which is a whole number of "
        "at least 0. Correct it, or take the rows in their order with ",
        Option("position", "none"),
        ".",
    )
