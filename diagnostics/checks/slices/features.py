"""The user's columns as features to slice by: categories, or numbers and dates in bins."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.tables import names as w
from diagnostics.tables.numbers import parse_numbers
from diagnostics.tables.sample import Sample
from diagnostics.text import quoted, shorten

_QUANTILES = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99)
_MOST_LEVELS = 1000
_DAY = 86_400
_DATE = (
    r"(?i)^\s*(\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})[-/. ]\d{2,4}|[a-z]{3,9} \d{1,2},? \d{4})([ T].*)?$"
)


@dataclass(frozen=True, eq=False)
class Feature:
    """`codes` gives each row's level or bin. The last code is for an empty cell.

    A bin is (cuts[i - 1], cuts[i]]. Dates are days since 1970.
    """

    name: str
    kind: Literal["category", "number", "date"]
    codes: Array
    levels: Sequence[str] = ()
    values: Array = field(default_factory=lambda: np.empty(0))
    cuts: Array = field(default_factory=lambda: np.empty(0))

    @property
    def size(self) -> int:
        return (len(self.levels) if self.kind == "category" else len(self.cuts) + 1) + 1

    def show(self, value: float) -> str:
        if self.kind == "date":
            return str(np.datetime64(math.floor(value), "D"))
        return f"{value + 0.0:.12g}"


@dataclass(frozen=True)
class Condition:
    """A level of a feature, or its values in (low, high]."""

    feature: Feature
    code: int | None = None
    low: float = -math.inf
    high: float = math.inf

    def holds(self) -> Array:
        values = self.feature.values
        if self.code is not None:
            return np.asarray(self.feature.codes == self.code)
        return np.asarray((values > self.low) & (values <= self.high))

    def __str__(self) -> str:
        name, show = shorten(self.feature.name), self.feature.show
        if self.code == self.feature.size - 1:
            return f"{name} is empty"
        if self.code is not None:
            return f"{name} = {shorten(self.feature.levels[self.code])}"
        if math.isinf(self.low):
            return (
                f"{name} ≤ {show(self.high)}"
                if math.isfinite(self.high)
                else f"{name} is not empty"
            )
        return (
            f"{name} > {show(self.low)}"
            if math.isinf(self.high)
            else f"{show(self.low)} < {name} ≤ {show(self.high)}"
        )


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    if not high > low:
        return low
    if low <= 0 < high:
        return 0.0
    exponent = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(exponent, exponent - 15, -1):
        for step in (10.0**power, 10.0**power / 2):
            if low <= (value := float(f"{math.ceil(low / step - 1e-9) * step:.15g}")) < high:
                return value
    return low


def looks_like_dates(column: cells.Column) -> bool:
    if not cells.is_text(column):
        return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))
    dates = cells.matches(column, _DATE)
    return bool(dates.mean() > 0.2 and dates.sum() > 0.9 * cells.matches(column, r"\d").sum())


def build_feature(name: str, column: cells.Column, sample: Sample) -> Feature:
    if looks_like_dates(sample.columns[name]):
        return _binned(name, "date", _days(name, column))
    numbers = sample.numbers(name)
    coded = w.is_id(name) or any(
        text[:1] == "0" and text[1:2].isdigit() for text in sample.texts(name)
    )
    if (
        numbers is not None
        and not sample.is_list(name)
        and not coded
        and len(np.unique(numbers)) > 4
    ):
        return _binned(name, "number", parse_numbers(column)[0].astype(np.float64, copy=False))
    slots, values = cells.factorize(column)
    counts = np.bincount(slots, minlength=len(values))
    codes, levels = np.zeros(len(values), np.uint16), {"": -1}
    names: list[str] = []
    for slot in np.argsort(-counts, kind="stable").tolist():
        key = values[slot].strip().casefold()
        if key not in levels and len(names) <= _MOST_LEVELS:
            levels[key] = len(names)
            names.append(values[slot].strip() if len(names) < _MOST_LEVELS else "(any rarer value)")
        codes[slot] = levels.get(key, _MOST_LEVELS) % 2**16
    return Feature(name, "category", np.minimum(codes, len(names))[slots], names)


def _days(name: str, column: cells.Column) -> Array:
    def days(dates: pd.DatetimeIndex) -> Array:
        return np.asarray((dates.tz_localize(None) - pd.Timestamp(0)).total_seconds() // _DAY)

    try:
        stamps = column if pa.types.is_timestamp(column.type) else column.cast(pa.timestamp("us"))
    except pa.ArrowException:
        slots, texts = cells.factorize(column)
        return np.asarray(days(_parse_dates(name, [text.strip() for text in texts]))[slots])
    return days(pd.DatetimeIndex(stamps.to_pandas()))


def _parse_dates(name: str, texts: list[str]) -> pd.DatetimeIndex:
    example = next(text for text in texts if any(map(str.isdigit, text)))
    year_first = example[:4].isdigit()
    with warnings.catch_warnings(action="ignore"):
        formats = {
            pd.tseries.api.guess_datetime_format(example, dayfirst=d and not year_first)
            for d in (False, True)
        }
        readings = [
            pd.to_datetime(texts, format=f or "mixed", errors="coerce", utc=True).tz_localize(None)
            for f in formats
        ]
    readings.sort(key=lambda dates: -len(dates.dropna()))
    if len(readings[0].dropna()) == len(readings[-1].dropna()) and not readings[0].equals(
        readings[-1]
    ):
        raise InputError(
            f"Column {quoted(name)} holds dates such as {quoted(example)}, which could start with "
            "the day or the month. Write them as year-month-day."
        )
    return readings[0]


def _binned(name: str, kind: Literal["number", "date"], values: Array) -> Feature:
    values = values.clip(-1e300, 1e300) if np.isinf(values).any() else values
    some = values[:: max(len(values) // 20_000, 1)]
    some = np.sort(some[~np.isnan(some)])
    cuts = np.unique(some)[:-1]
    if len(cuts) > len(_QUANTILES):
        cuts = np.unique([_round_cut(some, share, kind) for share in _QUANTILES])
        cuts = cuts[cuts < some[-1]]
    codes = np.zeros(len(values), np.uint8)
    for start in range(0, len(values), 2**15):  # in cache, this beats a binary search
        part, own = values[start : start + 2**15], codes[start : start + 2**15]
        for cut in cuts:
            own += (part > cut).view(np.uint8)
        own[np.isnan(part)] = len(cuts) + 1
    return Feature(name, kind, codes, values=values, cuts=cuts)


def _round_cut(ordered: Array, share: float, kind: str) -> float:
    slack = min(share, 1 - share, 0.1) / 4
    low, high = ordered[(np.array([share - slack, share + slack]) * (len(ordered) - 1)).astype(int)]
    return (
        float(ordered[int(share * (len(ordered) - 1))])
        if kind == "date"
        else roundest(float(low), float(high))
    )
