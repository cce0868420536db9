"""A table's columns, as they read and sort best in Streamlit's grid.

Our own figures are rounded. The user's values are shown as they are.
"""

from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from diagnostics.checks.row_tables import is_users_column
from diagnostics.tables import cells
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import shorten, visible
from diagnostics.views.section import Table

_LONGEST_CELL = 10_000  # characters: a few pages, which a double click on the cell shows
_LONGEST_TOKEN = 100  # a longer text is prose, and keeps its line breaks
_NEEDS_AN_EXPONENT = 1e4  # from here on, in four significant digits
_LARGEST_EXACT = 2**53 - 1  # a browser holds no larger whole number
_CLASS_COLUMNS = ("label", "predicted", "suggested", "class", "worst_label")  # 7 is a name there
_EVERY_DIGIT = "%f"  # in the grid, this is the shortest spelling that loses nothing

# A grid's own download writes =1+1 as a formula. The setting client.disableDataExport would
# remove it too, but also the button that copies a fix's code.
_NO_DOWNLOAD = """<style>
[data-testid="stElementToolbarButton"]:has([aria-label="Download as CSV"]) { display: none; }
</style>"""


class Shown(NamedTuple):
    """A column's cells, and the printf pattern of its numbers if the grid's own will not do."""

    values: cells.Column
    pattern: str | None = None


def hide_download() -> None:
    """Take Streamlit's own download off every grid on this page."""
    st.html(_NO_DOWNLOAD)


def keywords(table: Table) -> dict[str, Any]:
    """The keywords that make `st.dataframe` show this table."""
    columns = readable(table)
    formats = {}
    for name, shown in columns.items():
        if shown.pattern:
            formats[name] = st.column_config.NumberColumn(format=shown.pattern)
    return {
        "data": pa.table({name: shown.values for name, shown in columns.items()}),
        "column_config": formats,
        "hide_index": True,
        "placeholder": "",
    }


def readable(table: Table) -> dict[str, Shown]:
    """Every column of the table, by its name."""
    given = frame_as_table(table.frame)
    columns = {}
    for name, column in zip(given.column_names, given.columns, strict=True):
        is_float = pa.types.is_floating(column.type)
        if name in _CLASS_COLUMNS:
            columns[name] = _as_text(column)
        elif name in table.shares:
            columns[name] = Shown(pc.multiply(column, 100), "%.1f%%")
        elif is_float and not is_users_column(table.frame, name):
            columns[name] = _rounded(column)
        else:
            columns[name] = _as_it_is(column)
    return columns


def _rounded(column: cells.Column) -> Shown:
    sizes = pc.abs(column.filter(pc.is_finite(column)))
    largest = pc.max(sizes).as_py() or 0
    return Shown(column, "%.4g" if largest < _NEEDS_AN_EXPONENT else None)


def _as_it_is(column: cells.Column) -> Shown:
    """As numbers, which sort by size, wherever they read the same as the column's text."""
    if pa.types.is_temporal(column.type) or pa.types.is_float64(column.type):
        return Shown(column, _EVERY_DIGIT if cells.is_numeric(column) else None)
    text = cells.as_text(column)  # by way of its text, a float32's 0.1 stays 0.1
    try:
        numbers = text.cast(pa.float64())
    except pa.ArrowInvalid:
        return _as_text(text)
    if pa.types.is_floating(column.type):
        return Shown(numbers, _EVERY_DIGIT)
    largest = pc.max(pc.abs(numbers)).as_py() or 0
    if largest > _LARGEST_EXACT or pc.any(pc.is_nan(numbers)).as_py():
        return _as_text(text)
    pattern = _pattern_of(text.drop_null().to_pylist())
    return Shown(numbers, pattern) if pattern else _as_text(text)


def _pattern_of(written: list[str]) -> str | None:
    """The pattern that spells these numbers as they were written. A code such as 007 has none."""
    decimals = len(written[0].partition(".")[2]) if written else 0
    if all(f"{float(cell):.{decimals}f}" == cell for cell in written):
        return f"%.{decimals}f"
    if all(repr(float(cell)) in (cell, f"{cell}.0") for cell in written):
        return _EVERY_DIGIT
    return None


def _as_text(column: cells.Column) -> Shown:
    texts = cells.as_text(column).to_pylist()
    return Shown(pa.array([text and _cell(text) for text in texts], pa.string()))


def _cell(text: str) -> str:
    if len(text) <= _LONGEST_TOKEN:
        return visible(text)
    return shorten(text, _LONGEST_CELL)
