"""Notice a training log that was given as predictions."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.logs import events
from diagnostics.inputs.logs.entries import logged_numbers
from diagnostics.inputs.logs.files import pasted_table
from diagnostics.inputs.logs.opening import is_path, open_log
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.recognition import is_log, speaks_of_samples
from diagnostics.inputs.options import Options
from diagnostics.tables import cells

_MOST_BYTES_TRIED = limits.MB  # a refusal of damaged predictions should not take much longer
_ROWS_JUDGED = 200


def is_training_log(given: Any, options: Options, table: pa.Table | None) -> bool:
    """Whether the source is one. `table` has its first rows, if it could be read as a table."""
    if table is not None and is_log(table):
        return True
    if table is not None and (not is_path(given) or not _may_be_another_format(table)):
        return False
    with suppress(InputError, OSError, ValueError):
        if is_path(given):
            return _is_a_log_file(Path(os.path.expanduser(given)), options)  # noqa: PTH111
        return _opens_as_a_log(given, options)
    return False


def _may_be_another_format(table: pa.Table) -> bool:
    """Printed lines may split into columns, but then most rows say "loss". Few sentences do."""
    table = table.slice(0, _ROWS_JUDGED)
    if speaks_of_samples(table):
        return False
    if table.num_rows == 1 or not logged_numbers(table):
        return True
    texts = filter(cells.is_text, table.columns)
    return any(cells.matches(column, "(?i)loss").mean() >= 1 / 2 for column in texts)


def _is_a_log_file(path: Path, options: Options) -> bool:
    if path.is_dir():
        return bool(events.event_files(path))
    if not path.is_file():  # a pipe cannot be read again
        return False
    with path.open("rb") as file:
        start = file.read(_MOST_BYTES_TRIED)
    if events.is_event_file(start):
        return True
    if len(start) < _MOST_BYTES_TRIED:
        return _opens_as_a_log(path, options)
    opened = pasted_table(start.decode(errors="replace"))
    return opened.is_surely_a_log or is_log(opened.table)


def _opens_as_a_log(given: Any, options: Options) -> bool:
    opened = open_log(given, LogOptions(encoding=options.encoding, sheet=options.sheet))
    return any(own.is_surely_a_log or is_log(own.table) for own in opened)
