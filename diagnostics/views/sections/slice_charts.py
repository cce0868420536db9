"""Observed against predicted rates: by slice, by a column's values, and over time."""

import pandas as pd

from diagnostics.text import percent
from diagnostics.views.charts import BLUE, GREY, HEIGHT, ORANGE, colours, name_axis
from diagnostics.views.lazy_altair import Chart, alt

# In pixels.
_AXIS_AND_LEGEND_HEIGHT = 120
_DOT_AREA = 90

_PALETTE = {"observed": ORANGE, "predicted": BLUE}
_SHAPES = {"observed": "circle", "predicted": "diamond"}
_PERCENT = ".3~p"


def rate_dots(rates: pd.DataFrame, title: str) -> Chart:
    """A line for each row, with both rates. A click picks its `key`, in the selection "pick".

    The columns are key, name, rows, observed, predicted and, for an interval, observed_low and
    observed_high.
    """
    frame = _with_texts(rates)
    lines = name_axis(list(frame.name))
    frame["name"] = lines.names
    y = lines.y
    axis = alt.Axis(format=_PERCENT, tickCount=4, grid=True)
    x = alt.X("rate:Q", title=title, axis=axis, scale=alt.Scale(zero=False, padding=12))

    base = alt.Chart(frame).encode(y=y)
    if "observed_low" in frame:
        line = base.mark_rule(color=ORANGE, strokeWidth=2, opacity=0.5)
        line = line.encode(x=alt.X("observed_low:Q"), x2=alt.X2("observed_high:Q"))
    else:
        line = base.mark_rule(color=GREY).encode(x=alt.X("observed:Q"), x2=alt.X2("predicted:Q"))
    dots = _dots(frame).encode(x=x, y=y)
    height = lines.height + _AXIS_AND_LEGEND_HEIGHT
    return alt.layer(line, dots).properties(height=height)


def rates_over_time(rates: pd.DataFrame, title: str) -> Chart:
    """As `rate_dots`, along a calendar. A further column, day, holds year-month-day."""
    frame = _with_texts(rates)
    x = _calendar()
    axis = alt.Axis(format=_PERCENT, tickCount=5)
    y = alt.Y("rate:Q", title=title, axis=axis, scale=alt.Scale(zero=False))
    band = alt.Chart(frame).mark_area(color=ORANGE, opacity=0.18)
    lines = alt.Chart(_one_rate_a_row(frame)).mark_line(strokeWidth=1.5)
    layers = [
        band.encode(x=x, y=alt.Y("observed_low:Q"), y2=alt.Y2("observed_high:Q")),
        lines.encode(x=x, y=y, color=colours("series", _PALETTE)),
        _dots(frame).encode(x=x, y=y),
    ]
    return alt.layer(*layers).properties(height=HEIGHT)


def loss_over_time(losses: pd.DataFrame, title: str) -> Chart:
    """The columns are name, day, loss, low and high."""
    base = alt.Chart(losses).encode(x=_calendar())
    band = base.mark_area(color=GREY, opacity=0.18).encode(y=alt.Y("low:Q"), y2=alt.Y2("high:Q"))
    line = base.mark_line(color=GREY, strokeWidth=1.5, point={"color": GREY}).encode(
        y=alt.Y("loss:Q", title=title, axis=alt.Axis(tickCount=5), scale=alt.Scale(zero=False)),
        tooltip=[alt.Tooltip("name:N", title="period"), alt.Tooltip("loss:Q", format=".3~g")],
    )
    return alt.layer(band, line).properties(height=HEIGHT)


def _calendar() -> Chart:
    axis = alt.Axis(format="%Y-%m-%d", tickCount=5, grid=False, labelOverlap="greedy")
    return alt.X("day:T", title=None, axis=axis, scale=alt.Scale(type="utc", padding=10))


def _with_texts(rates: pd.DataFrame) -> pd.DataFrame:
    return rates.assign(
        observed_text=rates.observed.map(percent), predicted_text=rates.predicted.map(percent)
    )


def _one_rate_a_row(frame: pd.DataFrame) -> pd.DataFrame:
    """The predicted rates come last, so that they are drawn on top."""
    return pd.concat([frame.assign(series=name, rate=frame[name]) for name in _PALETTE])


def _dots(frame: pd.DataFrame) -> Chart:
    pick = alt.selection_point("pick", fields=["key"], toggle=False)
    colour = colours("series", _PALETTE)
    shapes = alt.Scale(domain=list(_SHAPES), range=list(_SHAPES.values()))
    chart = alt.Chart(_one_rate_a_row(frame))
    dots = chart.mark_point(filled=True, size=_DOT_AREA, cursor="pointer").encode(
        color=colour,
        shape=alt.Shape("series:N", scale=shapes, legend=colour["legend"]),
        opacity=alt.when(pick).then(alt.value(0.9)).otherwise(alt.value(0.3)),
        tooltip=[
            alt.Tooltip("name:N", title="slice"),
            alt.Tooltip("rows:Q", format=","),
            alt.Tooltip("observed_text:N", title="observed"),
            alt.Tooltip("predicted_text:N", title="predicted"),
        ],
    )
    return dots.add_params(pick)
