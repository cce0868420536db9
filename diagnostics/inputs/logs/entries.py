"""What every log becomes: named numbers, each in some of the log's rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import Place, RowError
from diagnostics.inputs.logs import naming
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables.numbers import numbers, parse_numbers

_CELLS_JUDGED = 200  # of a column of text, to tell whether it holds numbers
_NOT_A_NUMBER = r"(?i)\bnan\b"
_NOT_YET_LOGGED = "No log"  # in the table that Hugging Face's Trainer shows in a notebook
_OUT_OF = r"\s*/\s*\d+\s*$"  # as in an epoch of 3/10


class LogTable(NamedTuple):
    """A log with a row for each thing logged. An empty cell is a gap, and a NaN is a NaN.

    `run` is set where a folder holds several, and `notes` say what was unusual. `place` finds a
    row in the file.
    """

    table: pa.Table
    notes: tuple[str, ...] = ()
    run: str = ""
    n_classes: int | None = None
    class_counts: tuple[float, ...] | None = None
    other_loss: str = ""  # why its loss is no cross entropy, if the source knows that
    is_surely_a_log: bool = False  # by its format, whatever its names are
    place: Callable[[int], Place] | None = None


@dataclass(frozen=True, eq=False)
class Logged:
    """The `values` of one name, and the `rows` that hold them, in rising order.

    A column with a cell that is no number has that `fault`, which counts only if it is used.
    """

    rows: Array
    values: Array
    fault: RowError | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, is_kept: Array) -> "Logged":
        """The entries that this mask keeps."""
        return Logged(self.rows[is_kept], self.values[is_kept], self.fault)

    def last_before(self, rows: Array) -> Array:
        """For each row, the place of the last entry in or above it, or -1."""
        return np.searchsorted(self.rows, rows, side="right") - 1

    def at(self, rows: Array) -> Array:
        """The value that holds in each row: the last one so far, or else the first."""
        if np.array_equal(rows, self.rows):
            return self.values
        held: Array = self.values[np.maximum(self.last_before(rows), 0)]
        return held


Numbers = dict[str, Logged]  # by name


@dataclass(frozen=True, eq=False)
class Entries:
    """All the numbers that one run logged, by name."""

    logged: Numbers
    run: str = ""
    notes: list[str] = field(default_factory=list)


def among(rows: Array, others: Array) -> Array:
    """Whether each row is one of the others. On a million, NumPy's usual way takes a second."""
    return np.isin(rows, others, kind="table")


def changes(values: Array) -> Array:
    """Whether each value differs from the one before it. The first does, and NaN equals NaN.

    >>> changes(np.array([1, 1, 2, np.nan, np.nan])).tolist()
    [True, False, True, True, False]
    """
    is_nan = np.isnan(values)
    is_new = np.ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) & ~(is_nan[1:] & is_nan[:-1])
    return is_new


def are_whole(values: Array) -> bool:
    """Whether all are whole numbers."""
    return np.array_equal(values, np.round(values))


def logged_numbers(table: pa.Table) -> Numbers:
    """The columns that hold numbers, without their gaps."""
    found = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        logged = _numbers_in(column, name)
        if logged is not None and len(logged):
            found[name] = logged
    return found


def _numbers_in(column: cells.Column, name: str) -> Logged | None:
    if cells.is_text(column):
        return _numbers_in_text(column, name)
    if not cells.is_numeric(column) or pa.types.is_boolean(column.type):
        return None
    rows, filled = _without_gaps(column, column.is_valid())
    return Logged(rows, cells.to_numpy(filled.cast(pa.float64(), safe=False)))


def _without_gaps(column: cells.Column, is_filled: cells.Column) -> tuple[Array, cells.Column]:
    mask = cells.to_numpy(is_filled)
    if mask.all():
        return np.arange(len(column)), column
    return np.flatnonzero(mask), column.filter(is_filled)


def _numbers_in_text(column: cells.Column, name: str) -> Logged | None:
    # A run that is taken up again may repeat the header.
    gaps = pa.array(["", _NOT_YET_LOGGED, name, None], column.type)
    is_gap = pc.is_in(column, gaps)
    rows, text = _without_gaps(column, pc.invert(is_gap))
    if not len(rows):
        return None
    if naming.is_counter(name) and cells.matches(text[:1], _OUT_OF)[0]:
        text = pc.replace_substring_regex(text, _OUT_OF, "")
    if parse_numbers(text[:_CELLS_JUDGED]).unreadable.mean() > 1 / 2:
        return None

    values, unreadable = parse_numbers(text)
    is_kept = ~np.isnan(values)
    if not is_kept.all():
        is_kept |= cells.matches(text, _NOT_A_NUMBER)
    fault = _fault(text, name, rows) if unreadable.any() else None
    return Logged(rows, values, fault).where(is_kept)


def _fault(text: cells.Column, name: str, rows: Array) -> RowError | None:
    is_header_again = pc.equal(pc.utf8_trim_whitespace(text), name)
    try:
        numbers(pc.if_else(is_header_again, None, text), name)
    except RowError as error:
        error.row = int(rows[error.row])
        return error
    return None
