"""Writing files: whole or not at all, and never over an input."""

import io
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.csv

from diagnostics.errors import InputError
from diagnostics.inputs.formats.parquet import PARQUET_ENDINGS, parquet_files
from diagnostics.views.output.spreadsheets import spreadsheet_safe

_CSV_ENDINGS = (".csv", ".txt", "")  # a pipe or a device has no ending
_CSV_ROWS_AT_ONCE = 2**14


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Sequence[Path]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete, and never of an input."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a pipe or a device has nothing to keep
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        if any(_would_alter(given, target) for given in inputs):
            raise InputError(f"{path} is an input, or part of one. Write to another file.")
        with _draft_of(target) as file:
            yield file
    except BrokenPipeError:  # the reader has left, which is no fault of the path
        raise
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"Cannot write {path}: {reason}. Choose another path.") from error


@contextmanager
def _draft_of(target: Path) -> Iterator[IO[bytes]]:
    """A hidden file beside the target. It becomes the target if the block ends without an error."""
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _would_alter(given: Path, target: Path) -> bool:
    """Whether writing `target` changes what is read from this file or folder."""
    if not given.is_dir():
        return _are_same(given, target)
    # A new Parquet file in a folder would be read with the others from then on.
    is_inside = any(_are_same(given, folder) for folder in target.parents)
    if is_inside and target.suffix.lower() in PARQUET_ENDINGS:
        return True
    return any(_are_same(file, target) for file in parquet_files(given))


def _are_same(one: Path, other: Path) -> bool:
    """Asks the file system, which sees through links and letter case."""
    return one.exists() and other.exists() and one.samefile(other)


def write_tables(
    tables: Iterable[pa.Table], path: str | os.PathLike[str], inputs: Sequence[Path]
) -> None:
    """Write the tables one below the other: as Parquet if the name says so, and else as CSV."""
    ending = Path(path).suffix.lower()
    if ending == ".parquet":
        write = _write_parquet
    elif ending in _CSV_ENDINGS:
        write = _write_csv
    else:
        raise InputError(f"Cannot write {path}. Name a .csv or a .parquet file.")
    with replacing(path, inputs) as file:
        write(tables, file)


def csv_bytes(tables: Iterable[pa.Table]) -> bytes:
    """The tables one below the other, as the content of a CSV file."""
    buffer = io.BytesIO()
    _write_csv(tables, buffer)
    return buffer.getvalue()


def parquet_bytes(tables: Iterable[pa.Table]) -> bytes:
    """The tables one below the other, as the content of a Parquet file."""
    buffer = io.BytesIO()
    _write_parquet(tables, buffer)
    return buffer.getvalue()


def _write_csv(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    for index, table in enumerate(tables):
        options = pyarrow.csv.WriteOptions(include_header=index == 0, batch_size=_CSV_ROWS_AT_ONCE)
        pyarrow.csv.write_csv(spreadsheet_safe(table), file, options)


def _write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    from pyarrow import parquet

    later = iter(tables)
    first = next(later)
    try:
        writer = parquet.ParquetWriter(file, first.schema)
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Parquet cannot hold one of the columns ({error}). Write CSV.") from None
    with writer:
        for table in chain([first], later):
            writer.write_table(_with_types_of(first.schema, table))


def _with_types_of(schema: pa.Schema, table: pa.Table) -> pa.Table:
    try:
        return table.cast(schema)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"A column changes its type part of the way down ({error}). Write CSV."
        ) from None
