"""Packed files: .gz and .zip, unpacked within limits."""

import gzip
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.damage import accessing, file_size, parsing, reason

GZIP_START = b"\x1f\x8b"
ZIP_START = b"PK\x03\x04"
UNPACK_FIRST = "Unpack it and pass that file: unpacked, it can be of any size."
PACKED_AGAIN = f"It is packed more than once. {UNPACK_FIRST}"

_ADDED_FILES = (".ds_store", "._", "thumbs.db", "desktop.ini")  # by macOS and Windows
_CHUNK_BYTES = 4 * limits.MB
# No real predictions pack this well, so a large file that does is refused long before the limit.
_MOST_PLAUSIBLE_RATIO = 200
_HARMLESS_BYTES = limits.GB // 4  # up to this unpacked size, any ratio is allowed
_MOST_POSSIBLE_RATIO = 1032  # of deflate, the method that gzip uses
_GZIP_SIZE_BYTES = 4  # a gzip file ends with its unpacked size


class TemporaryCopy(NamedTuple):
    """A temporary file, and the call that removes it."""

    path: Path
    remove: Callable[[], None]


def most_unpacked(path: Path) -> int:
    """How many bytes this file may unpack to."""
    plausible = max(_MOST_PLAUSIBLE_RATIO * file_size(path), _HARMLESS_BYTES)
    return min(plausible, limits.MAX_UNPACKED_BYTES)


def checked_members(path: Path, most_bytes: int) -> list[str]:
    """The names of the files in a zip archive, which must not unpack to more than `most_bytes`."""
    with parsing(), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    size = sum(member.file_size for member in members)
    _require_unpacked_size(size, min(most_bytes, most_unpacked(path)))
    return [member.filename for member in members if is_content(member.filename)]


def is_content(member: str) -> bool:
    """Whether a member of an archive is a file, and not one that a file manager added."""
    path = PurePosixPath(member)
    is_added = "__MACOSX" in path.parts or path.name.lower().startswith(_ADDED_FILES)
    return not member.endswith("/") and not is_added


def require_small_gzip(path: Path) -> None:
    """Refuse a gzip file that says it is too large, without unpacking it."""
    packed_size = file_size(path)
    with accessing(), path.open("rb") as file:
        file.seek(max(packed_size - _GZIP_SIZE_BYTES, 0))
        stated_size = int.from_bytes(file.read(), "little")
    # A file that was cut short ends with other bytes.
    is_believable = stated_size < _MOST_POSSIBLE_RATIO * packed_size
    if is_believable:
        _require_unpacked_size(stated_size, most_unpacked(path))


def gzip_chunks(path: Path) -> Iterator[bytes]:
    """The content of a gzip file, a chunk at a time."""
    with parsing(), gzip.open(path) as packed:
        yield from _chunks(packed)


def member_chunks(path: Path, member: str) -> Iterator[bytes]:
    """The content of one file in a zip archive, a chunk at a time."""
    with parsing(), zipfile.ZipFile(path) as archive, archive.open(member) as packed:
        yield from _chunks(packed)


def pipe_chunks(path: Path) -> Iterator[bytes]:
    """All that comes out of a pipe or a device, a chunk at a time."""
    with accessing(), path.open("rb") as pipe:
        yield from _chunks(pipe)


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK_BYTES), b"")


def packed_once(content: Iterator[bytes]) -> Iterator[bytes]:
    """The unpacked content, unless that is a gzip file again."""
    first = next(content, b"")
    if first.startswith(GZIP_START):
        raise InputError(PACKED_AGAIN)
    yield first
    yield from content


def temporary_copy(content: Iterable[bytes], most_bytes: int) -> TemporaryCopy:
    """The content in a new file. It is refused as soon as it is over `most_bytes`."""
    with _writing(), ExitStack() as on_failure:
        folder = tempfile.TemporaryDirectory(prefix="diagnostics-")
        on_failure.callback(folder.cleanup)
        path = Path(folder.name, "unpacked")
        with path.open("wb") as file:
            for chunk in content:
                file.write(chunk)
                _require_unpacked_size(file.tell(), most_bytes)
        on_failure.pop_all()
    return TemporaryCopy(path, folder.cleanup)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"It cannot be unpacked into the temporary folder: {reason(error)}. Make room there, "
            "or set TMPDIR to another folder."
        ) from error


def _require_unpacked_size(size: int, most_bytes: int) -> None:
    limits.require_size(size, most_bytes, "Unpacked, it", UNPACK_FIRST)
