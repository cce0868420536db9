"""The sections on two runs in detail, and on a leaderboard of several."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from diagnostics.checks.compare import Comparison, Leaderboard, have_scores, short_names
from diagnostics.maths.inference import Interval
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import number, p_text, quoted, span, told_apart
from diagnostics.views.charts import SERIES
from diagnostics.views.nouns import class_noun
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import compare_charts
from diagnostics.views.sections.compare_text import per_byte, text_panel

_CLASSES_AT_EACH_END = 5
ROWS_SHOWN = 50
_DECIMALS_OF_THE_REST = 7  # so that a rounding error shows as 0


def comparison_section(result: Comparison) -> Section:
    """Both losses and their difference, and the classes and rows that it comes from."""
    panels: dict[str, Panel | Callable[[], Panel | None]] = {"text": partial(text_panel, result)}
    if len(result.by_class):
        panels["classes"] = _classes_panel(result)
    if result.count_changed(gained=True):
        panels["gained"] = _rows_panel("Rows that gained most", result, gained=True)
    if result.count_changed(gained=False):
        panels["lost"] = _rows_panel("Rows that lost most", result, gained=False)
    panels |= overlays(result.sources, result.runs, result.unit)
    return Section(
        "Comparison",
        result,
        key_numbers=_key_numbers(result),
        panels=panels,
        in_text=["classes", "gained", "lost"],
    )


def _key_numbers(result: Comparison) -> list[KeyNumber]:
    """Where the tokens differ, a loss for each piece would match no figure that one knows."""
    first, second = short_names(result.sources)
    losses = result.bits_per_byte if result.bytes_a_piece else result.losses
    return [
        KeyNumber("First run", number(losses[0]), first),
        KeyNumber("Second run", number(losses[1]), second),
        _difference(result),
        *_calibration_part(result),
        *([] if result.bytes_a_piece else per_byte(result.bits_per_byte)),
    ]


def direction(result: Comparison) -> str:
    """Which way the difference goes, in a sentence."""
    first, second = map(quoted, short_names(result.sources))
    change = result.clipped_difference
    loss = "clipped loss" if math.inf in result.losses else "loss"
    if result.bytes_a_piece:
        loss += " for each piece"
    if change == 0:
        return f"Both runs have the same {loss}."
    way = "higher" if change > 0 else "lower"
    return (
        f"Every difference here is second minus first: the {loss} of {second} is "
        f"{number(abs(change), 3)} {result.unit} {way} than that of {first}."
    )


def interval_text(interval: Interval | None) -> str:
    """An interval as it stands below its figure."""
    return "" if interval is None else f"95%: {span(interval)}"


def _difference(result: Comparison) -> KeyNumber:
    label = "Difference, clipped" if math.inf in result.losses else "Difference"
    unit: str = result.unit
    scale = 1.0
    if result.bytes_a_piece:
        unit = "bits per byte"
        scale = per_nat("bits") / per_nat(result.unit) / result.bytes_a_piece
    return KeyNumber(
        label=f"{label} ({unit})",
        value=number(result.clipped_difference * scale, 3),
        detail=interval_text(result.interval and result.interval.scaled(scale)),
        meaning=f"Second minus first, over {result.rows:,} rows paired by {result.paired_by}; "
        f"{p_text(result.p_value)}.",
    )


def _calibration_part(result: Comparison) -> list[KeyNumber]:
    part = result.calibration_difference
    if part is None:
        return []
    rest = round(result.clipped_difference - part, _DECIMALS_OF_THE_REST)
    shown = KeyNumber(
        label="Of that, calibration",
        value=number(part, 3),
        detail=f"the rest: {number(rest, 3)}",
        meaning="The part that would vanish if both runs were recalibrated.",
    )
    return [shown]


def _classes_panel(result: Comparison) -> Panel:
    caption = "Below zero, the second run does better."
    if len(result.by_class) > 2 * _CLASSES_AT_EACH_END:
        caption += (
            f" These are the {_CLASSES_AT_EACH_END} at each end, of {len(result.by_class):,}."
        )
    noun = class_noun(result.runs[0]).one
    return Panel(
        f"Change by {noun}",
        caption,
        charts=[lambda: compare_charts.class_changes(_extreme_classes(result), result.unit)],
        table=lambda: Table(_extreme_classes(result).rename(columns={"class": noun})),
        wide=True,
    )


def _extreme_classes(result: Comparison) -> pd.DataFrame:
    """The classes that gained most, and those that lost most."""
    table = result.by_class
    if len(table) <= 2 * _CLASSES_AT_EACH_END:
        return table
    return pd.concat([table.head(_CLASSES_AT_EACH_END), table.tail(_CLASSES_AT_EACH_END)])


def _rows_panel(title: str, result: Comparison, *, gained: bool) -> Panel:
    changed = result.count_changed(gained=gained)
    caption = f"These are the top {ROWS_SHOWN} of {changed:,}." if changed > ROWS_SHOWN else ""
    rows = partial(result.changed_rows, ROWS_SHOWN, gained=gained)
    return Panel(title, caption, table=lambda: Table(rows()), wide=True)


def leaderboard_section(result: Leaderboard) -> Section:
    """The ranking as a table, and the best runs' curves."""
    board = Panel(
        "Leaderboard",
        f"On the same {result.rows:,} rows. The p-values allow for the number of pairs.",
        table=partial(_ranking_table, result),
        wide=True,
    )
    names = [entry.run for entry in result.ranking]
    panels = {"board": board, **overlays(names, result.runs, result.unit)}
    return Section("Comparison", result, panels=panels, in_text=["board"])


def _ranking_table(result: Leaderboard) -> Table:
    frame = pd.DataFrame(result.ranking)
    frame = frame.drop(columns=["p_value", "reading"]).rename(columns={"ece": "ECE"})
    frame["run"] = short_names(list(frame.run))
    if not frame.infinite_rows.any():
        frame = frame.drop(columns=["clipped_loss", "infinite_rows"])
    p_values = [p_text(entry.p_value) for entry in result.ranking[1:]]
    frame["against the best"] = ["", *p_values]
    return table_of_runs(frame)


def table_of_runs(frame: pd.DataFrame) -> Table:
    """A line for each run, without the figures that no run has, such as accuracy without scores."""
    frame = frame.rename(columns={"bits_per_byte": "bits per byte"})
    return Table(frame.dropna(axis="columns", how="all"), shares=["accuracy"])


def overlays(
    names: Sequence[str], runs: Sequence[Run], unit: Unit, kept: str = "best"
) -> dict[str, Panel]:
    """Charts with a curve for each of the first runs, as many as there are colours.

    `kept` says what sets those runs apart, if there are more.
    """
    most = len(SERIES)
    shown = dict(zip(told_apart(names[:most]), runs[:most], strict=True))
    which = f" The {kept} {most} of the {len(runs):,} runs are drawn." if len(runs) > most else ""
    losses = Panel(
        "Loss distributions",
        f"Lower is better. A curve that ends above 0 has infinite losses.{which}",
        charts=[partial(compare_charts.loss_tails, shown, unit)],
    )
    if not have_scores(*shown.values()):
        return {"losses": replace(losses, wide=True)}
    reliability = Panel(
        "Reliability curves",
        f"Closer to the diagonal is better.{which}",
        charts=[partial(compare_charts.reliability_curves, shown)],
    )
    return {"losses": losses, "reliability": reliability}
