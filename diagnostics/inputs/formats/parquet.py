"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.damage import accessing, damaged, parsing
from diagnostics.inputs.formats.source import Piece, Source, rows_per_piece
from diagnostics.inputs.layouts.naming import require_few_columns
from diagnostics.inputs.layouts.stacking import with_columns_of, with_missing_columns
from diagnostics.inputs.layouts.tidy import tidy_table

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")

_BUFFER_BYTES = 2**16  # without a buffer, Arrow reads each column of a row group whole
_FLOAT32_BYTES = 4
_OTHER_VALUE_BYTES = 8  # right for doubles and integers, and a guess for text
_ROWS_MEASURED = 16  # few, as one row may list a million scores
_MOST_DIGITS = 20  # of a number in a file's name

Partition = dict[str, str]  # the columns that a file's folders name, as in split=test


class _RowGroup(NamedTuple):
    """The unit in which Parquet can be read. `size` is in bytes, once in memory."""

    number: int
    rows: int
    size: int


@dataclass(frozen=True, kw_only=True)
class _File:
    """What a file's path and metadata tell."""

    path: Path
    partition: Partition
    schema: pa.Schema
    groups: list[_RowGroup]


@dataclass(frozen=True, kw_only=True)
class _Loader:
    """Loads one row group: the stored `columns`, or else all.

    It adds the `partition`, and the columns that only other files of the folder have, which are
    `lacking`. If `schema` is given, the tables have just its columns.
    """

    path: Path
    group: _RowGroup
    columns: Sequence[str] | None
    partition: Partition
    lacking: list[pa.Field]
    schema: pa.Schema | None

    def __call__(self) -> Iterator[pa.Table]:
        rows_read = 0
        for batch in self._batches():
            rows_read += batch.num_rows
            yield with_columns_of(self.schema, tidy_table(self._completed(batch)))
        if rows_read != self.group.rows:
            raise damaged(f"a row group states {self.group.rows:,} rows, and holds {rows_read:,}")

    def _batches(self) -> Iterator[pa.RecordBatch]:
        from pyarrow.parquet import ParquetFile

        rows = rows_per_piece(self.group.rows, self.group.size)
        with parsing(), ParquetFile(self.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, [self.group.number], self.columns):
                batch.validate(full=True)  # the reader lets damaged text and indices through
                yield batch

    def _completed(self, batch: pa.RecordBatch) -> pa.Table:
        table = pa.table(batch)
        for name, value in self.partition.items():
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(value, table.num_rows))
        return with_missing_columns(self.lacking, table)


class ParquetSource(Source):
    """A Parquet file, or all those in a folder. Each row group is a piece."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        if path.is_dir():
            self._files = _describe_folder(path)
        else:
            self._files = [_describe(path, {})]
        self._fields: dict[str, pa.Field] = {}  # of all files together
        groups = []
        for file in self._files:
            self._fields |= {field.name: field for field in file.schema}
            groups += file.groups
        self.rows = sum(group.rows for group in groups)
        self.size = sum(group.size for group in groups)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """Each row group that has rows."""
        start = 0
        for file in self._files:
            for loader in self._loaders(file, columns):
                end = start + loader.group.rows
                yield Piece(start, loader, end / self.rows)
                start = end

    def _loaders(self, file: _File, columns: Sequence[str] | None) -> Iterator[_Loader]:
        schema = self._first_schema
        if schema is not None and columns:
            schema = pa.schema(map(schema.field, columns))
        stored = set(file.schema.names)
        if not columns or not stored.issuperset(columns):
            columns = None  # a tidied name does not tell which stored column it came from
        lacking = [field for name, field in self._fields.items() if name not in stored]
        for group in file.groups:
            yield _Loader(
                path=file.path,
                group=group,
                columns=columns,
                partition=file.partition,
                lacking=lacking,
                schema=schema,
            )


def parquet_files(folder: Path) -> list[Path]:
    """The files that are read from a folder, at any depth, in the order of their rows."""
    with accessing():
        files = [file for file in folder.rglob("*") if _is_read(file, folder)]
    if not files:
        raise InputError("It is a folder with no Parquet files in it. Pass a file.")
    return sorted(files, key=_natural_order)


def _is_read(file: Path, folder: Path) -> bool:
    # Writers keep their own records and unfinished files under such names.
    is_hidden = any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    return file.suffix.lower() in PARQUET_ENDINGS and not is_hidden and file.is_file()


def _natural_order(file: Path) -> list[str]:
    """Puts part.2 before part.10."""
    return [part.zfill(_MOST_DIGITS) for part in re.split(r"[-_.]", str(file))]


def _describe_folder(folder: Path) -> list[_File]:
    files = []
    for path in parquet_files(folder):
        partition = {}
        for part in path.relative_to(folder).parts[:-1]:
            name, equals, value = part.partition("=")
            if equals:
                partition[name] = value
        files.append(_describe(path, partition))
    return files


def _describe(path: Path, partition: Partition) -> _File:
    from pyarrow.parquet import ParquetFile

    with parsing():
        file = ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    with file:
        require_few_columns(file.metadata.num_columns)
        with parsing():
            schema = file.schema_arrow.remove_metadata()
        groups = _row_groups(file)
    return _File(path=path.resolve(), partition=partition, schema=schema, groups=groups)


def _row_groups(file: Any) -> list[_RowGroup]:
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
            groups.append(_RowGroup(number, group.num_rows, size))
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
    return int(batch.nbytes // batch.num_rows)
