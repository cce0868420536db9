"""A table as the DataFrame that a scikit-learn model expects."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import RowError
from diagnostics.inputs import cells


def feature_frame(
    table: pa.Table, columns: Sequence[str], keep_text: Collection[str] = ()
) -> pd.DataFrame:
    """Text columns that hold numbers become numbers, but for those in `keep_text`."""
    return pd.DataFrame({name: _feature(table[name], name, name in keep_text) for name in columns})


def _feature(column: cells.Column, name: str, keep_text: bool) -> pd.Series:
    if not cells.is_text(column) and not keep_text:
        return pd.Series(column.to_pandas())
    text = pd.Series(cells.as_text(column).to_pandas()).str.strip().replace("", np.nan)
    if keep_text:
        return text
    values, unreadable = cells.parse_numbers(column)
    if cells.matches(column, r"(?i)^\s*(yes|no)\s*$").any() or unreadable.mean() > 0.05:
        return text
    if unreadable.any():
        try:
            cells.numbers(column, name)
        except RowError:
            if len(np.unique(values)) > 20:  # a typo in a measurement, not a category such as 3+
                raise
        return text
    whole = np.isfinite(values).all() and (values == np.round(values)).all()
    return pd.Series(values.astype(np.int64) if whole else values)
