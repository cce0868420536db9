"""A log that is a Python object: a frame, a history, a fitted model, a list or a dict."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.inputs.formats.opening import open_source
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.estimators import estimator_table
from diagnostics.inputs.logs.objects import object_table
from diagnostics.inputs.options import Options
from diagnostics.tables import cells
from diagnostics.tables.names import UNNAMED
from diagnostics.text import counted


def memory_table(given: Any) -> LogTable:
    """The table of any such object."""
    if isinstance(given, pd.DataFrame | pd.Series):
        return _frame_table(given)
    if hasattr(given, "__arrow_c_stream__"):
        return LogTable(open_source(given, "table", Options()).table)
    if hasattr(given, "history"):
        return _history_table(given)
    if hasattr(given, "fit"):
        return estimator_table(given)
    if isinstance(given, Mapping | Sequence) or hasattr(given, "tolist"):
        return object_table(given)
    raise InputError(
        "A log is a path, printed lines, a table, a list, a dict, a Keras history or a fitted "
        f"model, and not a {type(given).__name__}."
    )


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
    table = open_source(frame, "table", Options()).table
    losses = list(filter(naming.is_loss, table.column_names)) or table.column_names[-1:]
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
