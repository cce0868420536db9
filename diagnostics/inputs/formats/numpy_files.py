"""NumPy's .npy and .npz files. The classes are an array's last axis, and the others its rows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.damage import parsing
from diagnostics.inputs.formats.source import (
    Piece,
    Source,
    TableSource,
    require_same_axes,
    rows_per_piece,
)
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.maths.arrays import Array
from diagnostics.tables import names
from diagnostics.tables.plain_types import unusable_type
from diagnostics.text import listing

_CLASS_NAME_KEYS = ("classes", "class_names")
_NO_PICKLE = (
    "It holds Python objects, which can only be loaded by running code. Save plain arrays "
    "instead, as with np.save(path, np.array(values.tolist()))."
)


class ArraySource(Source):
    """One .npy array: of scores or, if `scored_rows` is given, of the labels for so many rows."""

    def __init__(self, path: Path, name: str, scored_rows: int | None = None) -> None:
        array = _mapped(path)
        self.name = name
        self.shape = _row_shape(array, scored_rows)
        self.rows = math.prod(self.shape)
        self.size = array.nbytes + self.rows * limits.BYTES_KEPT_PER_ROW
        self._path = path.resolve()
        self._column = "label"
        if scored_rows is None:
            self._column = names.named_kind([Path(name).stem]) or "scores"

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """Equal stretches of rows."""
        step = rows_per_piece(self.rows, self.size)
        for start in range(0, self.rows, step):
            yield Piece(start, partial(self._tables, start, step), (start + step) / self.rows)

    def slice(self, start: int, count: int) -> pa.Table:
        """At most `count` rows, from `start` on. No others are read."""
        part = self._matrix(start, min(start + count, self.rows))
        if part.dtype.names:
            fields = {name: part[name][:, 0] for name in part.dtype.names}
            return tidy_table(_as_table(fields, len(part)))
        if not self.is_large:
            part = np.array(part)  # a copy, so that the run outlives changes to the file
        return _as_table({self._column: part}, len(part))

    def _matrix(self, start: int, end: int) -> Array:
        """These rows, of shape (rows, values in a row)."""
        # Mapped afresh for each piece: pages stay in memory for as long as their map is open.
        array = _mapped(self._path)
        if array.flags.c_contiguous or array.ndim <= 2:
            return array.reshape(self.rows, -1)[start:end]
        # In any other order, reshaping would copy the whole array.
        indices = np.unravel_index(np.arange(start, end), self.shape)
        return array[indices].reshape(end - start, -1)

    def _tables(self, start: int, count: int) -> list[pa.Table]:
        return [self.slice(start, count)]

    def _load(self) -> pa.Table:
        return self.slice(0, self.rows)


@contextmanager
def _loading() -> Iterator[None]:
    """As `parsing`, but an array of objects is not damaged."""
    with parsing():
        try:
            yield
        except ValueError as error:
            if "Python objects" in str(error) or "allow_pickle" in str(error):
                raise InputError(_NO_PICKLE) from None
            raise


def _mapped(path: Path) -> Array:
    with _loading():
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    if not _has_rows(array):
        raise InputError("It is empty: the array has no rows.")
    return array


def npz_source(path: Path, name: str, scored_rows: int | None) -> TableSource:
    """An .npz file, with a column for each array that has the same rows as the largest one."""
    stored = _load_npz(path)
    classes = _pop_classes(stored)
    arrays = {key: array for key, array in stored.items() if _has_rows(array)}
    if not arrays:
        raise InputError("It is empty: it holds no array with rows.")

    # Scores of shape (batch, time, 1) are no larger than their labels, but have one more axis.
    largest = max(arrays.values(), key=lambda array: (array.size, array.ndim))
    shape = _row_shape(largest, scored_rows)
    rows = math.prod(shape)
    fitting = _arrays_with(rows, arrays)
    for array in fitting.values():
        require_same_axes(shape, _row_shape(array, rows))
    source = TableSource(name, _as_table(fitting, rows))
    source.classes = classes
    source.shape = shape
    return source


def _load_npz(path: Path) -> dict[str, Array]:
    with _loading(), np.load(path, allow_pickle=False) as archive:
        return {key: np.asarray(archive[key]) for key in archive.files}


def _pop_classes(arrays: dict[str, Array]) -> tuple[str, ...] | None:
    for key in _CLASS_NAME_KEYS:
        if key in arrays:
            class_names = _flat_values(key, arrays.pop(key))
            return tuple(class_names.to_numpy(zero_copy_only=False).astype(str).tolist())
    return None


def _arrays_with(rows: int, arrays: dict[str, Array]) -> dict[str, Array]:
    """Those that have so many rows. The others are taken to describe the file."""
    fitting = {}
    for key, array in arrays.items():
        if rows in (len(array), _count_rows(array, rows)):
            fitting[key] = array
    if len(fitting) == 1 and len(arrays) > 1:
        shapes = [f"{key} {array.shape}" for key, array in arrays.items()]
        raise InputError(
            f"Its arrays differ in their rows: {listing(shapes)}. Put the classes on the last axis."
        )
    return fitting


def _has_rows(array: Array) -> bool:
    return array.ndim > 0 and array.size > 0


def _count_rows(array: Array, expected: int | None) -> int:
    return math.prod(_row_shape(array, expected))


def _row_shape(array: Array, expected_rows: int | None) -> tuple[int, ...]:
    """All axes but that of the classes, which an array with one value a row does not have."""
    if array.ndim == 1 or array.size == expected_rows:
        return tuple(array.shape)
    return tuple(array.shape[:-1])


def _as_table(arrays: dict[str, Array], rows: int) -> pa.Table:
    return pa.table({name: _as_column(name, array, rows) for name, array in arrays.items()})


def _as_column(name: str, array: Array, rows: int) -> pa.Array:
    """A value for each row, or a list of them."""
    width = array.size // rows
    limits.require_at_most(width, limits.MAX_CLASSES, "classes", "The classes are the last axis.")
    values = _flat_values(name, array)
    if width == 1:
        return values
    return pa.FixedSizeListArray.from_arrays(values, width)


def _flat_values(name: str, array: Array) -> pa.Array:
    """Bytes become text, and numbers take this machine's byte order, as Arrow needs them to."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    if flat.dtype.kind == "S":
        flat = np.char.decode(flat, "utf-8", "replace")
    try:
        return pa.array(flat)
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, pa.ArrowInvalid, UnicodeError):
        raise unusable_type(name, str(array.dtype)) from None
