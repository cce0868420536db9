"""CSV and other delimited text.

Arrow parses it fast. Where Arrow stumbles, or could have lost a row, the csv module takes over:
it knows the line numbers.
"""

import codecs
import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.inputs.formats.header import find_header, is_blank, is_number, usual_width
from diagnostics.inputs.formats.number_style import number_style
from diagnostics.inputs.formats.source import PIECE_BYTES, Piece, Source, concatenate
from diagnostics.tables import cells
from diagnostics.text import counted, quoted

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "", " ": "spaces"}
_HEAD_ROWS, _HEAD_CHARACTERS, _ENCODING_BYTES = 100, 2**18, 2**23


def text_encoding(path: Path) -> str:
    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # we report bad bytes, with the line
    with path.open("rb") as file:
        start = file.read(_ENCODING_BYTES)
    if len(start) == _ENCODING_BYTES:
        end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
        start = start[: end + end % 2]  # whole characters, in UTF-16 too
    return UnicodeDammit(start, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.MAX_LINE_BYTES), ""), 1):
            limits.require_at_most(
                len(line), limits.MAX_LINE_BYTES - 1, "characters in a line", "Save it as .npy."
            )
            if "\0" in line:
                raise InputError(
                    f"Line {number} is not text, and the file is in no format that can be read. "
                    "If it is UTF-16 text, pass --encoding utf-16-le."
                )
            if not line.isascii() and re.search("[\udc80-\udcff]", line):
                raise InputError(
                    f"Line {number} is not {encoding} text. Name the file's encoding, as in "
                    "--encoding cp1252."
                )
            yield line


@dataclass(frozen=True)
class _Record:
    first_line: int
    last_line: int
    cells: list[str]


def _records(lines: Iterable[str], separator: str, escape: str | None) -> Iterator[_Record]:
    """The rows that are not blank."""
    raw: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            text = line.removeprefix("\ufeff")
            raw.append(text.strip().removeprefix("# ") + "\n" if separator == " " else text)
            yield raw[-1]

    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    dialect: dict[str, Any] = {"delimiter": separator, "escapechar": escape}
    reader = csv.reader(feed(), skipinitialspace=True, **dialect)
    try:
        for row in reader:
            if len(raw) > 1 or (row and row[-1].endswith(("\n", "\r"))):
                list(csv.reader(raw, skipinitialspace=True, strict=True, **dialect))
                if _are_rows(raw, separator, len(row)):
                    raise csv.Error
            if not is_blank(row):
                yield _Record(reader.line_num - len(raw) + 1, reader.line_num, row)
            raw.clear()
    except csv.Error:
        raise InputError(
            f"Line {reader.line_num - len(raw) + 1} opens a quote that its row never closes: "
            f"{quoted(raw[0].strip())}. Close the quote or remove it."
        ) from None


