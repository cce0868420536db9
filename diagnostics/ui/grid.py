"""A table's columns, as they read and sort best in Streamlit's grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from diagnostics.tables.spelling import number_pattern
from diagnostics.text import number

_LONGEST_CELL = 300  # characters
_NEEDS_AN_EXPONENT = 1e4  # from here on, in four significant digits
_CLASS_COLUMNS = ("label", "predicted", "suggested", "class", "worst_label")  # 7 is a name there

_NUMBER = number_pattern(".")
# Such text would not read the same as a number: it has a leading zero, more digits than a float
# keeps, or a plus or an exponent.
_CODE = r"^-?0\d|^-?\d{16}|[^-.0-9]"


def readable(frame: pd.DataFrame, shares: Sequence[str]) -> pd.DataFrame:
    """With `shares` in percent, text that is plainly numbers as numbers, and long text cut."""
    return pd.DataFrame({name: _readable_column(frame[name], name in shares) for name in frame})


def _readable_column(column: pd.Series, is_share: bool) -> pd.Series:
    if pd.api.types.is_string_dtype(column):
        if _holds_plain_numbers(column):
            return pd.Series(pd.to_numeric(column))
        return column.str.slice(0, _LONGEST_CELL)
    if column.dtype.kind == "f" and np.isinf(column).any():
        return pd.Series([number(value) for value in column])  # text, to show it as ∞
    if is_share:
        return column * 100
    return column


def _holds_plain_numbers(column: pd.Series) -> bool:
    if column.name in _CLASS_COLUMNS:
        return False
    are_numbers = column.str.fullmatch(_NUMBER).all()
    return bool(are_numbers and not column.str.contains(_CODE).any())


def number_formats(frame: pd.DataFrame, shares: Sequence[str]) -> dict[str, Any]:
    """Streamlit's `column_config` for a readable frame. Large numbers keep its own format."""
    formats = {}
    for name, column in frame.items():
        if column.dtype.kind != "f" or (column.abs() >= _NEEDS_AN_EXPONENT).any():
            continue
        pattern = "%.1f%%" if name in shares else "%.4g"
        formats[str(name)] = st.column_config.NumberColumn(format=pattern)
    return formats
