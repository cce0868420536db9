"""A horizontal axis of losses, and labelled lines across it."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from diagnostics.text import number
from diagnostics.views.charts.style import GREY
from diagnostics.views.lazy_altair import Chart, alt

_WIDE_RATIO = 30  # a log axis that spans more has room for ticks at the powers of ten alone
_LANE_HEIGHT = 15  # pixels


def loss_axis(
    field: str, unit: str, low: float, high: float, *, log: bool, most: float = math.inf
) -> Chart:
    """An x encoding from `low` to `high`, in `unit`. No tick is labelled past `most`."""
    axis = alt.Axis(format=".4~g", tickCount=6, grid=False, labelOverlap="greedy")
    if log and high / low > _WIDE_RATIO:
        axis.values = _powers_of_ten(low, min(high, most))
    elif most < high:
        axis.labelExpr = f"datum.value > {most} ? '' : datum.label"

    if log:
        scale = alt.Scale(domain=[low, high], nice=False, type="log")
        title = f"Loss ({unit}, log scale)"
    else:
        scale = alt.Scale(domain=[low, high], nice=False, zero=False)
        title = f"Loss ({unit})"
    return alt.X(f"{field}:Q", scale=scale, axis=axis, title=title)


def _powers_of_ten(low: float, high: float) -> list[float]:
    first = math.ceil(math.log10(low))
    last = math.floor(math.log10(high))
    return [10.0**power for power in range(first, last + 1)]


def reference_lines(
    values: Mapping[str, float], field: str, low: float, high: float, log: bool
) -> list[Chart]:
    """Layers with a labelled vertical line for each named value from `low` to `high`.

    Each label has a lane of its own above the plot, and points to the side that has more room.
    """
    lines = _labelled(values, low, high)
    if not lines:
        return []

    # A label must not cross a taller line, so the lines grow away from where the labels point.
    lines.sort()
    if _has_more_room_on_the_left([position for position, _ in lines], low, high, log):
        side = {"align": "right", "dx": -4}
    else:
        side = {"align": "left", "dx": 4}
        lines.reverse()
    frame = pd.DataFrame(lines, columns=[field, "text"])
    frame["top"] = -_LANE_HEIGHT * np.arange(1, len(frame) + 1)

    base = alt.Chart(frame).encode(x=alt.X(f"{field}:Q"))
    top = alt.Y("top:Q", scale=None, axis=None)
    rules = base.mark_rule(color=GREY, strokeDash=[4, 3])
    labels = base.mark_text(color=GREY, baseline="top", fontSize=12, **side)
    return [
        rules.encode(y=top, y2=alt.value("height")),
        labels.encode(y=top, text=alt.Text("text:N")),
    ]


def _labelled(values: Mapping[str, float], low: float, high: float) -> list[tuple[float, str]]:
    """Each line's position and label. Values that would be written alike share a line."""
    names_of: dict[str, list[str]] = {}
    for name, value in values.items():
        if value >= low and value <= high:
            names_of.setdefault(number(value, 3), []).append(name)

    lines = []
    for written, names in names_of.items():
        position = values[names[-1]]
        lines.append((position, f"{' = '.join(names)} {written}"))
    return lines


def _has_more_room_on_the_left(positions: list[float], low: float, high: float, log: bool) -> bool:
    points = np.array([low, np.mean(positions), high])
    if log:
        points = np.log(points)
    left, right = np.diff(points)
    return bool(left > right)
