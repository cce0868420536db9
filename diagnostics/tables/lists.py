"""Cells that hold lists, and columns of numbers as a matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import RowError
from diagnostics.maths.arrays import Array, first, renumbering
from diagnostics.maths.blocks import in_threads
from diagnostics.tables import cells
from diagnostics.tables.numbers import is_empty, numbers
from diagnostics.tables.spelling import number_pattern

# Braces around a colon are a dict, and no list holds one.
_OPENS_A_BRACKET = r"^\s*([\w.]*\()?\s*([\[(][^{]*$|\{[^:]*$)"
_R_VECTOR = r"^c\(.*,"
_BARE_NUMBERS = rf"^\s*({number_pattern('.')}[ ;|]+)+\S*\.\d\S*\s*$"
_PRINTED_LIST = f"(?s){_OPENS_A_BRACKET}|{_R_VECTOR}|{_BARE_NUMBERS}"

_WRAPPED_MEMBER = r"\b(?:np\.\w+|tensor)\(([^,()\[]*)\)"
_IN_SQUARE_BRACKETS = r"(?s)^[^\[]*\[+(.*?)\]+[^\]]*$"
_IN_OTHER_BRACKETS = r"(?s)^\s*\w*[({](.*)[)}]\s*$"
_BETWEEN_NUMBERS = r"[,;|\s]+"
_SPACED_WHOLE_NUMBERS = r"^[\d\s]+$"  # as NumPy prints them
_BETWEEN_LABELS = r"""\s*,\s*|['"]\s+['"]"""

_BATCH_CELLS = 2**18  # transposed in cache
_LEAST_BATCH_ROWS = 256


class Members(NamedTuple):
    """All members of a column of lists, and the row that each one stands in."""

    rows: Array
    labels: cells.Distinct


def holds_lists(column: cells.Column) -> bool:
    """Whether the cells are lists of plain values, or most are the text of such a list."""
    if cells.is_list(column):
        return not pa.types.is_nested(column.type.value_type)
    return cells.is_text(column) and 2 * cells.matches(column, _PRINTED_LIST).sum() > len(column)


def as_lists(column: cells.Column) -> pa.Array:
    """A column of lists, from lists or from their text as Python, NumPy, R or PyTorch prints it."""
    if cells.is_list(column):
        return cells.one_array(column)
    text = cells.as_text(column)
    for wrapper in (_WRAPPED_MEMBER, _IN_SQUARE_BRACKETS, _IN_OTHER_BRACKETS):
        text = pc.replace_substring_regex(text, wrapper, r"\1")
    text = pc.utf8_trim(text, " ,\t\r\n")
    text = pc.if_else(is_empty(pc.utf8_lower(text)), None, text)
    return cells.one_array(pc.split_pattern_regex(text, _BETWEEN_NUMBERS))


def list_lengths(lists: pa.Array) -> Array:
    """The length of each list, with 0 for an empty cell."""
    return cells.to_numpy(pc.list_value_length(lists).fill_null(0))


def list_members(column: cells.Column) -> Members:
    """The members of a column in which each cell lists some labels."""
    if cells.is_text(column):
        text = pc.replace_substring_regex(column, _WRAPPED_MEMBER, r"\1")
        text = pc.utf8_trim(text, "[] ")
        is_whole_numbers = pc.match_substring_regex(text, _SPACED_WHOLE_NUMBERS)
        text = pc.if_else(is_whole_numbers, pc.replace_substring_regex(text, r"\s+", ","), text)
        column = pc.split_pattern_regex(text, _BETWEEN_LABELS)
    lists = cells.one_array(column)
    slots, values = cells.factorize(lists.flatten())
    labels = cells.Distinct(slots, [value.strip("'\"") for value in values])
    return Members(cells.to_numpy(pc.list_parent_indices(lists)), labels)


def matrix(table: pa.Table, names: Sequence[str], width: int) -> Array:
    """These columns, or the lists in one column, as floats of shape (rows, width)."""
    if len(names) > 1:
        return _side_by_side(table, names)
    column = table[names[0]]
    if width > 1 or cells.is_list(column):
        return _list_numbers(column, names[0], width)
    return numbers(column, names[0])[:, None]


def _list_numbers(column: cells.Column, name: str, width: int) -> Array:
    lists = as_lists(column)
    lengths = list_lengths(lists)
    odd = (lengths != width) & (lengths > 0)
    if odd.any():
        row = first(odd)
        problem = f"the list holds {lengths[row]} values where the others hold {width}. Correct it."
        raise RowError(row, name, problem)

    filled = np.flatnonzero(lengths)
    with renumbering(filled):
        try:
            values = numbers(lists.flatten(), name).reshape(-1, width)
        except RowError as error:
            error.row //= width
            raise
    if len(filled) == len(lists):
        return values
    with_gaps = np.full((len(lists), width), np.nan, values.dtype)
    with_gaps[filled] = values
    return with_gaps


def _side_by_side(table: pa.Table, names: Sequence[str]) -> Array:
    columns = []
    for name, column in zip(names, table.select(list(names)).columns, strict=True):
        if column.type == pa.float16():  # Arrow cannot join it with any other type
            column = column.cast(pa.float64())
        is_plain = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        columns.append(column if is_plain else numbers(column, name))
    plain = pa.table(columns, names=list(names))
    all_float32 = all(kind == pa.float32() for kind in plain.schema.types)
    values = np.empty(plain.shape, np.float32 if all_float32 else np.float64)

    batches = plain.to_batches(max(_BATCH_CELLS // len(names), _LEAST_BATCH_ROWS))
    starts = np.cumsum([0, *map(len, batches)])

    def fill(index: int) -> None:
        if len(batches[index]):
            tensor = batches[index].to_tensor(null_to_nan=True, row_major=False)
            values[starts[index] : starts[index + 1]] = tensor.to_numpy()

    in_threads(fill, range(len(batches)))
    return values
