"""Bar charts: a ranking, a waterfall and a histogram."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from diagnostics.text import counted, number
from diagnostics.views.charts.names import name_axis
from diagnostics.views.charts.style import BLUE, GREY, ORANGE, RED, SHORT_COUNT, colours
from diagnostics.views.lazy_altair import Chart, alt

# Heights, in pixels.
_AXIS_HEIGHT = 76
_STEP_HEIGHT = 30

_LONGEST_INTERVAL = 3  # times the longest bar: a longer one would squeeze all the bars
_INFINITE_LENGTH = 1.25  # times the longest finite bar or interval
# The share of the bars' range that is added on the right, for their text.
_ROOM_FOR_RANKED_TEXT = 0.42
_ROOM_FOR_STEP_TEXT = 0.22
_ROOM_ON_THE_LEFT = 1.05  # times the longest bar that points there

_ROUNDING_ERROR = 1e-7  # a step below this share of the highest level is written as 0


def ranked_bars(
    frame: pd.DataFrame, title: str, value_format: str = ".3~g", colour: str = BLUE
) -> Chart:
    """A horizontal bar for each row, in order. A click picks its `key`, in the selection "pick".

    The columns are key, name, value, text and, for an interval, low and high. `value_format` is a
    d3 format for the axis.
    """
    least, longest = _bar_range(frame)
    frame = _drawable(frame, longest, colour)
    room_for_text = (longest - least) * _ROOM_FOR_RANKED_TEXT
    scale = alt.Scale(domain=[least * _ROOM_ON_THE_LEFT, longest + room_for_text], nice=False)
    values = alt.Axis(format=value_format, tickCount=4, grid=False)
    lines = name_axis(list(frame.name))
    pick = alt.selection_point("pick", fields=["key"], toggle=False)

    base = alt.Chart(frame.assign(name=lines.names)).encode(y=lines.y)
    bars = base.mark_bar(cursor="pointer", height={"band": 0.72}).encode(
        x=alt.X("value:Q", title=title, scale=scale, axis=values),
        color=alt.Color("colour:N", scale=None),
        opacity=alt.when(pick).then(alt.value(1)).otherwise(alt.value(0.3)),
        tooltip=[alt.Tooltip("name:N", title="name"), alt.Tooltip("text:N", title="value")],
    )
    texts = base.mark_text(align="left", dx=5, color=GREY, fontSize=12)
    layers = [bars.add_params(pick), texts.encode(x=alt.X("end:Q"), text=alt.Text("text:N"))]
    if "low" in frame:
        intervals = base.mark_rule(color=GREY, strokeWidth=1.5)
        layers.append(intervals.encode(x=alt.X("low:Q"), x2=alt.X2("high:Q")))
    return alt.layer(*layers).properties(height=lines.height + _AXIS_HEIGHT)


def bar_text(figure: str, rows: int, noun: str = "row") -> str:
    """What stands beside a ranked bar: its figure, and how many rows that comes from."""
    return f"{figure} · {counted(rows, noun)}"


def _bar_range(frame: pd.DataFrame) -> tuple[float, float]:
    """How far anything is drawn to the left of 0, and to the right."""
    finite = frame.value[np.isfinite(frame.value)].to_numpy()
    least = finite.min(initial=0)
    longest_bar = finite.max(initial=0)
    furthest = np.nanmax([longest_bar, *frame.get("high", ())])
    longest = min(furthest, _LONGEST_INTERVAL * longest_bar)
    if longest == 0:  # no bar points to the right, but the texts stand there
        longest = -least / 4 or 1.0
    if np.isinf(frame.value).any():
        longest *= _INFINITE_LENGTH
    return least, longest


def _drawable(frame: pd.DataFrame, longest: float, colour: str) -> pd.DataFrame:
    """A copy that is cut off at `longest`, with each bar's colour and the place of its text."""
    drawn = frame.copy()
    ends = frame.filter(["value", "high"]).clip(upper=longest)
    drawn[ends.columns] = ends
    drawn["end"] = ends.max(axis=1).clip(lower=0).fillna(0)
    drawn["colour"] = np.where(np.isinf(frame.value), RED, colour)
    return drawn


def waterfall(steps: Mapping[str, float], total: str, title: str) -> Chart:
    """A start (the first of `steps`), signed steps from it, and their sum, named `total`."""
    frame = _waterfall_rows(steps, total)
    lowest = min(frame.end.min(), 0)
    highest = frame.end.max() or 1
    scale = alt.Scale(domain=[lowest, highest * (1 + _ROOM_FOR_STEP_TEXT)], nice=False)
    names = alt.Axis(ticks=False, domain=False, labelLimit=200, labelPadding=6)
    colour = colours("role", {"level": GREY, "adds": ORANGE, "saves": BLUE}, legend=False)

    y = alt.Y("name:N", sort=list(frame.name), title=None, axis=names)
    base = alt.Chart(frame).encode(y=y)
    bars = base.mark_bar(height={"band": 0.66}, strokeWidth=1).encode(
        x=alt.X("start:Q", title=title, scale=scale, axis=alt.Axis(tickCount=4, grid=False)),
        x2=alt.X2("end:Q"),
        color=colour,
        stroke=alt.Stroke("role:N", scale=colour["scale"], legend=None),  # a tiny step still shows
    )
    texts = base.mark_text(align="left", dx=6, color=GREY, fontSize=12)
    chart = bars + texts.encode(x=alt.X("right:Q"), text=alt.Text("text:N"))
    return chart.properties(height=_STEP_HEIGHT * len(frame) + _AXIS_HEIGHT)


def _waterfall_rows(steps: Mapping[str, float], total: str) -> pd.DataFrame:
    values = np.array(list(steps.values()))
    levels = np.cumsum(values)
    changes = values[1:]
    change_texts = [_signed(change, levels.max()) for change in changes]
    frame = pd.DataFrame(
        {
            "name": [*steps, total],
            "start": [*(levels - values), 0],
            "end": [*levels, levels[-1]],
            "role": ["level", *np.where(changes > 0, "adds", "saves"), "level"],
            "text": [number(levels[0]), *change_texts, number(levels[-1])],
        }
    )
    frame["right"] = frame[["start", "end"]].max(axis=1)
    return frame


def _signed(change: float, highest_level: float) -> str:
    if abs(change) < _ROUNDING_ERROR * highest_level:
        return "0"
    sign = "+" if change > 0 else "-"
    return sign + number(abs(change), 3)


def plain_histogram(frame: pd.DataFrame, x: Chart, count: str, height: int) -> Chart:
    """A bar for each row. The columns are low, high and `count`, and `x` encodes low."""
    axis = alt.Axis(labelExpr=SHORT_COUNT, tickCount=3, tickMinStep=1, minExtent=54)
    filled = frame[frame[count] > 0]
    bars = alt.Chart(filled).mark_rect(color=BLUE, opacity=0.75, x2Offset=-0.5)
    chart = bars.encode(
        x=x,
        x2=alt.X2("high:Q"),
        y=alt.Y(f"{count}:Q", title=count.capitalize(), axis=axis),
        y2=alt.datum(0),
        tooltip=[alt.Tooltip(f"{count}:Q", format=",")],
    )
    return chart.properties(height=height)
