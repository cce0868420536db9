"""Tables as files: whole or not at all, and with no cell that a spreadsheet would run."""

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
import pyarrow.compute as pc
import pyarrow.csv

from diagnostics.errors import InputError
from diagnostics.inputs.formats.parquet import PARQUET_ENDINGS, parquet_files
from diagnostics.tables import cells

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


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
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error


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
    """As Parquet if the name says so, else as CSV."""
    if Path(path).suffix.lower() not in (".csv", ".parquet", ".txt", ""):
        raise InputError(f"Cannot write {path}. Name a .csv or a .parquet file.")
    with replacing(path, inputs) as file:
        if not str(path).lower().endswith(".parquet"):
            _write_csv(tables, file)
            return
        import pyarrow.parquet

        pending = iter(tables)
        first = next(pending)
        with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
            for table in chain([first], pending):
                writer.write_table(_like(table, first.schema))


def _like(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        return table.cast(schema)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"A column changes its type part of the way down ({error}). Write CSV."
        ) from None


def csv_bytes(tables: Iterable[pa.Table]) -> bytes:
    _write_csv(tables, buffer := io.BytesIO())
    return buffer.getvalue()


def _write_csv(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    for index, table in enumerate(tables):
        options = pyarrow.csv.WriteOptions(include_header=not index, batch_size=2**14)
        pyarrow.csv.write_csv(spreadsheet_safe(table), file, options)


def spreadsheet_safe(table: pa.Table) -> pa.Table:
    """With an apostrophe before any text, header or cell, that would be taken for a formula."""
    names = _inert(pa.array(table.column_names, pa.string())).to_pylist()
    plain = (
        c if cells.is_numeric(c) or pa.types.is_temporal(c.type) else _inert(cells.as_text(c))
        for c in table.columns
    )
    return pa.table(list(plain), names)


def _inert(text: cells.Column) -> cells.Column:
    risky = cells.matches(text, _FORMULA)
    if not risky.any():
        return text
    marked = pc.utf8_replace_slice(text, 0, 0, "'")
    return pc.if_else(
        risky & ~cells.matches(text, r"^\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?\s*$"),
        marked,
        text,
    )
