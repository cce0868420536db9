"""A table as the DataFrame that a scikit-learn model expects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.tables import cells

_PANDAS_MISSING = ("", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "n/a", "#N/A")


def feature_frame(
    table: pa.Table, columns: Sequence[str], categories: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Text becomes numbers where it holds them, but for features with known text `categories`."""
    known = categories or {}
    return pd.DataFrame({name: _feature(table[name], name, known.get(name)) for name in columns})


def _feature(column: cells.Column, name: str, categories: Sequence[str] | None) -> Any:
    if categories is not None:
        return _text(column, categories)
    if not cells.is_text(column):
        return column.to_pandas()
    values, unreadable = cells.parse_numbers(column)
    words = cells.matches(column, r"(?i)^\s*(yes|no)\s*$").any() or unreadable.mean() > 0.05
    if words or (unreadable.any() and len(np.unique(values)) <= 20):
        return _text(column, ())  # among few values, a stray one is a category such as 3+
    values = cells.numbers(column, name) if unreadable.any() else values  # raises, with the row
    whole = (abs(values) < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values


def _text(column: cells.Column, categories: Sequence[str]) -> Any:
    """Each value as the model spells it or, if it does not know it, as pandas would read it."""
    spelling: dict[str, object] = dict.fromkeys(_PANDAS_MISSING, np.nan)
    spelling |= {name.strip(): name for name in categories} | {name: name for name in categories}
    slots, values = cells.factorize(column)
    return np.array([spelling.get(v, spelling.get(v.strip(), v)) for v in values], object)[slots]
