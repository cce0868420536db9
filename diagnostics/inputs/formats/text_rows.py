"""Rows of text, as a delimited file or a sheet gives them, and what they seem to hold."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from diagnostics.tables import names
from diagnostics.tables.spelling import NUMBER

TextRow = Sequence[str]

_VALUE = rf"\N{{MINUS SIGN}}?(?:{NUMBER}|[+-]?(?:inf|nan))"
_ONE_NUMBER = rf"{_VALUE}\s*%?\s*"
_LIST_OF_NUMBERS = rf"(?:[\w.]*\()?[\[(]+\s*{_VALUE}.*"  # as in [0.2, 0.8] or tensor([0.2, 0.8])
_DICT_OF_NUMBERS = r"\[*\{(?=.{0,200}:\s*-?\d).*\}\]*\s*"  # as in {"cat": 0.8}
_NUMERIC = re.compile(
    rf"\s*(?:{_ONE_NUMBER}|{_LIST_OF_NUMBERS}|{_DICT_OF_NUMBERS})", re.IGNORECASE | re.DOTALL
)

# These keep very long or very many cells from taking long.
_CELLS_SEARCHED = 500
_CHARACTERS_SEARCHED = 80


def is_numeric(cell: str) -> bool:
    """Whether the cell is a number, a percentage, a dict of numbers, or the start of a list."""
    return _NUMERIC.fullmatch(cell) is not None


def has_numbers(row: TextRow) -> bool:
    """Whether any cell is numeric."""
    return any(map(is_numeric, row))


def is_blank(row: TextRow) -> bool:
    """Whether the row holds nothing but white space."""
    return not any(map(str.strip, row))


def count_role_names(row: TextRow) -> int:
    """How many cells are worded like the name of a column of labels or scores."""
    starts = [cell[:_CHARACTERS_SEARCHED] for cell in row[:_CELLS_SEARCHED]]
    return sum(names.has_word(start, names.ROLE) for start in starts)


def reads_like_a_header(row: TextRow) -> bool:
    """Whether several cells name a role. One alone could be a title or a class."""
    return count_role_names(row) > 1


def usual_width(rows: Sequence[TextRow]) -> int:
    """The number of cells in a row of the table, as opposed to a title or a footnote."""
    all_rows = Counter(map(len, rows))
    if len(all_rows) == 1:
        return len(rows[0])
    votes = Counter(len(row) for row in rows if has_numbers(row))
    for row in rows:
        if len(row) in votes and reads_like_a_header(row):
            votes[len(row)] += 1
        # A width that was seen once may get the vote of a later header.
        votes.setdefault(len(row), 0)
    return max(all_rows, key=lambda width: (votes[width], all_rows[width], width))


def text_table(rows: Sequence[TextRow], header: Sequence[str]) -> pa.Table:
    """Rows that are as wide as the header, as a table of text."""
    if not rows:
        return pa.table({})
    columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
    return pa.table(columns, list(header))
