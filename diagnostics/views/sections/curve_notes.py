"""What is written on a chart of curves: the levels beside it, and the findings above it."""

from collections.abc import Sequence

import pandas as pd

from diagnostics.checks.curve import CurveResult, Level
from diagnostics.text import number
from diagnostics.views.charts import GREY, ORANGE, RED
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.sections.curve_points import Range

_LINE_HEIGHT = 15  # pixels
_MOST_MARKS = 200
_COLOUR_OF_SEVERITY = {"note": GREY, "warn": ORANGE, "fail": RED}


def levels(shown: Sequence[Level], losses: Range, y: Chart, height: int) -> list[Chart]:
    """A dashed line for each level. Its label stands to the right, below any that it would hit."""
    rows = []
    free_from = 0.0
    for level in sorted(shown, key=lambda level: -level.loss):
        top = max(height * (1 - losses.share_below(level.loss)), free_from)
        text = f"{level.name}\n{number(level.loss, 3)}"
        rows.append({"loss": level.loss, "top": top, "text": text})
        free_from = top + 2 * _LINE_HEIGHT
    if not rows:
        return []
    base = alt.Chart(pd.DataFrame(rows))
    rules = base.mark_rule(color=GREY, strokeDash=[4, 3]).encode(y=y)
    labels = base.mark_text(color=GREY, align="left", dx=6, dy=-6, fontSize=12, lineBreak="\n")
    top_edge = alt.Y("top:Q", scale=None, axis=None)
    return [rules, labels.encode(x=alt.value("width"), y=top_edge, text=alt.Text("text:N"))]


def marked(result: CurveResult, ends: tuple[float, float], x: Chart) -> list[Chart]:
    """A line at each mark, and a shade over those that last. The first of a kind is labelled."""
    marks = _visible_marks(result, ends)
    if marks.empty:
        return []
    base = alt.Chart(marks).encode(x=x, tooltip=[alt.Tooltip("title:N", title=" "), "step:Q"])
    shades = base.mark_rect(opacity=0.07).encode(
        x2=alt.X2("until:Q"), fill=alt.Fill("colour:N", scale=None)
    )
    stroke = alt.Stroke("colour:N", scale=None)
    lines = base.mark_rule(opacity=0.6).encode(stroke=stroke)
    layers = [shades, lines]

    firsts = marks.drop_duplicates("text").sort_values("step")
    is_on_the_left = firsts.step <= sum(ends) / 2
    # A label points inwards, so the line nearest to each edge is the tallest.
    inward = firsts[is_on_the_left][::-1]
    outward = firsts[~is_on_the_left]
    lanes_taken = 0
    for side, align, dx in ((inward, "left", 4), (outward, "right", -4)):
        if side.empty:
            continue
        lanes = range(lanes_taken + 1, lanes_taken + len(side) + 1)
        lanes_taken += len(side)
        placed = alt.Chart(side.assign(top=[-_LINE_HEIGHT * lane - 4 for lane in lanes]))
        placed = placed.encode(x=x, y=alt.Y("top:Q", scale=None, axis=None))
        layers.append(placed.mark_rule(opacity=0.6).encode(y2=alt.value(0), stroke=stroke))
        text = placed.mark_text(align=align, dx=dx, baseline="top", fontSize=12, fontWeight="bold")
        layers.append(text.encode(text=alt.Text("text:N"), fill=alt.Fill("colour:N", scale=None)))
    return layers


def _visible_marks(result: CurveResult, ends: tuple[float, float]) -> pd.DataFrame:
    findings = {finding.code: finding for finding in result.findings}
    first, last = ends
    rows = []
    for mark in result.marks:
        until = mark.step if mark.until is None else mark.until
        if mark.step > last or until < first:
            continue
        finding = findings[mark.code]
        rows.append(
            {
                "step": max(mark.step, first),
                "until": min(until, last),
                "text": mark.code.replace("-", " "),
                "title": finding.title,
                "colour": _COLOUR_OF_SEVERITY[finding.severity],
            }
        )
    frame = pd.DataFrame(rows)
    if frame.empty:
        return frame
    return frame.groupby("text", sort=False).head(_MOST_MARKS)
