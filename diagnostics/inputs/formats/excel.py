"""Excel workbooks, of which one sheet is read whole."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.inputs.formats.damage import parsed, parsing
from diagnostics.inputs.formats.header import ROWS_JUDGED, find_header
from diagnostics.inputs.formats.source import TableSource
from diagnostics.inputs.formats.text_rows import has_numbers, is_blank, text_table
from diagnostics.text import listing, quoted

_MOST_ROWS = 2**20  # all that a sheet can have
_MOST_CELLS = 50_000_000  # each is held as a Python string at first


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
    header = find_header(rows[:ROWS_JUDGED])
    data = rows[header.rows_above_data :]
    lines = list(row_by_number)[header.rows_above_data :]
    source = TableSource(name, text_table(data, header.names), lines)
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
    with_tables = [sheet.title for sheet in sheets if _holds_a_table(sheet)]
    if len(with_tables) > 1:
        raise AmbiguousInputError("Which sheet holds the predictions?", "sheet", with_tables)
    if with_tables:
        return by_title[with_tables[0]]
    return sheets[0]


def _holds_a_table(sheet: Any) -> bool:
    rows = _filled_rows(sheet, ROWS_JUDGED).values()
    return sum(map(has_numbers, rows)) > 1


def _filled_rows(sheet: Any, last_row: int) -> dict[int, list[str]]:
    """The rows that are not blank, by their number in the sheet, up to their last filled cell."""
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
