"""Rows from all over a table, from which to tell what its columns hold."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from diagnostics.maths.arrays import Array, has_fractions, some_indices
from diagnostics.tables import cells, lists
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.selection import NO_COLUMN, Names, resolve, resolve_one
from diagnostics.tables.spelling import real_labels, tidy

_MOST_ROWS = 2_000
_MOST_CELLS = 2**19
_LEAST_ROWS = 20  # however wide the table is
_MOST = 0.5  # a column holds what most of its cells hold; the others are refused when it is read


def sampled(table: pa.Table) -> pa.Table:
    """Rows at random, in their order: the same ones each time. A small table stays whole."""
    width = sum(getattr(kind, "list_size", 1) for kind in table.schema.types)
    affordable = max(_MOST_CELLS // max(width, 1), _LEAST_ROWS)
    wanted = min(_MOST_ROWS, affordable)
    if table.num_rows <= wanted:
        return table
    return cells.take_rows(table, some_indices(table.num_rows, wanted))


class Sample:
    """A table's sampled rows. Each column is parsed once, when it is first asked about."""

    def __init__(self, table: pa.Table, ignore_label: str | None) -> None:
        self.drawn_from = int(table.num_rows)
        table = sampled(table)
        self.columns = dict(zip(table.column_names, table.columns, strict=True))
        self.rows = int(table.num_rows)
        self.ignore_label = ignore_label
        self._numbers: dict[str, Array | None] = {}
        self._texts: dict[str, list[str]] = {}
        self._distinct: dict[str, int] = {}

    def ignoring(self, ignore_label: str | None) -> Self:
        """The same sample for another ignored label. Both share what has been parsed."""
        other = copy.copy(self)
        other.ignore_label = ignore_label
        return other

    def numbers(self, name: str) -> Array | None:
        """The column as (rows, 1), or (rows, width) for lists. None if it holds no numbers."""
        if name not in self._numbers:
            self._numbers[name] = _as_numbers(self.columns[name])
        return self._numbers[name]

    def matrix(self, names: Sequence[str]) -> Array:
        """These columns side by side, as float64. One that holds no numbers is all NaN."""
        blocks = []
        for name in names:
            values = self.numbers(name)
            blocks.append(np.full((self.rows, 1), np.nan) if values is None else values)
        return np.hstack(blocks).astype(np.float64)

    def texts(self, name: str) -> list[str]:
        """Each cell of the column as tidy text."""
        if name not in self._texts:
            slots, values = cells.factorize(self.columns[name])
            tidied = np.array([tidy(value) for value in values], object)
            self._texts[name] = tidied[slots].tolist()
        return self._texts[name]

    def labels(self, name: str) -> list[str]:
        """The column's distinct labels, commonest first."""
        commonest = [value for value, _ in Counter(self.texts(name)).most_common()]
        return real_labels(commonest, self.ignore_label)

    def is_empty(self, name: str) -> bool:
        """Whether the column has no `labels`. Of a column of ids, it looks at just one."""
        return not any(real_labels([text], self.ignore_label) for text in set(self.texts(name)))

    def count_distinct(self, name: str) -> int:
        """How many different values the column has, an empty cell among them."""
        if name not in self._distinct:
            counts = cells.factorize(self.columns[name]).counts()
            self._distinct[name] = int(np.count_nonzero(counts))
        return self._distinct[name]

    def is_scalar(self, name: str) -> bool:
        """Whether each cell holds one number."""
        values = self.numbers(name)
        return values is not None and values.shape[1] == 1

    def is_list(self, name: str) -> bool:
        """Whether each cell holds several numbers."""
        values = self.numbers(name)
        return values is not None and values.shape[1] > 1

    def has_fractions(self, name: str) -> bool:
        """Whether the column holds numbers that are not whole."""
        values = self.numbers(name)
        return values is not None and has_fractions(values)

    def has_percent_signs(self, names: Sequence[str]) -> bool:
        """Whether these columns have cells such as 80%, which are read as fractions."""
        for name in names:
            column = self.columns[name]
            if cells.is_list(column):
                column = lists.as_lists(column).flatten()
            if cells.is_text(column) and cells.matches(column, "%").any():
                return True
        return False

    def are_flags(self, names: Sequence[str]) -> bool:
        """Whether these columns hold no number but 0 and 1."""
        values = self.matrix(names)
        return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())

    def lists_labels(self, name: str, width: int) -> bool:
        """Whether cells list the labels that apply, not a value for each of `width` labels."""
        column = self.columns[name]
        in_brackets = cells.is_text(column) and cells.matches(column, r"^\s*\[").mean() > _MOST
        if not (cells.is_list(column) or in_brackets):
            return False
        has_a_value_each = self.is_list(name) and self.matrix([name]).shape[1] == width
        if has_a_value_each or self.has_fractions(name):
            return False
        members_by_row = np.bincount(lists.list_members(column).rows, minlength=1)
        return bool(members_by_row.max() > 1)

    def resolve(self, given: Names, option: str) -> list[str]:
        """The columns that this option's value names."""
        return resolve(list(self.columns), given, option)

    def one_column(self, given: str, option: str) -> str | None:
        """The column that this option's value names, unless it says "none"."""
        if given in NO_COLUMN:
            return None
        return resolve_one(list(self.columns), given, option)


def _as_numbers(column: cells.Column) -> Array | None:
    if cells.is_list(column) or lists.holds_lists(column):
        return _lists_as_numbers(column)
    is_encoded = pa.types.is_dictionary(column.type)
    if not (cells.is_text(column) or cells.is_numeric(column) or is_encoded):
        return None
    values, unreadable = parse_numbers(column)
    readable = np.count_nonzero(~np.isnan(values))
    if readable < max(unreadable.sum(), 1):
        return None
    return values[:, None]


def _lists_as_numbers(column: cells.Column) -> Array | None:
    """Rows whose list is not of the usual length are NaN."""
    as_lists = lists.as_lists(column)
    lengths = lists.list_lengths(as_lists)
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if not width:
        return None
    usual = lengths == width
    values, unreadable = parse_numbers(as_lists.filter(usual).flatten())
    if unreadable.mean() > _MOST:
        return None
    matrix = np.full((len(as_lists), width), np.nan)
    matrix[usual] = values.reshape(-1, width)
    return matrix
