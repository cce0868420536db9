"""A table as the DataFrame that a scikit-learn model expects."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.inputs import cells


def feature_frame(
    table: pa.Table, columns: Sequence[str], keep_text: Collection[str] = ()
) -> pd.DataFrame:
    """Text columns that hold numbers become numbers, but for those in `keep_text`."""
    return pd.DataFrame({name: _feature(table[name], name, name in keep_text) for name in columns})


def _feature(column: cells.Column, name: str, keep_text: bool) -> Any:
    if not cells.is_text(column) and not keep_text:
        return column.to_pandas()
    text = cells.as_text(column).to_pandas().str.strip().replace("", np.nan)
    if keep_text or cells.matches(column, r"(?i)^\s*(yes|no)\s*$").any():
        return text
    values, unreadable = cells.parse_numbers(column)
    if unreadable.mean() > 0.05 or (unreadable.any() and len(np.unique(values)) <= 20):
        return text  # with few values, a stray one is a category such as 3+
    values = cells.numbers(column, name) if unreadable.any() else values  # raises, with the row
    whole = (abs(values) < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values
