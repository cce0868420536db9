"""A source hands out a table in pieces, and can say where a row stands in the file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.inputs.layouts.listed import Listed
from diagnostics.inputs.layouts.stacking import concatenate
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.tables.sample import Sample

# Small beside any machine's memory, yet large enough that the work per piece hardly counts.
PIECE_BYTES = 32 * limits.MB


@dataclass(frozen=True)
class Piece:
    """Some rows of a source, from the row number `start` on.

    `load` gives their tables, and can be pickled to run in another process. `done` is the share of
    the source that is read once this piece is.
    """

    start: int
    load: Callable[[], Iterable[pa.Table]]
    done: float = 1.0

    @classmethod
    def holding(cls, table: pa.Table, start: int = 0, done: float = 1.0) -> Self:
        """A piece whose rows are in memory already."""
        return cls(start, partial(list, (table,)), done)

    def tables(self) -> Iterator[tuple[int, pa.Table]]:
        """Each table, after the number of its first row."""
        start = self.start
        for table in self.load():
            yield start, table
            start += table.num_rows


class Source(ABC):
    """An opened file or frame. Its rows are numbered from 0."""

    name: str
    size: int  # about how many bytes all rows take in memory
    notes: tuple[str, ...] = ()  # what was unusual about how it was saved
    classes: tuple[str, ...] | None = None  # if the file names them beside its table
    tokens: Sequence[str | bytes] | None = None  # if it holds a vocabulary beside its table
    label_columns: tuple[str, ...] = ()  # the columns that came from a labels file
    shape: tuple[int, ...] = ()  # of an array's rows, such as (batch, time); empty for a table
    scores_are_ordered = True  # False where each row had its classes in an order of its own
    shortlists: tuple[Listed, ...] = ()  # scores of a row's best few classes; the table has the top
    holds_probabilities = False  # True once reshaping gave those, whatever the file had
    new_names: Mapping[str, tuple[str, ...]] = {}  # the columns that a reshaped one became
    document: str | None = None  # the column that says which list a row came from
    keeps_blank_cells = True  # False if rows go missing where just the columns asked for are blank
    is_remote = False  # whether its pieces are best loaded by Dask
    # Roles are found among the columns of `first_rows`, so every later piece must have those.
    _first_schema: pa.Schema | None = None

    @abstractmethod
    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """All rows in order, with at least these columns."""

    def place(self, row: int, column: str | None = None) -> Place:
        """Where a user finds this row."""
        return Place(self.name, row=row)

    @property
    def is_large(self) -> bool:
        """Whether it is to be read a piece at a time."""
        return self.size > limits.STREAM_ABOVE_BYTES

    def tables(self) -> Iterator[pa.Table]:
        """The tables of all pieces, less the empty ones."""
        for piece in self.pieces():
            for table in piece.load():
                if table.num_rows:
                    yield table

    @cached_property
    def table(self) -> pa.Table:
        """All rows at once."""
        if self.is_large:
            remedy = "Pass a part of it. The loss, init and check commands take any size."
            limits.require_size(self.size, limits.MAX_BYTES_AT_ONCE, "Held at once, it", remedy)
        return require_rows(self._load())

    @property
    def first_rows(self) -> pa.Table:
        """The first table of a large source, and all of a small one."""
        table = self._first_table() if self.is_large else self.table
        self._first_schema = table.schema
        return table

    @cached_property
    def sample(self) -> Sample:
        """Some of the `first_rows`, to tell the layout by."""
        return Sample(self.first_rows, None)

    @cached_property
    def rows(self) -> int:
        """How many rows it has."""
        if self.is_large:
            return sum(table.num_rows for table in self.tables())
        return int(self.table.num_rows)

    def slice(self, start: int, count: int) -> pa.Table:
        """At most `count` rows, from `start` on."""
        return self.table.slice(start, count)

    def _take_over(self, other: "Source") -> None:
        """For a source that is made of another: what that one knows beside its table."""
        self.name = other.name
        self.classes = other.classes
        self.tokens = other.tokens
        self.scores_are_ordered = other.scores_are_ordered
        self.shortlists = other.shortlists
        self.holds_probabilities = other.holds_probabilities
        self.new_names = other.new_names
        self.document = other.document

    def _first_table(self) -> pa.Table:
        return require_rows(next(self.tables(), pa.table({})))

    def _load(self) -> pa.Table:
        return concatenate(list(self.tables()))


class TableSource(Source):
    """A table that is in memory already. `lines` holds each row's line in its file, if known."""

    is_large = False

    def __init__(self, name: str, table: pa.Table, lines: Sequence[int] = ()) -> None:
        self.name = name
        self._table = tidy_table(table)
        self.size = self._table.nbytes
        self._lines = lines

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The whole table, as one piece."""
        yield Piece.holding(self._table)

    def place(self, row: int, column: str | None = None) -> Place:
        """By line where the lines are known, and else by row."""
        if self._lines:
            return Place(self.name, line=self._lines[row])
        return super().place(row)


def rows_per_piece(rows: int, size: int) -> int:
    """How many rows fill a piece, if `rows` of them take `size` bytes."""
    return max(rows * PIECE_BYTES // max(size, 1), 1)


def require_rows(table: pa.Table) -> pa.Table:
    """The table, unless it is empty."""
    if not table.num_rows:
        raise InputError("It is empty: there are no rows of data.")
    return table


def without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape, less its axes of length 1."""
    return tuple(length for length in shape if length > 1)


def require_same_axes(scores: tuple[int, ...], labels: tuple[int, ...]) -> None:
    """Refuse rows of shapes such as (batch, time) and (time, batch), which would pair wrongly."""
    scores = without_ones(scores)
    labels = without_ones(labels)
    both_have_axes = len(scores) > 1 and len(labels) > 1
    if both_have_axes and scores != labels:
        raise InputError(
            f"The scores' rows have shape {scores}, and the labels {labels}. Transpose one."
        )
