"""A source hands out a table in pieces, and can say where a row stands in the file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.tables.names import UNNAMED, is_counting

PIECE_BYTES = 2**25


@dataclass(frozen=True)
class Piece:
    """Rows from `start` on. `load` can run in another process. `done` is for a progress bar."""

    start: int
    load: Callable[[], Iterable[pa.Table]]
    done: float = 1.0

    @classmethod
    def holding(cls, table: pa.Table, start: int = 0, done: float = 1.0) -> "Piece":
        return cls(start, partial(list, (table,)), done)

    def tables(self) -> Iterator[tuple[int, pa.Table]]:
        start = self.start
        for table in self.load():
            yield start, table
            start += table.num_rows


class Source(ABC):
    name: str
    size: int  # about how many bytes all rows take in memory
    notes: tuple[str, ...] = ()  # what was unusual about how it was saved
    classes: tuple[str, ...] | None = None
    label_columns: tuple[str, ...] = ()  # the columns that came from a labels file
    shape: tuple[int, ...] = ()  # of an array's rows, such as (batch, time)
    is_remote = False

    @abstractmethod
    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """All rows in order, with at least these columns."""

    def place(self, row: int, column: str | None = None) -> Place:
        return Place(self.name, row=row)

    @property
    def is_large(self) -> bool:
        return self.size > limits.STREAM_ABOVE_BYTES

    def tables(self) -> Iterator[pa.Table]:
        return (table for piece in self.pieces() for table in piece.load() if table.num_rows)

    @cached_property
    def table(self) -> pa.Table:
        """All rows at once."""
        remedy = "Pass a part of it. The loss, init and check commands take any size."
        if self.is_large:
            limits.require_size(self.size, limits.MAX_BYTES_AT_ONCE, "Held at once, it", remedy)
        table = self._load()
        if table is None or not table.num_rows:
            raise InputError("It is empty: there are no rows of data.")
        return table

    @property
    def first_rows(self) -> pa.Table:
        return next(self.tables()) if self.is_large and self.size else self.table

    def _load(self) -> pa.Table | None:
        return concatenate(list(self.tables()))

    @cached_property
    def rows(self) -> int:
        return sum(map(len, self.tables())) if self.is_large else int(self.table.num_rows)

    def slice(self, start: int, count: int) -> pa.Table:
        return self.table.slice(start, count)


class TableSource(Source):
    """A table that is in memory already."""

    is_large = False

    def __init__(self, name: str, table: pa.Table, lines: Sequence[int] | None = None) -> None:
        self.name, self.size, self._table, self._lines = (
            name,
            table.nbytes,
            tidy_table(table),
            lines,
        )

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        yield Piece.holding(self._table)

    def place(self, row: int, column: str | None = None) -> Place:
        return Place(self.name, self._lines[row]) if self._lines else super().place(row)


def concatenate(tables: list[pa.Table]) -> pa.Table | None:
    return pa.concat_tables(tables, promote_options="permissive") if tables else None


def require_few_columns(count: int) -> None:
    remedy = "Save the scores as a .npy array, or as one column of lists."
    limits.require_at_most(count, limits.MAX_COLUMNS, "columns", remedy)


def require_same_axes(scores: tuple[int, ...], labels: tuple[int, ...]) -> None:
    scores, labels = (tuple(n for n in shape if n > 1) for shape in (scores, labels))
    if len(scores) > 1 < len(labels) and scores != labels:
        raise InputError(
            f"The scores' rows have shape {scores}, and the labels {labels}. Transpose one."
        )


def column_names(header: Sequence[str]) -> list[str]:
    """Trimmed and distinct, as pandas makes them distinct."""
    require_few_columns(len(header))
    if is_counting(header):  # what pandas writes for columns that have no names
        return [UNNAMED + (cell.strip() or "index") for cell in header]
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, cell in enumerate(header):
        name = base = cell.strip() or f"{UNNAMED}{place + 1}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)


def tidy_table(table: pa.Table) -> pa.Table:
    """A table with clean names, in which nested records are spread out into columns."""
    table = _with_ranked_labels_paired(table)
    named = [
        pair
        for name, column in zip(table.column_names, table.columns, strict=True)
        for pair in _spread(name, column)
    ]
    return pa.table([column for _, column in named], column_names([name for name, _ in named]))


def _with_ranked_labels_paired(table: pa.Table) -> pa.Table:
    """A list of class names beside a list of scores gives each row an order of its own."""
    kinds = {field.name: getattr(field.type, "value_type", None) for field in table.schema}
    if kinds.get("labels") not in (pa.string(), pa.large_string()) or kinds.get("scores") is None:
        return table
    rows = zip(table["labels"].to_pylist(), table["scores"].to_pylist(), strict=True)
    pairs = [
        [{"label": a, "score": b} for a, b in zip(x or (), y or (), strict=True)] for x, y in rows
    ]
    return table.drop_columns(["labels", "scores"]).append_column("output", pa.array(pairs))


def _spread(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray]]:
    kind = column.type
    if pa.types.is_struct(kind):
        fields = dict(zip((field.name for field in kind), column.flatten(), strict=True))
        if {"size", "indices", "values"} <= fields.keys():  # a dense vector
            yield name, fields["values"]
        else:
            for key, values in fields.items():
                yield from _spread(f"{name}.{key}", values)
    elif pa.types.is_list(kind) and _is_scored_label(kind.value_type):
        rows = [{pair["label"]: pair["score"] for pair in row or ()} for row in column.to_pylist()]
        if all(len(row) <= 1 for row in rows):
            yield f"{name}.predicted", pa.array([next(iter(row), None) for row in rows])
            yield f"{name}.confidence", pa.array([next(iter(row.values()), None) for row in rows])
        else:
            for label in sorted({label for row in rows for label in row}, key=str):
                yield f"{name}.score.{label}", pa.array([row.get(label) for row in rows])
    elif pa.types.is_string_view(kind):
        yield name, column.cast(pa.large_string())
    else:
        yield name, column


def _is_scored_label(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind)) and {field.name for field in kind} == {"label", "score"}
