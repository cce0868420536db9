"""NumPy's .npy and .npz files."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.inputs.formats.archives import is_content
from diagnostics.inputs.formats.array_columns import NAME_THE_AXIS, Axes, as_column, has_rows
from diagnostics.inputs.formats.damage import parsing
from diagnostics.inputs.formats.loss_arrays import losses_key, shifted_to_losses
from diagnostics.inputs.formats.source import (
    Piece,
    Source,
    require_same_axes,
    rows_per_piece,
    without_ones,
)
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.inputs.options import Options
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells, names
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.placeholders import unread_column
from diagnostics.tables.selection import split
from diagnostics.text import listing

_CLASS_NAME_KEYS = ("classes", "class_names")
_VOCABULARY_KEYS = ("vocabulary", "vocab")
_NO_PICKLE = (
    "It holds Python objects, which can only be loaded by running code. Save plain arrays "
    "instead, as with np.save(path, np.array(values.tolist()))."
)


class _HoldsObjectsError(InputError):
    """An array is not damaged, but is never loaded."""


class NpySource(Source):
    """One .npy array: of scores or, if `scored_rows` is given, of the labels for so many rows."""

    def __init__(self, path: Path, name: str, options: Options, scored_rows: int | None) -> None:
        self.name = name
        self._path = path.resolve()
        stem = Path(name).stem
        named = split(options.losses)[0] if options.losses else stem
        self.holds_losses = scored_rows is None and bool(
            losses_key({named: self.main_array}, options)
        )
        if self.holds_losses:
            self._column: str = named
            self.arrange(Axes(self.main_array.shape))
        elif scored_rows is None:
            self._column = names.named_kind([stem]) or "scores"
            self.arrange(Axes.of(self.main_array, None, options.class_axis))
        else:
            self._column = "label"
            self.arrange(Axes((scored_rows,)))

    @property
    def main_array(self) -> Array:
        """The array, mapped afresh: pages stay in memory for as long as their map is open."""
        with _loading():
            array: Array = np.load(self._path, mmap_mode="r", allow_pickle=False)
        if not has_rows(array):
            raise InputError("It is empty: the array has no rows.")
        return array

    def arrange(self, axes: Axes) -> None:
        """Settle which axes are rows, before any row is read."""
        array = self.main_array
        self._axes = axes
        self.shape = axes.row_shape(array)
        self.rows = math.prod(self.shape)
        self.size = array.nbytes + self.rows * limits.BYTES_KEPT_PER_ROW

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """Pieces with equally many rows."""
        step = rows_per_piece(self.rows, self.size)
        for start in range(0, self.rows, step):
            yield Piece(start, partial(self._tables, start, step), (start + step) / self.rows)

    def slice(self, start: int, count: int) -> pa.Table:
        """At most `count` rows, from `start` on. No others are read."""
        part = self._matrix(start, min(start + count, self.rows))
        if part.dtype.names:
            fields = {name: as_column(part[name][:, 0], len(part)) for name in part.dtype.names}
            return tidy_table(pa.table(fields))
        if not self.is_large:
            part = np.array(part)  # a copy, so that the run outlives changes to the file
        return pa.table({self._column: as_column(part, len(part))})

    def _matrix(self, start: int, end: int) -> Array:
        """These rows, of shape (rows, values in a row)."""
        array = self._axes.arranged(self.main_array)
        if array.flags.c_contiguous or len(self.shape) == 1:
            return array.reshape(self.rows, -1)[start:end]
        # In any other order, reshaping would copy the whole array.
        indices = np.unravel_index(np.arange(start, end), self.shape)
        return array[indices].reshape(end - start, -1)

    def _tables(self, start: int, count: int) -> list[pa.Table]:
        return [self.slice(start, count)]

    def _load(self) -> pa.Table:
        return self.slice(0, self.rows)


class NpzSource(Source):
    """An .npz file, with a column for each array that has the rows of its `main_array`.

    That is the scores or, if `scored_rows` is given, the labels for so many rows.
    """

    is_large = False

    def __init__(self, path: Path, name: str, options: Options, scored_rows: int | None) -> None:
        self.name = name
        stored, self._of_objects = _load_npz(path)
        self.classes = _pop_classes(stored, self._of_objects)
        self.tokens = _pop_tokens(stored)
        self._arrays = {key: array for key, array in stored.items() if has_rows(array)}
        if not self._arrays:
            raise InputError(_NO_PICKLE if self._of_objects else "It is empty: no array has rows.")
        self.size = sum(array.nbytes for array in self._arrays.values())

        self._labels: Array | None = None  # its own, which must fit its scores
        self._shifted: dict[str, Array] = {}
        self.holds_losses = False
        if scored_rows is not None:
            self.main_array = self._arrays[_likely_labels(list(self._arrays), options)]
            self.arrange(Axes((scored_rows,)))
            return
        losses = losses_key(self._arrays, options)
        if losses is not None:
            self._arrange_losses(losses)
            return
        scores = _likely_scores(self._arrays, options)
        self.main_array = self._arrays[scores]
        others = [key for key in self._arrays if key != scores]
        if others and options.labels_file is None:
            self._labels = self._arrays[_likely_labels(others, options)]
        self.arrange(Axes.of(self.main_array, self._labels, options.class_axis))

    def arrange(self, axes: Axes) -> None:
        """Settle which axes are rows, before any row is read."""
        self._axes = axes
        self.shape = axes.row_shape(self.main_array)
        self.rows = math.prod(self.shape)
        self._left_out = [key for key, array in self._arrays.items() if not self._fits(array)]
        self.notes = ()
        if self._left_out:
            self.notes = (f"{listing(self._left_out)} left out for having other rows",)
        if self._shifted:
            self.notes += (f"the first of each sequence in {listing(self._shifted)} has no loss",)

    def _arrange_losses(self, key: str) -> None:
        self.holds_losses = True
        self.main_array = self._arrays[key]
        self._shifted = shifted_to_losses(self._arrays, key)
        self._arrays |= self._shifted
        self.arrange(Axes(self.main_array.shape))

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The whole table, as one piece."""
        yield Piece.holding(self.table)

    def _fits(self, array: Array) -> bool:
        arranged = self._axes.arranged(array)
        is_too_wide = array.size > self.rows * limits.MAX_CLASSES and array is not self.main_array
        if is_too_wide:
            return False
        own_rows = without_ones(self._axes.row_shape(array))
        has_the_rows = own_rows in (without_ones(self.shape), (self.rows,))
        return has_the_rows or len(arranged) == self.rows

    def _load(self) -> pa.Table:
        self._require_labels_to_fit()
        columns = {}
        for key, array in self._arrays.items():
            if key not in self._left_out:
                columns[key] = as_column(self._axes.arranged(array), self.rows)
        for key in self._of_objects:
            columns[key] = unread_column(_NO_PICKLE, self.rows)
        return tidy_table(pa.table(columns))

    def _require_labels_to_fit(self) -> None:
        if self._labels is None or self._fits(self._labels):
            return
        if self._labels.size == self.rows:
            require_same_axes(self.shape, self._labels.shape)
        shapes = [f"{key} {array.shape}" for key, array in self._arrays.items()]
        raise InputError(f"Its arrays differ in their rows: {listing(shapes)}. ", NAME_THE_AXIS)


