"""What openpyxl's fast reader passes over in a sheet: merged cells, and formulas with no value."""

import io
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from diagnostics.inputs.formats.damage import parsing

_MERGE_OR_FORMULA = re.compile(rb"[<:](mergeCell|f)[\s/>]")


class Merged(NamedTuple):
    """A range of cells, whose value is stored in the first. Rows and columns count from 1."""

    rows: range
    columns: range


class Markup(NamedTuple):
    """A sheet's merged ranges, and the row and column of each formula that has no stored value."""

    merged: list[Merged]
    bare_formulas: list[tuple[int, int]]


def read_markup(sheet: Any) -> Markup:
    """The markup of a read-only sheet, which has no public way to tell it."""
    markup = Markup([], [])
    with parsing(), sheet._get_source() as source:
        xml = source.read()
        if not _MERGE_OR_FORMULA.search(xml):
            return markup
        number = 0
        for _, element in ElementTree.iterparse(io.BytesIO(xml)):
            if element.tag.endswith("}mergeCell"):
                markup.merged.append(_merged(element.attrib["ref"]))
            if element.tag.endswith("}row"):
                number = int(float(element.get("r", number + 1)))
                markup.bare_formulas.extend((number, column) for column in _bare_columns(element))
                element.clear()
    return markup


def _merged(reference: str) -> Merged:
    from openpyxl.worksheet.cell_range import CellRange

    cells = CellRange(reference)
    return Merged(range(cells.min_row, cells.max_row + 1), range(cells.min_col, cells.max_col + 1))


def _bare_columns(row: ElementTree.Element) -> list[int]:
    from openpyxl.utils import coordinate_to_tuple

    columns = []
    column = 0
    for cell in row:
        column += 1
        if "r" in cell.attrib:
            _, column = coordinate_to_tuple(cell.attrib["r"])
        if _is_bare_formula(cell):
            columns.append(column)
    return columns


def _is_bare_formula(cell: ElementTree.Element) -> bool:
    value = cell.findtext("{*}v")
    gave_empty_text = value == "" and cell.get("t") == "str"
    has_a_value = bool(value) or gave_empty_text or cell.find("{*}is") is not None
    return cell.find("{*}f") is not None and not has_a_value
