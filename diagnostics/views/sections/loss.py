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
from diagnostics.text import counted, number, percent, span
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import loss_charts as charts
from diagnostics.views.sections.loss_histogram import histogram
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
    return Section("Loss", result, _key_numbers(result), panels, in_text)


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


def _key_numbers(result: LossResult) -> list[KeyNumber]:
    loss = KeyNumber(
        f"Loss ({result.unit})",
        number(result.loss),
        detail=_loss_detail(result),
        meaning="The mean cross entropy: minus the log of the probability given to the truth.",
    )
    if not result.run.head.has_scores:
        name = "Tokens" if result.run.head.vocabulary else "Rows"
        rows = KeyNumber(name, f"{result.rows:,}", detail="losses only, no scores")
        return [loss, *_baselines(result), _auc_or_perplexity(result), *_per_byte(result), rows]

    accuracy_detail = f"of {result.rows:,} rows"
    if result.run.head.is_multilabel:
        accuracy_detail = "over all labels"
    key_numbers = [
        loss,
        KeyNumber(
            "Expected loss",
            number(result.own_entropy),
            detail="its own entropy",
            meaning="The loss that the model would have if its probabilities were right.",
        ),
        *_baselines(result),
        KeyNumber("Accuracy", percent(result.accuracy), detail=accuracy_detail),
        _auc_or_perplexity(result),
        *(_per_byte(result) or [_brier(result)]),
    ]
    if result.kl is not None:
        key_numbers += [
            KeyNumber("Label entropy", number(result.label_entropy), "no model can go lower"),
            KeyNumber("KL divergence", number(result.kl), "the part a model can remove"),
        ]
    return key_numbers


def _brier(result: LossResult) -> KeyNumber:
    return KeyNumber(
        "Brier score",
        number(result.brier, 3),
        detail="0 is perfect",
        meaning="The mean squared error of the probabilities.",
    )


def _per_byte(result: LossResult) -> list[KeyNumber]:
    if result.run.head.vocabulary is None:
        return []
    meaning = "The loss in bits for each byte of the text. It does not depend on the tokenizer."
    if result.bits_per_byte is None:
        return [KeyNumber("Bits per byte", "n/a", "these tokens lose some bytes", meaning)]
    return [KeyNumber("Bits per byte", number(result.bits_per_byte), "of the text", meaning)]


def _baselines(result: LossResult) -> list[KeyNumber]:
    uniform = None if result.uniform_loss is None else number(result.uniform_loss)
    if not result.shows_prior:
        return [KeyNumber("Uniform guess", uniform, "too few rows for a prior")] if uniform else []
    return [
        KeyNumber(
            "Class prior",
            number(result.prior_loss),
            detail=f"uniform guess {uniform}" if uniform else "of the labels that occur",
            meaning=(
                "The loss of always predicting the class frequencies. A uniform guess scores log K."
            ),
        ),
        KeyNumber(
            "D²",
            number(result.d2, 3),
            detail="1 is perfect, 0 the prior",
            meaning="The share of the class prior's loss that the model removes.",
        ),
    ]


def _auc_or_perplexity(result: LossResult) -> KeyNumber:
    """Two classes are judged by the one, and many by the other."""
    if result.run.head.is_binary:
        return KeyNumber(
            "AUC",
            number(result.auc, 3),
            detail="1 is perfect, 0.5 chance",
            meaning="The chance that a positive row gets a higher score than a negative one.",
        )
    return KeyNumber(
        "Perplexity",
        number(result.perplexity, 3),
        detail="1 is perfect",
        meaning="The model is as unsure as a fair die with this many sides.",
    )


def _loss_detail(result: LossResult) -> str:
    if result.infinite_rows:
        return f"finite rows {number(result.finite_loss)}, clipped {number(result.clipped_loss)}"
    if result.interval is None:
        return ""
    return f"95%: {span(result.interval)}"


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
    if result.run.head.vocabulary:
        title = "Tokens that carry most of the loss"
        caption = f"Each one's share and count, of {counted(len(result.by_class), 'token')}."
        return Panel(title, caption, [partial(charts.by_token, result, picked)])
    if result.run.head.is_multilabel:
        title = "Loss by label"
        caption = "The mean for each label."
        plural = "labels"
    else:
        title = "Loss by class"
        caption = "The mean for each true class."
        plural = "classes"
    count = len(result.by_class)
    if count > charts.MOST_BARS:
        caption = f"The {charts.MOST_BARS} of {count:,} {plural} that carry the most loss."
    infinite = np.count_nonzero(result.by_class.infinite_rows)
    if infinite > charts.MOST_BARS:
        caption += f" {infinite:,} have an infinite loss."
    return Panel(title, caption, [partial(charts.by_class, result, picked)])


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
    title = "Classes by share of the loss"
    share = "share of finite loss" if result.infinite_rows else "share of loss"
    frame = result.by_class.rename(columns={"share": share, "infinite_rows": "infinite rows"})
    if not result.infinite_rows:
        frame = frame.drop(columns="infinite rows")
    if result.run.head.is_multilabel:
        title = "Labels by share of the loss"
        frame = frame.rename(columns={"class": "label", "rows": "positives"})
    if result.run.head.vocabulary:
        title = "Tokens by share of the loss"
        frame = frame.rename(columns={"class": "token"})
    return Panel(title, table=lambda: Table(frame, [share, "accuracy"]))


def _rows(result: LossResult) -> Panel:
    return Panel("Worst rows", table=lambda: Table(result.worst_rows()), wide=True)
