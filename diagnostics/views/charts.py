"""One style, and the chart shapes that several sections share.

Field names are fixed. Users' text goes only into values and titles.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.text import number, printable
from diagnostics.views.lazy_altair import Chart, alt

# From the Okabe-Ito palette, in tones that hold up on white and on near-black.
BLUE, ORANGE, GREEN, GREY = "#2f86c9", "#e0821f", "#1fa27f", "#848a94"
RED = "#c4501b"
SERIES = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#b8a400", RED, "#8f7fd6", GREY)
HEIGHT = 280
SHORT_COUNT = "format(datum.value, '~s')"
_LANE, _AXIS = 15, 76  # pixels


def chart_spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite spec, without control characters: one aborts the SVG renderer's process."""

    def cleaned(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: cleaned(value) for key, value in part.items()}
        if isinstance(part, list):
            return [cleaned(value) for value in part]
        return printable(part) if isinstance(part, str) else part

    return dict(cleaned(chart.to_dict(validate=False)))


def colours(field: str, palette: Mapping[str, str], *, legend: bool = True) -> Chart:
    shown = (
        alt.Legend(title=None, orient="bottom", labelLimit=220, columns=4, offset=6)
        if legend
        else None
    )
    scale = alt.Scale(domain=list(palette), range=list(palette.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=shown)


def series_colours(names: Sequence[str]) -> Chart:
    return colours("run", {name: SERIES[i % len(SERIES)] for i, name in enumerate(names)})


def loss_axis(
    field: str, unit: str, low: float, high: float, *, log: bool, most: float = math.inf
) -> Chart:
    """No tick is drawn past `most`."""
    axis = alt.Axis(format=".4~g", tickCount=6, grid=False, labelOverlap="greedy")
    if log and high / low > 30:
        powers = range(math.ceil(math.log10(low)), math.floor(math.log10(min(high, most))) + 1)
        axis.values = [10.0**power for power in powers]
    elif most < high:
        axis.labelExpr = f"datum.value > {most} ? '' : datum.label"
    scale = alt.Scale(domain=[low, high], nice=False, **{"type": "log"} if log else {"zero": False})
    return alt.X(f"{field}:Q", scale=scale, axis=axis, title=f"Loss ({unit}{', log scale' * log})")


def reference_lines(
    values: Mapping[str, float], field: str, low: float, high: float, log: bool
) -> list[Chart]:
    """Labelled vertical lines. Each label has a lane of its own above the plot."""
    joined: dict[str, tuple[str, float]] = {}
    for name, value in values.items():
        if low <= value <= high:
            text = number(value, 3)
            joined[text] = (f"{joined[text][0]} = {name}" if text in joined else name, value)
    if not joined:
        return []
    marks = sorted((value, f"{name} {text}") for text, (name, value) in joined.items())
    ends = np.array([low, np.mean([value for value, _ in marks]), high])
    start, middle, end = np.log(ends) if log else ends
    leftward = middle - start > end - middle
    frame = pd.DataFrame(marks if leftward else marks[::-1], columns=[field, "text"])
    base = alt.Chart(frame.assign(top=-_LANE * np.arange(1, len(frame) + 1))).encode(x=f"{field}:Q")
    top = alt.Y("top:Q", scale=None, axis=None)
    rule = base.mark_rule(color=GREY, strokeDash=[4, 3]).encode(y=top, y2=alt.value("height"))
    side = {"align": "right", "dx": -4} if leftward else {"align": "left", "dx": 4}
    label = base.mark_text(color=GREY, baseline="top", fontSize=12, **side).encode(
        y=top, text="text:N"
    )
    return [rule, label]


def ranked_bars(
    frame: pd.DataFrame, title: str, value_format: str = ".3~g", colour: str = BLUE, room: int = 150
) -> Chart:
    """Columns: key, name, value, text and, optionally, low and high. A click picks a `key`."""
    finite = frame.value[np.isfinite(frame.value)].to_numpy()
    least, tallest = finite.min(initial=0), finite.max(initial=0)
    longest = min(np.nanmax([tallest, *frame.get("high", ())]), 3 * tallest) or -least / 4 or 1.0
    infinite = np.isinf(frame.value)
    longest *= 1.25 if infinite.any() else 1
    ends = frame.filter(["value", "high"]).clip(upper=longest)
    frame = frame.assign(
        **{str(name): ends[name] for name in ends},
        end=ends.max(axis=1).clip(lower=0).fillna(0),
        colour=np.where(infinite, RED, colour),
        # Two names that read alike would share a bar.
        name=frame.name + ["\N{ZERO WIDTH SPACE}" * n for n in frame.groupby("name").cumcount()],
    )
    pick = alt.selection_point("pick", fields=["key"], toggle=False)
    scale = alt.Scale(domain=[least * 1.05, longest + (longest - least) * 0.42], nice=False)
    names = alt.Axis(labelLimit=room, ticks=False, domain=False, labelPadding=6, labelOverlap=False)
    base = alt.Chart(frame).encode(y=alt.Y("name:N", sort=list(frame.name), title=None, axis=names))
    layers = [
        base.mark_bar(cursor="pointer", height={"band": 0.72})
        .encode(
            x=alt.X(
                "value:Q",
                title=title,
                scale=scale,
                axis=alt.Axis(format=value_format, tickCount=4, grid=False),
            ),
            color=alt.Color("colour:N", scale=None),
            opacity=alt.when(pick).then(alt.value(1)).otherwise(alt.value(0.3)),
            tooltip=[alt.Tooltip("name:N", title="group"), alt.Tooltip("text:N", title="value")],
        )
        .add_params(pick),
        base.mark_text(align="left", dx=5, color=GREY, fontSize=12).encode(
            x="end:Q", text="text:N"
        ),
    ]
    if "low" in frame:
        layers.append(base.mark_rule(color=GREY, strokeWidth=1.5).encode(x="low:Q", x2="high:Q"))
    return alt.layer(*layers).properties(height=26 * len(frame) + _AXIS)


def waterfall(steps: Mapping[str, float], total: str, title: str) -> Chart:
    """A start, signed steps from it, and where they end."""
    values = np.array(list(steps.values()))
    ends = np.cumsum(values)
    frame = pd.DataFrame(
        {
            "name": [*steps, total],
            "start": [*(ends - values), 0],
            "end": [*ends, ends[-1]],
            "role": ["level", *np.where(values[1:] > 0, "adds", "saves"), "level"],
            "text": [
                number(values[0]),
                *(_signed(v, ends.max()) for v in values[1:]),
                number(ends[-1]),
            ],
        }
    )
    frame["right"] = frame[["start", "end"]].max(axis=1)
    scale = alt.Scale(domain=[min(ends.min(), 0), (ends.max() or 1) * 1.22], nice=False)
    names = alt.Axis(ticks=False, domain=False, labelLimit=200, labelPadding=6)
    base = alt.Chart(frame).encode(y=alt.Y("name:N", sort=list(frame.name), title=None, axis=names))
    colour = colours("role", {"level": GREY, "adds": ORANGE, "saves": BLUE}, legend=False)
    bars = base.mark_bar(height={"band": 0.66}, strokeWidth=1).encode(
        x=alt.X("start:Q", title=title, scale=scale, axis=alt.Axis(tickCount=4, grid=False)),
        x2="end:Q",
        color=colour,
        stroke=alt.Stroke("role:N", scale=colour["scale"], legend=None),
    )
    labels = base.mark_text(align="left", dx=6, color=GREY, fontSize=12).encode(
        x="right:Q", text="text:N"
    )
    return (bars + labels).properties(height=30 * len(frame) + _AXIS)


def _signed(value: float, beside: float) -> str:
    return (
        "0" if abs(value) < 1e-7 * beside else f"{'+' if value > 0 else '-'}{number(abs(value), 3)}"
    )


def plain_histogram(frame: pd.DataFrame, x: Chart, count: str, height: int) -> Chart:
    """Columns: low, high and `count`."""
    y = alt.Y(
        f"{count}:Q",
        title=count.capitalize(),
        axis=alt.Axis(labelExpr=SHORT_COUNT, tickCount=3, tickMinStep=1, minExtent=54),
    )
    bars = alt.Chart(frame[frame[count] > 0]).mark_rect(color=BLUE, opacity=0.75, x2Offset=-0.5)
    return bars.encode(
        x=x, x2="high:Q", y=y, y2=alt.datum(0), tooltip=[alt.Tooltip(f"{count}:Q", format=",")]
    ).properties(height=height)
