"""The section on slices."""

from functools import partial

import pandas as pd

from diagnostics.checks.slices import SliceResult
from diagnostics.text import counted, number
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import Panel, Section, Table


def slice_section(result: SliceResult, by: str | None = None) -> Section:
    panels = {}
    if result.slices:
        caption = f"All rows together average {number(result.loss, 3)} {result.unit}."
        panels["found"] = Panel("Weak slices", caption, [partial(_slices, result)], wide=True)
    if column := by or result.by:
        groups = result.by_column(column)
        panels["groups"] = Panel(
            "Loss by column",
            "Each mean has its 95% interval. These are not corrected for a search.",
            [partial(_groups, groups, result.unit)],
            lambda: Table(groups),
            wide=True,
        )
    if result.searched or result.passed_over:
        reasons = dict.fromkeys(result.searched, "searched") | {
            name: f"left out: {why}" for name, why in result.passed_over.items()
        }
        panels["columns"] = Panel(
            "Columns",
            table=lambda: Table(pd.DataFrame(reasons.items(), columns=["column", "use"])),
            wide=True,
        )
    return Section("Slices", result, (), panels, ["groups"] if column else ["columns"])


def _slices(result: SliceResult) -> Chart:
    rows = [
        (i, s.rule, s.loss, f"{number(s.loss, 3)} · {counted(s.rows, 'row')}")
        for i, s in enumerate(result.slices)
    ]
    return ranked_bars(
        pd.DataFrame(rows, columns=["key", "name", "value", "text"]),
        f"Mean loss ({result.unit})",
        colour=ORANGE,
        room=280,
    )


def _groups(groups: pd.DataFrame, unit: str) -> Chart:
    text = [
        f"{number(loss, 3)} · {counted(rows, 'row')}"
        for loss, rows in zip(groups.loss, groups.rows, strict=True)
    ]
    frame = groups.rename(columns={"group": "name", "loss": "value"}).assign(
        key=groups.index, text=text
    )
    return ranked_bars(frame, f"Mean loss ({unit})", room=280)
