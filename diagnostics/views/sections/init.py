"""The loss at init, from outputs or from one number, as sections."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.init import Expectation, InitResult
from diagnostics.checks.init.rules import FEW_CLASSES
from diagnostics.checks.result import Record
from diagnostics.maths.information import per_nat
from diagnostics.text import number, span
from diagnostics.views.charts import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    ORANGE,
    loss_axis,
    plain_histogram,
    reference_lines,
    waterfall,
)
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.section import KeyNumber, Panel, Section, Table

_TERMS = {
    "prior": "Class prior",
    "mismatch": "Mean output is off",
    "spread": "Spread between rows",
    "alignment": "Link to the labels",
}


def init_section(result: InitResult) -> Section:
    key_numbers = [
        KeyNumber(f"Loss ({result.unit})", number(result.loss), f"healthy: {span(result.band)}"),
        KeyNumber(
            "Uniform guess",
            number(result.uniform_loss),
            "log K",
            "The loss when all logits are equal.",
        ),
        KeyNumber(
            "Class prior",
            number(result.prior_loss),
            "entropy of the labels",
            "The loss when the output bias holds the class frequencies.",
        ),
        KeyNumber(
            "Logit spread",
            number(result.logit_std, 3),
            f"between rows {number(result.row_std, 3)}",
            "The standard deviation of a row's logits, and the part of it that changes from row "
            "to row.",
        ),
    ]
    lines = {"uniform guess": result.uniform_loss, "class prior": result.prior_loss}
    steps = {label: result.split[key] for key, label in _TERMS.items()}
    total = "Loss" if math.isfinite(result.loss) else "Loss, clipped"
    panels = {f"fix {i}": partial(_fix, result, fix) for i, fix in enumerate(result.fixes)}
    few = result.heads[0].classes <= FEW_CLASSES
    others = {
        "scale": Panel(
            "Against a healthy start",
            "With five classes or fewer, a small leak cannot be seen." * few,
            [partial(_scale, result.loss, result.band, lines, result.unit)],
            wide=True,
        ),
        "split": Panel(
            "What the loss is made of",
            "An exact split. Its terms are not causes.",
            [partial(waterfall, steps, total, f"Loss ({result.unit})")],
        ),
        "logits": Panel(
            "The logits", "A healthy start is one narrow heap.", [partial(_logits, result)]
        ),
    }
    if result.task == "multilabel":
        others["labels"] = Panel(
            "By label", table=lambda: Table(result.by_label, ["positives"]), wide=True
        )
    return Section("Loss at init", result, key_numbers, {**panels, **others}, [*panels, "labels"])


def expectation_section(result: Expectation) -> Section:
    spread = (
        "at zero logits" if not result.logit_std else f"at a logit spread of {result.logit_std:g}"
    )
    key_numbers = [
        KeyNumber(f"Expected loss ({result.unit})", number(result.expected_loss), spread),
        KeyNumber(
            "Healthy range",
            span(result.band),
            f"for batches of {result.setup.batch_size or 32:,}",
            "Where 99% of first batches fall.",
        ),
    ]
    if result.setup.shares is not None:
        key_numbers.append(
            KeyNumber("With a prior bias", number(result.prior_loss), "bias = log frequencies")
        )
    panel = Panel(
        "Expected loss by logit spread",
        "Larger logits cost more: the network is sure of random answers.",
        [partial(_by_spread, result)],
        wide=True,
    )
    return Section("Expected loss at init", result, key_numbers, {"spread": panel})


def _fix(result: InitResult, fix: Record) -> Panel:
    caption = (
        f"On these logits, the loss would go from {number(result.loss)} to "
        f"{number(fix.predicted_loss)} {result.unit}. Here, head is the last layer."
    )
    return Panel(
        f"Fix: {fix.action[0].lower()}{fix.action[1:]}",
        caption,
        code=f"# PyTorch\n{fix.pytorch}\n# Keras\n{fix.keras}",
        wide=True,
    )


def _scale(loss: float, band: tuple[float, float], lines: Mapping[str, float], unit: str) -> Chart:
    place = loss if math.isfinite(loss) else 3 * band[1]
    values = [place, *band, *lines.values()]
    log = max(values) > 8 * band[1] and min(values) > 0
    margin = 0.12 * (max(values) - min(values))
    low, high = (
        (min(values) / 2, max(values) * 2)
        if log
        else (max(min(values) - margin, 0), max(values) + margin)
    )
    x = loss_axis("at", unit, low, high, log=log)
    healthy = alt.Chart(pd.DataFrame({"at": [band[0]], "end": [band[1]], "text": ["healthy"]}))
    mine = alt.Chart(pd.DataFrame({"at": [place], "text": [f"this run {number(loss)}"]})).encode(
        x=x
    )
    colour = BLUE if band[0] <= loss <= band[1] else ORANGE
    side = (
        {"align": "right", "dx": -12}
        if place > (low + high) / 2 or (log and place > band[1])
        else {"align": "left", "dx": 12}
    )
    return alt.layer(
        healthy.mark_rect(color=GREEN, opacity=0.18).encode(x=x, x2="end:Q"),
        healthy.mark_text(
            color=GREEN, align="right", dx=-4, baseline="bottom", dy=-3, fontSize=12
        ).encode(x="end:Q", y=alt.value("height"), text="text:N"),
        *reference_lines(lines, "at", low, high, log),
        mine.mark_point(color=colour, filled=True, size=180, opacity=1).encode(y=alt.value(20)),
        mine.mark_text(color=colour, fontWeight="bold", fontSize=13, **side).encode(
            y=alt.value(20), text="text:N"
        ),
    ).properties(height=150)


def _logits(result: InitResult) -> Chart:
    x = alt.X(
        "low:Q",
        title="Logit",
        scale=alt.Scale(zero=False, nice=False),
        axis=alt.Axis(grid=False, tickCount=5),
    )
    return plain_histogram(result.logit_histogram, x, "logits", 216)


def _by_spread(result: Expectation) -> Chart:
    setup, scale = result.setup, per_nat(result.unit)
    loss = result.loss if result.loss is not None and 0 <= result.loss < math.inf else None
    implied = setup.spread_for(loss / scale) if loss else 0.0
    end = float(np.ceil(min(max(2, 1.25 * implied, 1.25 * (result.logit_std or 0)), 1000)))
    spreads = np.linspace(0, end, 21)
    frame = pd.DataFrame(
        [(s, setup.expected(s), *setup.band(s)) for s in spreads.tolist()],
        columns=["spread", "loss", "low", "high"],
    )
    frame[["loss", "low", "high"]] *= scale
    x = alt.X(
        "spread:Q",
        title="Logit spread (standard deviation)",
        axis=alt.Axis(grid=False, tickCount=6),
        scale=alt.Scale(nice=False),
    )
    y = partial(
        alt.Y,
        title=f"Loss ({result.unit})",
        scale=alt.Scale(zero=False),
        axis=alt.Axis(tickCount=5),
    )
    base = alt.Chart(frame).encode(x=x)
    layers = [
        base.mark_area(color=BLUE, opacity=0.15).encode(y=y("low:Q"), y2="high:Q"),
        base.mark_line(color=BLUE).encode(y=y("loss:Q")),
    ]
    marks = [("zero logits", frame.loss[0], GREY, 10)] + [("yours", loss, ORANGE, -8)] * (
        loss is not None
    )
    for name, value, colour, shift in marks:
        line = alt.Chart(
            pd.DataFrame({"loss": [value], "text": [f"{name} {number(value)}"]})
        ).encode(y=y("loss:Q"))
        side = {"align": "right"} if name != "yours" or implied < end / 2 else {"align": "left"}
        layers += [
            line.mark_rule(color=colour, strokeDash=[4, 3]),
            line.mark_text(
                color=colour, dy=shift, fontSize=12, dx=4 * (side["align"] == "left"), **side
            ).encode(x=alt.value("width" if side["align"] == "right" else 0), text="text:N"),
        ]
    if loss and implied > 0:
        point = pd.DataFrame({"spread": [min(implied, end)], "loss": [loss]})
        layers.append(
            alt.Chart(point)
            .mark_point(color=ORANGE, filled=True, size=110, opacity=1)
            .encode(x=x, y=y("loss:Q"))
        )
    return alt.layer(*layers).properties(height=HEIGHT)
