"""Open one file of a log, as what its content shows it to be."""

import re
import weakref
from pathlib import Path

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats import signatures
from diagnostics.inputs.formats.archives import temporary_copy
from diagnostics.inputs.formats.damage import file_size
from diagnostics.inputs.formats.delimited import TextSource
from diagnostics.inputs.formats.opening import open_file
from diagnostics.inputs.formats.source import Source, TableSource
from diagnostics.inputs.formats.text_lines import decoding, text_encoding
from diagnostics.inputs.logs import events, naming
from diagnostics.inputs.logs.cut_short import CUT_SHORT, without_cut_line
from diagnostics.inputs.logs.entries import LogTable, logged_numbers
from diagnostics.inputs.logs.json_logs import as_json, json_table
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.printed.table import printed_table
from diagnostics.inputs.logs.recognition import speaks_of_samples
from diagnostics.inputs.logs.runs import is_value
from diagnostics.inputs.options import Options

_BYTE_ORDER_MARK = "\ufeff".encode()
_LOSS_WITH_ITS_VALUE = re.compile(rb"""(?i)loss\w*['"]?( *[:=] *['"]?| +)[-\d.]""")
_FENCE = re.compile(rb"(?m)^```\w*")  # around text that was copied from a page or a chat
_OTHER_THAN_JSON = re.compile(rb'[\r\n](?:[^\s{}"\[\]]|\[ *\w)')  # a line that starts so
_ROWS_JUDGED = 200


class _OpenedLog(TableSource):
    """Carries a log out of `open_file`, which unpacks archives and deals in sources."""

    def __init__(self, name: str, log: LogTable) -> None:
        super().__init__(name, log.table)
        self.log = log


def file_table(path: Path, options: LogOptions) -> LogTable:
    """The table of a file in any format, packed or not."""

    def open_plain(plain: Path, start: bytes) -> Source:
        return _OpenedLog(path.name, _plain_table(plain, start, path.name, options))

    source = open_file(path, path.name, Options(sheet=options.sheet), open_plain)
    if isinstance(source, _OpenedLog):
        return source.log
    return LogTable(source.table, source.notes, place=source.place)


def pasted_table(text: str) -> LogTable:
    """The table of text that was pasted."""
    return _text_table(text.encode(errors="replace"), "training log")


def require_log_size(path: Path) -> None:
    """Refuse a file that is too large to be read whole."""
    limits.require_size(file_size(path), limits.MAX_LOG_BYTES, "As a log, it", "Pass a part of it.")


def _plain_table(path: Path, start: bytes, name: str, options: LogOptions) -> LogTable:
    if events.is_event_file(start):
        return events.event_table(path)
    signatures.refuse_by_start(start)
    require_log_size(path)
    encoding = text_encoding(path, options.encoding)
    with decoding(encoding):
        text = path.read_bytes()
        if encoding == "utf-8":
            return _text_table(text, name, path)
        opened = _text_table(text.decode(encoding, "replace").encode(), name)
    return opened._replace(notes=(encoding, *opened.notes))


def _text_table(text: bytes, name: str, path: Path | None = None) -> LogTable:
    """The table of UTF-8 text. `path` is a file that holds just this, if there is one."""
    if b"```" in text[: signatures.START_BYTES]:
        text, path = _FENCE.sub(b"", text), None
    content = text.removeprefix(_BYTE_ORDER_MARK)
    if not content.strip():
        raise InputError("It is empty. Check that the run has written its log.")
    if (document := as_json(content)) is not None:
        try:
            return json_table(document)
        except InputError:
            # Records may stand among other lines, but a broken document is not read in part.
            if not _OTHER_THAN_JSON.search(document) or not (printed := _printed(content)):
                raise
            return printed
    if _starts_with_printed_losses(content) and (printed := _printed(content)):
        return printed
    try:
        delimited = _delimited(text, name, path)
    except InputError:
        if printed := _printed(content):
            return printed
        raise
    return delimited if _is_a_table(delimited) else _printed(content) or delimited


def _starts_with_printed_losses(text: bytes) -> bool:
    """A title above a table may name a loss too, and so may a few cells of text."""
    lines = text[: signatures.START_BYTES].splitlines()
    return sum(bool(_LOSS_WITH_ITS_VALUE.search(line)) for line in lines) > len(lines) / 2


def _printed(text: bytes) -> LogTable | None:
    whole = without_cut_line(text, is_table=False)
    opened = printed_table(whole)
    if opened is None or len(whole) == len(text):
        return opened
    return opened._replace(notes=(*opened.notes, CUT_SHORT))


def _delimited(text: bytes, name: str, path: Path | None) -> LogTable:
    whole = without_cut_line(text, is_table=True)
    notes = () if len(whole) == len(text) else (CUT_SHORT,)
    if path is not None and not notes:
        source = TextSource(path, name, "utf-8", keeps_nan=True)
    else:
        copy = temporary_copy([whole], limits.MAX_UNPACKED_BYTES)
        try:
            source = TextSource(copy.path, name, "utf-8", keeps_nan=True)
        except BaseException:
            copy.remove()
            raise
        weakref.finalize(source, copy.remove)  # it is needed to find the line of a fault
    return LogTable(source.table, (*source.notes, *notes), place=source.place)


def _is_a_table(opened: LogTable) -> bool:
    """Printed lines split into cells too, but not into columns of numbers under their names."""
    head = opened.table.slice(0, _ROWS_JUDGED)
    if any(_LOSS_WITH_ITS_VALUE.search(name.encode()) for name in head.column_names):
        return False
    numbers = logged_numbers(head)
    has_losses = any(naming.is_loss(name) or is_value(name) for name in numbers)
    is_bare = len(numbers) == head.num_columns and not opened.notes
    return has_losses or is_bare or speaks_of_samples(head)
