"""JSON and JSON Lines, which are parsed whole."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.inputs.formats.damage import file_size, reason
from diagnostics.inputs.formats.source import TableSource
from diagnostics.inputs.formats.text_lines import decoding
from diagnostics.inputs.layouts.naming import require_few_columns
from diagnostics.tables import names
from diagnostics.tables.frames import values_as_arrow
from diagnostics.text import counted, listing, quoted

_MOST_CELLS = 200_000_000  # records whose keys all differ make a table far larger than their file
_CHARACTERS_SHOWN = 20  # on each side of a fault
_USE_PARQUET = "Save it as Parquet or CSV, which can be of any size."
BEYOND_THE_PARSER = (RecursionError, ValueError)  # for JSON that may well be valid

JsonObject = dict[str, Any]


def json_source(path: Path, name: str, encoding: str) -> TableSource:
    """A file with one JSON document, or with one on each line."""
    limits.require_size(file_size(path), limits.MAX_DOCUMENT_BYTES, "As JSON, it", _USE_PARQUET)
    with decoding(encoding):
        text = path.read_text(encoding).removeprefix("\ufeff")
    if not text.strip():
        return TableSource(name, pa.table({}))
    try:
        document = _decoder(text).decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _lines_source(name, text)
        raise not_json(error, error.lineno) from None
    except BEYOND_THE_PARSER as error:
        raise too_much(error) from None
    return _document_source(name, document)


def _decoder(text: str) -> json.JSONDecoder:
    is_of_completions = '"token_logprobs"' in text
    return json.JSONDecoder(object_hook=_with_top_tokens if is_of_completions else None)


def _with_top_tokens(record: JsonObject) -> JsonObject:
    """A completion lists each token's rivals by name, which would make a column of every name."""
    rivals = record.get("top_logprobs")
    if "token_logprobs" not in record or not isinstance(rivals, list) or len(rivals) < 2:
        return record
    with suppress(TypeError, AttributeError):  # they are no dicts of numbers
        record["top_token"] = [max(own, key=own.get) if own else None for own in rivals]
        del record["top_logprobs"]
    return record


def _lines_source(name: str, text: str) -> TableSource:
    records = []
    line_numbers = []
    decoder = _decoder(text)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            records.append(decoder.decode(line))
        except json.JSONDecodeError as error:
            raise not_json(error, number) from None
        except BEYOND_THE_PARSER as error:
            raise too_much(error, number) from None
        line_numbers.append(number)
    return TableSource(name, _records_table(records), line_numbers)


def not_json(error: json.JSONDecodeError, line: int) -> InputError:
    """The error for a fault of syntax on this line."""
    start = max(error.pos - _CHARACTERS_SHOWN, 0)
    near = error.doc[start : error.pos + _CHARACTERS_SHOWN].strip()
    return InputError(
        f"it is not valid JSON at character {error.colno} ({error.msg}), near {quoted(near)}. "
        "Correct it, or save the file again.",
        place=Place(line=line),
    )


def too_much(error: Exception, line: int | None = None) -> InputError:
    """The error for JSON that is beyond the parser."""
    return InputError(
        f"It is nested too deeply, or a number is too long ({reason(error)}). Correct it.",
        place=Place(line=line),
    )


def _document_source(name: str, document: Any) -> TableSource:
    if isinstance(document, list):
        return TableSource(name, _records_table(document))
    if not isinstance(document, dict):
        raise InputError("It holds no records. Save one JSON object for each row.")
    classes = document.pop("classes", None)
    source = TableSource(name, _object_table(document))
    if isinstance(classes, list):
        source.classes = tuple(map(_as_name, classes))
    return source


def _object_table(document: JsonObject) -> pa.Table:
    """The table in an object. The quoted names are those of `orient` in pandas' `to_json`."""
    if _is_split(document):  # "split"
        return _split_table(document["columns"], document["data"])

    values = list(document.values())
    record_lists = [value for value in values if _is_list_of_records(value)]
    if len(record_lists) == 1:  # "table", or records under any other key
        return _records_table(record_lists[0])

    if not _are_alike_objects(values):
        return _lists_table(document)
    keys_are_row_numbers = all(key.lstrip("-").isdecimal() for key in document)
    if keys_are_row_numbers:  # "index"
        return _records_table(values)
    columns = {}  # "columns"
    for name, cell_by_row in document.items():
        columns[name] = [cell_by_row[row] for row in values[0]]
    return _lists_table(columns)


def _is_split(document: JsonObject) -> bool:
    rows = document.get("data")
    if not isinstance(document.get("columns"), list) or not isinstance(rows, list):
        return False
    return all(isinstance(row, list) for row in rows)


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _are_alike_objects(values: list[Any]) -> bool:
    if not values or not all(isinstance(value, dict) for value in values):
        return False
    return all(value.keys() == values[0].keys() for value in values)


def _split_table(header: list[Any], rows: list[Any]) -> pa.Table:
    require_few_columns(len(header))
    for number, row in enumerate(rows):
        if len(row) != len(header):
            raise InputError(
                f"it has {counted(len(row), 'value')} for {counted(len(header), 'column')}. "
                "Correct or remove that row.",
                place=Place(row=number),
            )
    if not rows:
        return pa.table({})
    return _table(header, map(list, zip(*rows, strict=True)))


def _lists_table(document: JsonObject) -> pa.Table:
    """An object with a list for each column, or else one that is a single row."""
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    other_keys = document.keys() - lists.keys()
    # Beside several lists, other keys describe the file, unless one is the label of a single row.
    has_one_label = any(map(names.truth_rank, other_keys))
    if other_keys and (len(lists) < 2 or has_one_label):
        return _records_table([document])

    if len(set(map(len, lists.values()))) > 1:
        lengths = [f"{key}: {len(values)}" for key, values in lists.items()]
        raise InputError(f"Its lists differ in length ({listing(lengths)}). Give one entry a row.")
    return _table(lists.keys(), lists.values())


def _records_table(records: list[Any]) -> pa.Table:
    """A row for each record. Anything but objects makes one column, named `output`."""
    if not all(isinstance(record, dict) for record in records):
        return _table(["output"], [records])
    keys: JsonObject = {}  # in the order in which they first appear
    for record in records:
        keys.update(record)
    require_few_columns(len(keys))
    limits.require_at_most(len(keys) * len(records), _MOST_CELLS, "cells", _USE_PARQUET)

    def column(key: str) -> list[Any]:
        return [record.get(key) for record in records]

    return _table(keys, map(column, keys))


def _table(keys: Iterable[Any], columns: Iterable[list[Any]]) -> pa.Table:
    arrays = [values_as_arrow(column) for column in columns]
    return pa.table(arrays, [_as_name(key) for key in keys])


def _as_name(key: Any) -> str:
    """JSON can spell half of a character, such as \\ud800, which Arrow cannot hold."""
    return str(key).encode(errors="replace").decode()
