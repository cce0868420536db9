"""One Parquet file: what its metadata tells, and its rows in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from diagnostics import limits
from diagnostics.inputs.formats.damage import damaged, parsing, require_intact
from diagnostics.inputs.formats.source import rows_per_piece
from diagnostics.inputs.layouts.naming import require_few_columns

_BUFFER_BYTES = 2**16  # without a buffer, Arrow reads each column of a row group whole
_FLOAT32_BYTES = 4
_OTHER_VALUE_BYTES = 8  # right for doubles and integers, and a guess for text
_ROWS_MEASURED = 16  # few, as one row may list a million scores


class RowGroup(NamedTuple):
    """The unit in which Parquet can be read. `size` is in bytes, once in memory."""

    number: int
    rows: int
    size: int


@dataclass(frozen=True)
class Metadata:
    """A file's stored columns, and its row groups that have rows."""

    schema: pa.Schema
    groups: list[RowGroup]


def batches(
    path: Path, group: RowGroup, columns: Sequence[str] | None, *, at_once: bool
) -> Iterator[pa.RecordBatch]:
    """These stored columns of a row group, or all, in batches of about the size of a piece.

    Rows that all stay in memory are best read `at_once`: Arrow then has buffers for just a few
    columns at a time, and not for all.
    """
    rows = rows_per_piece(group.rows, group.size)
    rows_read = 0
    with _opened(path) as file, parsing():
        if at_once:
            found = file.read_row_group(group.number, columns).to_batches()
        else:
            found = file.iter_batches(rows, [group.number], columns)
        for batch in found:
            require_intact(batch)
            rows_read += batch.num_rows
            yield batch
    if rows_read != group.rows:
        raise damaged(f"a row group states {group.rows:,} rows, and holds {rows_read:,}")


def read_metadata(path: Path) -> Metadata:
    """What the end of the file states."""
    with _opened(path) as file:
        require_few_columns(file.metadata.num_columns)
        with parsing():
            schema = file.schema_arrow.remove_metadata()
        return Metadata(schema, _row_groups(file))


def _opened(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    with parsing():
        return ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def _row_groups(file: Any) -> list[RowGroup]:
    """Those that have rows.

    A group's own count of values is not asked for: where that is damaged, Arrow ends the process.
    """
    with parsing():
        stated = list(map(file.metadata.row_group, range(file.num_row_groups)))
        columns = list(map(file.schema.column, range(file.metadata.num_columns)))
    flat = [column for column in columns if not column.max_repetition_level]
    in_lists = [column.path for column in columns if column.max_repetition_level]
    row_bytes = limits.BYTES_KEPT_PER_ROW + sum(map(_value_bytes, flat))
    if in_lists and stated:
        row_bytes += _measured_row_bytes(file, in_lists)

    groups = []
    for number, group in enumerate(stated):
        if group.num_rows < 0:
            raise damaged("a row group states a negative number of rows")
        size = group.num_rows * row_bytes
        if in_lists:  # later lists may be longer than those that were measured
            size = max(size, group.total_byte_size)
        if group.num_rows:
            groups.append(RowGroup(number, group.num_rows, size))
    return groups


def _value_bytes(column: Any) -> int:
    if column.physical_type == "FLOAT":
        return _FLOAT32_BYTES
    return _OTHER_VALUE_BYTES


def _measured_row_bytes(file: Any, columns: list[str]) -> int:
    """How many bytes these columns take in each of the file's first rows."""
    with parsing():
        batch = next(file.iter_batches(_ROWS_MEASURED, columns=columns), None)
    if batch is None or not batch.num_rows:
        return 0
    return int(batch.get_total_buffer_size() // batch.num_rows)
