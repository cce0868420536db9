"""The histogram's axis, with a bar at either end for the losses that have no place on it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter
from diagnostics.text import number
from diagnostics.views.charts import loss_axis
from diagnostics.views.lazy_altair import Chart

# The axis where no loss is finite.
_EMPTY_LOW = 0.1
_EMPTY_HIGH = 10.0
# The axis stretches by up to these factors to take in a baseline. More would squeeze the bars.
_MOST_STRETCH_DOWN = 1.5
_MOST_STRETCH_UP = 30
_BASELINE_MARGIN = 0.01
# The bars of 0 and of infinity stand off the ends of the axis, by these shares of its length.
_END_BAR_NEAR = 0.05
_END_BAR_FAR = 0.085
# A log axis has ticks at these multiples of the powers of ten: the first that give enough.
_TICK_MULTIPLES = ((1,), (1, 2, 5), tuple(range(1, 10)), tuple(np.arange(1, 10, 0.1)))
_LEAST_TICKS = 3


@dataclass(frozen=True)
class LossAxis:
    """The stretch of the axis on which losses stand at their value, in the result's unit."""

    low: float
    high: float
    log: bool
    zero_name: str = ""  # of the bar before the start, if there is one
    has_infinite: bool = False

    @classmethod
    def of(cls, result: LossResult, log: bool) -> Self:
        """An axis for all bars, and for the reference lines that are near enough."""
        bars = result.histogram(log=log)
        axis = cls(_EMPTY_LOW, _EMPTY_HIGH, log, has_infinite=result.infinite_rows > 0)
        if not bars.empty:
            axis = replace(axis, low=bars.low.iloc[0], high=bars.high.iloc[-1])
        if log and axis.low == 0:
            are_zero = result.grid.is_zero_below(result.grid.histogram(log).high.iloc[0])
            axis = replace(axis, low=bars.high.iloc[0], zero_name="0" if are_zero else "≈ 0")
            axis = axis._taking_in(result.finite_loss or 0, _MOST_STRETCH_UP)
        for baseline in filter(None, (result.uniform_loss, result.prior_loss)):
            axis = axis._taking_in(baseline, _MOST_STRETCH_DOWN)
        return axis

    def _taking_in(self, loss: float, most_down: float) -> Self:
        is_near = loss > self.low / most_down and loss < self.high * _MOST_STRETCH_UP
        if not is_near:
            return self
        low = min(self.low, loss * (1 - _BASELINE_MARGIN))
        high = max(self.high, loss * (1 + _BASELINE_MARGIN))
        return replace(self, low=low, high=high)

    @property
    def zero_bar(self) -> tuple[float, float]:
        """Where the bar of the losses that are too small for a log axis starts and ends."""
        return self._at(-_END_BAR_FAR), self._at(-_END_BAR_NEAR)

    @property
    def infinite_bar(self) -> tuple[float, float]:
        """Where the bar of infinite losses starts and ends."""
        return self._at(1 + _END_BAR_NEAR), self._at(1 + _END_BAR_FAR)

    def _at(self, share: float) -> float:
        if self.log:
            return self.low * math.pow(self.high / self.low, share)
        return self.low + (self.high - self.low) * share

    def encoding(self, field: str, unit: str) -> Chart:
        """The x encoding, with room for the bars at its ends."""
        start = self.zero_bar[0] if self.zero_name else self.low
        end = self.infinite_bar[1] if self.has_infinite else self.high
        x = loss_axis(field, unit, start, end, log=self.log, most=self.high)
        if self.zero_name:
            x["axis"].values = [math.sqrt(math.prod(self.zero_bar)), *self._log_ticks()]
            x["axis"].labelExpr = f"datum.index ? datum.label : '{self.zero_name}'"
        return x

    def _log_ticks(self) -> list[float]:
        exponents = np.arange(math.floor(math.log10(self.low)), math.log10(self.high))
        for multiples in _TICK_MULTIPLES:
            ticks = np.outer(10.0**exponents, multiples).ravel()
            ticks = ticks[(ticks >= self.low) & (ticks <= self.high)]
            if len(ticks) >= _LEAST_TICKS:
                break
        return list(map(float, ticks))


def placed_bars(result: LossResult, axis: LossAxis) -> pd.DataFrame:
    """The histogram's bars that hold rows, that of the infinite losses last.

    A bar is drawn from `low` to `high`, and holds the losses in nats from `least` up to `most`,
    which `range` puts in words. It counts `right`, `wrong` and `infinite` rows. Without scores,
    no row is wrong.
    """
    in_nats = result.grid.histogram(axis.log)
    bars = in_nats.assign(**result.histogram(log=axis.log)[["low", "high"]])
    ranges = []
    for low, high in zip(bars.low, bars.high, strict=True):
        ranges.append(f"{number(low, 3)} to {number(high, 3)}")
    bars = bars.assign(least=in_nats.low, most=in_nats.high, infinite=0)
    bars["range"] = pd.Series(ranges, dtype=object)
    bars.loc[bars.least == 0, "least"] = -math.inf  # rounding can leave a loss just below 0
    if axis.zero_name:
        bars.loc[0, ["low", "high"]] = axis.zero_bar
    if axis.zero_name == "0":
        bars.loc[0, "range"] = "0"

    start, end = axis.infinite_bar
    places = {"low": start, "high": end, "least": math.inf, "most": math.inf}
    infinite = pd.DataFrame([places]).assign(
        range="∞", right=0, wrong=0, infinite=result.infinite_rows
    )
    bars = infinite if bars.empty else pd.concat([bars, infinite], ignore_index=True)
    return bars[bars.right + bars.wrong + bars.infinite > 0]


def brushed(bars: pd.DataFrame, start: float, end: float) -> RowFilter:
    """The losses of the placed bars that a brush touches. Its ends are places on the axis."""
    return _losses_of(bars[(bars.high > start) & (bars.low < end)])


def clicked(bars: pd.DataFrame, key: int) -> RowFilter:
    """The losses of the placed bar with this key."""
    return _losses_of(bars[bars.index == key])


def _losses_of(bars: pd.DataFrame) -> RowFilter:
    if bars.empty:
        return RowFilter(low=math.inf, high=-math.inf)
    return RowFilter(float(bars.least.iloc[0]), float(bars.most.iloc[-1]))


def brush_for(bars: pd.DataFrame, chosen: RowFilter) -> list[float] | None:
    """The ends of a brush over those of the placed bars that hold chosen losses."""
    reaches_low = (bars.most > chosen.low) | (bars.infinite > 0)
    reaches_high = (bars.least < chosen.high) | (chosen.high == math.inf)
    touched = bars[reaches_low & reaches_high]
    if touched.empty or not chosen.limits_loss:
        return None
    return [float(touched.low.iloc[0]), float(touched.high.iloc[-1])]
