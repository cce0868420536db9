"""The loss, as a section."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.loss import LossResult, Tail
from diagnostics.checks.rows import RowFilter
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.text import counted, number, percent
from diagnostics.views.nouns import class_noun
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import loss_charts as charts
from diagnostics.views.sections.loss_histogram import histogram
from diagnostics.views.sections.loss_numbers import loss_key_numbers
from diagnostics.views.sections.sequences import sequence_panels

_BLOCKS = " ▁▂▃▄▅▆▇█"


def loss_section(result: LossResult) -> Section:
    """What the loss check shows."""
    if result.loss is None:
        return _accuracy_section(result)
    panels: dict[str, Callable[[], Panel | None]] = {}
    if result.class_mapping:
        panels["mapping"] = partial(_mapping, result.class_mapping)
    if result.sequences:
        panels |= sequence_panels(result.sequences)
    panels["distribution"] = partial(distribution_panel, result)
    if result.run.head.has_labels:
        panels["classes"] = partial(classes_panel, result)
    if len(result.confusions):
        panels["confusions"] = partial(confusions_panel, result)
    if result.finite_loss:
        panels["concentration"] = partial(_concentration, result)
    if result.run.head.has_labels:
        panels["class_table"] = partial(_class_table, result)
    panels["rows"] = partial(_rows, result)
    in_text = ["mapping", "distribution", "class_table", "rows"]
    if isinstance(result.run, Predictions):  # else that table would cost a pass
        in_text.insert(2, "documents")
    return Section("Loss", result, loss_key_numbers(result), panels, in_text)


def _accuracy_section(result: LossResult) -> Section:
    """For a run that has no loss."""
    key_numbers = [
        KeyNumber("Accuracy", percent(result.accuracy)),
        KeyNumber("Rows", f"{result.rows:,}"),
    ]
    accuracy = Panel(
        "Accuracy by class",
        table=lambda: Table(result.by_class[["class", "rows", "accuracy"]], ["accuracy"]),
    )
    return Section("Loss", result, key_numbers, {"class_table": accuracy}, ["class_table"])


def _mapping(class_mapping: dict[str, str]) -> Panel:
    columns = ["true class", "predicted by the output named"]
    frame = pd.DataFrame(class_mapping.items(), columns=columns)
    return Panel("Which output predicts which class", table=lambda: Table(frame), wide=True)


def distribution_panel(
    result: LossResult, log: bool = True, chosen: RowFilter | None = None
) -> Panel:
    """The histogram of the rows' losses. The arguments are those of `histogram`."""
    sentences = []
    if figures := result.from_grid:
        sentences.append(_median_sentence(figures.median, result))
    if result.run.head.is_multilabel:
        sentences.append("A row's loss is the mean over its labels.")
    is_in_memory = isinstance(result.run, Predictions)  # else one sentence would cost a pass
    if is_in_memory and (tail := result.tail):
        sentences.append(_tail_sentence(tail, result.unit))
    return Panel(
        "Loss of each row",
        " ".join(sentences),
        [partial(histogram, result, log, chosen)],
        sketch=_sketch(result.histogram(log=log)),
        wide=True,
    )


def _median_sentence(median: float, result: LossResult) -> str:
    rows = "rows with a finite loss" if result.infinite_rows else "rows"
    if median <= 0:
        return f"At least half of the {rows} cost nothing."
    return f"Half of the {rows} cost less than about {number(median, 2)} {result.unit}."


def _tail_sentence(tail: Tail, unit: Unit) -> str:
    rows = counted(tail.rows, "row costs", "rows cost")
    amount = counted(int(tail.loss), unit.removesuffix("s"))
    expected = f"{tail.expected:,.0f}" if tail.expected >= 1 else "less than one"
    return f"{rows} over {amount}, where the model expected {expected}."


def _sketch(bars: pd.DataFrame) -> str:
    """The histogram in one line of text. Heights are rounded up, so that a single row shows."""
    if bars.empty:
        return ""
    heights = bars.rows * (len(_BLOCKS) - 1) / bars.rows.max()
    blocks = "".join(_BLOCKS[math.ceil(height)] for height in heights)
    return f"{number(bars.low.iloc[0], 2)} {blocks} {number(bars.high.iloc[-1], 2)} (log scale)"


def classes_panel(result: LossResult, picked: tuple[int, ...] = ()) -> Panel:
    """The costliest classes, with the `picked` ones marked."""
    noun = class_noun(result.run)
    count = len(result.by_class)
    if result.run.head.vocabulary:
        title = "Tokens that carry most of the loss"
        caption = f"Each one's share and count, of {counted(count, *noun)}."
        return Panel(title, caption, [partial(charts.by_token, result, picked)])
    each = "label" if result.run.head.is_multilabel else "true class"
    caption = f"The mean for each {each}."
    if count > charts.MOST_BARS:
        caption = f"The {charts.MOST_BARS} of {count:,} {noun.many} that carry the most loss."
    infinite = np.count_nonzero(result.by_class.infinite_rows)
    if infinite > charts.MOST_BARS:
        caption += f" {infinite:,} have an infinite loss."
    return Panel(f"Loss by {noun.one}", caption, [partial(charts.by_class, result, picked)])


def confusions_panel(result: LossResult, picked: tuple[int, ...] = ()) -> Panel:
    """The costliest confusions, with the `picked` ones marked."""
    caption = "True class → predicted class."
    if result.run.head.vocabulary:
        caption = "Token in the text → token that the model expected."
    if result.confusions.infinite_rows.any():
        caption += " Those with an infinite loss come first."
    return Panel("Costliest confusions", caption, [partial(charts.confusions, result, picked)])


def _concentration(result: LossResult) -> Panel:
    figures = result.from_grid
    share = figures.worst_10_percent_share if figures else None
    caption = f"The worst 10% of rows carry about {percent(share)} of the loss."
    if result.infinite_rows:
        caption = (
            f"Without the {counted(result.infinite_rows, 'row')} of infinite loss, the worst 10% "
            f"carry about {percent(share)} of the loss."
        )
    caption += " A high share is usual for an accurate model."
    return Panel("What the worst rows carry", caption, [partial(charts.concentration, result)])


def _class_table(result: LossResult) -> Panel:
    noun = class_noun(result.run)
    share = "share of finite loss" if result.infinite_rows else "share of loss"
    frame = result.by_class.rename(columns={"share": share, "infinite_rows": "infinite rows"})
    if not result.infinite_rows:
        frame = frame.drop(columns="infinite rows")
    if result.run.head.is_multilabel:
        frame = frame.rename(columns={"rows": "positives"})
    frame = frame.rename(columns={"class": noun.one})
    title = f"{noun.many.capitalize()} by share of the loss"
    return Panel(title, table=lambda: Table(frame, [share, "accuracy"]))


def _rows(result: LossResult) -> Panel:
    return Panel("Worst rows", table=lambda: Table(result.worst_rows()), wide=True)
