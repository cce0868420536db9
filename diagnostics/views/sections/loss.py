"""The loss, as a section."""

import math
from functools import partial

import pandas as pd

from diagnostics.checks.loss import LossResult
from diagnostics.checks.result import Record
from diagnostics.checks.rows import RowFilter, WorstRows
from diagnostics.maths.information import per_nat
from diagnostics.text import counted, number, percent, quoted, span
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import loss_charts as charts

_BLOCKS = " ▁▂▃▄▅▆▇█"


def loss_section(result: LossResult, *, log: bool = True) -> Section:
    if result.loss is None:
        key_numbers = [
            KeyNumber("Accuracy", percent(result.accuracy)),
            KeyNumber("Rows", f"{result.rows:,}"),
        ]
        accuracy = Panel(
            "Accuracy by class",
            table=lambda: Table(result.by_class[["class", "rows", "accuracy"]], ["accuracy"]),
        )
        return Section("Loss", result, key_numbers, {"class_table": accuracy}, ["class_table"])
    builders = {
        "mapping": _mapping if result.class_mapping else None,
        "distribution": partial(_distribution, log=log),
        "classes": _classes,
        "confusions": _confusions if len(result.confusions) else None,
        "concentration": _concentration if result.finite_loss else None,
        "class_table": _class_table,
        "rows": _rows,
    }
    panels = {key: partial(build, result) for key, build in builders.items() if build}
    return Section(
        "Loss",
        result,
        _key_numbers(result),
        panels,
        ["mapping", "distribution", "class_table", "rows"],
    )


def _key_numbers(result: LossResult) -> list[KeyNumber]:
    multilabel = result.task == "multilabel"
    if result.infinite_rows:
        spread = f"finite rows {number(result.finite_loss)}, clipped {number(result.clipped_loss)}"
    else:
        spread = "" if result.interval is None else f"95%: {span(result.interval)}"
    key_numbers = [
        KeyNumber(
            f"Loss ({result.unit})",
            number(result.loss),
            spread,
            "The mean cross entropy: minus the log of the probability given to the truth.",
        ),
        KeyNumber(
            "Class prior",
            number(result.prior_loss),
            f"uniform guess {number(result.uniform_loss)}",
            "The loss of always predicting the class frequencies. A uniform guess scores log K.",
        ),
        KeyNumber(
            "D²",
            number(result.d2, 3),
            "1 is perfect, 0 the prior",
            "The share of the class prior's loss that the model removes.",
        ),
        KeyNumber(
            "Accuracy",
            percent(result.accuracy),
            "over all labels" if multilabel else f"of {result.rows:,} rows",
        ),
        KeyNumber(
            "Perplexity",
            number(result.perplexity, 3),
            "1 is perfect",
            "The model is as unsure as a fair die with this many sides.",
        ),
        KeyNumber(
            "Brier score",
            number(result.brier, 3),
            "0 is perfect",
            "The mean squared error of the probabilities.",
        ),
    ]
    if result.kl is not None:
        key_numbers += [
            KeyNumber("Label entropy", number(result.label_entropy), "no model can go lower"),
            KeyNumber("KL divergence", number(result.kl), "the part a model can remove"),
        ]
    return key_numbers


def _distribution(result: LossResult, log: bool) -> Panel:
    bars = result.histogram(log=log)
    counts = bars.right + bars.wrong
    sketch = ""
    if len(bars):
        heights = -(-counts * (len(_BLOCKS) - 1) // counts.max())
        sketch = (
            f"{number(bars.low.iloc[0], 2)} {''.join(_BLOCKS[h] for h in heights)} "
            f"{number(bars.high.iloc[-1], 2)} (log scale)"
        )
    grid = result.from_grid
    caption = (
        ""
        if grid is None
        else f"Half of the rows cost less than about {number(grid.median, 2)} {result.unit}."
    )
    return Panel(
        "Loss of each row",
        caption,
        [partial(charts.distribution, result, log)],
        sketch=sketch,
        wide=True,
    )


def _concentration(result: LossResult) -> Panel:
    share = percent((result.from_grid or Record()).get("worst_10_percent_share"))
    caption = (
        f"The worst 10% of rows carry about {share} of the finite loss. A high share is usual for "
        "an accurate model."
    )
    return Panel("What the worst rows carry", caption, [partial(charts.concentration, result)])


def _classes(result: LossResult) -> Panel:
    noun, count = (
        ("label", "labels") if result.task == "multilabel" else ("class", "classes"),
        len(result.by_class),
    )
    caption = (
        f"The {charts.MOST_BARS} of {count:,} {noun[1]} that carry the most loss."
        if count > charts.MOST_BARS
        else f"The mean for each {'label' if result.task == 'multilabel' else 'true class'}."
    )
    return Panel(f"Loss by {noun[0]}", caption, [partial(charts.by_class, result)])


def _confusions(result: LossResult) -> Panel:
    return Panel(
        "Costliest confusions",
        "True class → predicted class.",
        [partial(charts.confusions, result)],
    )


def _class_table(result: LossResult) -> Panel:
    multilabel = result.task == "multilabel"
    names = {"share": "share of loss"} | (
        {"class": "label", "rows": "positives"} if multilabel else {}
    )
    table = Table(result.by_class.rename(columns=names), ["share of loss", "accuracy"])
    return Panel(
        "Labels by share of the loss" if multilabel else "Classes by share of the loss",
        table=lambda: table,
    )


def _mapping(result: LossResult) -> Panel:
    frame = pd.DataFrame(
        (result.class_mapping or {}).items(),
        columns=["true class", "predicted by the output named"],
    )
    return Panel("Which output predicts which class", table=lambda: Table(frame), wide=True)


def _rows(result: LossResult) -> Panel:
    return Panel("Worst rows", table=lambda: Table(result.worst_rows()), wide=True)


def describe_filter(result: LossResult, chosen: RowFilter, worst: WorstRows) -> str:
    classes, scale = result.run.classes, per_nat(result.unit)
    parts = [
        f"{'label' if result.task == 'multilabel' else 'class'} {quoted(classes[i])}"
        for i in chosen.labels
    ]
    parts += [
        f"{quoted(classes[key // len(classes)])} taken for {quoted(classes[key % len(classes)])}"
        for key in chosen.confusions
    ]
    if chosen.low == math.inf:
        parts.append("an infinite loss")
    elif (chosen.low, chosen.high) != (-math.inf, math.inf):
        parts.append(
            f"a loss from {number(max(chosen.low, 0) * scale, 3)} to "
            f"{number(chosen.high * scale, 3)}"
        )
    count = f"{len(worst.table):,} of {counted(worst.matched, 'row')}"
    if not parts:
        return f"{count}. To narrow them, drag across the histogram or click a bar."
    return f"{count} with {' and '.join(parts)}. To clear a choice, double-click its chart."
