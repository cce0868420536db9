"""Users' arrays as NumPy arrays, and fast sums along their rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diagnostics.errors import InputError, RowError

Array = NDArray[Any]

# NumPy's reductions are slow along short rows. Up to these widths, other ways are faster.
_WIDEST_FOR_COLUMN_SUMS = 6
_WIDEST_FOR_TRANSPOSED_MAX = 24


def as_array(values: Any, name: str) -> Array:
    """A list, pandas object or tensor as an array, without a copy where that is possible.

    `name` says what the values are, for a message.
    """
    if _is_tensor(values):
        values = _plain_tensor(values)
    elif isinstance(values, list | tuple) and values and _is_tensor(values[0]):
        values = [as_array(row, name) for row in values]
    elif type(values).__name__ == "MaskedArray":  # by name, as importing numpy.ma is slow
        holds_numbers = values.dtype.kind in "fiub"
        values = values.astype(float if holds_numbers else object).filled(np.nan)
    try:
        array = np.asarray(values)
        if _holds_arrays(array):
            return np.stack(list(array))
        return array
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be an array whose rows have one length.") from error


def _is_tensor(values: Any) -> bool:
    return hasattr(values, "detach")


def _plain_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    if "bfloat16" in str(tensor.dtype):  # NumPy has no such type
        return tensor.float()
    return tensor


def _holds_arrays(array: Array) -> bool:
    if array.dtype != object or array.ndim != 1:
        return False
    return array.size > 0 and np.ndim(array[0]) > 0


def as_floats(values: Any, name: str) -> Array:
    """As `as_array`, for numbers. Floats keep their precision, and all else becomes float64."""
    array = as_array(values, name)
    if array.dtype in (np.float16, np.float32, np.float64):
        return array
    if array.dtype.kind not in "fiubOU":
        raise InputError(f"The {name} must be real numbers, not {array.dtype}.")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from error


def has_fractions(values: Array) -> bool:
    """Whether some of the finite values are not whole."""
    return bool((values[np.isfinite(values)] % 1).any())


def row_sums(block: Array) -> Array:
    """The sum of each row: (rows, columns) to (rows,)."""
    width = block.shape[1]
    if width == 1:
        return block[:, 0].copy()
    if width > _WIDEST_FOR_COLUMN_SUMS:
        return np.asarray(np.einsum("ij->i", block))
    sums: Array = block[:, 0] + block[:, 1]
    for column in block.T[2:]:
        sums += column
    return sums


def row_max(block: Array) -> Array:
    """The greatest value of each row: (rows, columns) to (rows,)."""
    if block.shape[1] > _WIDEST_FOR_TRANSPOSED_MAX:
        return np.asarray(block.max(axis=1))
    return np.asarray(np.ascontiguousarray(block.T).max(axis=0))


def row_argmax(block: Array) -> Array:
    """The first column with each row's greatest value: (rows, columns) without NaN to (rows,)."""
    width = block.shape[1]
    if width > _WIDEST_FOR_TRANSPOSED_MAX:
        return np.asarray(block.argmax(axis=1))
    columns = np.ascontiguousarray(block.T)
    is_greatest = columns == columns.max(axis=0)
    from_the_end = np.arange(width, 0, -1, dtype=np.uint8)[:, None]
    return np.asarray(width - (is_greatest * from_the_end).max(axis=0), np.intp)


def at_least(values: Array, floor: float) -> Array:
    """As `np.maximum` with one number, in a third of its time."""
    return np.asarray(values.clip(floor, np.inf))


def long_side_first(block: Array) -> Array:
    """The same block, laid out so that many steps of arithmetic on it are fastest."""
    if block.shape[1] > _WIDEST_FOR_TRANSPOSED_MAX:
        return block
    return np.asfortranarray(block)


def row_dots(left: Array, right: Array) -> Array:
    """The dot product of each pair of rows: two (rows, columns) to (rows,)."""
    return np.asarray(np.einsum("ij,ij->i", left, right))


def column_sums(weights: Array, block: Array) -> Array:
    """The weighted sum of each column: (rows,) and (rows, columns) to (columns,)."""
    return np.asarray(np.einsum("i,ij->j", weights, block))


def dot(left: Array, right: Array) -> float:
    """The dot product of two vectors. It avoids BLAS, whose threads fight with ours."""
    return float(np.einsum("i,i->", left, right))


def flat_indices(block: Array, columns: Array) -> Array:
    """Where one cell of each row stands in the flattened block. `columns` has shape (rows,)."""
    return np.arange(0, block.size, block.shape[1]) + columns


def ratio(top: Array | float, bottom: Array) -> Array:
    """The quotient, with NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(top / bottom)


def some_indices(rows: int, most: int) -> Array:
    """All indices, or `most` of them at random: ascending, and the same each time."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def first(mask: Array) -> int:
    """The index of the first true value."""
    return int(np.argmax(mask))


def descending(values: Array) -> Array:
    """The indices of all values, largest first. Among equals the earlier one wins."""
    # Two quick sorts take a fraction of the time of one that keeps the order of equals.
    order = np.argsort(-values)
    ranked = values[order]
    ranks = np.zeros(len(values), np.int64)
    np.cumsum(ranked[1:] != ranked[:-1], out=ranks[1:])
    ranks *= len(values)
    return np.asarray(np.sort(ranks + order) - ranks)


def largest(values: Array, count: int) -> Array:
    """The indices of the largest values, largest first. Among equals the earlier one wins."""
    if len(values) <= count:
        candidates = np.arange(len(values))
    else:
        bar = np.partition(values, -count)[-count]
        above = np.flatnonzero(values > bar)
        level = np.flatnonzero(values == bar)[:count]
        candidates = np.concatenate([above, level])
    order = np.argsort(-values[candidates], kind="stable")
    return np.asarray(candidates[order[:count]])


@contextmanager
def renumbering(numbers: Array | None) -> Iterator[None]:
    """For work on some rows: a fault in its row i is reported as row `numbers[i]`.

    None means that the work is on all rows.
    """
    try:
        yield
    except RowError as error:
        if numbers is not None:
            error.row = int(numbers[error.row])
        raise
