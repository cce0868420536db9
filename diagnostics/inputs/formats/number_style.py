"""How a text file writes its numbers, judged from its first rows."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.inputs.formats.text_rows import TextRow
from diagnostics.tables import cells, names
from diagnostics.tables.spelling import number_pattern

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_THOUSANDS_MARKS = {".": "," + _SPACES, ",": "." + _SPACES}  # by decimal mark

_TextColumns = dict[str, Sequence[str]]


@dataclass(frozen=True)
class NumberStyle:
    """The decimal mark, and the columns that hold numbers in a special way.

    `floats` hold plain fractions, and are parsed as the file is read. All others stay text, so that
    007 and NA survive. `grouped` have a mark between thousands.
    """

    point: str
    floats: frozenset[str]
    grouped: frozenset[str]

    def ungrouped(self, table: pa.Table) -> pa.Table:
        """The table without its marks between thousands."""
        for name in self.grouped.intersection(table.column_names):
            column = table[name]
            is_grouped = cells.matches(column, _grouped_pattern(self.point))
            bare = pc.replace_substring_regex(column, f"[^-0-9{self.point}]", "")
            place = table.column_names.index(name)
            table = table.set_column(place, name, pc.if_else(is_grouped, bare, column))
        return table


def number_style(
    header: Sequence[str], rows: Sequence[TextRow], tokens: Container[str] = ()
) -> NumberStyle:
    """The style of some rows of data, each as wide as the header. `tokens` hold exact text."""
    columns: _TextColumns = {}
    for place, name in enumerate(header):
        if name not in tokens and not _must_stay_text(name):
            columns[name] = [row[place] for row in rows]

    has_points = _shows_decimal_mark(columns, ".")
    has_commas = _shows_decimal_mark(columns, ",")
    point = "." if has_points or not has_commas else ","
    floats = _plain_columns(columns, point, re.escape(point))
    if not (has_points or has_commas):
        return NumberStyle(point, floats, grouped=frozenset())
    return NumberStyle(point, floats, _grouped_columns(columns, point))


def _must_stay_text(name: str) -> bool:
    """As ids or labels, 1.1 and 1.10 may differ."""
    is_the_truth = names.truth_rank(name) >= names.TruthRank.EVERYDAY
    return is_the_truth or names.is_id(name)


def _plain_pattern(point: str) -> str:
    """A cell that Arrow reads as a float, or as an empty one."""
    return rf"\s*(?:{number_pattern(point)}|-?inf|nan|NaN|NA)?\s*"


def _grouped_pattern(point: str) -> str:
    """A number with marks between its thousands, such as 1,234.5."""
    return rf"^\s*-?[1-9]\d{{0,2}}([{_THOUSANDS_MARKS[point]}]\d\d\d)+([{point}]\d+)?\s*$"


def _shows_decimal_mark(columns: _TextColumns, point: str) -> bool:
    """1,234 and 1.234 tell nothing. A leading 0, or another count of digits, does."""
    after_a_lone_zero = rf"(?<!\d)0[{point}]"
    not_before_three_digits = rf"[{point}](?!\d{{3}}(?!\d))"
    return bool(_plain_columns(columns, point, f"{after_a_lone_zero}|{not_before_three_digits}"))


def _plain_columns(columns: _TextColumns, point: str, shown: str) -> frozenset[str]:
    """The columns of plain numbers in which the pattern `shown` is found."""
    return _columns_like(columns, some_cell=shown, every_cell=_plain_pattern(point))


def _grouped_columns(columns: _TextColumns, point: str) -> frozenset[str]:
    grouped = _grouped_pattern(point)
    either = f"{grouped}|{_plain_pattern(point)}"
    return _columns_like(columns, some_cell=grouped, every_cell=either)


def _columns_like(columns: _TextColumns, *, some_cell: str, every_cell: str) -> frozenset[str]:
    """Those where one pattern is found in some cell, and the other matches every cell in full."""
    is_found = re.compile(some_cell).search
    is_matched = re.compile(every_cell).fullmatch
    found = set()
    for name, column in columns.items():
        if any(map(is_found, column)) and all(map(is_matched, column)):
            found.add(name)
    return frozenset(found)
