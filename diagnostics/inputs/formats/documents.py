"""JSON, JSON Lines and Excel workbooks: formats that are parsed whole."""

import json
import warnings
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.inputs.formats.header import find_header, is_blank, is_number
from diagnostics.inputs.formats.source import TableSource, require_few_columns
from diagnostics.tables import names as w
from diagnostics.tables.frames import values_as_arrow
from diagnostics.text import listing, quoted

_MAX_CELLS = 50_000_000
_USE_PARQUET = "Save it as Parquet or CSV, which can be of any size."


def json_source(path: Path, name: str, encoding: str) -> TableSource:
    limits.require_size(path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "As JSON, it", _USE_PARQUET)
    text = path.read_text(encoding).removeprefix("\ufeff")
    try:
        return _document_source(name, json.loads(text if text.strip() else "[]"))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _bad_json(error, error.lineno) from None
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    records = []
    for number, line in lines.items():
        try:
            records.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise _bad_json(error, number) from None
    return TableSource(name, _records_table(records), list(lines))


def _document_source(name: str, document: Any) -> TableSource:
    classes = document.pop("classes", None) if isinstance(document, dict) else None
    source = TableSource(name, _json_table(document))
    source.classes = tuple(map(str, classes)) if isinstance(classes, list) else None
    return source


def _bad_json(error: json.JSONDecodeError, line: int) -> InputError:
    near = quoted(error.doc[max(error.pos - 20, 0) : error.pos + 20].strip())
    return InputError(
        f"Line {line}, column {error.colno} is not valid JSON ({error.msg}) near {near}. "
        "Correct it, or save the file again."
    )


def _json_table(document: Any) -> pa.Table:
    if not isinstance(document, dict):
        return _records_table(document)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        return _records_table(rows)
    nested = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(nested) == 1:
        return _records_table(nested[0])
    values = list(document.values())
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        by_row = all(key.lstrip("-").isdecimal() for key in document)
        if by_row:
            return _records_table(values)
        document = {key: [v[row] for row in values[0]] for key, v in document.items()}
    lists = {key: v for key, v in document.items() if isinstance(v, list)}
    if len(lists) > 1 and not any(w.truth_rank(key) for key in document.keys() - lists.keys()):
        document = lists  # the other keys describe the file
    if not all(isinstance(v, list) for v in document.values()):
        return _records_table([document])
    if len({len(v) for v in document.values()}) > 1:
        lengths = [f"{key}: {len(v)}" for key, v in document.items()]
        raise InputError(f"Its lists differ in length ({listing(lengths)}). Give one entry a row.")
    return pa.table({key: values_as_arrow(v) for key, v in document.items()})


def _records_table(records: Any) -> pa.Table:
    if not isinstance(records, list):
        raise InputError("It holds no records. Save one JSON object for each row.")
    if not all(isinstance(record, dict) for record in records):
        return pa.table({"output": values_as_arrow(records)})
    keys = list({key: None for record in records for key in record})
    require_few_columns(len(keys))
    limits.require_at_most(len(keys) * len(records), 4 * _MAX_CELLS, "cells", _USE_PARQUET)
    return pa.table(
        [values_as_arrow([r.get(key) for r in records]) for key in keys], [str(key) for key in keys]
    )


def excel_source(path: Path, name: str, sheet: str | None) -> TableSource:
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = load_workbook(file, read_only=True, data_only=True)
        page = _choose_sheet(book, sheet)
        numbered = _sheet_rows(page)
    width = max(map(len, numbered.values()), default=0)
    limits.require_at_most(width * len(numbered), _MAX_CELLS, "cells", _USE_PARQUET)
    rows = [row + [""] * (width - len(row)) for row in numbered.values()]
    header = find_header(rows[:100])
    columns = [pa.array(column, pa.string()) for column in zip(*rows[header.skip :], strict=True)]
    table = pa.table(columns, header.names) if columns else pa.table({})
    source = TableSource(name, table, list(numbered)[header.skip :])
    source.notes = (f"sheet {quoted(page.title)}", *header.notes)
    return source


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    pages = {page.title: page for page in book.worksheets}
    if wanted is not None:
        if wanted not in pages:
            raise InputError(f"It has no sheet {quoted(wanted)}, but has {listing(pages)}.")
        return pages[wanted]
    tables = [
        title
        for title, page in pages.items()
        if sum(any(map(is_number, row)) for row in _sheet_rows(page, 100).values()) > 1
    ]
    if len(tables) > 1:
        raise AmbiguousInputError("Which sheet holds the predictions?", "sheet", tables)
    return pages[tables[0]] if tables else book.worksheets[0]


def _sheet_rows(page: Any, most: int = 2**20) -> dict[int, list[str]]:
    page.reset_dimensions()  # the stated size is often wrong
    rows, seen = {}, 0
    for number, values in enumerate(page.iter_rows(max_row=most, values_only=True), 1):
        seen += len(values)
        limits.require_at_most(seen, _MAX_CELLS, "cells", _USE_PARQUET)
        row = ["" if value is None else str(value) for value in values]
        if not is_blank(row):
            while not row[-1]:
                row.pop()
            rows[number] = row
    return rows
