"""How a text file writes its numbers, judged from its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.tables import cells
from diagnostics.tables.names import is_id, is_plain, truth_rank

_PLAIN = r"\s*([+-]?(\d+{0}?\d*|{0}\d+)([eE][+-]?\d+)?|-?inf|nan|NaN|NA|)\s*"
_GROUPED = r"^\s*-?[1-9]\d{{0,2}}([{0}]\d\d\d)+({1}\d+)?\s*$"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


@dataclass(frozen=True)
class NumberStyle:
    """`floats` are columns of plain fractions. All others stay text, so that 007 and NA survive."""

    point: str
    floats: frozenset[str]
    grouped: frozenset[str]  # columns with a mark between thousands

    def ungrouped(self, table: pa.Table) -> pa.Table:
        for name in self.grouped.intersection(table.column_names):
            column, marks = table[name], "[^-0-9" + self.point + "]"
            bare = pc.replace_substring_regex(column, marks, "")
            column = pc.if_else(cells.matches(column, _grouped(self.point)), bare, column)
            table = table.set_column(table.column_names.index(name), name, column)
        return table


def _grouped(point: str) -> str:
    return _GROUPED.format(("." if point == "," else ",") + _SPACES, re.escape(point))


def number_style(names: Sequence[str], rows: Sequence[Sequence[str]]) -> NumberStyle:
    columns = {
        n: c
        for n, c in zip(names, zip(*rows, strict=True), strict=False)
        if not (is_id(n) or (truth_rank(n) > 1 and is_plain(n)))
    }

    def fractions(point: str, telling: str) -> frozenset[str]:
        plain, tells = re.compile(_PLAIN.format(re.escape(point))), re.compile(telling)
        found = (n for n, c in columns.items() if any(map(tells.search, c)))
        return frozenset(n for n in found if all(map(plain.fullmatch, columns[n])))

    # 1,234 and 1.234 tell nothing. A leading 0, or another count of digits, does.
    sure = {p: fractions(p, rf"(?<!\d)0[{p}]|[{p}](?!\d{{3}}(?!\d))") for p in ".,"}
    point = "," if sure[","] and not sure["."] else "."
    plain, grouped = re.compile(_PLAIN.format(re.escape(point))), re.compile(_grouped(point))
    marked = (n for n, c in columns.items() if sure[point] and any(map(grouped.match, c)))
    return NumberStyle(
        point,
        fractions(point, re.escape(point)),
        frozenset(
            n for n in marked if all(grouped.match(c) or plain.fullmatch(c) for c in columns[n])
        ),
    )
