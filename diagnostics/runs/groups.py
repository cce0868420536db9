"""Which of the rows that come as arrays belong together."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.arrays import Array, as_array
from diagnostics.runs.containers import joined_values
from diagnostics.tables.cells import Column
from diagnostics.tables.frames import values_as_arrow
from diagnostics.tables.groups import group_numbers, likely_groups
from diagnostics.tables.selection import NO_COLUMN, resolve_one
from diagnostics.text import listing, quoted


class Grouping(NamedTuple):
    """A number for each row's group, the column that it came from, and a note for the reading."""

    numbers: Array | None = None
    column: str | None = None
    note: str = ""


class GroupColumn(NamedTuple):
    """The column that holds the groups, if any does, and a note for the reading."""

    name: str | None = None
    note: str = ""


BY_SEQUENCE = Message("rows grouped by sequence (see ", Option("group"), ")")


def group_column(given: str | None, table: pa.Table, labels: Column | None) -> GroupColumn:
    """The column that the user named, or else the likeliest. `labels` has a cell for each row."""
    if given in NO_COLUMN:
        return GroupColumn()
    if given is not None:
        name = resolve_one(table.column_names, given, "group")
        return GroupColumn(name, f"rows grouped by {quoted(name)}")

    likely = likely_groups(table, labels)
    if not likely:
        return GroupColumn()
    note = f"rows grouped by {quoted(likely[0])}"
    if len(likely) > 1:
        note += f", not by {listing(likely[1:])}"
    return GroupColumn(likely[0], Message(note, " (see ", Option("group"), ")"))


def sequence_length(row_shape: tuple[int, ...]) -> int | None:
    """The rows in each sequence, where rows of this shape are several sequences."""
    length = math.prod(row_shape[1:])
    if length > 1 and row_shape[0] > 1:
        return length
    return None


def grouping(
    given: Any, extra: pa.Table | None, labels: Array, row_shape: tuple[int, ...]
) -> Grouping:
    """The groups of an array's rows. `given` is the keyword `group` of the constructors."""
    if not (given is None or isinstance(given, str)):
        return Grouping(_given_numbers(given, row_shape), note="rows in the groups given")

    if extra is None and given is not None and given not in NO_COLUMN:
        raise InputError(
            Option("group"), f" names {quoted(given)}, but `extra` has no columns. Pass its values."
        )
    if extra is not None:
        classes = values_as_arrow(labels) if labels.ndim == 1 else None
        name, note = group_column(given, extra, classes)
        if name is not None:
            return Grouping(group_numbers(extra[name]), name, note)
    length = sequence_length(row_shape)
    if given is None and length:
        return Grouping(np.arange(math.prod(row_shape)) // length, note=BY_SEQUENCE)
    return Grouping()


def _given_numbers(given: Any, row_shape: tuple[int, ...]) -> Array:
    values = as_array(joined_values(given, "groups"), "groups").reshape(-1)
    rows = math.prod(row_shape)
    if len(values) not in (rows, row_shape[0]):
        raise InputError(f"There are {len(values):,} groups for {rows:,} rows. Give one for each.")
    numbers = group_numbers(values_as_arrow(values))
    return np.repeat(numbers, rows // len(values))
