"""What a parser or the operating system says against a file, as an `InputError`.

Parsers report damage with almost any exception, so only their own calls may be wrapped. Around our
code, these would pass a bug off as a damaged file.
"""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.text import shorten

T = TypeVar("T")

_LONGEST_REASON = 160
_FAULTS_OF_THE_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


@contextmanager
def accessing() -> Iterator[None]:
    """For calls that open or read a file: what the system refuses is no fault of the content."""
    try:
        yield
    except OSError as error:
        raise _refused_by_system(error) from error


@contextmanager
def parsing() -> Iterator[None]:
    """For a library's call that parses a file: what it raises is damage, if nothing else fits."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except OSError as error:
        # Arrow and gzip raise one without a number. EINVAL is a seek to a damaged offset.
        if error.errno in (None, errno.EINVAL):
            raise damaged(reason(error)) from error
        raise _refused_by_system(error) from error
    except Exception as error:
        raise damaged(reason(error)) from error


def parsed(items: Iterable[T]) -> Iterator[T]:
    """A library's lazy iterator, with `parsing` around each of its steps and nothing else."""
    with parsing():
        yield from items


def require_intact(batch: pa.RecordBatch) -> None:
    """Arrow's readers let damaged text and indices through. A time out of range is no damage."""
    with parsing():
        batch.validate()
        for column in batch.columns:
            if not pa.types.is_temporal(column.type):
                column.validate(full=True)


def file_size(path: Path) -> int:
    """In bytes."""
    with accessing():
        return path.stat().st_size


def reason(error: Exception) -> str:
    """A library's message, in one short line."""
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)  # the message may name a temporary copy
    words = str(error).split() or [type(error).__name__]
    return shorten(" ".join(words), _LONGEST_REASON)


def damaged(why: str) -> InputError:
    """The error for a file whose content breaks the rules of its format."""
    return InputError(f"It is damaged or cut short ({why}). Save it again.")


def _refused_by_system(error: OSError) -> InputError | MemoryError:
    if error.errno == errno.ENOMEM:
        return MemoryError(reason(error))
    if error.errno in _FAULTS_OF_THE_PATH:
        return InputError(f"{reason(error)}. Check the path.")
    return InputError(f"The system cannot read it ({reason(error)}).")
