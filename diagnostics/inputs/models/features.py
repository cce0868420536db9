"""A table as the DataFrame that a scikit-learn model expects, and what the model gives back."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.errors import RowError
from diagnostics.maths.arrays import Array
from diagnostics.runs.estimators import Estimated
from diagnostics.runs.fresh.start import Start
from diagnostics.runs.fresh.starting import Started
from diagnostics.tables import cells
from diagnostics.tables.numbers import Parsed, is_empty, numbers, parse_numbers

PANDAS_MISSING = ("", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "n/a", "#N/A")
_MOST_TYPOS = 0.05  # of a column's cells; with more that are no numbers, it is text
_FEW_VALUES = 20  # among so few, one that is no number is a category, such as 3+
LARGEST_EXACT_INTEGER = 2**53


class ModelOutput(NamedTuple):
    """A model's scores, the columns that it was fed, and what was assumed on the way."""

    estimated: Estimated
    features: list[str]
    notes: Sequence[str] = ()
    start: Start | None = None  # if they are the first scores of a fresh copy
    rows: Array | None = None  # the positions that were scored, unless all were

    @classmethod
    def at_start(cls, started: Started, features: list[str], notes: Sequence[str] = ()) -> Self:
        """The output of a fresh copy that was fed these columns."""
        all_notes = [*started.notes, *notes]
        return cls(started.estimated, features, all_notes, started.start, started.rows)

    @property
    def classes(self) -> list[str] | None:
        """The class of each score, or None for multilabel."""
        if self.estimated.classes is None:
            return None
        return [str(name) for name in self.estimated.classes]

    @property
    def width(self) -> int:
        """The number of scores in a row."""
        return int(self.estimated.scores.shape[1])


def feature_frame(table: pa.Table, columns: Sequence[str]) -> pd.DataFrame:
    """These columns, with text as numbers where it holds them."""
    return pd.DataFrame({name: as_parsed(table[name], name) for name in columns})


def as_parsed(column: cells.Column, name: str) -> Any:
    """The column as numbers if it holds them, and else as text. A typo among numbers is refused."""
    if not cells.is_text(column):
        return column.to_pandas()
    parsed = parse_numbers(column)
    if _is_categorical(column, parsed):
        return _text(column, gaps=PANDAS_MISSING)
    if _are_booleans(column).all():
        return parsed.values == 1
    values = parsed.values
    if parsed.unreadable.any():
        values = numbers(column, name)  # which refuses the typo, with its row
    are_whole = (abs(values) < LARGEST_EXACT_INTEGER).all() and not (values % 1).any()
    return values.astype(np.int64) if are_whole else values


def as_pandas_reads(column: cells.Column, name: str) -> Any:
    """As `as_parsed`, but True stays True among gaps, and a seeming typo (A7) makes it text."""
    if _holds_booleans_and_gaps(column):
        values = parse_numbers(column).values
        return np.where(np.isnan(values), np.nan, (values == 1).astype(object))
    try:
        return as_parsed(column, name)
    except RowError:
        return _text(column, gaps=PANDAS_MISSING)


def as_written(column: cells.Column, name: str) -> Any:
    """As `as_parsed`, but text keeps all that parsing would lose: leading zeros, NA, emptiness."""
    if not cells.is_text(column):
        return column.to_pandas()
    parsed = parse_numbers(column)
    has_words = parsed.unreadable.any() or _is_categorical(column, parsed)
    if has_words or np.isnan(parsed.values).all() or has_leading_zeros(column):
        return _text(column, gaps=())
    return as_parsed(column, name)


def has_leading_zeros(column: cells.Column) -> bool:
    """Whether some cell is a code such as 007, which no number is saved as."""
    return cells.is_text(column) and bool(cells.matches(column, r"^\s*0\d").any())


def _holds_booleans_and_gaps(column: cells.Column) -> bool:
    if not cells.is_text(column):
        return False
    booleans = _are_booleans(column)
    gaps = is_empty(pc.utf8_lower(column))
    return bool(booleans.any() and gaps.any() and (booleans | gaps).all())


def _are_booleans(column: cells.Column) -> Array:
    return cells.matches(column, r"(?i)^\s*(true|false)\s*$")


def _is_categorical(column: cells.Column, parsed: Parsed) -> bool:
    if cells.matches(column, r"(?i)^\s*(yes|no)\s*$").any():  # pandas leaves those as text
        return True
    if parsed.unreadable.mean() > _MOST_TYPOS:
        return True
    return bool(parsed.unreadable.any()) and len(np.unique(parsed.values)) <= _FEW_VALUES


def _text(column: cells.Column, gaps: Container[str]) -> Array:
    slots, texts = cells.factorize(column)
    values = [np.nan if text.strip() in gaps else text for text in texts]
    return np.asarray(np.array(values, object)[slots])
