"""Looks at all rows of a source, before there is a plan: in memory, or a piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, starmap
from typing import TypeVar

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, Option
from diagnostics.inputs.formats.source import Piece, Source, require_rows
from diagnostics.inputs.roles.survey import Counted
from diagnostics.inputs.stream import Mapper, over_pieces
from diagnostics.maths.arrays import Array, renumbering
from diagnostics.maths.sums import merged
from diagnostics.progress import report
from diagnostics.tables import cells
from diagnostics.tables.sample import sampled
from diagnostics.tables.value_counts import ValueCounts
from diagnostics.tables.where import Condition, select_rows
from diagnostics.text import listing, quoted

T = TypeVar("T")

_SAMPLE_EVERY = 0.2  # of a large source: its start alone would mislead if it is sorted
_MOST_TABLES = 6  # that is one for each such step


class Scan:
    """The rows of a source that meet the user's conditions."""

    def __init__(self, source: Source, where: Sequence[Condition], scheduler: str | None) -> None:
        self.source = source
        self.where = where
        self.streams = source.is_large or scheduler is not None
        self._scheduler = scheduler
        self._counted: Counted = {}

    @cached_property
    def table(self) -> pa.Table:
        """All rows, chosen or not, of a source that is not streamed."""
        return self.source.table

    @property
    def mapper(self) -> Mapper:
        """Where the pieces are worked on: here, or on a cluster."""
        if self._scheduler is None and not self.source.is_remote:
            return map
        from diagnostics.inputs.formats.cluster import on_cluster

        return partial(on_cluster, self._scheduler)

    def sample(self) -> pa.Table:
        """Chosen rows from all over the source."""
        samples = _joined(map(sampled, self._spread_out(self.where)))
        if samples.num_rows or not self.where:
            return require_rows(samples)
        column = self.where[0].column
        values = cells.factorize(self.source.first_rows[column]).values
        raise InputError(
            "No row meets ", Option("where"), f". Column {quoted(column)} holds {listing(values)}."
        )

    def many_rows(self, columns: Sequence[str], where: Sequence[Condition]) -> pa.Table:
        """These columns of the rows that meet the conditions: of a stream, from a few pieces."""
        tables = self._spread_out(where, _with_conditions(columns, where))
        filled = (table for table in tables if table.num_rows)
        return _joined(islice(filled, _MOST_TABLES))

    def all_values(self, columns: Sequence[str]) -> Counted:
        """The values of these columns, commonest first. A sample would lack rare classes."""
        new = [name for name in columns if name not in self._counted]
        if new:
            self.encode(new[0])  # the labels; any other column may stay in the row tables
            counts = self.add_up(partial(_count_values, new), new)
            for name, own in zip(new, counts, strict=True):
                self._counted[name] = own.commonest_first()
        return self._counted

    def values_in(self, column: str, where: Sequence[Condition]) -> list[str]:
        """As `all_values`, for one column of the rows that meet `where`."""
        self.encode(column)
        count = partial(_without_numbers, partial(_count_values, [column]))
        return self.add_up_numbered(count, [column], where)[0].commonest_first()

    def encode(self, column: str) -> None:
        """Hash a column's cells once, where they will be looked up again and again."""
        if not self.streams:
            place = self.table.column_names.index(column)
            encoded = cells.dictionary_encoded(self.table[column])
            self.table = self.table.set_column(place, column, encoded)

    def add_up(self, work: Callable[[pa.Table], T], columns: Sequence[str]) -> T:
        """The merged results of `work` on the chosen rows, of which it needs these columns."""
        needed = _with_conditions(columns, self.where)
        on_piece = partial(_on_chosen_rows, partial(_without_numbers, work), needed, self.where)
        return self._over_all(on_piece, needed)

    def add_up_numbered(
        self,
        work: Callable[[pa.Table, Array], T],
        columns: Sequence[str],
        where: Sequence[Condition],
    ) -> T:
        """As `add_up`, for each row that meets `where`, blank or not. `work` gets their numbers."""
        needed = _with_conditions(columns, where)
        on_piece = partial(_on_chosen_rows, work, needed, where)
        return self._over_all(on_piece, needed if self.source.keeps_blank_cells else None)

    def _over_all(self, on_piece: Callable[[Piece], T], columns: Sequence[str] | None) -> T:
        if not self.streams:
            return on_piece(Piece.holding(self.table))
        return over_pieces(on_piece, self.source.pieces(columns), self.mapper, "Reading the labels")

    def _spread_out(
        self, where: Sequence[Condition], columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """Some pieces from start to end. With conditions, all: the chosen rows may be few."""
        pieces = self.source.pieces(columns) if self.streams else [Piece.holding(self.table)]
        due = 0.0
        for piece in pieces:
            if where or piece.done >= due:
                due = min(piece.done + _SAMPLE_EVERY, 1)
                for start, table in piece.tables():
                    with renumbering(start + np.arange(table.num_rows)):
                        chosen = select_rows(table.select(columns or table.column_names), where)
                    yield chosen.table
            if self.streams:
                report("Looking at the columns", piece.done)


def _with_conditions(columns: Sequence[str], where: Sequence[Condition]) -> list[str]:
    return list(dict.fromkeys([*columns, *(condition.column for condition in where)]))


def _joined(tables: Iterable[pa.Table]) -> pa.Table:
    """Those that have rows, and the column types of the first."""
    filled = [table for table in tables if table.num_rows]
    if not filled:
        return pa.table({})
    return pa.concat_tables(table for table in filled if table.schema == filled[0].schema)


def _on_chosen_rows(
    work: Callable[[pa.Table, Array], T],
    needed: Sequence[str],
    where: Sequence[Condition],
    piece: Piece,
) -> T:
    def on_table(start: int, table: pa.Table) -> T:
        chosen = select_rows(table.select(needed), where)
        return work(chosen.table, start + chosen.indices)

    return merged(starmap(on_table, piece.tables()))


def _without_numbers(work: Callable[[pa.Table], T], table: pa.Table, _numbers: Array) -> T:
    return work(table)


def _count_values(columns: Sequence[str], table: pa.Table) -> tuple[ValueCounts, ...]:
    return tuple(ValueCounts.of(table[column]) for column in columns)
