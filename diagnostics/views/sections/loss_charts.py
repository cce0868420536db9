"""Charts of where the loss comes from."""

import numpy as np
import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.text import counted, number, percent, told_apart
from diagnostics.views.charts import BLUE, GREY, HEIGHT, ORANGE, bar_text, ranked_bars
from diagnostics.views.lazy_altair import Chart, alt

MOST_BARS = 12
_ROOM_FOR_CONFUSIONS = 6  # this many are drawn even beside a shorter chart of the classes
_LONGEST_NAME = 60  # characters: a pair of them fits in the three lines above a bar

# Shares of the rows, on the chart of what the worst rows carry.
_MARKED_SHARES = (0.01, 0.1)
_TICKS = (0.0001, 0.001, 0.01, 0.1, 1.0)
_CURVE_POINTS = 60


def concentration(result: LossResult) -> Chart:
    """The share of the finite loss that the worst rows carry, against their share of the rows."""
    one_row = 1 / result.rows
    least = float(np.clip(one_row, _TICKS[0], _MARKED_SHARES[-1]))
    marked_shares = [share for share in _MARKED_SHARES if share >= least]
    shares = np.union1d(np.geomspace(least, 1, _CURVE_POINTS), marked_shares)
    frame = pd.DataFrame({"rows": shares, "loss": result.grid.share_of_worst(shares)}).fillna(0)

    ticks = [tick for tick in _TICKS if tick >= least]
    x = alt.X(
        "rows:Q",
        title="Worst share of rows (log scale)",
        scale=alt.Scale(type="log", nice=False),
        axis=alt.Axis(format="~%", values=ticks, grid=False),
    )
    y = alt.Y(
        "loss:Q",
        title=_share_title(result),
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(format="%", tickCount=4),
    )
    curve = alt.Chart(frame).encode(x=x, y=y)
    marks = frame[frame.rows.isin(marked_shares)]
    marked = curve.properties(data=marks.assign(text=[percent(share) for share in marks.loss]))
    return alt.layer(
        curve.mark_line(color=BLUE),
        marked.mark_point(color=BLUE, filled=True, size=60, opacity=1),
        marked.mark_text(color=GREY, align="left", dx=8, dy=9, fontSize=12).encode(
            text=alt.Text("text:N")
        ),
    ).properties(height=HEIGHT - 40)


def by_class(result: LossResult, picked: tuple[int, ...] = ()) -> Chart:
    """The mean loss of the costliest classes. A click picks a class's index."""
    top = result.by_class.head(MOST_BARS).sort_values("loss", ascending=False, kind="stable")
    noun = "positive" if result.run.head.is_multilabel else "row"
    text = _bar_texts(top, [number(loss, 3) for loss in top.loss], noun)
    names = told_apart(list(top["class"]), _LONGEST_NAME)
    frame = pd.DataFrame({"key": top.index, "name": names, "value": top.loss, "text": text})
    bars = ranked_bars(frame, f"Mean loss ({result.unit})")
    return _with_picked(bars, picked)


def confusions(result: LossResult, picked: tuple[int, ...] = ()) -> Chart:
    """The costliest mistakes. A click picks a confusion's key."""
    room = max(len(result.by_class), _ROOM_FOR_CONFUSIONS)
    top = result.confusions.head(min(room, MOST_BARS))
    return _shares(top, pair_names(top.label, top.predicted), ORANGE, result, picked)


def by_token(result: LossResult, picked: tuple[int, ...] = ()) -> Chart:
    """The tokens with the greatest share of the loss. A click picks a token's index."""
    top = result.by_class.head(MOST_BARS)
    return _shares(top, told_apart(list(top["class"]), _LONGEST_NAME), BLUE, result, picked)


def _shares(
    top: pd.DataFrame, names: list[str], colour: str, result: LossResult, picked: tuple[int, ...]
) -> Chart:
    text = _bar_texts(top, list(map(percent, top.share)), "row")
    shares = top.share.mask(top.infinite_rows > 0, np.inf)
    frame = pd.DataFrame({"key": top.index, "name": names, "value": shares, "text": text})
    bars = ranked_bars(frame, _share_title(result), "~%", colour)
    return _with_picked(bars, picked)


def pair_names(left: pd.Series, right: pd.Series) -> list[str]:
    """Each pair of class names as "left → right". A long name keeps what sets it apart."""
    names = list(dict.fromkeys([*left, *right]))
    short = dict(zip(names, told_apart(names, _LONGEST_NAME), strict=True))
    return [f"{short[one]} → {short[other]}" for one, other in zip(left, right, strict=True)]


def _bar_texts(top: pd.DataFrame, figures: list[str], noun: str) -> list[str]:
    texts = []
    for figure, rows, infinite in zip(figures, top.rows, top.infinite_rows, strict=True):
        if infinite:
            texts.append(f"∞ in {counted(infinite, 'row')}")
        else:
            texts.append(bar_text(figure, rows, noun))
    return texts


def _share_title(result: LossResult) -> str:
    return "Share of the finite loss" if result.infinite_rows else "Share of the loss"


def _with_picked(bars: Chart, keys: tuple[int, ...]) -> Chart:
    """Ranked bars that start as if these had been clicked."""
    if keys:
        (pick,) = bars.params
        pick.value = [{"key": key} for key in keys]
        # Streamlit would not report that such a selection was cleared, so only a bar changes it.
        pick.select["on"] = "rect:click"
        pick.select["clear"] = False
    return bars
