"""From lines of delimited text to rows of cells, with the csv module, which knows line numbers."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from diagnostics import limits
from diagnostics.errors import InputError, Place
from diagnostics.inputs.formats.text_rows import is_blank, is_numeric, usual_width
from diagnostics.text import counted, quoted

if TYPE_CHECKING:
    from _csv import Reader

# Where several fit equally well, the first is taken: it is the least likely inside a cell.
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_LINES_JUDGED = 40  # the last of a file's first lines, as titles come first
# These keep very long lines from taking long.
_CHARACTERS_JUDGED = 20_000
_CELLS_JUDGED = 50
_ESCAPED_QUOTE = re.compile(r'\\"[^",;\t|\r\n]')  # as Spark writes a quote, where others double it


@dataclass(frozen=True)
class Dialect:
    """What stands between cells, and what, if anything, before a quote inside a cell."""

    separator: str
    escape: str | None = None
    keeps_spaces: bool = False  # at the start of a cell, where they are part of a token
    is_padded: bool = False  # with `keeps_spaces`: one space after each separator is no part of it

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> "Reader":
        """The csv module's reader. A strict one refuses a quote that is out of place."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
        return csv.reader(
            self._unpadded(lines) if self.is_padded else lines,
            delimiter=self.separator,
            escapechar=self.escape,
            skipinitialspace=not self.keeps_spaces,
            strict=strict,
        )

    def _unpadded(self, lines: Iterable[str]) -> Iterator[str]:
        is_in_quotes = False
        for line in lines:
            parts = line.split('"')
            for place in range(is_in_quotes, len(parts), 2):
                parts[place] = parts[place].replace(f"{self.separator} ", self.separator)
            is_in_quotes ^= len(parts) % 2 == 0
            yield '"'.join(parts)


@dataclass(frozen=True)
class Record:
    """One row's cells, and the lines that it spans, counted from 1."""

    first_line: int
    last_line: int
    cells: list[str]


class _Fit(NamedTuple):
    """What speaks for a separator, the weightiest first."""

    splits_off_numbers: bool
    rows_with_numbers: int
    characters_in_numbers: int = 0  # cut at its comma, 0,25 has fewer
    agreeing_rows: int = 0


def find_dialect(lines: Sequence[str]) -> Dialect:
    """The dialect under which most of these lines agree on a width and hold numbers."""
    filled = [line.strip(" \r\n")[:_CHARACTERS_JUDGED] for line in lines if line.strip()]
    if not filled:
        return Dialect(",")
    judged = filled[-_LINES_JUDGED:]
    separator = max(SEPARATOR_NAMES, key=lambda candidate: _fit(candidate, judged))
    if _ESCAPED_QUOTE.search("".join(lines)):
        return Dialect(separator, escape="\\")
    return Dialect(separator)


def _fit(separator: str, lines: Sequence[str]) -> _Fit:
    dialect = Dialect(separator)
    rows = [next(dialect.reader([line])) for line in lines]
    width = usual_width(rows)
    agreeing = [row[:_CELLS_JUDGED] for row in rows if len(row) == width and width > 1]
    numbers = ["".join(filter(is_numeric, row)) for row in agreeing]
    rows_with_numbers = sum(map(bool, numbers))
    if separator == " ":  # spaces also stand inside cells, so any other that splits numbers wins
        return _Fit(splits_off_numbers=False, rows_with_numbers=rows_with_numbers)
    return _Fit(
        splits_off_numbers=rows_with_numbers > 0,
        rows_with_numbers=rows_with_numbers,
        characters_in_numbers=sum(map(len, numbers)),
        agreeing_rows=len(agreeing),
    )


def records(lines: Iterable[str], dialect: Dialect) -> Iterator[Record]:
    """The rows that are not blank. A quote that is never closed is refused."""
    row_lines: list[str] = []  # those that the reader has taken for its current row

    def noted_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(_cleaned(line, dialect))
            yield row_lines[-1]

    reader = dialect.reader(noted_lines())
    first_line = 1
    try:
        for row in reader:
            if _has_stray_quote(row, row_lines, dialect):
                raise _unclosed_quote(first_line, row_lines[0])
            if not is_blank(row):
                yield Record(first_line, reader.line_num, row)
            row_lines.clear()
            first_line = reader.line_num + 1
    except csv.Error:
        raise _unclosed_quote(first_line, row_lines[0]) from None


def _cleaned(line: str, dialect: Dialect) -> str:
    line = line.removeprefix("\ufeff")
    if dialect.separator != " ":
        return line
    return line.strip().removeprefix("# ") + "\n"  # np.savetxt puts "# " before a header


def _has_stray_quote(row: Sequence[str], lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether a quote made this row swallow lines that are not its own."""
    ends_inside_quotes = bool(row) and row[-1].endswith(("\n", "\r"))
    if len(lines) == 1 and not ends_inside_quotes:
        return False
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error:
        return True
    return _are_whole_rows(lines, dialect.separator, len(row))


def _are_whole_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether two stray quotes made one cell of lines that are each a whole row."""
    rows = [line.split(separator) for line in lines]
    is_a_wrapped_list = lines[0].count("[") > lines[0].count("]") and "]" in lines[-1]
    if is_a_wrapped_list or width < 2 or any(len(row) < width for row in rows):
        return False
    columns = zip(*rows, strict=False)
    return any(all(map(is_numeric, column)) for column in columns)


def _unclosed_quote(number: int, line: str) -> InputError:
    return InputError(
        f"it opens a quote that its row never closes: {quoted(line.strip())}. Close "
        "the quote or remove it.",
        place=Place(line=number),
    )


def fitted_cells(record: Record, width: int, dialect: Dialect) -> list[str]:
    """The record's `width` cells. Any beyond those must be empty."""
    row = record.cells
    if len(row) == width:
        return row
    if len(row) > width and is_blank(row[width:]):
        return row[:width]
    raise InputError(
        f"it has {counted(len(row), 'field')} where the header has {width}: "
        f"{quoted(dialect.separator.join(row))}. Correct or remove that line, and put quotes "
        "around text that holds the separator.",
        place=Place(line=record.first_line),
    )
