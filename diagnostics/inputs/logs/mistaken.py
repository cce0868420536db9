"""Notice a training log that was given as predictions."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.logs.opening import is_path, open_log
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.recognition import is_log, speaks_of_samples
from diagnostics.inputs.options import Options

_MOST_BYTES_TRIED = 256 * limits.MB  # a refusal of damaged predictions should not take much longer


def is_training_log(given: Any, options: Options, table: pa.Table | None) -> bool:
    """Whether the source is one. `table` has its first rows, if it could be read as a table."""
    if table is not None and is_log(table):
        return True
    if table is not None and (speaks_of_samples(table) or not is_path(given)):
        return False
    if is_path(given) and not _can_be_read_again(Path(given)):
        return False
    with suppress(InputError):
        opened = open_log(given, LogOptions(encoding=options.encoding, sheet=options.sheet))
        return any(own.is_surely_a_log or is_log(own.table) for own in opened)
    return False


def _can_be_read_again(path: Path) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        path = path.expanduser()
        return path.is_dir() or (path.is_file() and path.stat().st_size <= _MOST_BYTES_TRIED)
    return False
