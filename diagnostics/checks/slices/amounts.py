"""Amounts as people write them, such as "$1,234.50", "1.234,50 €", "12%" or "70 kg"."""

import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables.numbers import parse_numbers

_SPACE = r"[\s\p{Zs}]"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?|kr\.?)"
# Letters need a space before them, or "12A" and "3rd" would be amounts. A few units need none.
_UNIT = rf"(?:{_SPACE}*(?:%|\p{{Sc}}|°[CF]?|kg|km|cm|mm|ms|[kKMG]B)|{_SPACE}+\pL{{1,3}}\.?)"
_DIGITS = (
    r"\d{1,3}(?:[.,'\x{2019}\p{Zs}]\d{2,3})*[.,'\x{2019}\p{Zs}]\d{3}(?:[.,]\d+)?|\d+(?:[.,]\d+)?"
)
_AMOUNT = (
    rf"^\s*(?P<sign>[-\x{{2212}}(]?)\+?(?P<currency>{_CURRENCY}?){_SPACE}*"
    rf"(?P<late_sign>[-\x{{2212}}(]?)(?P<digits>{_DIGITS})(?P<unit>{_UNIT}?)\)?\s*$"
)
# A comma is the decimal mark if it follows a point, or has other than three digits after it.
_DECIMAL_COMMA = r"\..*,|,(\d{1,2}|\d{4,})$|\.\d{3}\.|^0,"
_POINT_BEFORE_THREE = r"^[1-9]\d{0,2}\.\d{3}$"
_LEAST_SHARE = 0.9  # of the cells with digits; a few may be mistyped


def looks_like_amounts(column: cells.Column) -> bool:
    """Whether the column is text that spells numbers with one unit, or with marks for thousands."""
    if not (cells.is_text(column) or pa.types.is_dictionary(column.type)):
        return False
    text = cells.one_array(cells.as_text(column))
    parts = pc.extract_regex(text, _AMOUNT).drop_null()
    with_digits = cells.matches(text, r"\d").sum()
    if not len(parts) > _LEAST_SHARE * with_digits:
        return False
    units = pc.binary_join_element_wise(
        parts.field("currency"), parts.field("unit"), pa.scalar("", text.type)
    )
    named_units = {unit.strip() for unit in units.unique().to_pylist()} - {""}
    if named_units:
        return len(named_units) == 1  # 5 kB and 5 MB are not on one scale
    return bool(cells.matches(parts.field("digits"), r",|\d\D\d.*\D").any())


def as_amounts(column: cells.Column) -> Array:
    """The number that each cell spells, without its unit, or NaN."""
    encoded = cells.dictionary_encoded(column)
    parts = pc.extract_regex(cells.as_text(encoded.dictionary), _AMOUNT)
    sign, _, late_sign, digits, unit = parts.flatten()
    thousands_marks = r"[^\d,]" if _has_decimal_comma(digits, unit) else r"[^\d.]"
    plain = pc.replace_substring_regex(digits, thousands_marks, "")
    values, _ = parse_numbers(pc.replace_substring(plain, ",", "."))
    is_negative = cells.matches(sign, ".") | cells.matches(late_sign, ".")
    signed = pa.array(values * (1 - 2.0 * is_negative))
    return cells.to_numpy(signed.take(encoded.indices))


def _has_decimal_comma(digits: pa.Array, units: pa.Array) -> bool:
    if cells.matches(digits, _DECIMAL_COMMA).any():
        return True
    # Money has no three decimals, so "1.234 €" is over a thousand.
    has_point = cells.matches(digits, r"\.")
    all_before_three = cells.matches(digits, _POINT_BEFORE_THREE)[has_point].all()
    return bool(has_point.any() and all_before_three and cells.matches(units, r"\p{Sc}").any())
