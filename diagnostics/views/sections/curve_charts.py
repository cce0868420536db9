"""Training curves against their levels, with each finding marked at its step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diagnostics.checks.curve import CurveResult, Level
from diagnostics.maths.information import per_nat
from diagnostics.runs.curve import WORD_OF_ROLE, Series
from diagnostics.text import told_apart
from diagnostics.views.charts import BLUE, GREY, ORANGE, RED, colours, series_colours
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.sections import curve_notes
from diagnostics.views.sections.curve_points import (
    Range,
    extremes,
    is_worth_smoothing,
    range_for,
    spaced_steps,
    trend,
)

_HEIGHT = 340  # pixels, of the plot alone
_STRETCHES = 400  # about one for every two pixels
_POINTS_IN_AN_OVERLAY = 4000  # of all runs together, so that a page stays under 1 MB
_MOST_DOTS = 60  # a shorter series shows each point
_MOST_ABANDONED = 20  # the last ones
_FAINT = 0.3

_ABANDONED = "before a restart"
_COLOURS = {"training": BLUE, "validation": ORANGE, _ABANDONED: GREY}


@dataclass(frozen=True)
class View:
    """How curves are drawn. `log` is chosen for them unless given, and `steps` are the ends."""

    smooth: bool = True
    log: bool | None = None
    steps: tuple[float, float] | None = None


def curve_chart(result: CurveResult, view: View) -> Chart:
    """One run's losses, its levels and its marks."""
    curve = result.curve
    named = [(WORD_OF_ROLE[role], series) for role, series in curve.series.items()]
    abandoned = [(_ABANDONED, series) for series in curve.abandoned[-_MOST_ABANDONED:]]
    lines = _shown([*abandoned, *named], result, view)
    plot = _Plot([series for _, series in lines], result, result.levels, view)
    names = [name for name, _ in lines]
    colour = colours("run", {name: tone for name, tone in _COLOURS.items() if name in names})
    _show_as_lines(colour)
    stretches = _STRETCHES // max(1, len(abandoned) // 2)
    return plot.chart(
        [
            *curve_notes.marked(result, plot.ends, plot.x),
            *plot.lines(lines, colour, stretches),
        ]
    )