def _are_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether two stray quotes made one cell of lines that are each a whole row."""
    rows = [line.split(separator) for line in lines]
    return all(len(row) >= width > 1 for row in rows) and any(
        all(map(is_number, column)) for column in zip(*rows, strict=False)
    )


def _separator(lines: Sequence[str]) -> str:
    """The one under which most lines agree on a width and hold numbers."""

    def fit(separator: str) -> tuple[bool, int, float, int]:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in some
        ]
        width = usual_width(rows)
        agreeing = [row for row in rows if len(row) == width > 1]
        shares = [sum(map(is_number, row[:50])) / len(row[:50]) for row in agreeing]
        numeric = sum(share > 0 for share in shares)
        if separator == " ":  # spaces also stand inside cells
            return False, numeric, 0, 0
        return numeric > 0, numeric, sum(shares), len(agreeing)

    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    some = [line.strip(" \r\n")[:20_000] for line in lines if line.strip()][-40:]
    return max(_SEPARATORS, key=fit) if some else ","


class _NeedsCareError(Exception):
    pass


class TextSource(Source):
    def __init__(self, path: Path, name: str, encoding: str) -> None:
        self.path, self.name, self.encoding = path, name, codecs.lookup(encoding).name
        lines = self._first_lines()
        self.separator = _separator(lines)
        # Spark writes a quote inside text as \", where others double it.
        self.escape = "\\" if re.search(r'\\"[^",;\t|\r\n]', "".join(lines)) else None
        head = [r for r in islice(self._records(), _HEAD_ROWS) if r.first_line <= len(lines)]
        header = find_header([record.cells for record in head])
        self.names, self.skip = header.names, header.skip
        above = "".join(lines[: head[self.skip - 1].last_line]) if self.skip else ""
        self.data_offset = len(above.encode())
        data = [r.cells for r in head[self.skip :] if len(r.cells) == len(self.names)]
        self.numbers = number_style(self.names, data)
        self.suits_arrow = self.separator != " " and not any(
            f'{self.separator} "' in line for line in lines
        )
        self.bytes = path.stat().st_size
        rows = self.bytes * len(lines) // sum(map(len, lines))
        self.size = self.bytes + rows * limits.BYTES_KEPT_PER_ROW
        unusual = (
            "" if self.encoding == "utf-8" else self.encoding,
            _SEPARATORS[self.separator] if len(self.names) > 1 else "",
            "decimal commas" if self.numbers.point == "," else "",
        )
        self.notes = (*filter(None, unusual), *header.notes)

    def _first_lines(self) -> list[str]:
        lines, length, filled = [], 0, 0
        for line in text_lines(self.path, self.encoding):
            lines.append(line)
            length, filled = length + len(line), filled + bool(line.strip(" ,;\t\r\n"))
            if filled >= _HEAD_ROWS or (length > _HEAD_CHARACTERS and filled >= 12):
                break
        return lines

    def _records(self) -> Iterator[_Record]:
        return _records(text_lines(self.path, self.encoding), self.separator, self.escape)

    def place(self, row: int, column: str | None = None) -> Place:
        record = next(islice(self._records(), self.skip + row, None))
        return Place(self.name, record.first_line)

    def _load(self) -> pa.Table | None:
        try:
            return self._vetted(pyarrow.csv.read_csv(**self._arrow_arguments(None)))
        except (pa.ArrowInvalid, UnicodeError, _NeedsCareError):
            return concatenate(list(self._careful_tables(0)))

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        start, seen = 0, 0
        for table in self._tables(columns):
            seen += table.num_rows
            yield Piece.holding(
                table, start, seen * limits.BYTES_KEPT_PER_ROW / (self.size - self.bytes)
            )
            start = seen

    def _tables(self, columns: Sequence[str] | None) -> Iterator[pa.Table]:
        done, waiting = 0, []
        try:
            for batch in pyarrow.csv.open_csv(**self._arrow_arguments(columns)):
                waiting.append(batch)
                if len(waiting) * self._block_bytes >= PIECE_BYTES // 2:
                    yield (table := self._vetted(pa.Table.from_batches(waiting)))
                    done, waiting = done + table.num_rows, []
            if waiting:
                yield self._vetted(pa.Table.from_batches(waiting))
        except (pa.ArrowInvalid, UnicodeError, _NeedsCareError):
            yield from self._careful_tables(done)

    @cached_property
    def _has_quotes(self) -> bool:
        """Without any, Arrow can cut the file at every line break, which is faster."""
        with self.path.open("rb") as file:
            return any(b'"' in chunk for chunk in iter(partial(file.read, 2**18), b""))

    @property
    def _block_bytes(self) -> int:
        return min(max(2**20, 2**14 * len(self.names)), limits.MAX_LINE_BYTES)

    def _arrow_arguments(self, columns: Sequence[str] | None) -> dict[str, Any]:
        if not self.suits_arrow:
            raise _NeedsCareError
        stream = pa.transcoding_input_stream(pa.OSFile(str(self.path)), self.encoding, "utf-8")
        stream.read(self.data_offset)
        types = {
            name: pa.float64() if name in self.numbers.floats else pa.string()
            for name in self.names
        }
        return {
            "input_file": stream,
            "read_options": pyarrow.csv.ReadOptions(
                column_names=self.names, block_size=self._block_bytes
            ),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                escape_char=self.escape or False,
                newlines_in_values=self._has_quotes,
            ),
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=types, decimal_point=self.numbers.point, include_columns=columns or []
            ),
        }

    def _vetted(self, table: pa.Table) -> pa.Table:
        """The table without its blank rows. A stray quote may have swallowed rows into a cell."""
        table = self.numbers.ungrouped(table)
        texts = [column for column in table.columns if cells.is_text(column)]
        if self._has_quotes and any(_holds_line_break(column) for column in texts):
            self._check_quotes()
        fractions = [column for column in table.columns if not cells.is_text(column)]
        if not all(column.null_count for column in fractions):
            return table
        blank = np.ones(table.num_rows, bool)
        for column in (*fractions, *texts):
            if blank.any():
                text = cells.is_text(column)
                blank &= np.asarray(
                    pc.equal(pc.utf8_trim_whitespace(column), "") if text else column.is_null()
                )
        return table.filter(~blank) if blank.any() else table

    _quotes_checked = False

    def _check_quotes(self) -> None:
        if not self._quotes_checked:
            for _ in self._records():
                pass
            self._quotes_checked = True

    def _careful_tables(self, start: int) -> Iterator[pa.Table]:
        width = len(self.names)
        records = islice(self._records(), self.skip + start, None)
        while rows := [self._fitted(r) for r in islice(records, max(2**19 // width, 1))]:
            columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
            yield self.numbers.ungrouped(pa.table(columns, self.names))

    def _fitted(self, record: _Record) -> list[str]:
        row, width = record.cells, len(self.names)
        if len(row) == width or (len(row) > width and is_blank(row[width:])):
            return row[:width]
        raise InputError(
            f"Line {record.first_line} has {counted(len(row), 'field')} where the header has "
            f"{width}: {quoted(self.separator.join(row))}. Correct or remove that line, and put "
            "quotes around text that holds the separator."
        )


def _holds_line_break(column: pa.ChunkedArray) -> bool:
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    texts = (buffer.to_pybytes() for buffer in buffers if buffer)
    return any(b"\n" in text or b"\r" in text for text in texts)
