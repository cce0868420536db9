"""Reliability diagrams."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.calibration.reliability import Diagram
from diagnostics.maths.links import log_odds
from diagnostics.views.charts import BLUE, GREY, plain_histogram, series_colours
from diagnostics.views.lazy_altair import Chart, alt

_TICKS = np.array([1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999])


def _placed(diagram: Diagram, frame: pd.DataFrame) -> pd.DataFrame:
    """Probabilities as positions on the diagram's axes."""
    if not diagram.logit_axis:
        return frame
    moved = frame.filter(["predicted", "observed", "low", "high"])
    return frame.assign(
        **{str(name): log_odds(moved[name].clip(*diagram.limits).to_numpy()) for name in moved}
    )


def _axis(diagram: Diagram, channel: Chart, field: str, title: str | None, **more: object) -> Chart:
    domain, ticks = list(diagram.limits), {"format": "%", "tickCount": 5}
    if diagram.logit_axis:
        domain = log_odds(np.array(domain)).tolist()
        values = [tick for tick in log_odds(_TICKS).tolist() if domain[0] <= tick <= domain[1]]
        ticks = {
            "labelExpr": "format(1 / (1 + exp(-datum.value)), '.3~%')",
            **({"values": values} if len(values) > 1 else {"tickCount": 4}),
        }
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    return channel(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(**ticks, **more))


def _frame(diagram: Diagram, title: str | None) -> tuple[Chart, Chart, Chart]:
    """The axes, and the diagonal."""
    x = _axis(diagram, alt.X, "predicted", title)
    y = partial(_axis, diagram, alt.Y, title="Observed frequency", minExtent=54)
    ends = _placed(diagram, pd.DataFrame({"predicted": diagram.limits, "observed": diagram.limits}))
    return (
        x,
        y,
        alt.Chart(ends)
        .mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
        .encode(x=x, y=y("observed")),
    )


def reliability(diagram: Diagram, title: str | None = None, height: int = 340) -> Chart:
    x, y, diagonal = _frame(diagram, title)
    band = alt.Chart(_placed(diagram, diagram.band)).encode(x=x, y=y("low"), y2="high:Q")
    curve = diagram.curve.assign(said=diagram.curve.predicted, seen=diagram.curve.observed)
    points = alt.Chart(_placed(diagram, curve.reset_index(names="order"))).encode(
        x=x, y=y("observed")
    )
    tips = [
        alt.Tooltip("said:Q", title="predicted", format=".3~%"),
        alt.Tooltip("seen:Q", title="observed", format=".3~%"),
    ]
    lone = len(diagram.band) < 2
    layers = [
        band.mark_rule(color=GREY, opacity=0.3, strokeWidth=14)
        if lone
        else band.mark_area(color=GREY, opacity=0.22),
        diagonal,
        points.mark_line(color=BLUE, strokeWidth=2).encode(order="order:Q"),
    ]
    if diagram.method == "binned":
        size = alt.Size("rows:Q", scale=alt.Scale(type="sqrt", range=[20, 150]), legend=None)
        dots = points.mark_point(color=BLUE, filled=True, opacity=1)
        layers.append(dots.encode(size=size, tooltip=[*tips, alt.Tooltip("rows:Q", format=",")]))
    elif lone:
        layers.append(points.mark_point(color=BLUE, filled=True, opacity=1, size=80))
    return alt.layer(*layers).properties(height=height)


def predictions(diagram: Diagram, title: str) -> Chart:
    return plain_histogram(
        _placed(diagram, diagram.counts),
        _axis(diagram, alt.X, "low", title, grid=False),
        "rows",
        130,
    )


def overlaid(diagrams: Mapping[str, Diagram]) -> Chart:
    x, y, diagonal = _frame(next(iter(diagrams.values())), "Predicted probability")
    curves = pd.concat([diagram.curve.assign(run=name) for name, diagram in diagrams.items()])
    lines = (
        alt.Chart(curves)
        .mark_line(strokeWidth=2)
        .encode(x=x, y=y("observed"), color=series_colours(list(diagrams)), tooltip=["run:N"])
    )
    return alt.layer(diagonal, lines).properties(height=360)
