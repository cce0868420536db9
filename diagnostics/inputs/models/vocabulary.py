"""The values that a model knows a feature by, and a column's cells spelled as those."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.inputs.models.features import LARGEST_EXACT_INTEGER, PANDAS_MISSING
from diagnostics.tables import cells
from diagnostics.tables.numbers import parse_numbers
from diagnostics.text import counted, listing, quoted


@dataclass(frozen=True)
class Vocabulary:
    """What some parts of a model saw of one feature. Adding two gives what either saw."""

    values: tuple[Any, ...] = ()
    dtype: str | None = None  # "object" or "category", if the feature must have that type
    is_complete: bool = True  # False where other values are welcome too, as in free text

    def __add__(self, other: "Vocabulary") -> "Vocabulary":
        values = tuple(dict.fromkeys(self.values + other.values))
        dtype = "category" if other.dtype == "category" else self.dtype or other.dtype
        return Vocabulary(values, dtype, self.is_complete or other.is_complete)

    @property
    def gap(self) -> float | None:
        """The model's missing value: to an encoder, None and NaN differ."""
        return None if any(value is None for value in self.values) else np.nan

    @property
    def is_text(self) -> bool:
        """Whether the feature was text."""
        return not self.is_complete or any(isinstance(value, str) for value in self.values)


class Respelled(NamedTuple):
    """A feature, and what was assumed or amiss in it."""

    feature: pd.Series
    notes: list[str]


def respelled(column: cells.Column, name: str, vocabulary: Vocabulary) -> Respelled:
    """The column with each cell as the value that it was saved from."""
    _require_distinct_numbers(column, name, vocabulary)
    slots, texts = cells.factorize(column)
    values = _values_of(texts, vocabulary)
    by_row = np.array(values, object)[slots]
    if vocabulary.is_complete:
        by_row[cells.to_numpy(column.is_null())] = vocabulary.gap
    feature = pd.Series(by_row, dtype=object)
    notes = _notes(feature, name, vocabulary)
    if vocabulary.dtype == "category":
        known = pd.Index(vocabulary.values).dropna()
        codes = known.astype(object).get_indexer(pd.Index(feature))
        return Respelled(pd.Series(pd.Categorical.from_codes(codes, known)), notes)
    if vocabulary.dtype is None:
        feature = feature.infer_objects()
    return Respelled(feature, notes)


def _values_of(texts: list[str], vocabulary: Vocabulary) -> list[Any]:
    """For each distinct cell, the value of the same spelling, or else of the same number."""
    known = [value for value in vocabulary.values if not pd.isna(value)]
    by_text = {str(value).strip(): value for value in known}
    by_text |= {str(value): value for value in known}
    by_number = _by_number(known)
    spelled = set(texts)
    values = []
    for text, number in zip(texts, _numbers(texts), strict=True):
        alike = by_number.get(number, [])
        unclaimed = [value for value in alike if str(value) not in spelled]
        if text in by_text:
            values.append(by_text[text])
        elif text.strip() in by_text:
            values.append(by_text[text.strip()])
        elif text.strip() in PANDAS_MISSING:
            values.append(vocabulary.gap)
        elif len(unclaimed) == 1:
            values.append(unclaimed[0])
        elif vocabulary.is_text or np.isnan(number):
            values.append(text)
        else:
            values.append(number)
    return values


def _require_distinct_numbers(column: cells.Column, name: str, vocabulary: Vocabulary) -> None:
    """Refuse a column of numbers where the model tells apart codes such as 1.1 and 1.10."""
    if not cells.is_numeric(column):
        return
    texts = [value for value in vocabulary.values if isinstance(value, str)]
    for alike in _by_number(texts).values():
        if len(alike) > 1:
            raise InputError(
                f"It tells {listing(alike)} apart, but column {quoted(name)} was read as numbers. "
                "Save the table as Parquet, with that column as text."
            )


def _by_number(values: Sequence[Any]) -> dict[float, list[Any]]:
    found = defaultdict(list)
    for value, number in zip(values, _numbers(values), strict=True):
        if abs(number) < LARGEST_EXACT_INTEGER:
            found[number].append(value)
    return found


def _numbers(values: Sequence[Any]) -> list[float]:
    texts = pa.array([str(value) for value in values], pa.string())
    return list(parse_numbers(texts).values)


def _notes(feature: pd.Series, name: str, vocabulary: Vocabulary) -> list[str]:
    if not vocabulary.is_complete:
        return []
    notes = []
    if "" in vocabulary.values and (feature == "").any():
        notes.append(f"empty cells of {quoted(name)} fed as empty text, not as missing")
    unseen = feature[feature.notna() & ~feature.isin(vocabulary.values)]
    if len(unseen):
        rows = counted(len(unseen), "row")
        example = quoted(unseen.iloc[0])
        notes.append(f"{quoted(name)} is new to the model in {rows}, such as {example}")
    return notes
