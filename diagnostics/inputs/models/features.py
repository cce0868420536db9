"""A table as the DataFrame that a scikit-learn model expects, and what the model gives back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables.numbers import Parsed, numbers, parse_numbers

_PANDAS_MISSING = ("", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "n/a", "#N/A")
_MOST_TYPOS = 0.05  # of a column's cells; with more that are no numbers, it is text
_FEW_VALUES = 20  # among so few, one that is no number is a category, such as 3+
_LARGEST_EXACT_INTEGER = 2**53


class ModelOutput(NamedTuple):
    """Probabilities of shape (rows, width), their classes (None for multilabel), and from what."""

    probabilities: Array
    classes: list[str] | None
    features: list[str]

    @property
    def width(self) -> int:
        """The number of probabilities in a row."""
        return int(self.probabilities.shape[1])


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
    parsed = parse_numbers(column)
    if _is_categorical(column, parsed):
        return _text(column, ())
    values = parsed.values
    if parsed.unreadable.any():
        values = numbers(column, name)  # which refuses the typo, with its row
    are_whole = (abs(values) < _LARGEST_EXACT_INTEGER).all() and not (values % 1).any()
    return values.astype(np.int64) if are_whole else values


def _is_categorical(column: cells.Column, parsed: Parsed) -> bool:
    if cells.matches(column, r"(?i)^\s*(yes|no)\s*$").any():  # pandas leaves those as text
        return True
    if parsed.unreadable.mean() > _MOST_TYPOS:
        return True
    return bool(parsed.unreadable.any()) and len(np.unique(parsed.values)) <= _FEW_VALUES


def _text(column: cells.Column, categories: Sequence[str]) -> Array:
    """Each value as the model spells it or, if it does not know it, as pandas would read it."""
    spelling: dict[str, object] = dict.fromkeys(_PANDAS_MISSING, np.nan)
    spelling |= {name.strip(): name for name in categories}
    spelling |= {name: name for name in categories}
    slots, values = cells.factorize(column)
    respelled = [spelling.get(value, spelling.get(value.strip(), value)) for value in values]
    return np.asarray(np.array(respelled, object)[slots])
