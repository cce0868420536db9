"""Find the header, if there is one, among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from diagnostics.errors import InputError
from diagnostics.inputs.formats.text_rows import (
    TextRow,
    count_role_names,
    has_numbers,
    is_numeric,
    reads_like_a_header,
    usual_width,
)
from diagnostics.inputs.layouts.naming import column_names, require_few_columns
from diagnostics.tables import names
from diagnostics.text import counted

ROWS_JUDGED = 100  # room for a long title, and for enough data below it
_LATE_ROWS = 20  # the last of the judged rows show what the data is like
_WHOLE = re.compile(r"\s*-?\d+(\.0)?\s*")  # as a class index is written
_ONLY_A_UNIT = re.compile(r"-?|\(.*\)|\[.*\]")
_USUAL_UNITS = frozenset({"nat", "nats"})
_UNITS = _USUAL_UNITS | {"bit", "bits", "log10", "%"}


@dataclass(frozen=True)
class Header:
    """The columns' names. The rows above the data are the titles and the header, if any."""

    names: list[str]
    rows_above_data: int
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class _Body:
    """The rows of the usual width, which may include the header, and what the late ones hold."""

    rows: list[TextRow]
    width: int
    numeric_columns: list[int]
    filled_columns: int


def find_header(rows: Sequence[TextRow]) -> Header:
    """The header among `rows`, which are a file's first ones that are not blank."""
    if not rows:
        raise InputError("It is empty. Save the predictions in it, and try again.")
    require_few_columns(max(map(len, rows)))
    body = _body(rows)
    above_data = _rows_above_data(rows, body)
    if _ends_in_units(above_data, body):
        return _with_units(_header_at(len(above_data) - 2, rows, body.width), above_data[-1])
    index = _header_index(above_data, body)
    if index is None:
        notes = (*_title_notes(len(above_data)), "no header")
        return Header(column_names([""] * body.width), len(above_data), notes)
    return _header_at(index, rows, body.width)


