"""The section on slices."""

from functools import partial

import pandas as pd

from diagnostics.checks.slices import SliceResult
from diagnostics.text import counted, number
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import Panel, Section, Table

_ROOM_FOR_RULES = 280  # pixels


def slice_section(result: SliceResult, by: str | None = None) -> Section:
    """The weak slices, the loss by the column `by` or by the result's own, and the columns used."""
    column = by or result.by
    panels = {}
    if result.slices:
        panels["found"] = _slices_panel(result)
    if column:
        panels["groups"] = _groups_panel(result, column)
    if result.searched or result.passed_over:
        panels["columns"] = Panel("Columns", table=partial(_columns_table, result), wide=True)
    in_text = ["groups"] if column else ["columns"]
    return Section("Slices", result, panels=panels, in_text=in_text)


def _slices_panel(result: SliceResult) -> Panel:
    return Panel(
        "Weak slices",
        f"All rows together average {number(result.loss, 3)} {result.unit}.",
        charts=[partial(_slices_chart, result)],
        wide=True,
    )


def _slices_chart(result: SliceResult) -> Chart:
    bars = {
        "key": range(len(result.slices)),
        "name": [weak.rule for weak in result.slices],
        "value": [weak.loss for weak in result.slices],
        "text": [_bar_text(weak.loss, weak.rows) for weak in result.slices],
    }
    title = f"Mean loss ({result.unit})"
    return ranked_bars(pd.DataFrame(bars), title, colour=ORANGE, room=_ROOM_FOR_RULES)


def _groups_panel(result: SliceResult, column: str) -> Panel:
    groups = result.by_column(column)
    return Panel(
        "Loss by column",
        "Each mean has its 95% interval. These are not corrected for a search.",
        charts=[partial(_groups_chart, groups, result.unit)],
        table=lambda: Table(groups),
        wide=True,
    )


def _groups_chart(groups: pd.DataFrame, unit: str) -> Chart:
    bars = groups.rename(columns={"group": "name", "loss": "value"})
    bars["key"] = groups.index
    bars["text"] = list(map(_bar_text, groups.loss, groups.rows))
    return ranked_bars(bars, f"Mean loss ({unit})", room=_ROOM_FOR_RULES)


def _bar_text(loss: float, rows: int) -> str:
    return f"{number(loss, 3)} · {counted(rows, 'row')}"


def _columns_table(result: SliceResult) -> Table:
    uses = dict.fromkeys(result.searched, "searched")
    for name, reason in result.passed_over.items():
        uses[name] = f"left out: {reason}"
    return Table(pd.DataFrame(uses.items(), columns=["column", "use"]))