def overlay_chart(results: Sequence[CurveResult], role: str, view: View) -> Chart:
    """The "train" or the "validation" loss of each of these runs, which all have it."""
    names = told_apart([result.source for result in results])
    named = [(name, each.curve.series[role]) for name, each in zip(names, results, strict=True)]
    lines = _shown(named, results[0], view)
    shared = [level for level in results[0].levels if all(level in r.levels for r in results)]
    plot = _Plot([series for _, series in lines], results[0], shared, view)
    colour = series_colours(names)
    _show_as_lines(colour)
    stretches = min(_STRETCHES, _POINTS_IN_AN_OVERLAY // (3 * len(results)))
    return plot.chart(plot.lines(lines, colour, stretches))


def _show_as_lines(colour: Chart) -> None:
    """The legend would take after the first layer, which may be faint or dots."""
    colour["legend"].symbolOpacity = 1
    colour["legend"].symbolType = "stroke"
    colour["legend"].symbolStrokeWidth = 3


def _shown(
    named: Iterable[tuple[str, Series]], result: CurveResult, view: View
) -> list[tuple[str, Series]]:
    """The points within the view's steps and next to them, in the result's unit."""
    first, last = view.steps or (-np.inf, np.inf)
    shown = []
    for name, series in named:
        start = max(np.searchsorted(series.steps, first, side="right") - 1, 0)
        stop = np.searchsorted(series.steps, last) + 1
        losses = series.losses[start:stop] * per_nat(result.unit)
        shown.append((name, Series(series.name, series.steps[start:stop], losses)))
    return shown


class _Plot:
    """The two axes that these series need, and what is drawn on them."""

    def __init__(
        self, series: Sequence[Series], result: CurveResult, levels: Sequence[Level], view: View
    ) -> None:
        self.view = view
        self.losses = range_for(series, [level.loss for level in levels], view.log)
        self.levels = levels
        self.ends = view.steps or (
            min(float(each.steps[0]) for each in series),
            max(float(each.steps[-1]) for each in series),
        )
        self.x = _step_axis(result.curve.step_word, self.ends)
        self.y = _loss_axis(result.unit, self.losses)

    def chart(self, layers: Sequence[Chart]) -> Chart:
        """These layers over the levels."""
        levels = curve_notes.levels(self.levels, self.losses, self.y, _HEIGHT)
        size = alt.AutoSizeParams(type="fit-x", contains="padding")
        return alt.layer(*levels, *layers).properties(height=_HEIGHT, autosize=size)

    def lines(
        self, named: Sequence[tuple[str, Series]], colour: Chart, stretches: int
    ) -> list[Chart]:
        """Each series. A smoothed one keeps its logged points, drawn faintly behind it."""
        faint = []
        strong = []
        dots = []
        for place, (name, series) in enumerate(named):
            finite = series.finite()
            logged = self._points(name, place, extremes(finite, stretches))
            if self.view.smooth and is_worth_smoothing(finite):
                faint.append(logged)
                strong.append(self._points(name, place, trend(self._cut(finite), stretches)))
            else:
                strong.append(logged)
            if len(finite) <= _MOST_DOTS:
                dots.append(logged)

        def layer(frames: list[pd.DataFrame]) -> Chart:
            tooltip = [
                alt.Tooltip("run:N", title=" "),
                "step:Q",
                alt.Tooltip("logged:Q", title="loss"),
            ]
            chart = alt.Chart(pd.concat(frames))
            return chart.encode(
                x=self.x, y=self.y, color=colour, detail=alt.Detail("line:N"), tooltip=tooltip
            )

        layers = []
        if faint:
            layers.append(layer(faint).mark_line(strokeWidth=1, opacity=_FAINT, clip=True))
        if strong:
            layers.append(layer(strong).mark_line(strokeWidth=2, clip=True))
        if dots:
            layers.append(layer(dots).mark_circle(size=22, opacity=1, clip=True))
        return [*layers, *self._off_the_chart(named, stretches)]

    def _cut(self, series: Series) -> Series:
        return replace(series, losses=np.clip(series.losses, self.losses.low, self.losses.high))

    def _points(self, name: str, place: int, series: Series) -> pd.DataFrame:
        columns = {"run": name, "line": place, "step": series.steps}
        columns["loss"] = _short(self._cut(series).losses)
        columns["logged"] = _short(series.losses)
        return pd.DataFrame(columns)

    def _off_the_chart(self, named: Sequence[tuple[str, Series]], most: int) -> list[Chart]:
        """At the top edge: a cross for NaN or infinity, and an arrow for a loss beyond the axis."""
        frames = []
        for name, series in named:
            is_inside = (series.steps >= self.ends[0]) & (series.steps <= self.ends[1])
            is_finite = np.isfinite(series.losses)
            is_beyond = is_finite & (series.losses > self.losses.high)
            for what, is_so in (("NaN or infinite", ~is_finite), ("above the chart", is_beyond)):
                steps = spaced_steps(series.steps[is_so & is_inside], most // 4)
                frames.append(pd.DataFrame({"run": name, "what": what, "step": steps}))
        frames = [frame for frame in frames if len(frame)]
        if not frames:
            return []
        frame = pd.concat(frames)
        shapes = {"NaN or infinite": "cross", "above the chart": "triangle-up"}
        present = [what for what in shapes if what in frame.what.to_numpy()]
        scale = alt.Scale(domain=present, range=[shapes[what] for what in present])
        shape = alt.Shape("what:N", scale=scale, legend=alt.Legend(title=None, orient="bottom"))
        points = alt.Chart(frame).mark_point(color=RED, filled=True, size=70, opacity=1)
        return [points.encode(x=self.x, y=alt.value(0), shape=shape, tooltip=["run:N", "step:Q"])]


def _short(losses: np.ndarray) -> list[float]:
    """Five digits are all that a chart shows, and a third of the bytes."""
    return [float(f"{loss:.5g}") for loss in losses]


def _step_axis(word: str, ends: tuple[float, float]) -> Chart:
    scale = alt.Scale(domain=list(ends), nice=False, zero=False, padding=6)
    axis = alt.Axis(format=",~f", tickCount=6, grid=False, labelOverlap="greedy", labelFlush=True)
    if ends[1] - ends[0] >= 2:
        axis.tickMinStep = 1
    return alt.X("step:Q", title=word.capitalize(), scale=scale, axis=axis)


def _loss_axis(unit: str, losses: Range) -> Chart:
    domain = [losses.low, losses.high]
    axis = alt.Axis(format=".4~g", tickCount=5, labelOverlap="greedy")
    if losses.log:
        scale = alt.Scale(domain=domain, nice=False, type="log")
        return alt.Y("loss:Q", title=f"Loss ({unit}, log scale)", scale=scale, axis=axis)
    scale = alt.Scale(domain=domain, nice=False, zero=False)
    return alt.Y("loss:Q", title=f"Loss ({unit})", scale=scale, axis=axis)
