"""The overview, as a section: one picture of where the loss stands."""

from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.ladder import Rung
from diagnostics.checks.overview import Overview
from diagnostics.text import number
from diagnostics.views.charts import BLUE, GREEN, GREY, RED
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.section import Panel, Section, Table

_COLOUR_OF_ROLE = {"baseline": GREY, "model": BLUE, "remedy": GREEN}
_MOST_TIMES_LONGER = 8  # than the other bars: a loss beyond that is cut off, or they would vanish
_ROOM_FOR_TEXT = 1.25  # times the longest bar
# In pixels.
_BAR_HEIGHT = 34
_AXIS_HEIGHT = 62


def overview_section(summary: Overview) -> Section:
    """What the overview shows beside its findings."""
    panels = {"ladder": partial(_ladder, summary)}
    return Section("Overview", summary, panels=panels, in_text=["ladder"])


def _ladder(summary: Overview) -> Panel | None:
    rungs = summary.ladder
    if not rungs:
        return None
    frame = pd.DataFrame(rungs, columns=Rung._fields)
    caption = "Lower is better." if summary.trained else "A start should be near a baseline."
    if (frame.role == "remedy").any():
        caption += " Green is what a remedy would leave."
    table = frame[["name", "loss"]].rename(columns={"name": "", "loss": f"loss ({summary.unit})"})
    chart = partial(_bars, frame, summary.unit)
    return Panel("Where the loss stands", caption, [chart], table=lambda: Table(table))


def _bars(frame: pd.DataFrame, unit: str) -> Chart:
    longest_other = frame.loss[frame.role != "model"].max()
    limit = _MOST_TIMES_LONGER * longest_other
    is_cut = frame.loss > limit
    drawn = pd.DataFrame(
        {
            "name": frame.name,
            "length": np.where(is_cut, 2 * longest_other, frame.loss),
            "text": [_text(*pair) for pair in zip(frame.loss, is_cut, strict=True)],
            "colour": np.where(is_cut, RED, frame.role.map(_COLOUR_OF_ROLE)),
        }
    )
    names = alt.Axis(ticks=False, domain=False, labelLimit=190, labelFontSize=13, labelPadding=8)
    scale = alt.Scale(domain=[0, drawn.length.max() * _ROOM_FOR_TEXT], nice=False)
    losses = alt.Axis(tickCount=4, grid=False, labels=not is_cut.any(), ticks=not is_cut.any())
    base = alt.Chart(drawn).encode(
        x=alt.X("length:Q", title=f"Loss ({unit})", scale=scale, axis=losses),
        y=alt.Y("name:N", sort=list(drawn.name), title=None, axis=names),
    )
    bars = base.mark_bar(height={"band": 0.66}, cornerRadiusEnd=3)
    texts = base.mark_text(align="left", dx=6, color=GREY, fontSize=13, fontWeight="bold")
    chart = bars.encode(color=alt.Color("colour:N", scale=None)) + texts.encode(
        text=alt.Text("text:N")
    )
    return chart.properties(height=_BAR_HEIGHT * len(drawn) + _AXIS_HEIGHT)


def _text(loss: float, is_cut: bool) -> str:
    return f"→ {number(loss, 3)}" if is_cut else number(loss, 3)