ArraySource = NpySource | NpzSource


def arrange_together(scores: Source, labels: Source, options: Options) -> None:
    """Let a labels file show on which axis an array of scores has its classes."""
    if not isinstance(scores, ArraySource):
        return
    array = scores.main_array
    if scores.holds_losses:
        return
    if isinstance(labels, ArraySource):
        axes = Axes.of(array, labels.main_array, options.class_axis)
        labels.arrange(axes)
        scores.arrange(axes)
    elif array.ndim > 2:
        scores.arrange(Axes.of(array, _label_column(labels, options), options.class_axis))


def _label_column(labels: Source, options: Options) -> Array:
    """A table's labels as numbers. Of a large table, only their count is told."""
    if labels.is_large:
        return np.broadcast_to("", labels.rows)
    name = _likely_labels(labels.table.column_names, options)
    return parse_numbers(labels.table[name]).values


def _likely_scores(arrays: dict[str, Array], options: Options) -> str:
    """The array that sets the rows. Roles are found later, among all that have those rows."""
    given = split(options.scores)

    def likelihood(key: str) -> tuple[int, ...]:
        is_named_so = names.has_word(key, names.OUTPUT) and arrays[key].dtype.kind == "f"
        is_plain = is_named_so and names.is_plain(key)
        # Scores of shape (batch, time, 1) are no larger than their labels, but have one more axis.
        return key in given, is_plain, is_named_so, arrays[key].size, arrays[key].ndim

    return max(arrays, key=likelihood)


def _likely_labels(keys: list[str], options: Options) -> str:
    given = split(options.label)
    return max(keys, key=lambda key: (key in given, names.truth_rank(key)))


@contextmanager
def _loading() -> Iterator[None]:
    """As `parsing`, but an array of objects is not damaged."""
    with parsing():
        try:
            yield
        except ValueError as error:
            if "Python objects" in str(error) or "allow_pickle" in str(error):
                raise _HoldsObjectsError(_NO_PICKLE) from None
            raise


def _load_npz(path: Path) -> tuple[dict[str, Array], list[str]]:
    """The plain arrays, and the keys of those that hold objects."""
    arrays = {}
    of_objects = []
    with parsing(), np.load(path, allow_pickle=False) as archive:
        for key in filter(is_content, archive.files):
            try:
                with _loading():
                    arrays[key] = np.asarray(archive[key])
            except _HoldsObjectsError:
                of_objects.append(key)
    return arrays, of_objects


def _pop_tokens(arrays: dict[str, Array]) -> list[str | bytes] | None:
    for key in _VOCABULARY_KEYS:
        if key in arrays and arrays[key].ndim == 1 and arrays[key].dtype.kind in "US":
            return list(arrays.pop(key).tolist())
    return None


def _pop_classes(arrays: dict[str, Array], of_objects: list[str]) -> tuple[str, ...] | None:
    for key in _CLASS_NAME_KEYS:
        if key in of_objects:
            raise InputError(_NO_PICKLE, place=Place(columns=(key,)))
        if key in arrays:
            array = arrays.pop(key)
            if array.size:
                return tuple(cells.to_numpy(as_column(array, array.size)).astype(str).tolist())
    return None
