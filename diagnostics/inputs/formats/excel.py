"""Excel workbooks, of which one sheet is read whole."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.inputs.formats.damage import parsed, parsing
from diagnostics.inputs.formats.header import ROWS_JUDGED, find_header
from diagnostics.inputs.formats.sheet_markup import Merged, read_markup
from diagnostics.inputs.formats.source import TableSource
from diagnostics.inputs.formats.text_rows import has_numbers, is_blank, is_numeric, text_table
from diagnostics.tables.placeholders import is_placeholder, placeholder
from diagnostics.text import listing, quoted

_MOST_ROWS = 2**20  # all that a sheet can have
_MOST_CELLS = 50_000_000  # each is held as a Python string at first
_SOME_NUMBER = "0.5"

Rows = dict[int, list[str]]  # by their number in the sheet, each up to its last filled cell


def excel_source(path: Path, name: str, sheet_name: str | None) -> TableSource:
    """The sheet of this name or, without one, the sheet that holds a table."""
    from openpyxl import load_workbook

    # openpyxl warns of styles and extensions that it drops, and none of them holds a value.
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        with parsing():
            file = stack.enter_context(path.open("rb"))  # given a path, it would judge its ending
            book = load_workbook(file, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, sheet_name)
        row_by_number = _filled_rows(sheet, _MOST_ROWS)

    rows = _of_equal_width(list(row_by_number.values()))
    header = find_header([_as_if_computed(row) for row in rows[:ROWS_JUDGED]])
    data = rows[header.rows_above_data :]
    lines = list(row_by_number)[header.rows_above_data :]
    source = TableSource(name, _table(data, header.names), lines)
    source.notes = (f"sheet {quoted(sheet.title)}", *header.notes)
    return source


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    if not sheets:
        raise InputError("It is empty: it has no sheet of cells.")
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted is not None:
        if wanted not in by_title:
            raise InputError(f"It has no sheet {quoted(wanted)}, but has {listing(by_title)}.")
        return by_title[wanted]
    if len(sheets) == 1:
        return sheets[0]
    with_tables = [sheet.title for sheet in sheets if _holds_a_table(sheet)]
    if len(with_tables) > 1:
        raise AmbiguousInputError("Which sheet holds the predictions?", "sheet", with_tables)
    if with_tables:
        return by_title[with_tables[0]]
    return sheets[0]


def _holds_a_table(sheet: Any) -> bool:
    rows = _filled_rows(sheet, ROWS_JUDGED).values()
    return sum(has_numbers(_as_if_computed(row)) for row in rows) > 1


def _as_if_computed(row: list[str]) -> list[str]:
    """To tell data from titles, a formula with no value counts as a number."""
    return [_SOME_NUMBER if is_placeholder(cell) else cell for cell in row]


def _table(rows: list[list[str]], header: list[str]) -> pa.Table:
    """The rows as text. A column with placeholders is encoded, as that is how they are found."""
    table = text_table(rows, header)
    for place, name in enumerate(table.column_names):
        if any(is_placeholder(row[place]) for row in rows):
            table = table.set_column(place, name, table[place].dictionary_encode())
    return table


def _filled_rows(sheet: Any, last_row: int) -> Rows:
    """The rows that are not blank, as a person sees them."""
    rows = _stored_rows(sheet, last_row)
    markup = read_markup(sheet)
    for number, column in markup.bare_formulas:
        if number <= last_row:
            _put(rows, number, column, _for_bare_formula(sheet.title, number, column))
    cells_merged = 0
    for merged in markup.merged:
        within = merged._replace(rows=range(merged.rows.start, min(merged.rows.stop, last_row + 1)))
        cells_merged += len(within.rows) * within.columns.stop
        _require_few_cells(cells_merged)
        _fill(rows, within)
    return dict(sorted(rows.items()))


def _for_bare_formula(title: str, number: int, column: int) -> str:
    from openpyxl.utils import get_column_letter

    return placeholder(
        f"cell {get_column_letter(column)}{number} of sheet {quoted(title)} is a formula with no "
        "stored value. Open the workbook in Excel or LibreOffice, and save it."
    )


def _fill(rows: Rows, merged: Merged) -> None:
    """Give a merged cell's value to all its rows. Text across columns is a title, and said once."""
    first_row = rows.get(merged.rows.start, [])
    if len(first_row) < merged.columns.start:
        return
    value = first_row[merged.columns.start - 1]
    if not value.strip():
        return
    is_among_data = is_numeric(value) and sum(map(bool, first_row)) > 1
    columns = merged.columns if is_among_data else merged.columns[:1]
    for number in merged.rows:
        for column in columns:
            _put(rows, number, column, value)


def _put(rows: Rows, number: int, column: int, value: str) -> None:
    row = rows.setdefault(number, [])
    row += [""] * (column - len(row))
    row[column - 1] = value


def _stored_rows(sheet: Any, last_row: int) -> Rows:
    sheet.reset_dimensions()  # the stated size is often wrong
    rows = {}
    cells_seen = 0
    stored_rows = parsed(sheet.iter_rows(max_row=last_row, values_only=True))
    for number, values in enumerate(stored_rows, 1):
        cells_seen += len(values)
        _require_few_cells(cells_seen)
        row = ["" if value is None else str(value) for value in values]
        if is_blank(row):
            continue
        while not row[-1]:
            row.pop()
        rows[number] = row
    return rows


def _of_equal_width(rows: list[list[str]]) -> list[list[str]]:
    width = max(map(len, rows), default=0)
    _require_few_cells(width * len(rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _require_few_cells(count: int) -> None:
    remedy = "Save it as Parquet or CSV, which can be of any size."
    limits.require_at_most(count, _MOST_CELLS, "cells", remedy)
