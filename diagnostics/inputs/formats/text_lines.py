"""From a text file's bytes to its lines."""

import codecs
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from diagnostics import limits
from diagnostics.errors import InputError, Option, Place
from diagnostics.inputs.formats.damage import accessing, reason
from diagnostics.text import quoted

_BYTES_JUDGED = 8 * limits.MB  # the first character outside ASCII may come late
_UNDECODED = re.compile("[\ud800-\udfff]")  # what "surrogateescape" puts for a bad byte


def text_encoding(path: Path, given: str | None) -> str:
    """Python's name for the given encoding or, without one, for the one that the file shows."""
    encoding = given or _detected_encoding(path)
    try:
        b"a".decode(encoding, "ignore")  # some codecs, such as "hex", are not for text
    except (LookupError, ValueError):
        raise InputError(
            f"{quoted(encoding)} is no known encoding of text. Set ",
            Option("encoding"),
            " to one such as utf-8 or cp1252.",
        ) from None
    return codecs.lookup(encoding).name


def _detected_encoding(path: Path) -> str:
    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # we report bad bytes, with the line
    with accessing(), path.open("rb") as file:
        start = file.read(_BYTES_JUDGED)
    if len(start) == _BYTES_JUDGED:
        # Cut at a line break and an even length, which leaves whole characters in UTF-16 too.
        end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
        start = start[: end + end % 2]
    detected = UnicodeDammit(start, user_encodings=["utf-8", "cp1252"])
    return detected.original_encoding or "utf-8"


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    """For calls that read a file's bytes as text."""
    try:
        with accessing():
            yield
    except UnicodeError as error:
        raise InputError(
            f"It is not {encoding} text, or is cut short ({reason(error)}). Save it again, or name "
            "its encoding with ",
            Option("encoding"),
            ".",
        ) from error


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line, with its line break. One that is too long or is no text is refused."""
    for number, line in enumerate(_decoded_lines(path, encoding), 1):
        _require_text(line, number, encoding)
        yield line


def _decoded_lines(path: Path, encoding: str) -> Iterator[str]:
    with (
        decoding(encoding),
        path.open(encoding=encoding, errors="surrogateescape", newline="") as file,
    ):
        yield from iter(partial(file.readline, limits.MAX_LINE_BYTES), "")


def _require_text(line: str, number: int, encoding: str) -> None:
    longest = limits.MAX_LINE_BYTES - 1  # a longer one was cut by readline
    limits.require_at_most(len(line), longest, "characters in a line", "Save it as .npy.")
    if "\0" in line:
        raise InputError(
            "it is not text, and the file is in no format that can be read. If it is UTF-16 text, "
            "pass ",
            Option("encoding", "utf-16-le"),
            ".",
            place=Place(line=number),
        )
    if not line.isascii() and _UNDECODED.search(line):
        raise InputError(
            f"it is not {encoding} text. If it is text at all, name its encoding, as with ",
            Option("encoding", "cp1252"),
            ".",
            place=Place(line=number),
        )
