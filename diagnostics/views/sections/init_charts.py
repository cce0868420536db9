"""The charts of the loss at init."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diagnostics.checks.init import MOST_LOGIT_STD, Expectation, InitResult
from diagnostics.text import number
from diagnostics.views.charts import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    ORANGE,
    loss_axis,
    plain_histogram,
    reference_lines,
)
from diagnostics.views.lazy_altair import Chart, alt

# These two are multiples of the healthy band's upper end.
_INFINITE_DRAWN_AT = 3
_LOG_SCALE_FROM = 8  # on a longer linear axis, the band would be a sliver
_MARGIN_SHARE = 0.12

_LEAST_SPREAD_SHOWN = 2  # enough to see the curve bend
_SPREAD_HEADROOM = 1.25
_SPREAD_POINTS = 21

# In pixels.
_BAND_HEIGHT = 150
_MARKER_Y = 20
_MARKER_GAP = 12
_HISTOGRAM_HEIGHT = 216
_TEXT_BELOW = 10
_TEXT_ABOVE = -8


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    is_log: bool

    def is_past_middle(self, place: float) -> bool:
        return place > (self.low + self.high) / 2


def band_chart(result: InitResult) -> Chart:
    """The run's loss on one axis with the healthy band, a uniform guess and the class prior."""
    place = result.loss
    if not math.isfinite(place):
        place = _INFINITE_DRAWN_AT * result.band.high
    lines = _baselines(result.uniform_loss, result.prior_loss)
    axis = _axis_around([place, *result.band, *lines.values()], result.band.high)
    x = loss_axis("at", result.unit, axis.low, axis.high, log=axis.is_log)
    colour = BLUE if result.band.holds(result.loss) else ORANGE
    is_far_out = axis.is_log and place > result.band.high
    label = f"this run {number(result.loss)}"
    return alt.layer(
        *_healthy_band(result, x),
        *reference_lines(lines, "at", axis.low, axis.high, axis.is_log),
        *_marker(label, place, colour, x, text_on_left=axis.is_past_middle(place) or is_far_out),
    ).properties(height=_BAND_HEIGHT)


def baselines_chart(
    loss: float | None, uniform_loss: float, prior_loss: float | None, unit: str
) -> Chart:
    """The same scale from 0 and without a band, for a start that is fixed or does not exist."""
    lines = _baselines(uniform_loss, prior_loss)
    place = _drawable(loss)
    axis = _Axis(0, (1 + _MARGIN_SHARE) * max(uniform_loss, place or 0), is_log=False)
    x = loss_axis("at", unit, axis.low, axis.high, log=False)
    layers = reference_lines(lines, "at", axis.low, axis.high, log=False)
    layers[0] = layers[0].encode(x=x)  # which gives the chart its axis
    if place is not None:
        label = f"its start {number(place)}"
        layers += _marker(label, place, BLUE, x, text_on_left=axis.is_past_middle(place))
    return alt.layer(*layers).properties(height=_BAND_HEIGHT)


def _baselines(uniform_loss: float, prior_loss: float | None) -> dict[str, float]:
    if prior_loss is None:
        return {"uniform guess": uniform_loss}
    return {"uniform guess": uniform_loss, "class prior": prior_loss}


def _axis_around(losses: Sequence[float], healthy_end: float) -> _Axis:
    least = min(losses)
    most = max(losses)
    if least > 0 and most > _LOG_SCALE_FROM * healthy_end:
        return _Axis(least / 2, most * 2, is_log=True)
    margin = _MARGIN_SHARE * (most - least)
    return _Axis(max(least - margin, 0), most + margin, is_log=False)


def _healthy_band(result: InitResult, x: Chart) -> list[Chart]:
    frame = pd.DataFrame({"at": [result.band.low], "end": [result.band.high], "text": ["healthy"]})
    base = alt.Chart(frame)
    area = base.mark_rect(color=GREEN, opacity=0.18)
    text = base.mark_text(color=GREEN, align="right", dx=-4, baseline="bottom", dy=-3, fontSize=12)
    return [
        area.encode(x=x, x2=alt.X2("end:Q")),
        text.encode(x=alt.X("end:Q"), y=alt.value("height"), text=alt.Text("text:N")),
    ]


