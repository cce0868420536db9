"""Reliability diagrams: how often things happen, against how likely they were said to be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import CalibrationResult, Diagram
from diagnostics.maths.links import log_odds
from diagnostics.views.charts import BLUE, GREY, plain_histogram, series_colours
from diagnostics.views.lazy_altair import Chart, alt

_PROBABILITY_TITLE = "Predicted probability"
_PROBABILITY_COLUMNS = ["predicted", "observed", "low", "high"]
_LOGIT_TICKS = log_odds(
    np.array([1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999])
)
_LOGIT_AS_PERCENT = "format(1 / (1 + exp(-datum.value)), '.3~%')"
# In pixels.
_Y_AXIS_WIDTH = 54  # as the histogram's, so that the two line up
_HISTOGRAM_HEIGHT = 130

_RARE = 0.05  # on plain axes, the forecasts of an outcome this rare crowd into one corner


def has_rare_events(result: CalibrationResult) -> bool:
    """Whether its diagram is best drawn on the logit axis."""
    if result.target_spec.is_top_label:
        return False
    rate = float(result.pools.observed.sum() / result.pools.total_weight)
    return min(rate, 1 - rate) < _RARE


def axis_title(result: CalibrationResult) -> str:
    """What the horizontal axis shows for this result's target."""
    if result.target_spec.is_top_label:
        return "Confidence in the top label"
    return _PROBABILITY_TITLE


def reliability(diagram: Diagram, title: str | None = None) -> Chart:
    """The curve over its band and the diagonal. `title` is that of the horizontal axis."""
    # The tooltips need the probabilities themselves, whatever the axes show.
    curve = diagram.curve.assign(said=diagram.curve.predicted, seen=diagram.curve.observed)
    points = alt.Chart(_placed(diagram, curve.reset_index(names="order")))
    points = points.encode(x=_x(diagram, title), y=_y(diagram, "observed"))
    line = points.mark_line(color=BLUE, strokeWidth=2).encode(order=alt.Order("order:Q"))

    layers = [_band(diagram, title), _diagonal(diagram, title), line]
    if diagram.method == "binned":
        layers.append(_dots_by_size(points))
    elif _is_one_point(diagram):
        layers.append(points.mark_point(color=BLUE, filled=True, opacity=1, size=80))
    return _square(layers)


def predictions(diagram: Diagram, title: str) -> Chart:
    """The histogram of the probabilities, to stand under the diagram."""
    x = _channel(diagram, alt.X, "low", title, grid=False)
    return plain_histogram(_placed(diagram, diagram.counts), x, "rows", _HISTOGRAM_HEIGHT)


def overlaid(diagrams: Mapping[str, Diagram]) -> Chart:
    """The curves of several runs, by name, on one pair of axes that holds them all."""
    ends = [end for diagram in diagrams.values() for end in diagram.limits]
    axes = replace(next(iter(diagrams.values())), limits=(min(ends), max(ends)))
    curves = pd.concat([diagram.curve.assign(run=name) for name, diagram in diagrams.items()])
    lines = alt.Chart(_placed(axes, curves)).mark_line(strokeWidth=2)
    lines = lines.encode(
        x=_x(axes, _PROBABILITY_TITLE),
        y=_y(axes, "observed"),
        color=series_colours(list(diagrams)),
        tooltip=["run:N"],
    )
    diagonal = _diagonal(axes, _PROBABILITY_TITLE)
    return _square([diagonal, lines])


def _square(layers: list[Chart]) -> Chart:
    """The plot is as high as it is wide, at any width, so that the diagonal is at 45 degrees."""
    as_wide = alt.param(name="height", expr="width")
    fitting = alt.AutoSizeParams(type="fit-x", contains="padding", resize=True)
    return alt.layer(*layers).properties(params=[as_wide.param], autosize=fitting)


# Layers


def _is_one_point(diagram: Diagram) -> bool:
    """A line or an area through one point would be invisible."""
    return len(diagram.band) < 2


def _band(diagram: Diagram, title: str | None) -> Chart:
    band = alt.Chart(_placed(diagram, diagram.band))
    band = band.encode(x=_x(diagram, title), y=_y(diagram, "low"), y2=alt.Y2("high:Q"))
    if _is_one_point(diagram):
        return band.mark_rule(color=GREY, opacity=0.3, strokeWidth=14)
    return band.mark_area(color=GREY, opacity=0.22)


def _diagonal(diagram: Diagram, title: str | None) -> Chart:
    ends = pd.DataFrame({"predicted": diagram.limits, "observed": diagram.limits})
    line = alt.Chart(_placed(diagram, ends)).mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
    return line.encode(x=_x(diagram, title), y=_y(diagram, "observed"))


def _dots_by_size(points: Chart) -> Chart:
    return points.mark_point(color=BLUE, filled=True, opacity=1).encode(
        size=alt.Size("rows:Q", scale=alt.Scale(type="sqrt", range=[20, 150]), legend=None),
        tooltip=[
            alt.Tooltip("said:Q", title="predicted", format=".3~%"),
            alt.Tooltip("seen:Q", title="observed", format=".3~%"),
            alt.Tooltip("rows:Q", format=","),
        ],
    )


# Axes


def _placed(diagram: Diagram, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its probabilities as positions on the diagram's axes."""
    if not diagram.logit_axis:
        return frame
    placed = frame.copy()
    for name in frame.columns.intersection(_PROBABILITY_COLUMNS):
        within_axes = frame[name].clip(*diagram.limits)
        placed[name] = log_odds(within_axes.to_numpy())
    return placed


def _x(diagram: Diagram, title: str | None) -> Chart:
    return _channel(diagram, alt.X, "predicted", title)


def _y(diagram: Diagram, field: str) -> Chart:
    return _channel(diagram, alt.Y, field, "Observed frequency", minExtent=_Y_AXIS_WIDTH)


def _channel(
    diagram: Diagram, channel: Chart, field: str, title: str | None, **axis_options: object
) -> Chart:
    """`alt.X` or `alt.Y` for a field of probabilities, labelled in percent."""
    if diagram.logit_axis:
        low, high = log_odds(np.array(diagram.limits)).tolist()
        ticks = _logit_ticks(low, high)
    else:
        low, high = diagram.limits
        ticks = {"format": "%", "tickCount": 5}
    scale = alt.Scale(domain=[low, high], nice=False, zero=False)
    return channel(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(**ticks, **axis_options))


def _logit_ticks(low: float, high: float) -> dict[str, Any]:
    """Ticks at round probabilities, if the axis is long enough to have several."""
    is_on_axis = np.clip(_LOGIT_TICKS, low, high) == _LOGIT_TICKS
    values = _LOGIT_TICKS[is_on_axis].tolist()
    if len(values) < 2:
        return {"labelExpr": _LOGIT_AS_PERCENT, "tickCount": 4}
    return {"labelExpr": _LOGIT_AS_PERCENT, "values": values}
