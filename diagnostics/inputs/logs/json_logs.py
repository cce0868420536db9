"""A log in JSON, or in JSON Lines."""

import json
import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.json

from diagnostics import limits
from diagnostics.inputs.formats.json_files import BEYOND_THE_PARSER, not_json, too_much
from diagnostics.inputs.layouts.naming import require_few_columns
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.inputs.logs.cut_short import CUT_SHORT
from diagnostics.inputs.logs.entries import LogTable
from diagnostics.inputs.logs.objects import object_table

_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{]\s*["\[{\d-]|\[[^\[\]]*\]\s*\Z)')
_TITLE = re.compile(rb"(?:[^\n\[{\d]{0,200}\n|(?:#|//).*\n){1,5}")
_TWO_RECORDS = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
_PRINTED_LISTS = re.compile(rb"\s*\{'[^'\n]*': [\[{].*\]\}+\s*\Z")  # what print(history) gives
_NUMBER = rb"-?(?:\d+\.\d*(?:e[-+]\d+)?|nan|inf)"
# Four or more in one line, or as NumPy prints an array.
_PRINTED_NUMBERS = re.compile(rb"\s*(?:(?:N,? *){4,}+|\[\s*(?:N\s*)++\])\s*".replace(b"N", _NUMBER))
_KEY = re.compile(rb'"([^"\n]*)"\s*:')
_BYTES_JUDGED = limits.MB


def as_json(text: bytes) -> bytes | None:
    """The UTF-8 text with any title blanked, if it starts as JSON does and not as "[1] loss"."""
    if _PRINTED_NUMBERS.fullmatch(text):
        return b"[%b]" % b",".join(re.findall(rb"[^\s,\[\]]+", re.sub(rb"\.(?!\d)", b".0", text)))
    title = _TITLE.match(text)
    start = title.end() if title else 0
    if not _START.match(text, start) and not _PRINTED_LISTS.match(text, start):
        return None
    document = b"\n" * text.count(b"\n", 0, start) + text[start:]
    return document if b"\n" in document else document.replace(b"\r", b"\n")


def json_table(text: bytes) -> LogTable:
    """The table of one document, or of a record on each line."""
    if _TWO_RECORDS.match(text):
        return _lines_table(text)
    if _PRINTED_LISTS.match(text) or b'"' not in text:
        text = text.replace(b"'", b'"')
        text = re.sub(rb"\binf\b", b"Infinity", re.sub(rb"\bnan\b", b"NaN", text))
    return object_table(_parsed(text))


def _parsed(text: bytes, line: int | None = None) -> Any:
    try:
        return json.loads(text.decode(errors="replace"))
    except json.JSONDecodeError as error:
        raise not_json(error, line or error.lineno) from None
    except BEYOND_THE_PARSER as error:
        raise too_much(error, line) from None


def _lines_table(text: bytes) -> LogTable:
    last_line = text[text.rfind(b"\n") + 1 :]
    notes: tuple[str, ...] = ()
    if last_line.strip() and not _is_whole(last_line):
        text = text[: -len(last_line)]
        notes = (CUT_SHORT,)
    _require_few_keys(text)
    with suppress(pa.ArrowException):  # Arrow is fast, but wants one type for each key
        return LogTable(tidy_table(pyarrow.json.read_json(pa.BufferReader(text))), notes)
    lines = enumerate(text.split(b"\n"), 1)
    records = [_parsed(line, number) for number, line in lines if line.strip()]
    return object_table(records)._replace(notes=notes)


def _is_whole(line: bytes) -> bool:
    with suppress(*BEYOND_THE_PARSER):
        json.loads(line)
        return True
    return False


def _require_few_keys(text: bytes) -> None:
    """Records whose keys all differ make a table far larger than their file."""
    keys = len(set(_KEY.findall(text, 0, _BYTES_JUDGED)))
    require_few_columns(keys)
    limits.require_at_most(keys * text.count(b"\n"), limits.MAX_LOG_CELLS, "cells", "Log less.")
