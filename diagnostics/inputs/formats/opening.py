"""Open a file as the kind of source that its first bytes say it is."""

import codecs
import gzip
import os
import re
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, in_file
from diagnostics.inputs.formats.binary import ArraySource, npz_source
from diagnostics.inputs.formats.delimited import TextSource, text_encoding
from diagnostics.inputs.formats.documents import excel_source, json_source
from diagnostics.inputs.formats.parquet import ParquetSource
from diagnostics.inputs.formats.source import Source, TableSource
from diagnostics.inputs.options import Options
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import listing, shorten

_DEFLATE_RATIO = 1032  # the most that the format can do
_UNPACK_FIRST = "Unpack it and pass that file: unpacked, it can be of any size."
_IS_A_MODEL = "It is a saved model or a pickle. Pass a table of features, with --model FILE."
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "It is an old or password-protected Excel file. Save it as .xlsx or CSV.",
    **dict.fromkeys(
        (b"BZh91AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"),
        f"It is packed, but not as .gz or .zip. {_UNPACK_FIRST}",
    ),
    b"ARROW1": "It is a Feather file. Save it as Parquet.",
    b"\x80\x02": _IS_A_MODEL,
    b"\x80\x03": _IS_A_MODEL,
    b"\x80\x04": _IS_A_MODEL,
    b"\x80\x05": _IS_A_MODEL,
}
_JSON = re.compile(r'\ufeff?\s*(\{\s*["}]|\[\s*[\[{\]])')


def source_name(given: Any) -> str:
    return Path(given).resolve().name if isinstance(given, str | os.PathLike) else "table"


def open_source(given: Any, name: str, options: Options, rows: int | None = None) -> Source:
    """`rows` is given for a labels file: the number of rows that have scores."""
    if isinstance(given, str | os.PathLike):
        return _open_file(Path(given).expanduser(), name, options, rows)
    if isinstance(given, pd.DataFrame | pd.Series):
        return TableSource(name, frame_as_table(pd.DataFrame(given, copy=True)))
    if hasattr(given, "to_delayed"):
        from diagnostics.inputs.formats.cluster import DaskSource

        return DaskSource(given, name)
    if hasattr(given, "__arrow_c_stream__"):
        return TableSource(name, pa.table(given))
    raise InputError(
        f"read takes a path or a DataFrame, not a {type(given).__name__}. For arrays, use "
        "Predictions.from_logits or Predictions.from_probabilities."
    )


@contextmanager
def damage_as_input_error() -> Iterator[None]:
    """Parsers report a damaged file with almost any exception."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise InputError(f"{error.strerror}. Check the path.") from error
    except Exception as error:
        reason = shorten(" ".join(str(error).split()) or type(error).__name__, 160)
        raise InputError(f"It is damaged or cut short ({reason}). Save it again.") from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    with in_file(name), damage_as_input_error():
        yield


def _open_file(path: Path, name: str, options: Options, rows: int | None) -> Source:
    if path.is_dir():
        return ParquetSource(path, name)
    with path.open("rb") as file:
        if not path.is_file():  # a pipe can be read only once
            return _open_copy(file, limits.MAX_UNPACKED_BYTES, name, options, rows)
        start = file.read(512)
    if start.startswith(b"\x1f\x8b"):
        return _open_gzip(path, name, options, rows)
    if start.startswith(b"PK\x03\x04"):
        return _open_archive(path, name, options, rows)
    if start.startswith(b"PAR1"):
        return ParquetSource(path, name)
    if start.startswith(b"\x93NUMPY"):
        return ArraySource(path, name, rows)
    if reason := next((why for magic, why in _UNREADABLE.items() if start.startswith(magic)), None):
        raise InputError(reason)
    encoding = options.encoding or text_encoding(path)
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    if _JSON.match(start.decode(encoding, "ignore")) or name.lower().endswith((".json", ".jsonl")):
        return json_source(path, name, encoding)
    return TextSource(path, name, encoding)


def _most_unpacked(path: Path) -> int:
    # No real predictions pack 200 to 1, so a file that does is refused long before the limit.
    return min(max(200 * path.stat().st_size, limits.GB // 4), limits.MAX_UNPACKED_BYTES)


def checked_members(path: Path, most: int) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.require_size(size, min(most, _most_unpacked(path)), "Unpacked, it", _UNPACK_FIRST)
        return [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]


def _open_gzip(path: Path, name: str, options: Options, rows: int | None) -> Source:
    size, most = path.stat().st_size, _most_unpacked(path)
    with path.open("rb") as file:
        file.seek(max(size - 4, 0))
        stated = int.from_bytes(file.read(), "little")  # the unpacked size, unless cut short
    if stated < _DEFLATE_RATIO * size:
        limits.require_size(stated, most, "Unpacked, it", _UNPACK_FIRST)
    with gzip.open(path) as packed:
        return _open_copy(packed, most, name, options, rows)


def _open_archive(path: Path, name: str, options: Options, rows: int | None) -> Source:
    members = checked_members(path, limits.MAX_UNPACKED_BYTES)
    if "xl/workbook.xml" in members:
        checked_members(path, limits.MAX_DOCUMENT_BYTES)
        return excel_source(path, name, options.sheet)
    if "schema.json" in members:
        raise InputError(_IS_A_MODEL)
    if all(member.endswith(".npy") for member in members):
        return npz_source(path, name, rows)
    if any(member.endswith("data.pkl") for member in members):
        raise InputError("It is a PyTorch pickle. Save the tensors with np.savez instead.")
    if len(members) > 1:
        raise InputError(f"It is an archive of several files: {listing(members)}. Pass one.")
    with zipfile.ZipFile(path) as archive, archive.open(members[0]) as packed:
        return _open_copy(packed, _most_unpacked(path), name, options, rows)


def _open_copy(
    stream: IO[bytes] | gzip.GzipFile, most: int, name: str, options: Options, rows: int | None
) -> Source:
    folder = tempfile.TemporaryDirectory(prefix="diagnostics-")
    copy = Path(folder.name, "unpacked")
    try:
        with copy.open("wb") as file:
            while chunk := stream.read(2**22):
                if not file.tell() and chunk.startswith(b"\x1f\x8b") and stream.seekable():
                    raise InputError(f"It is packed more than once. {_UNPACK_FIRST}")
                file.write(chunk)
                limits.require_size(file.tell(), most, "Unpacked, it", _UNPACK_FIRST)
        source = _open_file(copy, name, options, rows)
    except BaseException:
        folder.cleanup()
        raise
    weakref.finalize(source, folder.cleanup)
    return source