def _body(rows: Sequence[TextRow]) -> _Body:
    width = usual_width(rows)
    usual = [row for row in rows if len(row) == width]
    second_half = usual[len(usual) // 2 :]
    numeric_columns = []
    filled_columns = 0
    for place, column in enumerate(zip(*second_half[-_LATE_ROWS:], strict=True)):
        if sum(map(is_numeric, column)) >= len(column) / 2:
            numeric_columns.append(place)
        if _count_filled(column):
            filled_columns += 1
    return _Body(
        rows=usual, width=width, numeric_columns=numeric_columns, filled_columns=filled_columns
    )


def _rows_above_data(rows: Sequence[TextRow], body: _Body) -> Sequence[TextRow]:
    for index, row in enumerate(rows):
        if _is_data(row, body):
            return rows[:index]
    return rows


def _header_index(rows: Sequence[TextRow], body: _Body) -> int | None:
    """Which of the rows above the data is the header. The others are titles."""
    candidates = [index for index, row in enumerate(rows) if _is_full_enough(row, body)]
    if not candidates:
        return None
    if body.numeric_columns:
        # Of rows that are worded equally well, the one nearest to the data.
        return max(reversed(candidates), key=lambda at: _wordiness(rows[at], body.width))
    # Without numbers, only the wording tells a header from the text below it.
    worded = [index for index in candidates if count_role_names(rows[index])]
    return (worded or candidates)[0]


def _header_at(index: int, rows: Sequence[TextRow], width: int) -> Header:
    """This row as a header, fitted to the width of the data below it."""
    header = list(rows[index])
    header[0] = header[0].removeprefix("# ")  # as np.savetxt writes it
    notes = _title_notes(index)
    data = [row for row in rows[index + 1 :] if len(row) == width]

    data_ends_in_a_separator = not any(row[-1].strip() for row in data)
    if len(header) < width and data_ends_in_a_separator:
        header += [""] * (width - len(header))
    elif len(header) == width - 1 and _starts_with_row_names(data):  # as R writes it
        header.insert(0, "")
        notes = (*notes, "row names in the first column")
    while len(header) > width and not header[-1].strip():
        header.pop()
    return Header(column_names(header), index + 1, notes)


def _ends_in_units(above_data: Sequence[TextRow], body: _Body) -> bool:
    """Whether the last of these rows gives the units of a header just above it."""
    if len(above_data) < 2 or not body.numeric_columns:
        return False
    header, units = above_data[-2:]
    if len(header) != len(units) or has_numbers(units) or not _is_full_enough(header, body):
        return False
    has_a_unit = any(_unit(cell) in _UNITS for cell in units)
    return has_a_unit or all(_ONLY_A_UNIT.fullmatch(cell.strip()) for cell in units)


def _unit(cell: str) -> str:
    return cell.strip(" ()[]").casefold()


def _with_units(header: Header, units: TextRow) -> Header:
    """A unit that changes what the numbers mean joins its column's name, where it is heeded."""
    named = list(header.names)
    for place, unit in enumerate(map(_unit, units[: len(named)])):
        if unit in _UNITS - _USUAL_UNITS:
            named[place] += f" ({unit})"
    return Header(named, header.rows_above_data + 1, (*header.notes, "a row of units"))


def _starts_with_row_names(data: Sequence[TextRow]) -> bool:
    first_cells = {row[0] for row in data}
    return len(data) > 1 and len(first_cells) == len(data)


def _title_notes(count: int) -> tuple[str, ...]:
    if not count:
        return ()
    return (f"{counted(count, 'title line')} passed over",)


def _count_filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _text_columns(row: TextRow) -> list[int]:
    """The places of the cells that are neither empty nor numeric."""
    return [place for place, cell in enumerate(row) if cell.strip() and not is_numeric(cell)]


def _wordiness(row: TextRow, width: int) -> int:
    """A point for each cell of text and each name of a role, less one for each cell out of line."""
    texts = min(len(_text_columns(row)), width)
    return texts + count_role_names(row) - abs(len(row) - width)


def _is_full_enough(row: TextRow, body: _Body) -> bool:
    """A header names most of the columns, where a title fills a cell or two."""
    filled = _count_filled(row)
    if filled >= body.filled_columns:
        return True
    lacks_only_an_index = filled == body.filled_columns - 1 and not row[0].strip()
    if lacks_only_an_index:
        return True
    names_most = filled > body.filled_columns / 2
    return filled > 1 and (names_most or reads_like_a_header(row))


def _is_data(row: TextRow, body: _Body) -> bool:
    if len(row) != body.width:
        return len(row) > 1 and all(map(is_numeric, row))
    others = [other for other in body.rows if other is not row]
    if not body.numeric_columns:
        is_repeated = row in others and not count_role_names(row)
        return is_repeated or _text_recurs(row, others)

    numbers = [place for place in body.numeric_columns if is_numeric(row[place])]
    if names.is_counting(row) and row is body.rows[0]:
        return _counting_row_is_data(row, numbers, others)
    if not all(_WHOLE.fullmatch(row[place]) for place in numbers):
        has_most_numbers = len(numbers) >= len(body.numeric_columns) / 2
        is_header = reads_like_a_header(row) and not _text_recurs(row, others)
        return has_most_numbers and not is_header

    has_text_over_numbers = not set(_text_columns(row)).isdisjoint(body.numeric_columns)
    if has_text_over_numbers or not numbers:
        return False
    return _text_recurs(row, others) or not _names_classes(row, numbers, others)


def _text_recurs(row: TextRow, others: Sequence[TextRow]) -> bool:
    """Whether one of its texts is in the same column of a different row, as a label would be."""
    different = [other for other in others if other != row]
    for place in _text_columns(row):
        if any(other[place] == row[place] for other in different):
            return True
    return False


def _has_fractions(place: int, rows: Sequence[TextRow]) -> bool:
    return not all(_WHOLE.fullmatch(row[place]) for row in rows)


def _counting_row_is_data(row: TextRow, numbers: Sequence[int], others: Sequence[TextRow]) -> bool:
    """A first row of 0, 1, 2 is pandas' header, unless each column has bare digits elsewhere."""
    if not row[0].strip():
        return False
    for place in numbers:
        has_bare_digits = any(other[place].strip().isdecimal() for other in others)
        if _has_fractions(place, others) and not has_bare_digits:
            return False
    return True


def _names_classes(row: TextRow, numbers: Sequence[int], others: Sequence[TextRow]) -> bool:
    """Whole numbers over columns of fractions are class names, as in `label,0,1,2`."""
    over_fractions = [place for place in numbers if _has_fractions(place, others[-_LATE_ROWS:])]
    cells = [row[place] for place in numbers]
    are_distinct = len(set(cells)) == len(cells)
    if len(over_fractions) < 2 or not are_distinct:
        return False
    counts_up = all(cell.strip() == str(index) for index, cell in enumerate(cells))
    return counts_up or bool(_text_columns(row))
