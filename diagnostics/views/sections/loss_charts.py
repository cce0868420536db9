"""Charts of the loss."""

import math

import numpy as np
import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter
from diagnostics.text import counted, number, percent, shorten
from diagnostics.views.charts import (
    BLUE,
    GREY,
    HEIGHT,
    ORANGE,
    RED,
    SHORT_COUNT,
    colours,
    loss_axis,
    ranked_bars,
    reference_lines,
)
from diagnostics.views.lazy_altair import Chart, alt

MOST_BARS = 12


def _layout(
    result: LossResult, log: bool
) -> tuple[pd.DataFrame, float, float, tuple[float, float]]:
    """The finite bars, where the axis starts, where they end, and the place of the infinite bar."""
    bars = result.histogram(log=log)
    low, high = (bars.low.iloc[0], bars.high.iloc[-1]) if len(bars) else (0.1, 10.0)
    for baseline in (result.uniform_loss, result.prior_loss):
        if low / 1.5 < baseline < high * 30:
            low, high = min(low, baseline * 0.99), max(high, baseline * 1.01)
    start, end = (
        high * (high / low) ** share if log else high + (high - low) * share
        for share in (0.04, 0.075)
    )
    return bars, low, high, (start, end)


def _stacked(bars: pd.DataFrame, right: str, wrong: str) -> pd.DataFrame:
    spans = zip(bars.low, bars.high, strict=True)
    ranges = [f"{number(a, 3) if i else 'up'} to {number(b, 3)}" for i, (a, b) in enumerate(spans)]
    bars = bars.assign(range=pd.Series(ranges, dtype=object))
    below = bars.assign(outcome=wrong, rows=bars.wrong, bottom=0)
    above = bars.assign(outcome=right, rows=bars.right, bottom=bars.wrong)
    return pd.concat([below, above], ignore_index=True).drop(columns=["right", "wrong"])


def distribution(result: LossResult, log: bool = True) -> Chart:
    bars, low, high, (start, end) = _layout(result, log)
    multilabel, infinite = result.task == "multilabel", result.infinite_rows
    right, wrong = ("all labels right", "some label wrong") if multilabel else ("right", "wrong")
    frame = _stacked(bars, right, wrong)
    frame.loc[len(frame)] = start, end, "∞", "infinite", infinite, 0
    frame = frame[frame.rows > 0]
    tops = frame.bottom + frame.rows
    frame = frame.assign(top=tops.clip(lower=tops.max() / 150))  # one row still shows
    palette = {right: BLUE, wrong: ORANGE} | ({"infinite": RED} if infinite else {})
    counts = alt.Axis(labelExpr=SHORT_COUNT, tickCount=4, tickMinStep=1)
    rectangles = alt.Chart(frame).mark_rect(x2Offset=-1)
    layers = [
        rectangles.encode(
            x=loss_axis("low", result.unit, low, end if infinite else high, log=log, most=high),
            x2="high:Q",
            y=alt.Y("top:Q", title="Rows", axis=counts),
            y2="bottom:Q",
            color=colours("outcome", palette),
            tooltip=[alt.Tooltip("range:N", title="loss"), "outcome:N", "rows:Q"],
        ).add_params(alt.selection_interval("brush", encodings=["x"]))
    ]
    if infinite:
        label = alt.Chart(frame.tail(1).assign(text=f"∞: {infinite:,}"))
        text = label.mark_text(align="right", dy=-9, color=RED, fontWeight="bold", fontSize=12)
        layers.append(text.encode(x="high:Q", y="top:Q", text="text:N"))
    mean = {"finite mean" if infinite else "mean": result.finite_loss or math.nan}
    lines = mean | {"class prior": result.prior_loss, "uniform guess": result.uniform_loss}
    layers += reference_lines(lines, "low", low, high, log)
    return alt.layer(*layers).properties(height=HEIGHT + 70)


def brushed(result: LossResult, log: bool, start: float, end: float) -> RowFilter:
    """The losses of the bars that a brush touches."""
    infinite = _layout(result, log)[-1]
    shown, nats = result.histogram(log=log), result.totals.rows.grid.histogram(log)
    touched = nats[(shown.high > start) & (shown.low < end)]
    reaches_infinite = bool(result.infinite_rows) and end > infinite[0]
    if touched.empty:
        return RowFilter(math.inf, math.inf) if reaches_infinite else RowFilter(1.0, 0.0)
    low = -math.inf if touched.index[0] == 0 else float(touched.low.iloc[0])
    return RowFilter(low, math.inf if reaches_infinite else float(touched.high.iloc[-1]))


def concentration(result: LossResult) -> Chart:
    least = min(max(1 / result.rows, 1e-4), 0.1)
    shares = np.unique(
        np.append(np.geomspace(least, 1, 60), [s for s in (0.01, 0.1) if s >= least])
    )
    frame = pd.DataFrame(
        {"rows": shares, "loss": result.totals.rows.grid.share_of_worst(shares)}
    ).fillna(0)
    ticks = [10.0**power for power in range(-4, 1) if 10.0**power >= least]
    base = alt.Chart(frame).encode(
        x=alt.X(
            "rows:Q",
            title="Worst share of rows (log scale)",
            scale=alt.Scale(type="log", nice=False),
            axis=alt.Axis(format="~%", values=ticks, grid=False),
        ),
        y=alt.Y(
            "loss:Q",
            title="Share of the loss",
            scale=alt.Scale(domain=[0, 1]),
            axis=alt.Axis(format="%", tickCount=4),
        ),
    )
    marks = frame[frame.rows.isin([0.01, 0.1])]
    marked = base.properties(data=marks.assign(text=[percent(share) for share in marks.loss]))
    return alt.layer(
        base.mark_line(color=BLUE),
        marked.mark_point(color=BLUE, filled=True, size=60, opacity=1),
        marked.mark_text(color=GREY, align="left", dx=8, dy=9, fontSize=12).encode(text="text:N"),
    ).properties(height=HEIGHT - 40)


def by_class(result: LossResult) -> Chart:
    top = result.by_class.head(MOST_BARS).sort_values("loss", ascending=False)
    noun = "positive" if result.task == "multilabel" else "row"
    text = [
        f"{number(loss, 3)} · {counted(rows, noun)}"
        for loss, rows in zip(top.loss, top.rows, strict=True)
    ]
    frame = pd.DataFrame({"key": top.index, "name": top["class"], "value": top.loss, "text": text})
    return ranked_bars(frame, f"Mean loss ({result.unit})")


def confusions(result: LossResult) -> Chart:
    top = result.confusions.head(min(max(len(result.by_class), 6), MOST_BARS))
    text = [
        f"{percent(share)} · {counted(rows, 'row')}"
        for share, rows in zip(top.share, top.rows, strict=True)
    ]
    frame = pd.DataFrame(
        {
            "key": top.index,
            "name": pair_names(top.label, top.predicted),
            "value": top.share,
            "text": text,
        }
    )
    return ranked_bars(frame, "Share of the loss", "~%", ORANGE, room=200)


def pair_names(left: pd.Series, right: pd.Series) -> list[str]:
    return [f"{shorten(a, 13)} → {shorten(b, 13)}" for a, b in zip(left, right, strict=True)]
