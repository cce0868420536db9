"""The few points of a long series that a chart needs, and the range of its axis of losses."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Series

_LEAST_POINTS_TO_SMOOTH = 100  # a shorter series is usually one of means already
_POINTS_PER_WINDOW = 1 / 40  # as a share of the series: calm, and still true to its bends
_LOG_ABOVE = 4  # times the usual height: on a linear axis, all else would lie along the bottom
_CUT_ABOVE = 100  # times the usual height: a blow-up to 1e30 would flatten a log axis too
_CUT_BELOW = 1e-7  # times the top: the losses below it are rounding
_MARGIN = 0.04  # of the range


class Range(NamedTuple):
    """The ends of an axis of losses."""

    low: float
    high: float
    log: bool

    def share_below(self, loss: float) -> float:
        """How much of the axis lies below this loss."""
        points = np.array([self.low, np.clip(loss, self.low, self.high), self.high])
        if self.log:
            points = np.log(points)
        return float((points[1] - points[0]) / (points[2] - points[0]))


def range_for(series: Iterable[Series], levels: Sequence[float], log: bool | None = None) -> Range:
    """A range that shows these series and levels. It is logarithmic, unless told, if one soars."""
    drawn = [each.finite().losses for each in series]
    drawn = [losses for losses in drawn if len(losses)]
    values = np.concatenate([*drawn, levels])
    if not values.any():
        return Range(0, 1, log=False)
    usual = max(np.abs([*levels, *map(_usual_height, drawn)]))
    starts = [abs(losses[0]) for losses in drawn]
    high = float(values.max())
    if usual > 0:
        high = min(high, _CUT_ABOVE * max([usual, *starts]))
    if log is None:
        log = bool(levels) and high > _LOG_ABOVE * usual
        log = log or high > _LOG_ABOVE * max([usual, *starts])
    if log and values.min() >= 0:
        low = max(float(values[values > 0].min()), _CUT_BELOW * high)
        margin = max(high / low, 2) ** _MARGIN
        return Range(low / margin, high * margin, log=True)
    low = float(values.min())
    margin = _MARGIN * ((high - low) or abs(high))
    bottom = low - margin
    if low >= 0:
        bottom = max(bottom, 0)
    return Range(bottom, high + margin, log=False)


def _usual_height(losses: Array) -> float:
    """The median of the first half, less what has blown up: that may be nearly all of it."""
    early = np.abs(losses[: len(losses) // 2 + 1])
    is_in_reach = early <= _CUT_ABOVE * (early[0] or np.inf)
    return float(np.median(early[is_in_reach]))


def extremes(series: Series, stretches: int) -> Series:
    """Both ends, and the lowest and highest point of each stretch. So every spike is drawn."""
    count = len(series)
    if count <= 2 * stretches:
        return series
    length = -(-count // stretches)  # rounded up
    padded = np.pad(series.losses, (0, -count % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(padded))
    lowest = starts + padded.argmin(axis=1)
    highest = starts + padded.argmax(axis=1)
    return _at(series, np.unique([0, *lowest, *highest, count - 1]))


def is_worth_smoothing(series: Series) -> bool:
    """Whether it is long enough to be a log of single batches."""
    return len(series) >= _LEAST_POINTS_TO_SMOOTH


def trend(series: Series, points: int) -> Series:
    """A centred moving mean, at so many places. Its window narrows at the start, which is steep."""
    count = len(series)
    places = _spaced(count, points)
    reach = np.minimum(int(count * _POINTS_PER_WINDOW / 2), places // 2)
    first = places - reach
    after_last = np.minimum(places + reach + 1, count)
    sums = np.concatenate([[0], np.cumsum(series.losses)])
    means = (sums[after_last] - sums[first]) / (after_last - first)
    return Series(series.name, series.steps[places], means)


def spaced_steps(steps: Array, most: int) -> Array:
    """One of these steps for each of `most` equal stretches that has any."""
    if len(steps) <= most:
        return steps
    stretch = np.floor(most * (steps - steps[0]) / (steps[-1] - steps[0]))
    _, firsts = np.unique(stretch, return_index=True)
    return steps[firsts]


def _spaced(count: int, points: int) -> Array:
    return np.unique(np.linspace(0, count - 1, points).round().astype(int))


def _at(series: Series, places: Array) -> Series:
    return Series(series.name, series.steps[places], series.losses[places])
