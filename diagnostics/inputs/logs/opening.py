"""Open any kind of log as tables."""

import os
from pathlib import Path
from typing import Any

from diagnostics.errors import InputError
from diagnostics.inputs.formats.opening import source_name
from diagnostics.inputs.logs import events
from diagnostics.inputs.logs.arrays import array_table
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.files import file_table, pasted_table
from diagnostics.inputs.logs.in_memory import memory_table
from diagnostics.inputs.logs.options import LogOptions

_SAVED_ENDINGS = (".joblib", ".pkl", ".pickle", ".skops", ".sav")


def is_path(given: Any) -> bool:
    """Whether it is a path. A string with a line break is the log itself."""
    if isinstance(given, str):
        return "\n" not in given and "\r" not in given
    return isinstance(given, os.PathLike)


def is_saved_object(path: Path) -> bool:
    """Whether it is named as a saved model, or as any other pickle."""
    return path.suffix.lower() in _SAVED_ENDINGS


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
    return [memory_table(given)]


def _open_path(path: Path, options: LogOptions) -> list[LogTable]:
    if os.path.isdir(path):  # noqa: PTH112  never raises
        return _open_folder(path.resolve(), options)
    if is_saved_object(path):
        from diagnostics.inputs.logs.saved import saved_table

        return [saved_table(path, options.trust_pickle)]
    if path.suffix.lower() in (".npy", ".npz"):
        return [array_table(path)]
    return [file_table(path, options)]


def _open_folder(folder: Path, options: LogOptions) -> list[LogTable]:
    if files := events.event_files(folder):
        return events.folder_tables(folder, files)
    if any(folder.rglob("*.parquet")):
        return [file_table(folder, options)]
    raise InputError(
        "It is a folder without TensorBoard's event files. Pass the log in it, such as "
        "trainer_state.json or metrics.csv."
    )
