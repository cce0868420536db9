"""The entropy explorer's charts."""

import math
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import (
    Unit,
    coin_entropy,
    entropy,
    kl_divergence,
    per_nat,
)
from diagnostics.text import number
from diagnostics.views.charts import BLUE, GREY, ORANGE, colours
from diagnostics.views.lazy_altair import Chart, alt


def areas(table: pd.DataFrame, unit: Unit) -> Chart:
    table = table[table.P > 0]
    own, assumed, ends = table["surprise under P"], table["surprise under Q"], table.P.cumsum()
    top = 1.2 * max(
        own.max(), assumed[np.isfinite(assumed)].max() if np.isfinite(assumed).any() else 0, 0.5
    )
    names = np.where(np.isinf(assumed), table.outcome + " (∞ under Q)", table.outcome)
    frame = pd.DataFrame(
        {
            "name": names,
            "start": ends - table.P,
            "end": ends,
            "middle": ends - table.P / 2,
            "own": own,
            "assumed": assumed.clip(upper=top),
        }
    )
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
    base, labelled = alt.Chart(frame), frame[frame.end - frame.start > 0.07]
    return alt.layer(
        base.mark_rect(color=BLUE, opacity=0.7, x2Offset=-1).encode(
            x=x, x2="end:Q", y=y("own:Q"), y2=alt.datum(0), tooltip=["name:N"]
        ),
        base.mark_rule(color=ORANGE, strokeWidth=3).encode(x=x, x2="end:Q", y=y("assumed:Q")),
        alt.Chart(labelled.assign(above=labelled[["own", "assumed"]].max(axis=1)))
        .mark_text(color=GREY, dy=-9, fontSize=12, limit=130)
        .encode(x="middle:Q", y=y("above:Q"), text="name:N"),
    ).properties(height=260)


def stacks(p: Array, q: Array, unit: Unit) -> Chart:
    ways = {"Truth P, belief Q": (p, q), "Truth Q, belief P": (q, p)}
    sums = {name: (entropy(a, unit), kl_divergence(a, b, unit)) for name, (a, b) in ways.items()}
    longest = max(h + (kl if math.isfinite(kl) else 0) for h, kl in sums.values()) or 1.0
    rows = [
        (
            name,
            part,
            start,
            min(end, 1.3 * longest),
            f"{number(h, 3)} + {number(kl, 3)} = {number(h + kl, 3)}",
        )
        for name, (h, kl) in sums.items()
        for part, start, end in (("entropy", 0, h), ("KL divergence", h, h + kl))
    ]
    frame = pd.DataFrame(rows, columns=["name", "part", "start", "end", "text"])
    y = alt.Y("name:N", title=None, axis=alt.Axis(ticks=False, domain=False, labelLimit=160))
    x = alt.X(
        "start:Q",
        title=f"Cross entropy ({unit})",
        scale=alt.Scale(domain=[0, 1.9 * longest], nice=False),
        axis=alt.Axis(grid=False, tickCount=5),
    )
    bars = (
        alt.Chart(frame)
        .mark_bar(height={"band": 0.65})
        .encode(
            x=x, x2="end:Q", y=y, color=colours("part", {"entropy": BLUE, "KL divergence": ORANGE})
        )
    )
    labels = (
        alt.Chart(frame[1::2])
        .mark_text(align="left", dx=6, color=GREY, fontSize=12)
        .encode(x="end:Q", y=y, text="text:N")
    )
    return (bars + labels).properties(height=170)


def coin_curve(heads: float, unit: Unit) -> Chart:
    def points(p: Array) -> Chart:
        return alt.Chart(pd.DataFrame({"p": p, "entropy": coin_entropy(p) * per_nat(unit)})).encode(
            x=alt.X(
                "p:Q",
                title="Probability of heads",
                axis=alt.Axis(format="%", tickCount=5, grid=False),
            ),
            y=alt.Y("entropy:Q", title=f"Entropy ({unit})", axis=alt.Axis(tickCount=4)),
        )

    here = points(np.array([heads])).mark_point(color=ORANGE, filled=True, size=140, opacity=1)
    return (points(np.linspace(0, 1, 101)).mark_line(color=BLUE) + here).properties(height=220)
