"""Delimited text through Arrow's parser, which is fast, but strict and knows no line numbers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diagnostics import limits
from diagnostics.inputs.formats import source
from diagnostics.inputs.formats.damage import accessing
from diagnostics.inputs.formats.number_style import NumberStyle
from diagnostics.inputs.formats.text_records import Dialect
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells

# Arrow makes an array of each column in each block, so a wide file needs larger blocks.
_BLOCK_BYTES_PER_COLUMN = 2**14
_LEAST_BLOCK_BYTES = limits.MB
_SEARCH_BYTES = 2**18  # read at a time, in the search for a quote


class NeedsCareError(Exception):
    """Arrow cannot parse the file. A slower parser may, or can say which line is at fault."""


@dataclass(frozen=True, kw_only=True)
class ArrowCsv:
    """A file with all that Arrow must be told. Its data starts after `data_offset` UTF-8 bytes."""

    path: Path
    encoding: str
    dialect: Dialect
    header: list[str]
    numbers: NumberStyle
    data_offset: int
    keeps_nan: bool = False  # apart from an empty cell
    tokens: Sequence[str] = ()  # the columns in which a line break is ordinary text

    def table(self) -> pa.Table:
        """All rows at once."""
        arguments = self._arguments(None)
        with _refusal_as_need_for_care():
            return pyarrow.csv.read_csv(self._data(), **arguments)

    def tables(self, columns: Sequence[str] | None) -> Iterator[pa.Table]:
        """These columns, or all, in tables of about the size of a piece."""
        text_bytes = source.PIECE_BYTES // 2  # parsed, the rows may take more room than as text
        waiting = []
        for batch in self._batches(columns):
            waiting.append(batch)
            if len(waiting) * self._block_bytes >= text_bytes:
                yield pa.Table.from_batches(waiting)
                waiting = []
        if waiting:
            yield pa.Table.from_batches(waiting)

    def may_have_swallowed_rows(self, table: pa.Table) -> bool:
        """Whether a cell holds a line break. Arrow is silent if a stray quote put it there."""
        if not self._has_quotes:
            return False
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name in self.tokens:
                column = self._like_rows(column)
            if cells.is_text(column) and _holds_line_break(column):
                return True
        return False

    def _like_rows(self, tokens: pa.ChunkedArray) -> pa.ChunkedArray:
        """Those with a separator and a digit, as a swallowed row has. Hardly any token does."""
        separated = tokens.filter(pc.match_substring(tokens, self.dialect.separator))
        return separated.filter(cells.matches(separated, r"\d"))

    def _batches(self, columns: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
        arguments = self._arguments(columns)
        with _refusal_as_need_for_care():
            yield from pyarrow.csv.open_csv(self._data(), **arguments)

    def _data(self) -> pa.NativeFile:
        stream = pa.transcoding_input_stream(pa.OSFile(str(self.path)), self.encoding, "utf-8")
        stream.read(self.data_offset)
        return stream

    def _arguments(self, columns: Sequence[str] | None) -> dict[str, Any]:
        types = dict.fromkeys(self.header, pa.string())
        types |= dict.fromkeys(self.numbers.floats, pa.float64())
        return {
            "read_options": pyarrow.csv.ReadOptions(
                column_names=self.header, block_size=self._block_bytes
            ),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator,
                escape_char=self.dialect.escape or False,
                newlines_in_values=self._has_quotes,
            ),
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=types,
                decimal_point=self.numbers.point,
                include_columns=columns or [],
                null_values=["", "NA"] if self.keeps_nan else None,
            ),
        }

    @cached_property
    def _has_quotes(self) -> bool:
        """Without any, Arrow can cut the file at every line break, which is faster."""
        with accessing(), self.path.open("rb") as file:
            chunks = iter(partial(file.read, _SEARCH_BYTES), b"")
            return any(b'"' in chunk for chunk in chunks)

    @property
    def _block_bytes(self) -> int:
        wanted = max(_BLOCK_BYTES_PER_COLUMN * len(self.header), _LEAST_BLOCK_BYTES)
        return min(wanted, limits.MAX_LINE_BYTES)


def suits_arrow(dialect: Dialect, first_lines: Sequence[str]) -> bool:
    """Arrow takes no run of spaces as one separator, and no quote that follows a space."""
    if dialect.separator == " " or dialect.is_padded:
        return False
    return dialect.keeps_spaces or not any(f'{dialect.separator} "' in line for line in first_lines)


@contextmanager
def _refusal_as_need_for_care() -> Iterator[None]:
    try:
        with accessing():
            yield
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise NeedsCareError from error


def _holds_line_break(column: pa.ChunkedArray) -> bool:
    for chunk in column.chunks:
        _validity, _offsets, characters = chunk.buffers()
        if characters:
            text = characters.to_pybytes()
            if b"\n" in text or b"\r" in text:
                return True
    return False


def without_blank_rows(table: pa.Table) -> pa.Table:
    """Arrow skips empty lines, but not those that hold only separators and spaces."""
    floats = [column for column in table.columns if not cells.is_text(column)]
    if any(column.null_count == 0 for column in floats):
        return table
    texts = [column for column in table.columns if cells.is_text(column)]
    is_blank = np.ones(table.num_rows, bool)
    for column in floats + texts:  # floats first: they are quicker to check
        is_blank &= _is_empty(column)
        if not is_blank.any():
            return table
    return table.filter(~is_blank)


def _is_empty(column: pa.ChunkedArray) -> Array:
    if cells.is_text(column):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), ""))
    return np.asarray(column.is_null())
