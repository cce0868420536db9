"""Losses that NumPy saved: one array, or several under their names."""

from pathlib import Path

import numpy as np

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.archives import checked_members
from diagnostics.inputs.formats.damage import parsing
from diagnostics.inputs.logs import naming
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.files import require_log_size
from diagnostics.inputs.logs.objects import MOST_UNNAMED, object_table
from diagnostics.inputs.logs.recognition import predictions_error
from diagnostics.maths.arrays import Array


def array_table(path: Path) -> LogTable:
    """The table of a .npy or .npz file."""
    require_log_size(path)
    if path.suffix.lower() == ".npz":
        checked_members(path, limits.MAX_LOG_BYTES)
    try:
        with parsing(), path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError as error:
        if "allow_pickle" not in str(error.__cause__):
            raise
        raise InputError("It holds Python objects. Save arrays of numbers with np.savez.") from None
    if any(map(_are_scores, arrays.values())) and not any(map(naming.is_loss, arrays)):
        raise predictions_error()
    return object_table(arrays)


def _are_scores(array: Array) -> bool:
    if array.ndim < 2 or array.dtype.kind != "f" or 1 in array.shape:
        return False
    return array.shape[1] > MOST_UNNAMED or bool(np.allclose(array.sum(axis=1), 1, atol=0.01))
