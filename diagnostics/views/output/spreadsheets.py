"""Tables with no cell that a spreadsheet would run as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.tables import cells
from diagnostics.tables.spelling import NUMBER

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_JUST_A_NUMBER = rf"^\s*{NUMBER}%?\s*$"  # its sign starts no formula
_WORD = r"^\s*\pL+\s*$"


def spreadsheet_safe(table: pa.Table) -> pa.Table:
    """With an apostrophe before any text, header or cell, that would be taken for a formula."""
    columns = []
    for column in table.columns:
        if cells.is_numeric(column) or pa.types.is_temporal(column.type):
            columns.append(column)
        else:
            columns.append(_inert(cells.as_text(column)))
    headers = _inert(pa.array(table.column_names, pa.string()))
    return pa.table(columns, headers.to_pylist())


def _inert(text: cells.Column) -> cells.Column:
    starts_like_a_formula = cells.matches(text, _FORMULA)
    if not starts_like_a_formula.any():
        return text
    is_formula = starts_like_a_formula & ~cells.matches(text, _JUST_A_NUMBER)
    if cells.matches(text, _WORD).any():  # among words, +1 is a token, and would lose its sign
        is_formula |= cells.matches(text, r"^\s*\+")
    marked = pc.utf8_replace_slice(text, 0, 0, "'")
    return pc.if_else(is_formula, marked, text)
