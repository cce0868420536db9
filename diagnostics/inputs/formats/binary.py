"""NumPy's .npy and .npz."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.source import (
    PIECE_BYTES,
    Piece,
    Source,
    TableSource,
    require_same_axes,
)
from diagnostics.maths.arrays import Array
from diagnostics.tables.names import named_kind
from diagnostics.text import listing

_NO_PICKLE = (
    "It holds Python objects, which can only be loaded by running code. Save plain arrays "
    "instead, as with np.save(path, np.array(values.tolist()))."
)


class ArraySource(Source):
    """One .npy array: scores with the classes on the last axis, or labels for `rows` rows."""

    def __init__(self, path: Path, name: str, rows: int | None = None) -> None:
        array = _mapped(path)
        self.path, self.name = path.resolve(), name
        stem = Path(name).stem
        self.column = "label" if rows is not None else named_kind([stem]) or "scores"
        self.rows = _count_rows(array, rows)
        self.shape = _axes(array, self.rows)
        self.size = array.nbytes + self.rows * limits.BYTES_KEPT_PER_ROW

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        step = max(self.rows * PIECE_BYTES // max(self.size, 1), 1)
        for start in range(0, self.rows, step):
            yield Piece(start, partial(self._tables, start, step), (start + step) / self.rows)

    def _tables(self, start: int, count: int) -> list[pa.Table]:
        return [self.slice(start, count)]

    def _load(self) -> pa.Table:
        return self.slice(0, self.rows)

    def slice(self, start: int, count: int) -> pa.Table:
        # Mapped afresh for each piece: pages stay in memory for as long as their map is open.
        array = _mapped(self.path)
        if array.flags.c_contiguous or array.ndim <= 2:
            part = array.reshape(self.rows, -1)[start : start + count]
        else:
            at = np.arange(start, min(start + count, self.rows))
            leading = array.shape if array.size == self.rows else array.shape[:-1]
            part = array[np.unravel_index(at, leading)].reshape(len(at), -1)
        if part.dtype.names:
            return pa.table(
                {key: _as_column(part[key][:, 0], len(part)) for key in part.dtype.names}
            )
        return pa.table(
            {self.column: _as_column(part if self.is_large else np.array(part), len(part))}
        )


def _mapped(path: Path) -> Array:
    try:
        array: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "Python objects" in str(error):
            raise InputError(_NO_PICKLE) from None
        raise
    if array.ndim == 0 or array.size == 0:
        raise InputError("It is empty: the array has no rows.")
    return array


def _count_rows(array: Array, expected: int | None) -> int:
    return array.size if array.ndim == 1 or array.size == expected else math.prod(array.shape[:-1])


def _axes(array: Array, rows: int) -> tuple[int, ...]:
    shape = array.shape if array.size == rows else array.shape[:-1]
    return tuple(shape)


def _as_column(array: Array, rows: int) -> pa.Array:
    width = array.size // rows
    limits.require_at_most(width, limits.MAX_CLASSES, "classes", "The classes are the last axis.")
    kind = str if array.dtype.kind == "S" else array.dtype.newbyteorder("=")
    flat = pa.array(np.ascontiguousarray(array, kind).reshape(-1))
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def npz_source(path: Path, name: str, expected_rows: int | None) -> TableSource:
    with np.load(path, allow_pickle=False) as archive:
        try:
            arrays = {key: np.asarray(archive[key]) for key in archive.files}
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise InputError(_NO_PICKLE) from None
            raise
    classes = next((arrays.pop(k) for k in ("classes", "class_names") if k in arrays), None)
    arrays = {key: array for key, array in arrays.items() if array.ndim and array.size}
    if not arrays:
        raise InputError("It is empty: it holds no array with rows.")
    rows = _count_rows(max(arrays.values(), key=np.size), expected_rows)
    fitting = {k: a for k, a in arrays.items() if rows in (len(a), _count_rows(a, rows))}
    if len(fitting) == 1 < len(arrays):
        shapes = [f"{key} {array.shape}" for key, array in arrays.items()]
        raise InputError(
            f"Its arrays differ in their rows: {listing(shapes)}. Put the classes on the last axis."
        )
    for array in fitting.values():
        require_same_axes(_axes(max(arrays.values(), key=np.size), rows), _axes(array, rows))
    source = TableSource(name, pa.table({k: _as_column(a, rows) for k, a in fitting.items()}))
    source.classes = None if classes is None else tuple(classes.astype(str).reshape(-1).tolist())
    return source
