"""The axis of a chart that has a line for each name, laid out so that it reads on a phone."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from diagnostics.text import visible
from diagnostics.views.lazy_altair import Chart, alt

# In characters.
_LONGEST_BESIDE = 14  # a longer name beside the bars would take over a third of a phone's width
_LONGEST_ABOVE = 50  # these fit across a phone
_MOST_TEXT_LINES = 3

# In pixels.
_MARK_HEIGHT = 18
_GAP = 8
_TEXT_LINE_HEIGHT = 14

_LINE_END = " \N{INVISIBLE SEPARATOR}"  # a tooltip shows it as a space


class NameAxis(NamedTuple):
    """`names` go in the field "name", which `y` encodes. `height` is that of all their lines."""

    names: list[str]
    y: Chart
    height: int


def name_axis(names: Sequence[str]) -> NameAxis:
    """Short names stand beside their marks. Long ones stand above, wrapped if need be."""
    names = list(map(visible, names))
    plain = {"ticks": False, "domain": False, "labelOverlap": False, "grid": False}
    if max(map(len, names), default=0) <= _LONGEST_BESIDE:
        written = _distinct(names)
        axis = alt.Axis(labelPadding=6, labelLimit=0, **plain)
        y = alt.Y("name:N", sort=written, title=None, axis=axis)
        return NameAxis(written, y, (_MARK_HEIGHT + _GAP) * len(names))

    wrapped = [_wrapped(name) for name in names]
    text_height = _TEXT_LINE_HEIGHT * max(map(len, wrapped))
    written = _distinct([_LINE_END.join(lines) for lines in wrapped])
    lines = f"split(datum.label, '{_LINE_END}')"
    axis = alt.Axis(
        labelExpr=lines,
        labelAlign="left",
        labelBaseline="top",
        labelPadding=0,
        labelLimit=0,
        labelLineHeight=_TEXT_LINE_HEIGHT,
        labelOffset=alt.ExprRef(f"-{_MARK_HEIGHT / 2} - {_TEXT_LINE_HEIGHT} * length({lines})"),
        **plain,
    )
    step = text_height + _MARK_HEIGHT + _GAP
    room_for_text = text_height / step
    scale = alt.Scale(type="band", paddingInner=room_for_text, paddingOuter=room_for_text, align=1)
    y = alt.Y("name:N", sort=written, title=None, axis=axis, scale=scale)
    return NameAxis(written, y, step * len(names))


def _wrapped(name: str) -> list[str]:
    lines = textwrap.wrap(
        name, _LONGEST_ABOVE, max_lines=_MOST_TEXT_LINES, placeholder="…", break_on_hyphens=False
    )
    return lines or [""]


def _distinct(names: Sequence[str]) -> list[str]:
    """Two names that read alike would share a line."""
    written: list[str] = []
    for name in names:
        while name in written:
            name += "\N{ZERO WIDTH SPACE}"
        written.append(name)
    return written
