"""Open any kind of log as tables."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.inputs.formats.opening import open_source, source_name
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.files import file_table, pasted_table
from diagnostics.inputs.logs.objects import object_table
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.options import Options
from diagnostics.tables import cells
from diagnostics.tables.names import UNNAMED
from diagnostics.text import counted


def is_path(given: Any) -> bool:
    """Whether it is a path. A string with a line break is the log itself."""
    if isinstance(given, str):
        return "\n" not in given and "\r" not in given
    return isinstance(given, os.PathLike)


def log_name(given: Any) -> str:
    """What to call a log in messages and results."""
    if is_path(given):
        return source_name(given)
    if hasattr(given, "fit"):
        return type(given).__name__
    return "training log"


def open_log(given: Any, options: LogOptions) -> list[LogTable]:
    """The source's table, or one for each run in a folder."""
    if is_path(given):
        return _open_path(Path(os.path.expanduser(given)), options)  # noqa: PTH111  never raises
    if isinstance(given, str):
        return [pasted_table(given)]
    if isinstance(given, pd.DataFrame | pd.Series):
        return [_frame_table(given)]
    if hasattr(given, "__arrow_c_stream__"):
        return [LogTable(open_source(given, log_name(given), Options()).table)]
    if hasattr(given, "history"):
        return [_history_table(given)]
    if isinstance(given, Mapping | list | tuple) or hasattr(given, "tolist"):
        return [object_table(given)]
    raise InputError(
        "A log is a path, printed lines, a table, a list, a dict, a Keras history or a fitted "
        f"model, and not a {type(given).__name__}."
    )


def _open_path(path: Path, options: LogOptions) -> list[LogTable]:
    return [file_table(path, options)]


def _history_table(given: Any) -> LogTable:
    """Keras keeps a list for each name in a History, which its model has as `history`."""
    if hasattr(given.history, "history"):
        given = given.history
    if not isinstance(given.history, Mapping) or not given.history:
        return object_table(given.history)
    longest = max(map(len, given.history.values()))
    epochs = getattr(given, "epoch", None) or range(longest)
    return object_table({"epoch": list(epochs), **given.history})


def _frame_table(given: "pd.DataFrame | pd.Series[Any]") -> LogTable:
    """In a frame, a gap and a NaN look alike. Only where a loss ends in them are they NaN."""
    frame = pd.DataFrame(given)
    frame = frame.rename(columns=lambda name: f"{UNNAMED}{name + 1}" if type(name) is int else name)
    table = open_source(frame, log_name(given), Options()).table
    losses = [name for name in table.column_names if naming.is_loss(name)] or table.column_names[
        -1:
    ]
    is_filled = {name: cells.to_numpy(table[name].is_valid()) for name in losses}
    end = max(len(np.trim_zeros(own, "b")) for own in is_filled.values())
    lost = table.num_rows - end
    only_late = [own for own in table.columns if own[:end].null_count == end]
    has_new_names = end > 0 and any(own.null_count < len(own) for own in only_late)
    whole = [name for name in losses if is_filled[name][:end].all()]
    whole = [name for name in whole if pa.types.is_floating(table[name].type)]
    if not lost or not whole or has_new_names:
        has_gaps = not all(own.all() for own in is_filled.values())
        return LogTable(table, ("NaN in a frame taken for gaps",) if has_gaps else ())
    for name in whole:
        table = table.set_column(
            table.column_names.index(name), name, table[name].fill_null(np.nan)
        )
    return LogTable(
        table, (f"NaN in the last {counted(lost, 'row')} taken as logged, not as gaps",)
    )
