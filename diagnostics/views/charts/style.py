"""The colours and sizes of every chart."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from diagnostics.views.lazy_altair import Chart, alt

# From the Okabe-Ito palette, in tones that hold up on white and on near-black.
BLUE = "#2f86c9"
ORANGE = "#e0821f"
GREEN = "#1fa27f"
GREY = "#848a94"
RED = "#c4501b"
SERIES = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#b8a400", RED, "#8f7fd6", GREY)

HEIGHT = 280  # pixels
SHORT_COUNT = "format(datum.value, '~s')"  # a Vega expression that labels 12,000 as 12k


def colours(field: str, palette: Mapping[str, str], *, legend: bool = True) -> Chart:
    """A colour encoding. `palette` gives the colour of each value of the field."""
    scale = alt.Scale(domain=list(palette), range=list(palette.values()))
    if not legend:
        return alt.Color(f"{field}:N", scale=scale, legend=None)
    below = alt.Legend(title=None, orient="bottom", labelLimit=220, columns=4, offset=6)
    return alt.Color(f"{field}:N", scale=scale, legend=below)


def series_colours(names: Sequence[str]) -> Chart:
    """A colour for each of these values of the field "run"."""
    palette = dict(zip(names, cycle(SERIES)))
    colour = colours("run", palette)
    colour["legend"].columns = 1  # names may be long
    colour["legend"].labelLimit = 280
    return colour
