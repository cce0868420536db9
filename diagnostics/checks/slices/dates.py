"""Columns of dates, in any common spelling, as days since 1970."""

import math
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.tables import cells
from diagnostics.text import quoted

_MONTH_IN_THE_MIDDLE = r"\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})[-/. ]\d{2,4}"  # 2024-06-01, 1 Jun 2024
_MONTH_NAME_FIRST = r"[a-z]{3,9} \d{1,2},? \d{4}"  # June 1, 2024
_TIME_OF_DAY = r"[ T].*"
_DATE = rf"(?i)^\s*({_MONTH_IN_THE_MIDDLE}|{_MONTH_NAME_FIRST})({_TIME_OF_DAY})?$"

# A column of dates may be mostly empty or say "unknown", but it holds few other digits.
_LEAST_SHARE_OF_CELLS = 0.2
_LEAST_SHARE_OF_CELLS_WITH_DIGITS = 0.9

_MOST_PERIODS = 30  # as many lines as a terminal shows
# From the shortest to the longest: pandas' code, and how a period is named after its first day.
_PERIODS = {
    "D": "= {day}",
    "W": "in the week of {day}",
    "M": "in {period}",
    "Q": "in {period}",
    "Y": "in {period}",
}


class Period(NamedTuple):
    """A stretch of the calendar. `name` follows a column's name, as "in 2024-06" does."""

    name: str
    first_day: float


def looks_like_dates(column: cells.Column) -> bool:
    """Whether the column has a type for dates, or is text that spells them."""
    if not cells.is_text(column):
        return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))
    is_date = cells.matches(column, _DATE)
    if not is_date.mean() > _LEAST_SHARE_OF_CELLS:
        return False
    has_digits = cells.matches(column, r"\d")
    return bool(is_date.sum() > _LEAST_SHARE_OF_CELLS_WITH_DIGITS * has_digits.sum())


def as_days(name: str, column: cells.Column) -> Array:
    """Each cell as whole days since 1970, or NaN. Refuses dates that can be read in two ways."""
    if pa.types.is_timestamp(column.type):
        return _days_of(pd.DatetimeIndex(column.to_pandas()))
    try:
        stamps = column.cast(pa.timestamp("us"))
    except pa.ArrowException:  # Arrow is fast, but reads only year-month-day
        slots, texts = cells.factorize(column)
        dates = _parse(name, [text.strip() for text in texts])
        return np.asarray(_days_of(dates)[slots])
    return _days_of(pd.DatetimeIndex(stamps.to_pandas()))


def day_text(day: float) -> str:
    """A number of days since 1970 as year-month-day."""
    return str(np.datetime64(int(np.floor(day)), "D"))


def periods(days: Array) -> list[Period]:
    """The days, weeks, months, quarters or years that occur: the shortest that are few enough."""
    distinct = np.unique(days[~np.isnan(days)])
    dates = pd.DatetimeIndex(distinct.astype("datetime64[D]").astype("datetime64[s]"))
    for code, name in _PERIODS.items():
        found, firsts = np.unique(dates.to_period(code).asi8, return_index=True)
        if len(found) <= _MOST_PERIODS:
            return [_period(date.to_period(code), name) for date in dates[firsts]]
    starts = distinct[firsts[:: math.ceil(len(firsts) / _MOST_PERIODS)]]
    return [Period(f"from {day_text(day)}", day) for day in starts]


def _period(period: pd.Period, name: str) -> Period:
    first_day = period.asfreq("D", how="start").ordinal
    return Period(name.format(day=day_text(first_day), period=period), first_day)


def _days_of(dates: pd.DatetimeIndex) -> Array:
    days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
    return np.where(np.isnat(days), np.nan, days.astype(np.int64))


def _parse(name: str, texts: list[str]) -> pd.DatetimeIndex:
    """The dates with the month first or with the day first, whichever reads more of them."""
    example = next(text for text in texts if any(map(str.isdigit, text)))
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess
        readings = [_read(texts, spelling) for spelling in _spellings(example)]
    readings.sort(key=_count_dates, reverse=True)
    best = readings[0]
    rival = readings[-1]
    if _count_dates(best) == _count_dates(rival) and not best.equals(rival):
        raise InputError(
            f"Column {quoted(name)} holds dates such as {quoted(example)}, which could start with "
            "the day or the month. Write them as year-month-day."
        )
    return best


def _spellings(example: str) -> set[str]:
    """The one or two formats that this date may have. With "mixed", pandas guesses each cell's."""
    guess = pd.tseries.api.guess_datetime_format
    spellings = {guess(example, dayfirst=False) or "mixed"}
    starts_with_year = example[:4].isdigit()
    if not starts_with_year:
        spellings.add(guess(example, dayfirst=True) or "mixed")
    return spellings


def _read(texts: list[str], spelling: str) -> pd.DatetimeIndex:
    return pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).tz_localize(None)


def _count_dates(dates: pd.DatetimeIndex) -> int:
    return len(dates.dropna())
