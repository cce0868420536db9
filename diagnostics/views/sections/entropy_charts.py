"""The entropy explorer's charts."""

from functools import partial

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, coin_entropy, entropy, kl_divergence, per_nat
from diagnostics.text import number
from diagnostics.views.charts import BLUE, GREY, ORANGE, colours
from diagnostics.views.lazy_altair import Chart, alt

_LEAST_TALLEST = 0.5  # so that the axis has a height when nothing is a surprise
_HEADROOM = 1.2  # the axis against the tallest bar: room for a name
_NARROWEST_NAMED = 0.07  # a bar of less probability has no room for its name
_MOST_BARS = 200  # more would be thinner than the gaps between them

# As multiples of the longest finite bar:
_INFINITE_LENGTH = 1.3
_AXIS_LENGTH = 1.9  # room for the sum that is written after a bar


def areas(table: pd.DataFrame, unit: Unit) -> Chart:
    """Bars as wide as P and as tall as its surprise, under a line at the surprise of Q.

    The table has the columns outcome, P, "surprise under P" and "surprise under Q".
    """
    table = _with_rarest_joined(table[table.P > 0])
    own = table["surprise under P"]
    assumed = table["surprise under Q"]
    is_ruled_out = np.isinf(assumed)
    top = _HEADROOM * max(*own, *assumed[~is_ruled_out], _LEAST_TALLEST)
    ends = table.P.cumsum()
    frame = pd.DataFrame(
        {
            "name": np.where(is_ruled_out, table.outcome + " (∞ under Q)", table.outcome),
            "start": ends - table.P,
            "end": ends,
            "middle": ends - table.P / 2,
            "own": own,
            "assumed": assumed.clip(upper=top),
        }
    )
    named = frame[frame.end - frame.start > _NARROWEST_NAMED]
    named = named.assign(above=named[["own", "assumed"]].max(axis=1))

    x = alt.X(
        "start:Q",
        title="Probability under P",
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(format="%", tickCount=5, grid=False),
    )
    y = partial(
        alt.Y,
        title=f"Surprise ({unit})",
        scale=alt.Scale(domain=[0, top], nice=False),
        axis=alt.Axis(tickCount=4),
    )
    base = alt.Chart(frame)
    bars = base.mark_rect(color=BLUE, opacity=0.7, x2Offset=-1)
    line = base.mark_rule(color=ORANGE, strokeWidth=3)
    names = alt.Chart(named).mark_text(color=GREY, dy=-9, fontSize=12, limit=130)
    return alt.layer(
        bars.encode(x=x, x2=alt.X2("end:Q"), y=y("own:Q"), y2=alt.datum(0), tooltip=["name:N"]),
        line.encode(x=x, x2=alt.X2("end:Q"), y=y("assumed:Q")),
        names.encode(x=alt.X("middle:Q"), y=y("above:Q"), text=alt.Text("name:N")),
    ).properties(height=260)


def _with_rarest_joined(table: pd.DataFrame) -> pd.DataFrame:
    """Of very many outcomes, the rarest share one bar, which has the area that they had."""
    if len(table) <= _MOST_BARS:
        return table
    likeliest_first = table.sort_values("P", ascending=False)
    rest = likeliest_first.iloc[_MOST_BARS - 1 :]
    joined = {"outcome": f"{len(rest):,} others", "P": rest.P.sum()}
    for column in ("surprise under P", "surprise under Q"):
        joined[column] = np.average(rest[column], weights=rest.P)
    kept = likeliest_first.iloc[: _MOST_BARS - 1]
    return pd.concat([kept, pd.DataFrame([joined])], ignore_index=True)


def stacks(p: Array, q: Array, unit: Unit) -> Chart:
    """The cross entropy as a bar of entropy and KL divergence, with each of p and q as truth."""
    p_is_true = _stack("Truth P, belief Q", p, q, unit)
    q_is_true = _stack("Truth Q, belief P", q, p, unit)
    frame = pd.concat([p_is_true, q_is_true], ignore_index=True)
    longest = frame.end[np.isfinite(frame.end)].max() or 1.0
    frame = frame.assign(end=frame.end.clip(upper=_INFINITE_LENGTH * longest))

    x = alt.X(
        "start:Q",
        title=f"Cross entropy ({unit})",
        scale=alt.Scale(domain=[0, _AXIS_LENGTH * longest], nice=False),
        axis=alt.Axis(grid=False, tickCount=5),
    )
    y = alt.Y("name:N", title=None, axis=alt.Axis(ticks=False, domain=False, labelLimit=160))
    colour = colours("part", {"entropy": BLUE, "KL divergence": ORANGE})
    bars = alt.Chart(frame).mark_bar(height={"band": 0.65})
    last_parts = frame[frame.part == "KL divergence"]
    sums = alt.Chart(last_parts).mark_text(align="left", dx=6, color=GREY, fontSize=12)
    return alt.layer(
        bars.encode(x=x, x2=alt.X2("end:Q"), y=y, color=colour),
        sums.encode(x=alt.X("end:Q"), y=y, text=alt.Text("text:N")),
    ).properties(height=170)


def _stack(name: str, truth: Array, belief: Array, unit: Unit) -> pd.DataFrame:
    """The two parts of one bar."""
    unavoidable = entropy(truth, unit)
    extra = kl_divergence(truth, belief, unit)
    total = unavoidable + extra
    columns = {
        "name": name,
        "part": ["entropy", "KL divergence"],
        "start": [0, unavoidable],
        "end": [unavoidable, total],
        "text": f"{number(unavoidable, 3)} + {number(extra, 3)} = {number(total, 3)}",
    }
    return pd.DataFrame(columns)


def coin_curve(heads: float, unit: Unit) -> Chart:
    """The entropy of every coin, with a dot on the one that has this probability of heads."""
    x = alt.X(
        "p:Q", title="Probability of heads", axis=alt.Axis(format="%", tickCount=5, grid=False)
    )
    y = alt.Y("entropy:Q", title=f"Entropy ({unit})", axis=alt.Axis(tickCount=4))

    def coins(p: Array) -> Chart:
        frame = pd.DataFrame({"p": p, "entropy": coin_entropy(p) * per_nat(unit)})
        return alt.Chart(frame).encode(x=x, y=y)

    curve = coins(np.linspace(0, 1, 101)).mark_line(color=BLUE)
    dot = coins(np.array([heads])).mark_point(color=ORANGE, filled=True, size=140, opacity=1)
    return alt.layer(curve, dot).properties(height=220)
