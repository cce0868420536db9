"""Printing on standard output and standard error, either of which may be full or closed."""

import io
import os
import sys
from contextlib import suppress
from typing import TextIO

from diagnostics.errors import InputError
from diagnostics.text import printable


def accept_any_text() -> None:
    """A class name that does not fit the terminal's encoding must not stop a command."""
    # Windows writes to a file or a pipe in a code page, which lacks the blocks of our histograms.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")


def print_output(text: str, end: str = "\n") -> None:
    """Print on standard output, or raise an InputError that says why it cannot be done."""
    if sys.stdout is None:
        raise InputError("Cannot print the result: standard output is closed.")
    try:
        print(text, end=end, flush=True)
    except BrokenPipeError:  # the reader has left, which needs no message
        raise
    except OSError as error:
        raise InputError(f"Cannot print the result: {error.strerror or error}.") from error


def print_error(*lines: str) -> None:
    """Print on standard error if that can be done. If not, the exit status must speak alone."""
    if sys.stderr is None:
        return
    with suppress(OSError):
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)


def drop_unwritten() -> None:
    """Python would try again as it exits, and then complain and change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            _flush_or_drop(stream)


def _flush_or_drop(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, stream.fileno())
