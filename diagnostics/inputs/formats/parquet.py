"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.source import Piece, Source, rows_per_piece
from diagnostics.inputs.layouts.naming import require_few_columns
from diagnostics.inputs.layouts.tidy import tidy_table

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")

_BUFFER_BYTES = 2**16  # without a buffer, Arrow reads each column of a row group whole
_FLOAT32_BYTES = 4
_OTHER_VALUE_BYTES = 8  # right for doubles and integers, and a guess for text
_MOST_DIGITS = 20  # of a number in a file's name

Partition = dict[str, str]  # the columns that a file's folders name, as in split=test


@dataclass(frozen=True, kw_only=True)
class _RowGroup:
    """The unit in which a Parquet file can be read. `size` is in bytes, once in memory."""

    path: Path
    index: int
    rows: int
    size: int
    batch_rows: int
    partition: Partition

    def tables(self, columns: Sequence[str] | None) -> Iterator[pa.Table]:
        """Its rows in batches, with at least these columns."""
        import pyarrow.parquet

        opened = pyarrow.parquet.ParquetFile(self.path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        with opened as file:
            stored = set(file.schema_arrow.names)
            if not columns or not stored.issuperset(columns):
                columns = None  # a tidied name does not tell which stored column it came from
            for batch in file.iter_batches(self.batch_rows, [self.index], columns):
                table = pa.table(batch)
                for name, value in self.partition.items():
                    if name not in stored:
                        table = table.append_column(name, pa.repeat(value, table.num_rows))
                yield tidy_table(table)


class ParquetSource(Source):
    """A Parquet file, or all those in a folder. Each row group is a piece."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._groups: list[_RowGroup] = []
        if path.is_dir():
            for file in parquet_files(path):
                self._groups += _row_groups(file, _partition(file.relative_to(path)))
        else:
            self._groups = _row_groups(path, {})
        self.rows = sum(group.rows for group in self._groups)
        self.size = sum(group.size for group in self._groups)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """Each row group that has rows."""
        start = 0
        for group in self._groups:
            end = start + group.rows
            if group.rows:
                yield Piece(start, partial(group.tables, columns), end / self.rows)
            start = end


def parquet_files(folder: Path) -> list[Path]:
    """The files that are read from a folder, at any depth, in the order of their rows."""
    files = []
    for file in folder.rglob("*"):
        # Writers keep their own records and unfinished files under such names.
        is_hidden = any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
        if file.suffix.lower() in PARQUET_ENDINGS and not is_hidden and file.is_file():
            files.append(file)
    if not files:
        raise InputError("It is a folder with no Parquet files in it. Pass a file.")
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> list[str]:
    """Puts part.2 before part.10."""
    return [part.zfill(_MOST_DIGITS) for part in re.split(r"[-_.]", str(file))]


def _partition(relative_path: Path) -> Partition:
    partition = {}
    for folder in relative_path.parts[:-1]:
        name, equals, value = folder.partition("=")
        if equals:
            partition[name] = value
    return partition


def _row_groups(path: Path, partition: Partition) -> list[_RowGroup]:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(path)
    require_few_columns(metadata.num_columns)
    groups = []
    for index in range(metadata.num_row_groups):
        stated = metadata.row_group(index)
        size = _size_in_memory(stated)
        group = _RowGroup(
            path=path.resolve(),
            index=index,
            rows=stated.num_rows,
            size=size,
            batch_rows=rows_per_piece(stated.num_rows, size),
            partition=partition,
        )
        groups.append(group)
    return groups


def _size_in_memory(group: Any) -> int:
    """About how many bytes a row group takes, from its metadata."""
    size: int = group.num_rows * limits.BYTES_KEPT_PER_ROW
    for index in range(group.num_columns):
        column = group.column(index)
        if column.physical_type == "FLOAT":
            size += column.num_values * _FLOAT32_BYTES
        else:
            size += column.num_values * _OTHER_VALUE_BYTES
    return size
