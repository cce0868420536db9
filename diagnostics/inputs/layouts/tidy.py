"""A table with clean names, in which nested records are spread out into columns."""

from collections.abc import Iterator

import pyarrow as pa

from diagnostics.inputs.layouts.naming import column_names
from diagnostics.tables import cells
from diagnostics.tables.plain_types import with_plain_type

_SPARK_VECTOR_FIELDS = frozenset({"size", "indices", "values"})


def tidy_table(table: pa.Table) -> pa.Table:
    """The same rows, with distinct names, plain types, and a column for each field of a record.

    >>> tidy_table(pa.table({"p": [{"cat": 0.8, "dog": 0.2}]})).column_names
    ['p.cat', 'p.dog']
    """
    header = []
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        for flat_name, flat_column in _spread(name, with_plain_type(column)):
            header.append(flat_name)
            columns.append(flat_column)
    return pa.table(columns, column_names(header))


def _spread(name: str, column: cells.Column) -> Iterator[tuple[str, cells.Column]]:
    """The named columns that take this one's place."""
    if pa.types.is_struct(column.type):
        yield from _spread_record(name, column)
    else:
        yield name, column


def _spread_record(name: str, column: cells.Column) -> Iterator[tuple[str, cells.Column]]:
    keys = [field.name for field in column.type]
    fields = dict(zip(keys, column.flatten(), strict=True))
    if _SPARK_VECTOR_FIELDS.issubset(keys):
        yield from _spread(name, fields["values"])  # all of a dense vector
        return
    for key, values in fields.items():
        yield from _spread(f"{name}.{key}", values)