def _marker(label: str, place: float, colour: str, x: Chart, *, text_on_left: bool) -> list[Chart]:
    side = {"align": "left", "dx": _MARKER_GAP}
    if text_on_left:
        side = {"align": "right", "dx": -_MARKER_GAP}

    frame = pd.DataFrame({"at": [place], "text": [label]})
    base = alt.Chart(frame).encode(x=x, y=alt.value(_MARKER_Y))
    point = base.mark_point(color=colour, filled=True, size=180, opacity=1)
    text = base.mark_text(color=colour, fontWeight="bold", fontSize=13, **side)
    return [point, text.encode(text=alt.Text("text:N"))]


def logits_chart(result: InitResult) -> Chart:
    """A histogram of all the logits."""
    x = alt.X(
        "low:Q",
        title="Logit",
        scale=alt.Scale(zero=False, nice=False),
        axis=alt.Axis(grid=False, tickCount=5),
    )
    return plain_histogram(result.logit_histogram, x, "logits", _HISTOGRAM_HEIGHT)


def spread_chart(result: Expectation) -> Chart:
    """The expected loss and its band against the logit spread, with the loss that was seen."""
    seen = _drawable(result.loss)
    implied = result.spread_for(seen) if seen else 0.0
    widest = _SPREAD_HEADROOM * max(implied, result.logit_std or 0)
    end = float(np.ceil(np.clip(widest, _LEAST_SPREAD_SHOWN, MOST_LOGIT_STD)))
    curve = result.by_spread(np.linspace(0, end, _SPREAD_POINTS).tolist())

    x = alt.X(
        "spread:Q",
        title="Logit spread (standard deviation)",
        axis=alt.Axis(grid=False, tickCount=6),
        scale=alt.Scale(nice=False),
    )
    y = _loss_y("loss", result.unit)
    base = alt.Chart(curve).encode(x=x)
    band = base.mark_area(color=BLUE, opacity=0.15)
    layers = [
        band.encode(y=_loss_y("low", result.unit), y2=alt.Y2("high:Q")),
        base.mark_line(color=BLUE).encode(y=y),
        *_level("zero logits", curve.loss[0], y, colour=GREY, dy=_TEXT_BELOW, on_left=False),
    ]
    if seen is not None:
        on_left = implied >= end / 2  # away from where the curve crosses it
        layers += _level("yours", seen, y, colour=ORANGE, dy=_TEXT_ABOVE, on_left=on_left)
    if implied > 0:
        crossing = alt.Chart(pd.DataFrame({"spread": [min(implied, end)], "loss": [seen]}))
        point = crossing.mark_point(color=ORANGE, filled=True, size=110, opacity=1)
        layers.append(point.encode(x=x, y=y))
    return alt.layer(*layers).properties(height=HEIGHT)


def _drawable(loss: float | None) -> float | None:
    if loss is None or loss < 0 or not math.isfinite(loss):
        return None
    return loss


def _loss_y(field: str, unit: str) -> Chart:
    return alt.Y(
        f"{field}:Q",
        title=f"Loss ({unit})",
        scale=alt.Scale(zero=False),
        axis=alt.Axis(tickCount=5),
    )


def _level(name: str, loss: float, y: Chart, *, colour: str, dy: int, on_left: bool) -> list[Chart]:
    """A dashed horizontal line, with its name and loss at one end."""
    frame = pd.DataFrame({"loss": [loss], "text": [f"{name} {number(loss)}"]})
    base = alt.Chart(frame).encode(y=y)
    if on_left:
        side = {"align": "left", "dx": 4}
        x = alt.value(0)
    else:
        side = {"align": "right", "dx": 0}
        x = alt.value("width")
    line = base.mark_rule(color=colour, strokeDash=[4, 3])
    text = base.mark_text(color=colour, dy=dy, fontSize=12, **side)
    return [line, text.encode(x=x, text=alt.Text("text:N"))]
