"""Charts of one model's loss, from checkpoint to checkpoint."""

import pandas as pd

from diagnostics.checks.compare import Checkpoints
from diagnostics.views.charts import BLUE, GREY, ORANGE, colours
from diagnostics.views.lazy_altair import Chart, alt

_HEIGHT = 340  # pixels, with the legend
_MOST_POINTS = 30  # more would hide the line
_LEAST_LOSS_DRAWN = 1e-4  # a log axis has no 0, and smaller losses add nothing to the mean
_BANDS = {"10th to 90th": ("10", "90"), "25th to 75th": ("25", "75")}
_LINES = {"median": "50", "99th": "99"}
_BAND_COLOURS = {
    "median": BLUE,
    "25th to 75th": f"{BLUE}70",
    "10th to 90th": f"{BLUE}38",
    "99th": ORANGE,
}


def mean_losses(result: Checkpoints) -> Chart:
    """The loss at each checkpoint, as it is and recalibrated."""
    frame = _frame(result)
    series = {"as it is": frame.clipped_loss}
    if result.recalibrated_by:
        series["recalibrated"] = frame.recalibrated_loss
    lines = [frame[["x", "run"]].assign(series=name, loss=loss) for name, loss in series.items()]
    base = alt.Chart(pd.concat(lines)).encode(
        x=_x(result, frame),
        y=alt.Y("loss:Q", title=f"Mean loss ({result.unit})", scale=alt.Scale(zero=False)),
        color=colours("series", {"as it is": ORANGE, "recalibrated": BLUE}, legend=len(series) > 1),
    )
    points = base.mark_circle(size=40, opacity=int(len(frame) <= _MOST_POINTS)).encode(
        tooltip=["run:N", "series:N", alt.Tooltip("loss:Q", format=".4~g")]
    )
    layers = [base.mark_line(strokeWidth=2), points, *_best_mark(result, frame)]
    return alt.layer(*layers).properties(height=_HEIGHT)


def percentile_bands(result: Checkpoints) -> Chart:
    """Bands that hold the middle rows' losses, with the median and the tail as lines."""
    frame = _frame(result)
    percentiles = pd.DataFrame(list(frame.percentiles)).clip(lower=_LEAST_LOSS_DRAWN)
    places = frame[["x", "run"]]
    bands = []
    for name, (low, high) in _BANDS.items():
        bands.append(places.assign(series=name, loss=percentiles[low], high=percentiles[high]))
    lines = [places.assign(series=name, loss=percentiles[key]) for name, key in _LINES.items()]

    is_cut = (percentiles == _LEAST_LOSS_DRAWN).any(axis=None)
    lowest_label = f"datum.value <= {_LEAST_LOSS_DRAWN} ? '≤ ' : ''" if is_cut else "''"
    axis = alt.Axis(labelExpr=f"({lowest_label}) + datum.label", format="~g", tickCount=4)
    colour = colours("series", _BAND_COLOURS)
    colour["legend"].columns = 2
    colour["legend"].symbolOpacity = 1
    shared = {
        "x": _x(result, frame),
        "y": alt.Y(
            "loss:Q",
            title=f"Loss ({result.unit}, log scale)",
            scale=alt.Scale(type="log", nice=False),
            axis=axis,
        ),
        "color": colour,
    }
    areas = alt.Chart(pd.concat(bands)).mark_area(opacity=1).encode(y2=alt.Y2("high:Q"), **shared)
    curves = alt.Chart(pd.concat(lines)).mark_line(strokeWidth=2).encode(**shared)
    return alt.layer(areas, curves, *_best_mark(result, frame)).properties(height=_HEIGHT)


def _frame(result: Checkpoints) -> pd.DataFrame:
    """The checkpoints' figures, with each one's place on the axis as `x`."""
    frame = pd.DataFrame(result.checkpoints)
    if frame.number.isna().any():
        return frame.assign(x=frame.index + 1)
    return frame.assign(x=frame.number)


def _x(result: Checkpoints, frame: pd.DataFrame) -> Chart:
    title = result.ordered_by.capitalize()
    if frame.number.isna().any():
        title = "Checkpoint, counted from 1"
    axis = alt.Axis(format=",~f", tickCount=5, grid=False, labelOverlap="greedy")
    if (frame.x % 1 == 0).all():
        axis.tickMinStep = 1
    return alt.X("x:Q", title=title, axis=axis, scale=alt.Scale(zero=False, nice=False))


def _best_mark(result: Checkpoints, frame: pd.DataFrame) -> list[Chart]:
    """A labelled line at the best checkpoint. The label points to the side with more room."""
    best = frame.loc[frame.run == result.best, ["x"]]
    is_late = best.x.iloc[0] > (frame.x.min() + frame.x.max()) / 2
    base = alt.Chart(best).encode(x=alt.X("x:Q"))
    label = base.mark_text(
        text="lowest loss",
        color=GREY,
        fontSize=12,
        baseline="bottom",
        align="right" if is_late else "left",
    )
    return [base.mark_rule(color=GREY, strokeDash=[4, 3]), label.encode(y=alt.value(-3))]
