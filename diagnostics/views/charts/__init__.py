"""One style, and the chart shapes that several sections share.

Field names are fixed. Users' text goes only into values and titles. A field is given as a
channel, such as alt.X("loss:Q"): a bare string takes Altair several milliseconds to place.
"""

from diagnostics.views.charts.axes import loss_axis, reference_lines
from diagnostics.views.charts.bars import bar_text, plain_histogram, ranked_bars, waterfall
from diagnostics.views.charts.names import name_axis
from diagnostics.views.charts.spec import chart_spec
from diagnostics.views.charts.style import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    ORANGE,
    RED,
    SERIES,
    SHORT_COUNT,
    colours,
    series_colours,
)

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "HEIGHT",
    "ORANGE",
    "RED",
    "SERIES",
    "SHORT_COUNT",
    "bar_text",
    "chart_spec",
    "colours",
    "loss_axis",
    "name_axis",
    "plain_histogram",
    "ranked_bars",
    "reference_lines",
    "series_colours",
    "waterfall",
]
