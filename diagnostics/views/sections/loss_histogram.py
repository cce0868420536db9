"""The histogram of the rows' losses, with what the model expects, baselines and infinite losses."""

import math
from dataclasses import dataclass
from typing import Self

import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.text import number
from diagnostics.views.charts import (
    BLUE,
    GREEN,
    HEIGHT,
    ORANGE,
    RED,
    SHORT_COUNT,
    colours,
    loss_axis,
    reference_lines,
)
from diagnostics.views.lazy_altair import Chart, alt

# The axis where no loss is finite.
_EMPTY_LOW = 0.1
_EMPTY_HIGH = 10.0
# The axis stretches by up to these factors to take in a baseline. More would squeeze the bars.
_MOST_STRETCH_DOWN = 1.5
_MOST_STRETCH_UP = 30
_BASELINE_MARGIN = 0.01
# The infinite bar stands past the end of the axis, by these shares of its length.
_INFINITE_START = 0.04
_INFINITE_END = 0.075
_MOST_TIMES_TALLER = 150  # the tallest bar against the shortest, so that one row still shows
_EXPECTED = "expected by the model"


@dataclass(frozen=True)
class LossAxis:
    """The stretch of the axis that holds the finite losses, in the result's unit."""

    low: float
    high: float
    log: bool

    @classmethod
    def of(cls, result: LossResult, log: bool) -> Self:
        """An axis for all bars, and for the baselines that are near enough."""
        bars = result.histogram(log=log)
        low = _EMPTY_LOW
        high = _EMPTY_HIGH
        if not bars.empty:
            low = bars.low.iloc[0]
            high = bars.high.iloc[-1]
        for baseline in (result.uniform_loss, result.prior_loss):
            if baseline > low / _MOST_STRETCH_DOWN and baseline < high * _MOST_STRETCH_UP:
                low = min(low, baseline * (1 - _BASELINE_MARGIN))
                high = max(high, baseline * (1 + _BASELINE_MARGIN))
        return cls(low, high, log)

    @property
    def infinite_start(self) -> float:
        """Where the bar of infinite losses starts."""
        return self._past_the_end(_INFINITE_START)

    @property
    def infinite_end(self) -> float:
        """Where the bar of infinite losses ends."""
        return self._past_the_end(_INFINITE_END)

    def _past_the_end(self, share: float) -> float:
        if self.log:
            return self.high * math.pow(self.high / self.low, share)
        return self.high + (self.high - self.low) * share


def histogram(result: LossResult, log: bool = True) -> Chart:
    """Right rows stacked on wrong ones. Dragging across it makes a selection named "brush"."""
    axis = LossAxis.of(result, log)
    right, wrong = _outcome_names(result)
    frame = _rectangles(result, axis)
    palette = {right: BLUE, wrong: ORANGE}
    expected = result.expected_histogram(log=log)
    if expected is not None:
        palette[_EXPECTED] = GREEN
    end = axis.high
    if result.infinite_rows:
        palette["infinite"] = RED
        end = axis.infinite_end

    counts = alt.Axis(labelExpr=SHORT_COUNT, tickCount=4, tickMinStep=1)
    rectangles = alt.Chart(frame).mark_rect(x2Offset=-1)
    bars = rectangles.encode(
        x=loss_axis("low", result.unit, axis.low, end, log=log, most=axis.high),
        x2="high:Q",
        y=alt.Y("top:Q", title="Rows", axis=counts),
        y2="bottom:Q",
        color=colours("outcome", palette),
        tooltip=[alt.Tooltip("range:N", title="loss"), "outcome:N", "rows:Q"],
    )
    layers = [bars.add_params(alt.selection_interval("brush", encodings=["x"]))]
    if expected is not None:
        layers.append(_outline(expected, palette))
    if result.infinite_rows:
        layers.append(_infinite_label(frame.tail(1), result.infinite_rows))
    layers += reference_lines(_references(result), "low", axis.low, axis.high, log)
    return alt.layer(*layers).properties(height=HEIGHT + 70)


def _outcome_names(result: LossResult) -> tuple[str, str]:
    """What the legend calls right rows, and wrong ones."""
    if result.run.head.is_multilabel:
        return "all labels right", "some label wrong"
    return "right", "wrong"


def _rectangles(result: LossResult, axis: LossAxis) -> pd.DataFrame:
    """A row for each rectangle that is drawn. That of the infinite losses comes last."""
    right, wrong = _outcome_names(result)
    bars = result.histogram(log=axis.log)
    places = bars[["low", "high"]].assign(range=pd.Series(_ranges(bars), dtype=object))
    below = places.assign(outcome=wrong, rows=bars.wrong, bottom=0)
    above = places.assign(outcome=right, rows=bars.right, bottom=bars.wrong)
    frame = pd.concat([below, above], ignore_index=True)
    frame.loc[len(frame)] = {
        "low": axis.infinite_start,
        "high": axis.infinite_end,
        "range": "∞",
        "outcome": "infinite",
        "rows": result.infinite_rows,
        "bottom": 0,
    }
    frame = frame[frame.rows > 0]
    tops = frame.bottom + frame.rows
    return frame.assign(top=tops.clip(lower=tops.max() / _MOST_TIMES_TALLER))


def _ranges(bars: pd.DataFrame) -> list[str]:
    """Each bar's losses in words. The first bar also holds all that lies below it."""
    starts = [number(low, 3) for low in bars.low]
    if starts:
        starts[0] = "up"
    return [f"{start} to {number(end, 3)}" for start, end in zip(starts, bars.high, strict=True)]


def _outline(expected: pd.DataFrame, palette: dict[str, str]) -> Chart:
    """The bars that the model's own probabilities predict, as a line of steps."""
    last_end = expected.assign(low=expected.high).tail(1)
    steps = pd.concat([expected, last_end])[["low", "expected"]].assign(outcome=_EXPECTED)
    line = alt.Chart(steps).mark_line(interpolate="step-after", strokeWidth=2)
    return line.encode(x="low:Q", y="expected:Q", color=colours("outcome", palette))


def _infinite_label(bar: pd.DataFrame, rows: int) -> Chart:
    label = alt.Chart(bar.assign(text=f"∞: {rows:,}"))
    text = label.mark_text(align="right", dy=-9, color=RED, fontWeight="bold", fontSize=12)
    return text.encode(x="high:Q", y="top:Q", text="text:N")


def _references(result: LossResult) -> dict[str, float]:
    mean_name = "finite mean" if result.infinite_rows else "mean"
    return {
        mean_name: result.finite_loss or math.nan,
        "class prior": result.prior_loss if result.shows_prior else math.nan,
        "uniform guess": result.uniform_loss,
    }
