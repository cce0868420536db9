"""The loss and the rates for each value, range or period of one column that the user picks."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from diagnostics.checks.slices.conditions import HasCode, InRange
from diagnostics.checks.slices.dates import periods
from diagnostics.checks.slices.features import Feature, build_feature
from diagnostics.checks.slices.rates import Event, Rates, errors_of
from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array, largest
from diagnostics.maths.inference import Interval, Mean
from diagnostics.maths.noise import LEVEL
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import COLUMNS_LISTED, resolve
from diagnostics.text import listing, quoted, shorten

_MOST_LEVELS = 25  # as many bars as a chart can show; the other levels share one more
_RANGES = 10  # of about equal size, where a column has more bins than that
_NO_INTERVAL = Interval(math.nan, math.nan)


@dataclass(frozen=True)
class ValueFigures:
    """The rows with one value or range: their mean loss, and their observed and predicted rate.

    `low` and `high` are the loss's 95% interval. An interval is NaN for a single row or group.
    Without scores, there are no rates.
    """

    value: str
    rows: int
    loss: float
    low: float
    high: float
    observed: float | None = None
    predicted: float | None = None
    observed_low: float | None = None
    observed_high: float | None = None


@dataclass(frozen=True)
class Split:
    """A column's values or ranges. `value_of_row` holds each row's place among the `names`."""

    names: list[str]
    value_of_row: Array
    is_ordered: bool = True
    first_days: dict[int, str] = field(default_factory=dict)  # of those that are periods


@remembered
def figures_by_value(run: Predictions, column: str, event: Event | None) -> pd.DataFrame:
    """The fields of `ValueFigures`, in nats: ranges in their order, or the highest loss first.

    Without an `event`, the rates are left out.
    """
    values = split(run, column)
    losses = run.bounded_losses()
    rates = None if event is None else event.rates(run)

    figures = []
    for index, name in enumerate(values.names):
        indices = np.flatnonzero(values.value_of_row == index)
        loss = run.mean_of(losses, indices)
        low, high = loss.log_interval or _NO_INTERVAL
        own = {"value": name, "rows": len(indices), "loss": loss.value, "low": low, "high": high}
        if rates is not None:
            own |= _rate_figures(run, rates, indices)
        figures.append(own)

    table = pd.DataFrame(figures)
    table = table[table.rows > 0]
    if values.is_ordered:
        return table
    return table.sort_values("loss", ascending=False)


def _rate_figures(run: Predictions, rates: Rates, indices: Array) -> dict[str, float]:
    observed = run.mean_of(rates.observed, indices)
    interval = _rate_interval(observed)
    return {
        "observed": observed.value,
        "predicted": run.mean_of(rates.predicted, indices).value,
        "observed_low": interval.low,
        "observed_high": interval.high,
    }


def _rate_interval(rate: Mean) -> Interval:
    """Student's interval, but at least as wide as what so many rows or groups could all miss."""
    if rate.interval is None:
        return _NO_INTERVAL
    missed = 1 - LEVEL ** (1 / (rate.degrees + 1))
    low = min(rate.interval.low, rate.value * (1 - missed))
    high = max(rate.interval.high, rate.value + (1 - rate.value) * missed)
    return Interval(max(low, 0.0), min(high, 1.0))


def column_named(run: Predictions, column: str) -> str:
    """The name of the user's column that is meant, or an InputError that lists them."""
    names = run.users_columns().column_names
    try:
        return resolve(names, column, "by")[0]
    except InputError:
        choices = listing(names, COLUMNS_LISTED) or "there are none"
        raise InputError(
            Option("by"),
            f" takes a column other than the labels and scores, and {quoted(column)} is none of "
            f"them: {choices}. The loss check gives the loss by class.",
        ) from None


@remembered
def split(run: Predictions, column: str) -> Split:
    """The rows by a column's levels, ranges or periods."""
    name = column_named(run, column)
    table = run.users_columns().select([name])
    feature = build_feature(run, name, table[name], Sample(table, None))
    if feature.is_category:
        return _by_level(run, feature)
    if feature.kind == "date" and not np.isnan(feature.values).all():
        return _by_period(feature)
    return _by_range(feature)


def _by_level(run: Predictions, feature: Feature) -> Split:
    """The levels with the most excess loss or the largest gap in rate, and the rest as one."""
    losses = run.bounded_losses()
    excess_losses = run.weights * (losses - run.mean_of(losses).value)
    excess = np.bincount(feature.codes, excess_losses, feature.size)
    gaps = np.bincount(feature.codes, run.weights * errors_of(run), len(excess))
    shown = sorted(largest(np.maximum(excess, np.abs(gaps)), _MOST_LEVELS).tolist())

    value_of_code = np.full(feature.size, len(shown), np.uint8)
    value_of_code[shown] = np.arange(len(shown))
    names = [str(HasCode(feature, code)) for code in shown]
    return Split([*names, "all other values"], value_of_code[feature.codes], is_ordered=False)


def _by_range(feature: Feature) -> Split:
    """Ranges of one or more bins, and then the empty cells."""
    cuts = feature.cuts
    if len(cuts) > _RANGES:
        rows_up_to = np.bincount(feature.codes, minlength=feature.size)[:-1].cumsum()
        wanted = np.arange(1, _RANGES) / _RANGES * rows_up_to[-1]
        nearest = np.abs(rows_up_to[:-1, None] - wanted).argmin(axis=0)
        cuts = cuts[np.unique(nearest)]
    edges = [-math.inf, *cuts, math.inf]
    names = [str(InRange(feature, low, high)) for low, high in pairwise(edges)]

    bin_ends = [*feature.cuts, math.inf]
    value_of_code = np.append(np.searchsorted(cuts, bin_ends), len(names)).astype(np.uint8)
    names.append(str(HasCode(feature, feature.empty_code)))
    return Split(names, value_of_code[feature.codes])


def _by_period(feature: Feature) -> Split:
    """Calendar periods, and then the empty cells."""
    found = periods(feature.values)
    names = [f"{shorten(feature.name)} {period.name}" for period in found]
    starts = [period.first_day for period in found]
    value_of_row = np.searchsorted(starts, feature.values, side="right") - 1
    value_of_row[np.isnan(feature.values)] = len(names)
    names.append(str(HasCode(feature, feature.empty_code)))
    first_days = dict(enumerate(map(feature.value_text, starts)))
    return Split(names, value_of_row.astype(np.uint8), first_days=first_days)
