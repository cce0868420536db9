"""Values that come as a list of documents or of batches, which may differ in length."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_array
from diagnostics.runs.sequences.places import are_sequences

_LEAST_DOCUMENTS = 8  # fewer arrays of different lengths may as well be a few splits of a table


class Flat(NamedTuple):
    """All values one after the other, and the shape of each array that they came in."""

    values: Array
    shapes: list[tuple[int, ...]]

    @property
    def lengths(self) -> Array:
        """Of each sequence: the last axis of an array is time."""
        return _lengths(self.shapes)


def _lengths(shapes: Sequence[tuple[int, ...]]) -> Array:
    counts = [math.prod(shape[:-1]) for shape in shapes]
    return np.repeat([shape[-1] for shape in shapes], counts)


def lengths_in_scores(row_shapes: Sequence[tuple[int, ...]], are_tokens: bool) -> Array | None:
    """Of each sequence, if the rows of some arrays of scores are (batch, time) or just (time,)."""
    axes = set(map(len, row_shapes))
    have_a_time_axis = axes == {2} and any(map(are_sequences, row_shapes))
    # A loader's batches of plain samples have one size, but for the last.
    most_differ = 2 * max(Counter(row_shapes).values()) < len(row_shapes)
    vary_as_texts_do = most_differ and len(row_shapes) >= _LEAST_DOCUMENTS
    if have_a_time_axis or (axes == {1} and (are_tokens or vary_as_texts_do)):
        return _lengths(row_shapes)
    return None


def groups_by_row(given: Any, lengths: Array | None) -> Any:
    """The keyword `group`, which may have a value for each sequence of these lengths."""
    if given is None or isinstance(given, str):
        return given
    values = flat(given, "groups").values
    if lengths is not None and len(values) == len(lengths):
        return np.repeat(values, lengths)
    return values


def flat(given: Any, name: str) -> Flat:
    """An array, or a list or series of arrays, tensors or lists. Text stays exactly as it is."""
    if isinstance(given, pd.Series | np.ndarray) and _holds_sequences(given):
        given = list(given)
    parts = [given]
    if isinstance(given, list | tuple) and len(given) and _is_a_sequence(given[0]):
        parts = list(given)
    arrays = [_as_array(part, name) for part in parts]
    if len({array.ndim for array in arrays}) > 1:
        raise InputError(f"The {name} must be a list of arrays that have the same axes.")
    # An empty list has a type of its own, which would turn whole numbers into floats.
    filled = [array.reshape(-1) for array in arrays if array.size] or [np.empty(0)]
    values = filled[0] if len(filled) == 1 else np.concatenate(filled)
    shapes = [array.shape for array in arrays]
    if parts[0] is given or len(set(shapes)) > 1:
        return Flat(values, shapes)
    if len(shapes[0]) == 1:
        return Flat(values, [(len(shapes), *shapes[0])])
    return Flat(values, [(len(shapes) * shapes[0][0], *shapes[0][1:])])


def _holds_sequences(values: pd.Series | Array) -> bool:
    is_of_objects = values.dtype == object and values.ndim == 1 and len(values) > 0
    return is_of_objects and _is_a_sequence(next(iter(values)))


def _is_a_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0


def _as_array(values: Any, name: str) -> Array:
    has_text = isinstance(values, list | tuple) and any(isinstance(own, str) for own in values[:2])
    array = np.array(values, object) if has_text else as_array(values, name)
    if array.ndim == 0:
        raise InputError(f"The {name} must be an array with a value for each row.")
    return array


def places_of(lengths: Array) -> tuple[Array, Array]:
    """The document and the position of each row of sequences with these lengths."""
    documents = np.repeat(np.arange(len(lengths)), lengths)
    starts = np.cumsum(lengths) - lengths
    return documents, np.arange(len(documents)) - starts[documents]
