"""Arrow columns: what they hold, their cells as text, and their distinct values."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.maths.arrays import Array

Column: TypeAlias = pa.Array | pa.ChunkedArray


class Distinct(NamedTuple):
    """A column as its distinct `values`, in text, and each row's place among them."""

    slots: Array
    values: list[str]

    def counts(self) -> Array:
        """How many rows hold each value."""
        return np.bincount(self.slots, minlength=len(self.values))

    def commonest_first(self) -> list[str]:
        """The values, by their counts."""
        return [self.values[slot] for slot in np.argsort(-self.counts(), kind="stable")]


def is_text(column: Column) -> bool:
    """Whether the column's type is text."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_list(column: Column) -> bool:
    """Whether the column's type is a list."""
    checks = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(check(column.type) for check in checks)


def is_numeric(column: Column) -> bool:
    """Whether the column's type is a number or a boolean."""
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(column.type) for check in checks)


def as_text(column: Column) -> Column:
    """Any column as text. Empty cells stay empty."""
    if is_text(column):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.array(texts, pa.string())


def matches(column: Column, pattern: str) -> Array:
    """For each cell of a text column, whether the pattern is found in it."""
    return to_numpy(pc.match_substring_regex(column, pattern).fill_null(False))


def to_numpy(column: Column) -> Array:
    """The column as an array, without a copy where that is possible."""
    if isinstance(column, pa.ChunkedArray) and column.num_chunks == 1:
        column = column.chunk(0)
    return np.asarray(column.to_numpy(zero_copy_only=False))


def one_array(column: Column) -> pa.Array:
    """The column in one chunk."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return column.combine_chunks()


def dictionary_encoded(column: Column) -> pa.DictionaryArray:
    """The column with each distinct value stored once."""
    cannot_be_hashed = pa.types.is_nested(column.type) or column.type in (pa.float16(), pa.null())
    if cannot_be_hashed:
        column = as_text(column)
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    return one_array(column)


def factorize(column: Column) -> Distinct:
    """The column's distinct values. An empty cell has the value ""."""
    encoded = dictionary_encoded(column)
    values = to_numpy(as_text(encoded.dictionary).fill_null("")).tolist()
    slots = encoded.indices
    if slots.null_count:
        slots = slots.cast(pa.int64()).fill_null(len(values))
        values.append("")
    return Distinct(to_numpy(slots), values)


def take_rows(table: pa.Table, ascending: Array) -> pa.Table:
    """These rows, batch by batch: a take on the whole table would first join all its chunks."""
    if len(ascending) == table.num_rows or not table.num_columns:
        return table
    taken = []
    start = 0
    for batch in table.to_batches():
        low, high = np.searchsorted(ascending, [start, start + len(batch)])
        if high > low:
            taken.append(batch.take(ascending[low:high] - start))
        start += len(batch)
    return pa.Table.from_batches(taken, table.schema).combine_chunks()
