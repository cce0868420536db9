"""Python's lists and dicts, and so JSON, as a log's table. None is a gap, and NaN is a NaN."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.layouts.naming import require_few_columns
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.tables import cells
from diagnostics.tables.names import UNNAMED
from diagnostics.text import listing, quoted

_MOST_LEVELS = 8  # of dicts within dicts
MOST_UNNAMED = 3  # columns: a time, a step and a loss, or a step and two losses
_JOIN_THEM = "join them if they are epochs, or pass one if they are runs"
_NO_TABLE = "It holds no list of losses. Pass a list, a dict of lists or a list of dicts."


def object_table(given: Any) -> LogTable:
    """A list of numbers or of records, or a dict that holds such lists at any depth."""
    if isinstance(given, Mapping) and {"columns", "data"} <= given.keys():  # as pandas splits it
        given = [dict(zip(given["columns"], row, strict=False)) for row in given["data"]]
    found = dict(_lists("", given, _MOST_LEVELS))
    if not found and isinstance(given, Mapping) and any(map(naming.is_loss, map(str, given))):
        found = {"": [given]}
    tables = []
    columns = {}
    notes = []
    for name, values in found.items():
        if isinstance(values[0], Mapping):
            tables.append(_named_after(name, _records_table(values)))
        elif _is_list(values[0]) and len(values[0]) > 1:
            own = _rows_tables(name, values)
            tables += own
            if not own and naming.is_loss(name):
                notes.append(f"{quoted(name)} left out, as it is a list of lists: {_JOIN_THEM}")
        else:
            columns[name or f"{UNNAMED}1"] = _column(values)

    with_losses = [table for table in tables if any(map(naming.is_loss, table.column_names))]
    if with_losses or (tables and not any(map(naming.is_loss, columns))):
        return LogTable(_stacked(with_losses or tables), tuple(notes))
    if notes and not any(map(naming.is_loss, columns)):
        raise InputError(f"Its losses are a list of lists: {_JOIN_THEM}.")
    if not columns:
        raise InputError(_NO_TABLE)
    opened = _side_by_side(columns)
    return opened._replace(notes=(*notes, *opened.notes))


def _is_list(value: Any) -> bool:
    is_sequence = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return is_sequence or getattr(value, "ndim", 0) > 0


def _lists(name: str, value: Any, levels: int) -> Iterator[tuple[str, Any]]:
    """Each list that is not empty, under the keys that lead to it."""
    if _is_list(value) and len(value):
        yield name, value if isinstance(value, list | np.ndarray) else _as_list(value)
    if not isinstance(value, Mapping) or not value or not levels:
        return
    if all(str(key).isdecimal() for key in value):
        yield name, [_numbered(name, int(key), own) for key, own in value.items()]
        return
    for key, own in value.items():
        yield from _lists(f"{name}/{key}" if name else str(key), own, levels - 1)


def _as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _numbered(name: str, number: int, value: Any) -> Any:
    """The entry of a dict whose keys are numbers. Such dicts side by side are columns."""
    if isinstance(value, Mapping):
        return {f"{UNNAMED}1": number, **value}
    return value if name else (number, value)


def _records_table(records: Sequence[Any]) -> pa.Table:
    """A row for each dict, and a column for each key."""
    records = [record for record in records if isinstance(record, Mapping)]
    keys: dict[Any, Any] = {}
    for record in records:
        keys.update(record)
    require_few_columns(len(keys))
    limits.require_at_most(len(keys) * len(records), limits.MAX_LOG_CELLS, "cells", "Log less.")
    columns = [_column([record.get(key) for record in records]) for key in keys]
    return tidy_table(pa.table(columns, [_plain(str(key)) for key in keys]))


def _rows_tables(name: str, rows: Any) -> list[pa.Table]:
    """Rows without names. Under a name, they are pairs of a step and a value."""
    widths = {len(row) if _is_list(row) else 0 for row in rows}
    if len(widths) > 1 or max(widths) > MOST_UNNAMED:
        return []
    columns = [_column(list(column)) for column in zip(*rows, strict=True)]
    if name:
        return [pa.table(columns[-2:], ["step", name])]
    return [pa.table(columns, [f"{UNNAMED}{place + 1}" for place in range(len(columns))])]


def _named_after(name: str, table: pa.Table) -> pa.Table:
    """Records under a key such as "val" or "loss" are of that, whatever their own keys say."""
    if not naming.split_of(name) and not naming.is_loss(name):
        return table
    own = table.column_names
    return table.rename_columns([key if naming.is_counter(key) else f"{name}/{key}" for key in own])


def _stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """One table below the other, with gaps where one lacks a column."""
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.concat_tables(tables, promote_options="permissive")
    as_text = [pa.table(list(map(cells.as_text, own.columns)), own.column_names) for own in tables]
    return pa.concat_tables(as_text, promote_options="permissive")


def _column(values: Any) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        column = pa.array(values, from_pandas=False)
        if not cells.is_list(column):
            return column
    plain = list(map(_scalar, values))
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array(plain, from_pandas=False)
    return pa.array([None if value is None else _plain(str(value)) for value in plain])


def _scalar(value: Any) -> Any:
    """A tensor, an array or a list of one number as that number."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "__float__"):
        with suppress(OverflowError, TypeError):
            return float(value)
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _plain(text: str) -> str:
    return text.encode(errors="replace").decode()


def _side_by_side(columns: dict[str, pa.Array]) -> LogTable:
    """Lists as columns. A shorter one, such as a loss for each epoch, is spread over the rows."""
    require_few_columns(len(columns))
    losses = [column for name, column in columns.items() if naming.is_loss(name)]
    rows = max(map(len, losses or columns.values()))
    full = {name: column for name, column in columns.items() if len(column) == rows}
    shorter = {name: column for name, column in columns.items() if len(column) < rows}
    tables = []
    spread = []
    for name, column in shorter.items():
        steps = _own_steps(name, shorter)
        if steps is not None and naming.is_loss(name):
            tables.append(pa.table({"step": steps, name: column}))
        elif not naming.has_word(name, {"step", "steps"}) and not naming.is_counter(name):
            full[name] = _spread(column, rows)
            spread.append(name)

    table = tidy_table(pa.table(full))
    if tables:
        table = _stacked([_with_steps(table), *tables])
    spread = [name for name in spread if naming.is_loss(name) and len(columns[name]) < rows - 1]
    notes = [f"{listing(spread)} has fewer points, assumed to be evenly spaced"] if spread else []
    return LogTable(table, tuple(notes))


def _own_steps(name: str, columns: dict[str, pa.Array]) -> pa.Array | None:
    for other, column in columns.items():
        counts_steps = naming.is_step(" ".join(naming.without_split(other)))
        if counts_steps and len(column) == len(columns[name]):
            return column
    return None


def _with_steps(table: pa.Table) -> pa.Table:
    """The table with its steps under the name "step". Without any, its rows are counted."""
    own = next(filter(naming.is_step, table.column_names), None)
    if own is None:
        return table.append_column("step", pa.array(np.arange(table.num_rows)))
    return table.rename_columns({own: "step"})


def _spread(column: pa.Array, rows: int) -> pa.Array:
    """Each value at the end of its share of the rows. One short of all, the last is yet to come."""
    places = np.arange(len(column))
    if len(column) < rows - 1:
        places = (places + 1) * rows // len(column) - 1
    taken = np.full(rows, -1)
    taken[places] = np.arange(len(column))
    return column.take(pa.array(taken, mask=taken < 0))
