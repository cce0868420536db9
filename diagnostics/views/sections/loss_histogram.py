"""The histogram of the rows' losses, with what the model expects, baselines and infinite losses."""

import math

import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter
from diagnostics.views.charts import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    ORANGE,
    RED,
    SHORT_COUNT,
    colours,
    reference_lines,
)
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.sections.loss_axis import LossAxis, brush_for, placed_bars

_MOST_TIMES_TALLER = 150  # the tallest bar against the shortest, so that one row still shows
_PICKED_OPACITY = 0.2
_EXPECTED = "expected"


def histogram(result: LossResult, log: bool = True, chosen: RowFilter | None = None) -> Chart:
    """Right rows stacked on wrong ones.

    With `chosen`, whose losses are marked at first, it can be used: a drag makes the selection
    "brush", and a click picks a bar's key.
    """
    axis = LossAxis.of(result, log)
    bars = placed_bars(result, axis)
    right, wrong = _outcome_names(result)
    has_scores = result.run.head.has_scores
    palette = {right: BLUE, wrong: ORANGE} if has_scores else {right: BLUE}
    expected = result.expected_histogram(log=log)
    if expected is not None:
        palette[_EXPECTED] = GREEN
    if result.infinite_rows:
        palette["infinite"] = RED

    frame = _rectangles(bars, right, wrong)
    counts = alt.Axis(labelExpr=SHORT_COUNT, tickCount=4, tickMinStep=1)
    rectangles = alt.Chart(frame).mark_rect(x2Offset=-1)
    stacks = rectangles.encode(
        x=axis.encoding("low", result.unit),
        x2=alt.X2("high:Q"),
        y=alt.Y("top:Q", title="Rows", axis=counts),
        y2=alt.Y2("bottom:Q"),
        color=colours("outcome", palette, legend=has_scores),
    )
    layers = [stacks]
    if expected is not None:
        layers.append(_outline(expected, axis, palette))
    if result.infinite_rows:
        layers.append(_infinite_label(frame.tail(1), result.infinite_rows))
    layers += reference_lines(_references(result), "low", axis.low, axis.high, log)
    layers.append(_targets(bars, right if has_scores else None, chosen))
    return alt.layer(*layers).properties(height=HEIGHT + 70)


def _outcome_names(result: LossResult) -> tuple[str, str]:
    """What the legend calls right rows, and wrong ones."""
    if result.run.head.is_multilabel:
        return "all labels right", "some label wrong"
    if not result.run.head.has_scores:
        return "finite", ""
    return "right", "wrong"


def _rectangles(bars: pd.DataFrame, right: str, wrong: str) -> pd.DataFrame:
    """A row for each rectangle that is drawn. That of the infinite losses comes last."""
    places = bars[["low", "high"]]
    below = places.assign(outcome=wrong, rows=bars.wrong, bottom=0)
    above = places.assign(outcome=right, rows=bars.right, bottom=bars.wrong)
    infinite = places.assign(outcome="infinite", rows=bars.infinite, bottom=0)
    frame = pd.concat([below, above, infinite], ignore_index=True)
    frame = frame[frame.rows > 0]
    tops = frame.bottom + frame.rows
    return frame.assign(top=tops.clip(lower=tops.max() / _MOST_TIMES_TALLER))


def _targets(bars: pd.DataFrame, right: str | None, chosen: RowFilter | None) -> Chart:
    """An unseen column over each bar, so that a bar of one row is as easy to point at as any."""
    rows = bars.right + bars.wrong + bars.infinite
    frame = bars[["low", "high", "range", "right"]].assign(key=bars.index, rows=rows)
    tooltip = [
        alt.Tooltip("range:N", title="loss"),
        alt.Tooltip("rows:Q", format=","),
    ]
    if right is not None:
        tooltip.append(alt.Tooltip("right:Q", title=right, format=","))
    columns = alt.Chart(frame).encode(x=alt.X("low:Q"), x2=alt.X2("high:Q"), tooltip=tooltip)
    if chosen is None:
        return columns.mark_rect(opacity=0)

    pick = alt.selection_point("pick", fields=["key"], toggle=False, empty=False)
    brush = alt.selection_interval("brush", encodings=["x"], zoom=False, translate=False)
    if ends := brush_for(bars, chosen):
        brush.param.value = {"x": ends}
    opacity = alt.when(pick).then(alt.value(_PICKED_OPACITY)).otherwise(alt.value(0))
    marked = columns.mark_rect(color=GREY, cursor="pointer").encode(opacity=opacity)
    return marked.add_params(brush, pick)


def _outline(expected: pd.DataFrame, axis: LossAxis, palette: dict[str, str]) -> Chart:
    """The bars that the model's own probabilities predict, as a line of steps."""
    last_end = expected.assign(low=expected.high).tail(1)
    steps = pd.concat([expected, last_end])[["low", "expected"]]
    if axis.zero_name:  # its bar gets a piece of line of its own
        rows = steps.expected.iloc[0]
        start, end = axis.zero_bar
        in_the_gap = math.sqrt(end * axis.low)
        piece = pd.DataFrame({"low": [start, end, in_the_gap], "expected": [rows, rows, math.nan]})
        steps = pd.concat([piece, steps.iloc[1:]])
    line = alt.Chart(steps.assign(outcome=_EXPECTED))
    stepped = line.mark_line(interpolate="step-after", strokeWidth=2)
    return stepped.encode(
        x=alt.X("low:Q"), y=alt.Y("expected:Q"), color=colours("outcome", palette)
    )


def _infinite_label(bar: pd.DataFrame, rows: int) -> Chart:
    label = alt.Chart(bar.assign(text=f"∞: {rows:,}"))
    text = label.mark_text(align="right", dy=-9, color=RED, fontWeight="bold", fontSize=12)
    return text.encode(x=alt.X("high:Q"), y=alt.Y("top:Q"), text=alt.Text("text:N"))


def _references(result: LossResult) -> dict[str, float]:
    mean_name = "finite mean" if result.infinite_rows else "mean"
    references = {
        mean_name: result.finite_loss or None,
        "class prior": result.prior_loss if result.shows_prior else None,
        "uniform guess": result.uniform_loss,
    }
    return {name: loss for name, loss in references.items() if loss is not None}
