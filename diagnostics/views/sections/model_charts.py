"""The chart of a model's layers."""

import json
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from diagnostics.views.charts import BLUE, GREEN, GREY, RED, colours
from diagnostics.views.lazy_altair import Chart, alt

_COLOURS = {"spread": BLUE, "signal": GREEN, "gradient": GREY}
_MOST_NAMED = 8  # layers whose names fit under the axis
_MOST_TICKS = 6
_MOST_LARGE_POINTS = 60
_LONGEST_NAME = 30  # characters

# In pixels.
_HEIGHT = 220
_LARGE_POINT = 45
_SMALL_POINT = 10


def layers_chart(
    layers: pd.DataFrame, columns: Sequence[str], title: str, faulty: Sequence[str]
) -> Chart:
    """These columns by depth, on a log scale, with a line at each faulty layer."""
    numbered = layers.assign(depth=np.arange(1, len(layers) + 1))
    points = numbered.melt(["depth", "name", "type"], list(columns), "figure", "size")
    points = points[np.isfinite(points["size"]) & (points["size"] > 0)]  # as a log scale needs
    x = _depth_axis(list(layers["name"]))
    palette = {column: _COLOURS[column] for column in columns}
    base = alt.Chart(points).encode(
        x=x,
        y=_size_axis(points["size"], title),
        color=colours("figure", palette, legend=len(columns) > 1),
    )
    size = _LARGE_POINT if len(layers) <= _MOST_LARGE_POINTS else _SMALL_POINT
    tooltip = ["name:N", "type:N", "figure:N", alt.Tooltip("size:Q", format=".3~g")]
    return alt.layer(
        base.mark_line(strokeWidth=1, opacity=0.5),
        base.mark_circle(size=size, opacity=1).encode(tooltip=tooltip),
        *_fault_marks(numbered, faulty, x),
    ).properties(height=_HEIGHT)


def _depth_axis(names: Sequence[str]) -> Chart:
    count = len(names)
    axis = alt.Axis(format="d", tickMinStep=1, grid=False)
    if count <= _MOST_NAMED:
        name_at_depth = f"{json.dumps(names)}[datum.value - 1]"
        depths = list(range(1, count + 1))
        axis = alt.Axis(values=depths, labelExpr=name_at_depth, labelOverlap=True, grid=False)
    scale = alt.Scale(domain=[0.5, count + 0.5], nice=False, zero=False)
    return alt.X("depth:Q", title="Layer, in the order in which they ran", scale=scale, axis=axis)


def _size_axis(sizes: "pd.Series[float]", title: str) -> Chart:
    powers = np.log10(sizes) if len(sizes) else np.zeros(1)
    lowest = math.floor(powers.min())
    highest = math.floor(powers.max()) + 1
    step = math.ceil((highest - lowest) / _MOST_TICKS)
    ticks = [10.0**power for power in range(lowest, highest + 1, step)]
    scale = alt.Scale(type="log", domain=[10.0**lowest, 10.0**highest], nice=False)
    return alt.Y("size:Q", title=title, scale=scale, axis=alt.Axis(values=ticks, format="~g"))


def _fault_marks(numbered: pd.DataFrame, faulty: Sequence[str], x: Chart) -> list[Chart]:
    """A line at each faulty layer. Only the first is named, as the names could overlap."""
    at_fault = numbered.loc[numbered["name"].isin(faulty), ["depth", "name"]]
    if at_fault.empty:
        return []
    first = at_fault.head(1)
    name = first["name"].iloc[0]
    text = name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}"
    is_on_the_right = first["depth"].iloc[0] > len(numbered) / 2
    label = alt.Chart(first.assign(text=f"at fault: {text!r}")).mark_text(
        color=RED, align="right" if is_on_the_right else "left", dy=-8, fontSize=12
    )
    return [
        alt.Chart(at_fault).mark_rule(color=RED, strokeDash=[4, 3]).encode(x=x),
        label.encode(x=x, y=alt.value(0), text=alt.Text("text:N")),
    ]
