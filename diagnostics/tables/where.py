"""Keep the rows that meet some conditions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables.selection import resolve
from diagnostics.tables.spelling import loose
from diagnostics.text import quoted

Where = str | Sequence[str] | Mapping[str, Any] | None


class Condition(NamedTuple):
    """A column must hold this value, in any letter case or number spelling."""

    column: str
    value: str


class Selected(NamedTuple):
    """Some rows of a table, and their positions in it."""

    table: pa.Table
    positions: Array


def parse_conditions(where: Where, columns: Sequence[str]) -> tuple[Condition, ...]:
    """Conditions on these columns, from "column=value", a list of those, or a dict."""
    if isinstance(where, Mapping):
        typed = [Condition(column, str(value)) for column, value in where.items()]
    elif isinstance(where, str):
        typed = [_parse(where)]
    else:
        typed = [_parse(text) for text in where or ()]
    return tuple(Condition(resolve(columns, name, "where")[0], value) for name, value in typed)


def _parse(text: str) -> Condition:
    column, equals, value = text.partition("=")
    if not equals:
        raise InputError(
            f"{quoted(text)} is no condition. Write ", Option("where"), " as COLUMN=VALUE."
        )
    return Condition(column, value)


def select_rows(table: pa.Table, conditions: Sequence[Condition]) -> Selected:
    """The rows that meet every condition."""
    if not conditions:
        return Selected(table, np.arange(table.num_rows))
    keep = np.ones(table.num_rows, bool)
    for condition in conditions:
        slots, values = cells.factorize(table[condition.column])
        meets = np.array([loose(value) == loose(condition.value) for value in values], bool)
        keep &= meets[slots]
    return Selected(table.filter(keep), np.flatnonzero(keep))
