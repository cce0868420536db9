"""Arrays as the columns of a table: the classes go on the last axis, and the others are rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.runs.axes import LAST, class_axis, with_classes_last
from diagnostics.tables.placeholders import of_unusable_type

NAME_THE_AXIS = Message("Say where the classes are with ", Option("class_axis"), ".")


@dataclass(frozen=True)
class Axes:
    """How the scores lie. Any array with as many axes has its classes on the same one."""

    shape: tuple[int, ...]  # of the scores' rows
    score_axes: int = 0  # none, if the scores are a table's
    class_axis: int = LAST

    @classmethod
    def of(cls, scores: Array, labels: Array | None, given_axis: int | str | None) -> Self:
        """As the user gives them or as the labels show them. It may ask."""
        axis = class_axis(scores, labels, _as_number(given_axis))
        moved = with_classes_last(scores, axis, scores.ndim)
        return cls(moved.shape[:-1] or moved.shape, scores.ndim, axis)

    @property
    def rows(self) -> int:
        """How many rows have scores."""
        return math.prod(self.shape)

    def arranged(self, array: Array) -> Array:
        """A view with the classes, if it has any, on the last axis."""
        return with_classes_last(array, self.class_axis, self.score_axes)

    def row_shape(self, array: Array) -> tuple[int, ...]:
        """All axes but that of the classes, which an array with one value a row does not have."""
        shape = self.arranged(array).shape
        if shape[:-1] == self.shape:
            return self.shape
        if array.ndim == 1 or array.size == self.rows:
            return tuple(shape)
        return tuple(shape[:-1])


def _as_number(axis: int | str | None) -> int | None:
    if axis is None:
        return None
    try:
        return int(str(axis))
    except ValueError:
        raise InputError(
            Option("class_axis"), f" takes a whole number such as 1 or -1, not {axis!r}."
        ) from None


def has_rows(array: Array) -> bool:
    """Whether it is neither empty nor a single value."""
    return array.ndim > 0 and array.size > 0


def as_column(array: Array, rows: int) -> pa.Array:
    """A value for each row, or a list of them."""
    width = array.size // rows
    limits.require_at_most(width, limits.MAX_CLASSES, "classes", NAME_THE_AXIS)
    try:
        values = _flat_values(array)
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, pa.ArrowInvalid, UnicodeError):
        return of_unusable_type(str(array.dtype), rows)
    if width == 1:
        return values
    return pa.FixedSizeListArray.from_arrays(values, width)


def _flat_values(array: Array) -> pa.Array:
    """Bytes become text, and numbers take this machine's byte order, as Arrow needs them to."""
    flat = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
    if flat.dtype.kind == "S":
        flat = np.char.decode(flat, "utf-8", "replace")
    return pa.array(flat)
