"""The section on one model's checkpoints."""

from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.compare import Checkpoints, Fate, Learning, short_names
from diagnostics.tables.frames import table_as_frame
from diagnostics.text import counted, number, percent, quoted
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import compare_checkpoint_charts as charts
from diagnostics.views.sections.compare import ROWS_SHOWN, interval_text, table_of_runs

_LINES_IN_TEXT = 12  # of evenly spaced checkpoints; the best ones are added
_FITTED = {"temperature": "a temperature", "bias": "a bias", "floor": "a floor for exact zeros"}
# A table on screen leaves these to the download, so that the user's columns come into view.
_NOT_SHOWN = {
    "never learned": ["fate", "times_right", "times_forgotten", "last_right", "p_label"],
    "forgotten": ["fate", "mean_loss", "p_label"],
}


def checkpoints_section(result: Checkpoints) -> Section:
    """The loss and its distribution through training, and the rows that it fails on."""
    fitted = " and ".join(_FITTED[part] for part in result.recalibrated_by)
    caption = f"Recalibrated by {fitted}. What still rises is real decline."
    loss = Panel(
        "Loss by checkpoint",
        caption if fitted else "Recalibrating each checkpoint would take its scores.",
        charts=[partial(charts.mean_losses, result)],
        table=partial(_some_checkpoints, result),
        sketch=_which_are_listed(result),
    )
    spread = Panel(
        "How the distribution moves",
        "Percentiles of the rows' losses. They fan out as a model grows sure of itself.",
        charts=[partial(charts.percentile_bands, result)],
    )
    panels = {"loss": loss, "spread": spread}
    if result.learning and result.never_learned:
        panels["never learned"] = _never_learned(result, result.learning)
    if result.learning and result.forgotten:
        panels["forgotten"] = _forgotten(result, result.learning)
    return Section(
        "Checkpoints",
        result,
        key_numbers=_key_numbers(result),
        panels=panels,
        in_text=["loss", "never learned", "forgotten"],
    )


def _key_numbers(result: Checkpoints) -> list[KeyNumber]:
    table = checkpoint_table(result).frame
    best = _best_place(result)
    lowest = number(result.checkpoints[best].clipped_loss)
    shown = [KeyNumber(f"Lowest loss ({result.unit})", lowest, table.run[best])]
    if rise := result.rise:
        total = KeyNumber(
            "Rise to the last",
            number(rise.total, 3),
            interval_text(rise.total_interval),
            "The last checkpoint's loss minus the lowest.",
        )
        shown.append(total)
    if rise and result.recalibrated_by:
        shown += [
            KeyNumber(
                "Of that, calibration",
                number(rise.calibration, 3),
                interval_text(rise.calibration_interval),
                "The part that vanishes when both checkpoints are recalibrated.",
            ),
            KeyNumber(
                "Real decline",
                number(rise.decline, 3),
                interval_text(rise.decline_interval),
                "The part that is left. Below 0, the model still gained.",
            ),
        ]
    for label, rows in (("Never learned", result.never_learned), ("Forgotten", result.forgotten)):
        if rows is not None:
            share = f"{percent(rows / result.rows)} of the rows"
            shown.append(KeyNumber(label, f"{rows:,}", share))
    return shown


def _best_place(result: Checkpoints) -> int:
    return [checkpoint.run for checkpoint in result.checkpoints].index(result.best)


def checkpoint_table(result: Checkpoints) -> Table:
    """A line for each checkpoint, in training order."""
    given = pd.DataFrame(result.checkpoints)
    frame = given[["run", "loss", "clipped_loss", "recalibrated_loss", "accuracy"]].assign(
        run=short_names(list(given.run)),
        median=[percentiles["50"] for percentiles in given.percentiles],
    )
    frame["99th percentile"] = [percentiles["99"] for percentiles in given.percentiles]
    if np.isfinite(frame.loss).all():
        frame = frame.drop(columns="clipped_loss")
    return table_of_runs(frame)


def _listed(result: Checkpoints) -> list[int]:
    evenly = np.linspace(0, len(result.checkpoints) - 1, _LINES_IN_TEXT).round().astype(int)
    recalibrated = [checkpoint.recalibrated_loss or 0.0 for checkpoint in result.checkpoints]
    return sorted({*evenly.tolist(), _best_place(result), int(np.argmin(recalibrated))})


def _some_checkpoints(result: Checkpoints) -> Table:
    table = checkpoint_table(result)
    return Table(table.frame.iloc[_listed(result)], table.shares)


def _which_are_listed(result: Checkpoints) -> str:
    listed = len(_listed(result))
    if listed == len(result.checkpoints):
        return ""
    return f"These are {listed} of the {len(result.checkpoints)}, with the best among them."


def _never_learned(result: Checkpoints, learning: Learning) -> Panel:
    when = _counted_checkpoints(result, learning)
    caption = f"Wrong at {when}. Look for wrong labels among them."
    return _rows_panel(result, "never learned", len(learning.indices("never learned")), caption)


def _forgotten(result: Checkpoints, learning: Learning) -> Panel:
    forgotten = learning.indices("forgotten")
    for_good = int(learning.ends_wrong[forgotten].sum())
    caption = (
        f"Right at some checkpoint but wrong at the last ({counted(for_good, 'row')}), or right "
        f"at the last after turning wrong twice or more ({len(forgotten) - for_good:,})."
    )
    return _rows_panel(result, "forgotten", len(forgotten), caption)


def _counted_checkpoints(result: Checkpoints, learning: Learning) -> str:
    names = learning.names
    if len(names) == len(result.checkpoints):
        return "every checkpoint"
    return f"every checkpoint from {quoted(names[0])}, the first to beat the class prior"


def _rows_panel(result: Checkpoints, fate: Fate, rows: int, caption: str) -> Panel:
    def table() -> Table:
        frame = table_as_frame(result.table(fate, ROWS_SHOWN))
        return Table(frame.drop(columns=_NOT_SHOWN[fate], errors="ignore"))

    sentences = [caption]
    if result.runs[0].head.is_multilabel:
        sentences.append("A row is wrong if any of its labels is.")
    sentences.append("The prediction is the last checkpoint's.")
    if rows > ROWS_SHOWN:
        sentences.append(f"These are the plainest of the {rows:,} cases.")
    return Panel(f"Rows that are {fate}", " ".join(sentences), table=table, wide=True)
