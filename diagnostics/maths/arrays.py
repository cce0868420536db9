"""Users' arrays as NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnostics.errors import InputError

Array = NDArray[Any]


def as_array(values: Any, name: str) -> Array:
    """A list, pandas object or CPU tensor as an array, without a copy where that is possible."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if "bfloat16" in str(values.dtype):  # NumPy has no such type
            values = values.float()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(row, name) for row in values]
    elif type(values).__name__ == "MaskedArray":
        values = values.astype(float if values.dtype.kind in "fiub" else object).filled(np.nan)
    try:
        array = np.asarray(values)
        nested = array.dtype == object and array.ndim == 1 and array.size and np.ndim(array[0])
        return np.stack(list(array)) if nested else array
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be an array whose rows have one length.") from error


def as_floats(values: Any, name: str) -> Array:
    array = as_array(values, name)
    if array.dtype.kind == "f" and array.dtype.isnative and array.itemsize <= 8:
        return array
    if array.dtype.kind not in "fiubOU":
        raise InputError(f"The {name} must be real numbers, not {array.dtype}.")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from error


def row_sums(block: Array) -> Array:
    if block.shape[1] == 1:
        return block[:, 0].copy()
    # sum(axis=1) is slow on short rows, and on the very shortest so is einsum.
    if block.shape[1] <= 6:
        sums: Array = block[:, 0] + block[:, 1]
        for column in block.T[2:]:
            sums += column
        return sums
    return np.asarray(np.einsum("ij->i", block))


def row_dots(left: Array, right: Array) -> Array:
    dots: Array = np.einsum("ij,ij->i", left, right)
    return dots


def dot(left: Array, right: Array) -> float:
    # Not BLAS: its threads fight with ours.
    return float(np.einsum("i,i->", left, right))


def ratio(top: Array | float, bottom: Array) -> Array:
    """The quotient, with NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        quotient: Array = top / bottom
    return quotient


def first(mask: Array) -> int:
    return int(np.argmax(mask))
