"""Open a file as the kind of source that its first bytes say it is.

A format's reader is imported when it is needed, which keeps the start of a command short.
"""

import os
import re
import stat
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Option
from diagnostics.inputs.formats import archives, signatures
from diagnostics.inputs.formats.damage import accessing, reason
from diagnostics.inputs.formats.delimited import TextSource
from diagnostics.inputs.formats.numpy_files import ArraySource, NpySource, NpzSource
from diagnostics.inputs.formats.source import Source, TableSource
from diagnostics.inputs.formats.text_lines import decoding, text_encoding
from diagnostics.inputs.options import Options
from diagnostics.tables.frames import as_table, frame_as_table
from diagnostics.text import listing

_MOST_COPIES = 3  # enough for a pipe that gives a gzipped zip; a zip can hold itself for ever
_PARQUET_START = b"PAR1"
_FEATHER_START = b"ARROW1"
_NPY_START = b"\x93NUMPY"
_JSON_START = re.compile(r'\ufeff?\s*(\{\s*["}]|\[\s*[\[{\]])')
_JSON_ENDINGS = (".json", ".jsonl")

PlainOpener = Callable[[Path, bytes], Source]  # is given a file and its first bytes


@dataclass(frozen=True)
class _Request:
    """What holds for a file, and for whatever is unpacked from it."""

    name: str
    options: Options
    scored_rows: int | None
    copies_made: int = 0
    open_plain: PlainOpener | None = None


def source_name(given: Any) -> str:
    """What to call a path or a table in messages."""
    if isinstance(given, str | os.PathLike):
        return Path(os.path.realpath(given)).name
    return "table"


def open_source(given: Any, name: str, options: Options, scored_rows: int | None = None) -> Source:
    """The source of a path, or of a pandas, Dask or Arrow table.

    `scored_rows` is given for a labels file: the number of rows that have scores.
    """
    source = _open(given, _Request(name, options, scored_rows))
    has_no_axes = scored_rows is None and not isinstance(source, ArraySource)
    if has_no_axes and options.class_axis is not None:
        raise InputError(
            "It is a table, and ",
            Option("class_axis"),
            " is for scores in a .npy or .npz file. Leave that option out.",
        )
    return source


def open_file(path: Path, name: str, options: Options, open_plain: PlainOpener) -> Source:
    """As `open_source`, with another way to open what is neither packed nor a binary table."""
    return _open_file(path, _Request(name, options, None, open_plain=open_plain))


def _open(given: Any, request: _Request) -> Source:
    name = request.name
    if isinstance(given, str | os.PathLike):
        return _open_file(_expanded(Path(given)), request)
    if isinstance(given, pd.DataFrame | pd.Series):
        return TableSource(name, frame_as_table(pd.DataFrame(given, copy=True)))
    if hasattr(given, "to_delayed") and hasattr(given, "dtypes"):
        from diagnostics.inputs.formats.cluster import DaskSource

        return DaskSource(given, name)
    if hasattr(given, "__arrow_c_stream__"):
        return TableSource(name, _arrow_table(given))
    raise InputError(
        f"read takes a path or a DataFrame, not a {type(given).__name__}. For arrays, use "
        "Predictions.from_logits or Predictions.from_probabilities."
    )


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise InputError("Its path starts with ~ but in no home folder. Pass all of it.") from None


def _arrow_table(given: Any) -> pa.Table:
    try:
        return as_table(given)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"Arrow cannot read it as a table ({reason(error)}).") from error


def _open_file(path: Path, request: _Request) -> Source:
    with accessing():
        mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        return _open_parquet(path, request)
    if not stat.S_ISREG(mode):  # a pipe can be read only once
        return _open_copy(archives.pipe_chunks(path), limits.MAX_UNPACKED_BYTES, request)
    with accessing(), path.open("rb") as file:
        start = file.read(signatures.START_BYTES)

    if start.startswith(archives.GZIP_START):
        archives.require_small_gzip(path)
        content = archives.packed_once(archives.gzip_chunks(path))
        return _open_copy(content, archives.most_unpacked(path), request)
    if start.startswith(archives.ZIP_START):
        return _open_zip(path, request)
    if start.startswith(_PARQUET_START):
        return _open_parquet(path, request)
    if start.startswith(_NPY_START):
        return NpySource(path, request.name, request.options, request.scored_rows)
    if start.startswith(_FEATHER_START):
        from diagnostics.inputs.formats.feather import feather_source

        return feather_source(path, request.name)
    if request.open_plain is not None:
        return request.open_plain(path, start)
    signatures.refuse_by_start(start)
    return _open_text(path, start, request)


def _open_parquet(path: Path, request: _Request) -> Source:
    from diagnostics.inputs.formats.parquet import ParquetSource

    return ParquetSource(path, request.name)


def _open_text(path: Path, start: bytes, request: _Request) -> Source:
    encoding = text_encoding(path, request.options.encoding)
    with decoding(encoding):
        start_text = start.decode(encoding, "ignore")
    if _JSON_START.match(start_text) or path.name.lower().endswith(_JSON_ENDINGS):
        from diagnostics.inputs.formats.json_files import json_source

        return json_source(path, request.name, encoding)
    return TextSource(path, request.name, encoding, token=request.options.token)


def _open_zip(path: Path, request: _Request) -> Source:
    """Workbooks, .npz files and some saved models are zip archives too."""
    members = archives.checked_members(path, limits.MAX_UNPACKED_BYTES)
    if "xl/workbook.xml" in members:
        from diagnostics.inputs.formats.excel import excel_source

        archives.checked_members(path, limits.MAX_DOCUMENT_BYTES)
        return excel_source(path, request.name, request.options.sheet)
    signatures.refuse_by_members(members)
    if not members:
        raise InputError("It is empty: the archive holds no file of data.")
    if all(member.endswith(".npy") for member in members):
        return NpzSource(path, request.name, request.options, request.scored_rows)
    if len(members) > 1:
        raise InputError(f"It is an archive of several files: {listing(members)}. Pass one.")
    content = archives.packed_once(archives.member_chunks(path, members[0]))
    return _open_copy(content, archives.most_unpacked(path), request)


def _open_copy(content: Iterable[bytes], most_bytes: int, request: _Request) -> Source:
    """The source of a temporary file with this content. The file goes when the source does."""
    if request.copies_made == _MOST_COPIES:
        raise InputError(archives.PACKED_AGAIN)
    copy = archives.temporary_copy(content, most_bytes)
    try:
        source = _open_file(copy.path, replace(request, copies_made=request.copies_made + 1))
    except BaseException:
        copy.remove()
        raise
    weakref.finalize(source, copy.remove)
    return source
