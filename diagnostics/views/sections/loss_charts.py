"""Charts of where the loss comes from, and the rows that a brush on the histogram stands for."""

import math

import numpy as np
import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter
from diagnostics.text import counted, number, percent, shorten
from diagnostics.views.charts import BLUE, GREY, HEIGHT, ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.sections.loss_histogram import LossAxis

MOST_BARS = 12
_ROOM_FOR_CONFUSIONS = 6  # this many are drawn even beside a shorter chart of the classes
_LONGEST_NAME_IN_PAIR = 13

# Shares of the rows, on the chart of what the worst rows carry.
_MARKED_SHARES = (0.01, 0.1)
_TICKS = (0.0001, 0.001, 0.01, 0.1, 1.0)
_CURVE_POINTS = 60

_ONLY_INFINITE = RowFilter(low=math.inf, high=math.inf)
_NO_ROWS = RowFilter(low=1.0, high=0.0)


def brushed(result: LossResult, log: bool, start: float, end: float) -> RowFilter:
    """The losses of the bars that a brush touches. Its ends are in the result's unit."""
    shown = result.histogram(log=log)
    in_nats = result.grid.histogram(log)
    touched = in_nats[(shown.high > start) & (shown.low < end)]
    reaches_infinite = result.infinite_rows > 0 and end > LossAxis.of(result, log).infinite_start
    if touched.empty:
        return _ONLY_INFINITE if reaches_infinite else _NO_ROWS

    low = float(touched.low.iloc[0])
    high = float(touched.high.iloc[-1])
    if touched.index[0] == 0:  # the first bar also holds all that lies below it
        low = -math.inf
    if reaches_infinite:
        high = math.inf
    return RowFilter(low, high)


def concentration(result: LossResult) -> Chart:
    """The share of the finite loss that the worst rows carry, against their share of the rows."""
    one_row = 1 / result.rows
    least = float(np.clip(one_row, _TICKS[0], _MARKED_SHARES[-1]))
    marked_shares = [share for share in _MARKED_SHARES if share >= least]
    shares = np.union1d(np.geomspace(least, 1, _CURVE_POINTS), marked_shares)
    frame = pd.DataFrame({"rows": shares, "loss": result.grid.share_of_worst(shares)}).fillna(0)

    ticks = [tick for tick in _TICKS if tick >= least]
    x = alt.X(
        "rows:Q",
        title="Worst share of rows (log scale)",
        scale=alt.Scale(type="log", nice=False),
        axis=alt.Axis(format="~%", values=ticks, grid=False),
    )
    y = alt.Y(
        "loss:Q",
        title="Share of the loss",
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(format="%", tickCount=4),
    )
    curve = alt.Chart(frame).encode(x=x, y=y)
    marks = frame[frame.rows.isin(marked_shares)]
    marked = curve.properties(data=marks.assign(text=[percent(share) for share in marks.loss]))
    return alt.layer(
        curve.mark_line(color=BLUE),
        marked.mark_point(color=BLUE, filled=True, size=60, opacity=1),
        marked.mark_text(color=GREY, align="left", dx=8, dy=9, fontSize=12).encode(text="text:N"),
    ).properties(height=HEIGHT - 40)


def by_class(result: LossResult) -> Chart:
    """The mean loss of the classes that carry the most of it. A click picks a class's index."""
    top = result.by_class.head(MOST_BARS).sort_values("loss", ascending=False)
    noun = "positive" if result.run.head.is_multilabel else "row"
    text = []
    for loss, rows in zip(top.loss, top.rows, strict=True):
        text.append(f"{number(loss, 3)} · {counted(rows, noun)}")
    frame = pd.DataFrame({"key": top.index, "name": top["class"], "value": top.loss, "text": text})
    return ranked_bars(frame, f"Mean loss ({result.unit})")


def confusions(result: LossResult) -> Chart:
    """The mistakes that carry the most loss. A click picks a confusion's key."""
    room = max(len(result.by_class), _ROOM_FOR_CONFUSIONS)
    top = result.confusions.head(min(room, MOST_BARS))
    text = []
    for share, rows in zip(top.share, top.rows, strict=True):
        text.append(f"{percent(share)} · {counted(rows, 'row')}")
    names = pair_names(top.label, top.predicted)
    frame = pd.DataFrame({"key": top.index, "name": names, "value": top.share, "text": text})
    return ranked_bars(frame, "Share of the loss", "~%", ORANGE, room=200)


def pair_names(left: pd.Series, right: pd.Series) -> list[str]:
    """Each pair of class names as "left → right", short enough to label a bar."""
    names = []
    for pair in zip(left, right, strict=True):
        names.append(" → ".join(shorten(name, _LONGEST_NAME_IN_PAIR) for name in pair))
    return names
