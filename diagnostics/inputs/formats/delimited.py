"""CSV and other delimited text, as a source.

Arrow parses it fast. Where Arrow stumbles, or could have lost a row, the csv module takes over:
it knows the line numbers.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import Place
from diagnostics.inputs.formats.arrow_csv import (
    ArrowCsv,
    NeedsCareError,
    suits_arrow,
    without_blank_rows,
)
from diagnostics.inputs.formats.damage import file_size
from diagnostics.inputs.formats.header import ROWS_JUDGED, find_header
from diagnostics.inputs.formats.number_style import number_style
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.formats.text_lines import text_lines
from diagnostics.inputs.formats.text_records import (
    SEPARATOR_NAMES,
    Record,
    find_dialect,
    fitted_cells,
    records,
)
from diagnostics.inputs.formats.text_rows import text_table
from diagnostics.inputs.formats.token_cells import for_tokens, token_columns
from diagnostics.inputs.layouts.stacking import concatenate

# Of a very wide file, fewer lines are judged: as many as have so many characters, or else a few.
_CHARACTERS_JUDGED = 2**18
_LEAST_LINES_JUDGED = 12
_CAREFUL_CELLS = 2**19  # held as Python strings at one time


class TextSource(Source):
    """A delimited file. Its dialect, header and style of numbers are told from its first lines."""

    keeps_blank_cells = False

    def __init__(
        self,
        path: Path,
        name: str,
        encoding: str,
        *,
        keeps_nan: bool = False,
        token: str | None = None,
    ) -> None:
        self.name = name
        self._path = path
        self._encoding = encoding
        self._quotes_are_checked = False

        lines = _first_lines(path, encoding)
        self._dialect = find_dialect(lines)
        tokens = token_columns(lines, self._dialect, token)
        if tokens:
            self._dialect = for_tokens(self._dialect, lines, tokens)
        first_records = islice(self._records(), ROWS_JUDGED)
        judged = [record for record in first_records if record.first_line <= len(lines)]
        self._header = find_header([record.cells for record in judged])
        self._width = len(self._header.names)
        above_data = judged[: self._header.rows_above_data]
        data = [record.cells for record in judged[len(above_data) :]]
        whole_rows = [row for row in data if len(row) == self._width]
        self._numbers = number_style(self._header.names, whole_rows, tokens)

        self._suits_arrow = suits_arrow(self._dialect, lines)
        self._arrow = ArrowCsv(
            path=path,
            encoding=encoding,
            dialect=self._dialect,
            header=self._header.names,
            numbers=self._numbers,
            data_offset=_bytes_taken(above_data, lines),
            keeps_nan=keeps_nan,
            tokens=tokens,
        )
        file_bytes = file_size(path)
        self._estimated_rows = file_bytes * len(lines) // sum(map(len, lines))
        self.size = file_bytes + self._estimated_rows * limits.BYTES_KEPT_PER_ROW
        self.notes = (*self._unusual_spelling(), *self._header.notes)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """The rows, parsed here: only a pass from the start can tell where a row begins."""
        start = 0
        for table in self._tables(columns):
            end = start + table.num_rows
            yield Piece.holding(table, start, end / self._estimated_rows)
            start = end

    def place(self, row: int, column: str | None = None) -> Place:
        """The line on which the row starts. It takes a pass over the file to find."""
        record = next(self._data_records(row), None)
        if record is None:  # the file has changed, or the two parsers count its rows differently
            return super().place(row)
        return Place(self.name, line=record.first_line)

    def _unusual_spelling(self) -> Iterator[str]:
        if self._encoding != "utf-8":
            yield self._encoding
        if self._dialect.separator != "," and self._width > 1:
            yield SEPARATOR_NAMES[self._dialect.separator]
        if self._numbers.point == ",":
            yield "decimal commas"

    def _load(self) -> pa.Table:
        if self._suits_arrow:
            with suppress(NeedsCareError):
                return self._vetted(self._arrow.table())
        return concatenate(list(self._careful_tables(0)))

    def _tables(self, columns: Sequence[str] | None) -> Iterator[pa.Table]:
        rows_done = 0
        if self._suits_arrow:
            with suppress(NeedsCareError):
                for table in map(self._vetted, self._arrow.tables(columns)):
                    yield table
                    rows_done += table.num_rows
                return
        yield from self._careful_tables(rows_done)

    def _vetted(self, table: pa.Table) -> pa.Table:
        """A table of Arrow's, with the rows that the csv module would give."""
        if not self._quotes_are_checked and self._arrow.may_have_swallowed_rows(table):
            for _ in self._records():  # refuses a stray quote, anywhere in the file
                pass
            self._quotes_are_checked = True
        return without_blank_rows(self._numbers.ungrouped(table))

    def _careful_tables(self, start: int) -> Iterator[pa.Table]:
        """The rows from `start` on, as the csv module reads them."""
        records_left = self._data_records(start)
        rows_left = (fitted_cells(record, self._width, self._dialect) for record in records_left)
        rows_at_once = max(_CAREFUL_CELLS // self._width, 1)
        while rows := list(islice(rows_left, rows_at_once)):
            yield self._numbers.ungrouped(text_table(rows, self._header.names))

    def _records(self) -> Iterator[Record]:
        return records(text_lines(self._path, self._encoding), self._dialect)

    def _data_records(self, start: int) -> Iterator[Record]:
        return islice(self._records(), self._header.rows_above_data + start, None)


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines = []
    characters = 0
    filled_lines = 0
    for line in text_lines(path, encoding):
        lines.append(line)
        characters += len(line)
        if line.strip(" ,;\t\r\n"):
            filled_lines += 1
        is_very_wide = characters > _CHARACTERS_JUDGED and filled_lines >= _LEAST_LINES_JUDGED
        if filled_lines >= ROWS_JUDGED or is_very_wide:
            break
    return lines


def _bytes_taken(first_records: Sequence[Record], lines: Sequence[str]) -> int:
    """The length in UTF-8 of the lines up to the end of these records."""
    if not first_records:
        return 0
    text = "".join(lines[: first_records[-1].last_line])
    return len(text.encode())
