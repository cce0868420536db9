"""Arrow columns as numbers, however their cells are spelled."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import RowError
from diagnostics.maths.arrays import Array, first
from diagnostics.tables import cells
from diagnostics.tables.spelling import MISSING_WORDS, number_pattern
from diagnostics.text import quoted

_READABLE = rf"^(?:{number_pattern('.')}|[+-]?inf(?:inity)?)$"
_IN_A_CALL = r"^(?:tensor|array|np\.\w+)\(([^,()]*)(?:,.*)?\)$"
_THOUSANDS = r"^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_EMPTY_WORDS = sorted(MISSING_WORDS | {"", "-nan", "."})
_DIGIT_OF_WORD = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_PERCENT_AND_SPACES = "% \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


class Parsed(NamedTuple):
    """Floats, with NaN for an empty or unreadable cell, and a mask of the unreadable ones."""

    values: Array
    unreadable: Array


def parse_numbers(column: cells.Column) -> Parsed:
    """The numbers that a column holds. It refuses nothing."""
    none_unreadable = np.zeros(len(column), bool)
    if pa.types.is_floating(column.type):
        return Parsed(cells.to_numpy(column), none_unreadable)
    if not cells.is_numeric(column):
        column = cells.as_text(column)
    try:
        return Parsed(cells.to_numpy(column.cast(pa.float64(), safe=False)), none_unreadable)
    except pa.ArrowInvalid:
        return _parse_untidy(column)


def _parse_untidy(column: cells.Column) -> Parsed:
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column))
    text = pc.replace_substring_regex(text, _IN_A_CALL, r"\1")
    text = pc.utf8_trim(text, "[] ")
    for word, digit in _DIGIT_OF_WORD.items():
        text = pc.if_else(pc.equal(text, word), digit, text)
    empty = is_empty(text)

    in_percent = cells.matches(text, "%$")
    text = pc.utf8_rtrim(text, _PERCENT_AND_SPACES)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = _without_commas(text)

    readable = cells.matches(text, _READABLE)
    values = cells.to_numpy(pc.if_else(readable, text, None).cast(pa.float64()))
    return Parsed(np.where(in_percent, values / 100, values), ~(readable | empty))


def is_empty(lower_case: cells.Column) -> Array:
    """For each cell of a text column, whether it is empty or a word for a missing value."""
    is_word = pc.is_in(lower_case, pa.array(_EMPTY_WORDS, lower_case.type))
    return cells.to_numpy(pc.or_(is_word, lower_case.is_null()))


def _without_commas(text: cells.Column) -> cells.Column:
    """Commas are decimal points, unless each one could be setting off thousands."""
    has_comma = cells.matches(text, ",")
    if not has_comma.any():
        return text
    if not cells.matches(text, _THOUSANDS)[has_comma].all():
        return pc.replace_substring(text, ",", ".")
    shows_a_point_or_two_commas = cells.matches(text, r"\.|,.*,").any()
    if shows_a_point_or_two_commas:
        return pc.replace_substring(text, ",", "")
    return text  # 1,234 stays unreadable: it could be either


def numbers(column: cells.Column, name: str) -> Array:
    """Floats of shape (rows,), with NaN for an empty cell. Any other text is refused."""
    parsed = parse_numbers(column)
    if parsed.unreadable.any():
        row = first(parsed.unreadable)
        raise RowError(row, name, _why_unreadable(str(column[row].as_py())))
    return parsed.values


def _why_unreadable(value: str) -> str:
    if value.strip() == "...":
        return "the list was printed in short, with '...'. Save it with .tolist()."
    if cells.matches(pa.array([value.strip()]), _THOUSANDS)[0]:
        return f"the comma in {quoted(value)} could mark decimals or thousands. Save it without."
    return f"{quoted(value)} is not a number. Correct it, or empty the cell to skip the row."
