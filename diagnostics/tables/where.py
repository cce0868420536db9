"""Keep the rows that meet some conditions."""

import operator
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.errors import InputError, Option, RowError
from diagnostics.maths.arrays import Array, first
from diagnostics.tables import cells, token_names
from diagnostics.tables.numbers import numbers
from diagnostics.tables.selection import resolve
from diagnostics.tables.spelling import MISSING_WORDS, is_number, loose
from diagnostics.text import quoted

Where = str | Sequence[str] | Mapping[str, Any] | None

_SIGN = re.compile(r"==|!=|<=|>=|=|<|>")
_AS_NUMBERS = {"false": "0", "true": "1"}
_ORDER_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    """A column against a value. Equality ignores letter case and how a number is spelled."""

    column: str
    sign: str
    value: str
    is_exact: bool = False  # for tokens, where " the" is neither "the" nor " The"

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {quoted(self.value)}"


class Selected(NamedTuple):
    """Some rows of a table, and their indices in it."""

    table: pa.Table
    indices: Array


def parse_conditions(
    where: Where, columns: Sequence[str], token: str | None = None
) -> tuple[Condition, ...]:
    """Conditions on these columns, from text such as "age>=65", a list of those, or a dict."""
    if isinstance(where, Mapping):
        typed = [Condition(column, "=", str(value)) for column, value in where.items()]
    else:
        texts = [where] if isinstance(where, str) else where or ()
        typed = [_parse(text, columns) for text in texts]
    return tuple(_on_its_column(condition, columns, token) for condition in typed)


def _on_its_column(typed: Condition, columns: Sequence[str], token: str | None) -> Condition:
    column = resolve(columns, typed.column, "where")[0]
    if typed.sign not in _ORDER_TESTS and _holds_tokens(column, columns, token):
        return Condition(column, typed.sign, typed.value, is_exact=True)
    return Condition(column, typed.sign, typed.value.strip())


def _holds_tokens(column: str, columns: Sequence[str], token: str | None) -> bool:
    """A `word` may be any feature, unless a loss or a position stands beside it."""
    if token is not None and loose(column) == loose(token):
        return True
    is_of_a_text = any(token_names.is_loss(n) or token_names.is_position(n) for n in columns)
    if not (is_of_a_text and any(map(token_names.is_token, columns))):
        return False
    return token_names.is_token(column) or token_names.is_guess(column)


def _parse(text: str, columns: Sequence[str]) -> Condition:
    """Names and values may hold signs too, as in `income=<=50K`. So cut after a column's name."""
    readings = []
    for sign in _SIGN.finditer(text):
        column = text[: sign.start()].strip()
        value = text[sign.end() :]
        if text[: sign.start()].endswith(" "):  # then one space after the sign is layout too
            value = value.removeprefix(" ")
        readings.append(Condition(column, sign[0].replace("==", "="), value))
    if not readings or not readings[0].column:
        raise InputError(
            f"{quoted(text)} is no condition. Write ",
            Option("where"),
            " as COLUMN=VALUE, or with one of !=, <, <=, > and >=.",
        )
    return next((reading for reading in readings if reading.column in columns), readings[0])


def select_rows(table: pa.Table, conditions: Sequence[Condition]) -> Selected:
    """The rows that meet every condition."""
    if not conditions:
        return Selected(table, np.arange(table.num_rows))
    keep = np.logical_and.reduce([_meets(table[c.column], c) for c in conditions])
    return Selected(table.filter(keep), np.flatnonzero(keep))


def are_zero(column: cells.Column) -> Array:
    """Whether each cell is 0 or false, however that is spelled."""
    return _meets(column, Condition("", "=", "0"))


def _meets(column: cells.Column, condition: Condition) -> Array:
    if condition.sign in _ORDER_TESTS:
        return _in_order(column, condition)
    slots, values = cells.factorize(column)
    key = str if condition.is_exact else _key
    equal = np.array([key(value) == key(condition.value) for value in values], bool)[slots]
    return np.asarray(equal if condition.sign == "=" else ~equal)


def _key(value: str) -> str:
    spelled = loose(value)
    return _AS_NUMBERS.get(spelled, spelled)


def _in_order(column: cells.Column, condition: Condition) -> Array:
    """Numbers or dates. An empty cell is neither above nor below anything."""
    test = _ORDER_TESTS[condition.sign]
    if is_number(condition.value):
        values = numbers(column, condition.column)
        # In the column's own precision, or a float32 0.1 would be above 0.1.
        return np.asarray(test(values, values.dtype.type(loose(condition.value))))
    try:
        bound = pd.Timestamp(datetime.fromisoformat(condition.value))
    except ValueError:
        raise InputError(
            f"{quoted(condition.value)} is neither a number nor a date such as 2024-12-31. "
            "Correct ",
            Option("where"),
            ".",
        ) from None
    dates = _dates(column, condition.column)
    is_a_whole_day = ":" not in condition.value
    if is_a_whole_day:
        dates = dates.normalize()
    return np.asarray(test(dates, bound.tz_localize(None)))


def _dates(column: cells.Column, name: str) -> pd.DatetimeIndex:
    """As the clock showed them, whatever the time zone."""
    slots, values = cells.factorize(column)
    texts = pd.Index(values).str.strip()
    local = texts.str.replace(r"(?<=\d)(?:Z|[+-]\d\d:?\d\d)$", "", regex=True)
    dates = pd.to_datetime(local, format="ISO8601", errors="coerce")
    is_empty = texts.str.casefold().isin(["", *MISSING_WORDS])
    unreadable = (dates.isna() & ~is_empty)[slots]
    if unreadable.any():
        row = first(unreadable)
        problem = f"{quoted(values[slots[row]])} is not a date. Write it as year-month-day."
        raise RowError(row, name, problem)
    return dates[slots]
