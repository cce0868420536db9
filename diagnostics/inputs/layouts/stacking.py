"""Tables that are parts of one, though their columns may differ."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from diagnostics.tables import cells

_TYPES_CLASH = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError)


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """The tables below one another.

    A column is empty in a table that lacks it, and text if its types have no common one.
    """
    if not tables:
        return pa.table({})
    try:
        return _stacked(tables)
    except _TYPES_CLASH:
        clashing = _clashing_columns(tables)
    return _stacked([_with_text_in(clashing, table) for table in tables])


def _stacked(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _clashing_columns(tables: Sequence[pa.Table]) -> set[str]:
    parts_by_name: dict[str, list[pa.Table]] = {}
    for table in tables:
        for name in table.column_names:
            parts_by_name.setdefault(name, []).append(table.select([name]))
    clashing = set()
    for name, parts in parts_by_name.items():
        try:
            _stacked(parts)
        except _TYPES_CLASH:
            clashing.add(name)
    return clashing


def _with_text_in(columns: set[str], table: pa.Table) -> pa.Table:
    for place, name in enumerate(table.column_names):
        if name in columns:
            table = table.set_column(place, name, cells.as_text(table[name]))
    return table


def with_columns_of(schema: pa.Schema | None, table: pa.Table) -> pa.Table:
    """The table with just the columns that `schema` names, if given. Those it lacks are empty."""
    if schema is None or schema.names == table.column_names:
        return table
    return with_missing_columns(schema, table).select(schema.names)


def with_missing_columns(fields: Iterable[pa.Field], table: pa.Table) -> pa.Table:
    """The table with an empty column for each of these fields that it lacks."""
    present = set(table.column_names)
    for field in fields:
        if field.name not in present:
            table = table.append_column(field.name, pa.nulls(table.num_rows, field.type))
    return table
