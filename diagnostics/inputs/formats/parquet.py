"""A Parquet file, or a folder of them, as a source."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.inputs.formats.damage import accessing, parsing
from diagnostics.inputs.formats.parquet_file import Metadata, RowGroup, batches, read_metadata
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.layouts.stacking import with_columns_of, with_missing_columns
from diagnostics.inputs.layouts.tidy import tidy_table

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")

_MOST_DIGITS = 20  # of a number in a file's name

Partition = dict[str, str | None]  # the columns that a file's folders name, as in split=test


class _File(NamedTuple):
    path: Path
    metadata: Metadata
    partition: Partition


@dataclass(frozen=True, kw_only=True)
class _Loader:
    """Loads one row group: the stored `columns`, or else all.

    It adds the `partition`, and the columns that only other files of the folder have, which are
    `lacking`. If `schema` is given, the tables have just its columns.
    """

    path: Path
    group: RowGroup
    columns: Sequence[str] | None
    partition: Partition
    lacking: list[pa.Field]
    schema: pa.Schema | None
    at_once: bool

    def __call__(self) -> Iterator[pa.Table]:
        for batch in batches(self.path, self.group, self.columns, at_once=self.at_once):
            yield with_columns_of(self.schema, tidy_table(self._completed(batch)))

    def _completed(self, batch: pa.RecordBatch) -> pa.Table:
        table = pa.table(batch)
        for name, value in self.partition.items():
            if name not in table.column_names:
                column = pa.repeat(pa.scalar(value, pa.string()), table.num_rows)
                table = table.append_column(name, column)
        return with_missing_columns(self.lacking, table)


class ParquetSource(Source):
    """A Parquet file, or all those in a folder. Each row group is a piece."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        if path.is_dir():
            self._files = _describe_folder(path)
        else:
            self._files = [_File(path.resolve(), read_metadata(path), {})]
        self._fields: dict[str, pa.Field] = {}  # of all files together
        groups = []
        for file in self._files:
            self._fields |= {field.name: field for field in file.metadata.schema}
            groups += file.metadata.groups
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
        stored = set(file.metadata.schema.names)
        if not columns or not stored.issuperset(columns):
            columns = None  # a tidied name does not tell which stored column it came from
        lacking = [field for name, field in self._fields.items() if name not in stored]
        for group in file.metadata.groups:
            yield _Loader(
                path=file.path,
                group=group,
                columns=columns,
                partition=file.partition,
                lacking=lacking,
                schema=schema,
                at_once=not self.is_large,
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
    """Only a folder pays for the import of `pyarrow.dataset`, which decodes its partitions."""
    import pyarrow.dataset

    folder = folder.resolve()  # Arrow could take a relative path with a colon for a URI
    paths = parquet_files(folder)
    names = _partition_names(path.relative_to(folder) for path in paths)
    with parsing():
        # Left to infer the types, Arrow would turn 007 into 7.
        as_text = pa.schema([(name, pa.string()) for name in names])
        dataset = pyarrow.dataset.dataset(
            [path.as_posix() for path in paths],
            schema=as_text,
            format="parquet",
            partitioning=pyarrow.dataset.partitioning(as_text, flavor="hive"),
            partition_base_dir=folder.as_posix(),
        )
        fragments = list(dataset.get_fragments())
    files = []
    for fragment in fragments:
        values = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
        partition = {name: values.get(name) for name in names}
        path = Path(fragment.path)
        files.append(_File(path.resolve(), read_metadata(path), partition))
    return files


def _partition_names(relative_paths: Iterable[Path]) -> list[str]:
    """The NAME of each folder NAME=VALUE, the outermost first."""
    names = []
    for path in relative_paths:
        for folder in path.parts[:-1]:
            name, equals, _value = folder.partition("=")
            if equals:
                names.append(unquote(name))
    return list(dict.fromkeys(names))
