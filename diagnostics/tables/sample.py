"""Rows from all over a table, from which the roles of its columns are worked out."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import InputError, listing, quoted
from diagnostics.inputs.options import Names, split
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import loose, real_labels, tidy
from diagnostics.tables import cells
from diagnostics.tables.names import UNNAMED

RENAMED = " (predicted)"  # marks a column whose name the labels file uses too
_ROWS, _CELLS = 2_000, 2**19


def sampled(table: pa.Table) -> pa.Table:
    width = sum(getattr(kind, "list_size", 1) for kind in table.schema.types)
    wanted = min(_ROWS, max(_CELLS // max(width, 1), 20))
    if table.num_rows <= wanted:
        return table
    at = np.random.default_rng(0).choice(table.num_rows, wanted, replace=False)
    return cells.take_rows(table, np.sort(at))


class Sample:
    def __init__(self, table: pa.Table, ignore_label: str | None) -> None:
        table = sampled(table)
        self.columns = dict(zip(table.column_names, table.columns, strict=True))
        self.rows, self.ignore_label = int(table.num_rows), ignore_label
        self._numbers: dict[str, Array | None] = {}
        self._texts: dict[str, list[str]] = {}

    def numbers(self, name: str) -> Array | None:
        """The column as (rows, 1), or (rows, width) for lists. None if it holds no numbers."""
        if name not in self._numbers:
            self._numbers[name] = _as_numbers(self.columns[name])
        return self._numbers[name]

    def matrix(self, names: Sequence[str]) -> Array:
        missing = np.full((self.rows, 1), np.nan)
        found = [values if (values := self.numbers(n)) is not None else missing for n in names]
        return np.hstack(found).astype(np.float64)

    def is_scalar(self, name: str) -> bool:
        return self.numbers(name) is not None and not self.is_list(name)

    def lists_labels(self, name: str, width: int) -> bool:
        """Whether cells list the labels that apply, not a value for each of `width` labels."""
        column = self.columns[name]
        if not (
            cells.is_list(column)
            or (cells.is_text(column) and cells.matches(column, r"^\s*\[").mean() > 0.5)
        ):
            return False
        if self.is_list(name) and self.matrix([name]).shape[1] == width:
            return False
        return bool(
            np.bincount(cells.list_members(column)[0], minlength=1).max() > 1
            and not self.has_fractions(name)
        )

    def are_flags(self, names: Sequence[str]) -> bool:
        values = self.matrix(names)
        return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())

    def is_list(self, name: str) -> bool:
        return (values := self.numbers(name)) is not None and values.shape[1] > 1

    def has_fractions(self, name: str) -> bool:
        values = self.numbers(name)
        return values is not None and bool((values[np.isfinite(values)] % 1).any())

    def texts(self, name: str) -> list[str]:
        if name not in self._texts:
            slots, values = cells.factorize(self.columns[name])
            self._texts[name] = np.array([tidy(v) for v in values], object)[slots].tolist()
        return self._texts[name]

    def labels(self, name: str) -> list[str]:
        """The column's distinct labels, commonest first."""
        counts = Counter(self.texts(name))
        return real_labels([value for value, _ in counts.most_common()], self.ignore_label)

    def resolve(self, given: Names, option: str) -> list[str]:
        return resolve(list(self.columns), given, option)


def resolve(columns: Sequence[str], given: Names, option: str) -> list[str]:
    """The columns that an option names: by name in any case, as FIRST..LAST, or by a * pattern."""
    known = {loose(name): name for name in columns} | {name: name for name in columns}

    def find(name: str) -> str | None:
        spellings = [name + RENAMED, name] if option == "scores" else [name]
        spellings.append(UNNAMED + name)
        return next((known[k] for s in spellings for k in (s, loose(s)) if k in known), None)

    def expand(part: str) -> list[str]:
        if name := find(part):
            return [name]
        start, _, end = part.partition("..")
        if (low := find(start)) and (high := find(end)):
            return list(columns[columns.index(low) : columns.index(high) + 1])
        return [name for name in columns if "*" in part and fnmatchcase(name, part)]

    found: list[str] = []
    for part in [given] if isinstance(given, str) and find(given) else split(given):
        if not (names := expand(part)):
            raise InputError(
                f"--{option} names {quoted(part)}, which is not a column. "
                f"The columns are {listing(columns, 20)}."
            )
        found += names
    return list(dict.fromkeys(found))


def spelled(columns: Sequence[str], among: Sequence[str]) -> str:
    """These columns as an option's value."""
    start = among.index(columns[0])
    if len(columns) > 4 and list(columns) == list(among[start : start + len(columns)]):
        return f"{columns[0]}..{columns[-1]}"
    return ",".join(columns)


def _as_numbers(column: cells.Column) -> Array | None:
    if cells.is_text(column):
        listed = cells.matches(column, cells.LIST).mean() > 0.5
    elif not (listed := cells.is_list(column)) and not cells.is_numeric(column):
        if not pa.types.is_dictionary(column.type):
            return None
        column = cells.as_text(column)
    if not listed:
        values, unreadable = cells.parse_numbers(column)
        return (
            values[:, None]
            if np.count_nonzero(~np.isnan(values)) >= max(unreadable.sum(), 1)
            else None
        )
    lists = cells.as_lists(column)
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if not width:
        return None
    values, unreadable = cells.parse_numbers(lists.filter(lengths == width).flatten())
    if unreadable.mean() > 0.5:
        return None
    matrix = np.full((len(lists), width), np.nan)
    matrix[lengths == width] = values.reshape(-1, width)
    return matrix
