"""Slices and suspect labels, as sections."""

from functools import partial

import pandas as pd

from diagnostics.checks.labels.check import LabelResult
from diagnostics.checks.result import number, percent
from diagnostics.checks.slices.check import SliceResult
from diagnostics.errors import counted
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import Figure, Panel, Section, Table
from diagnostics.views.sections.loss_charts import pair_names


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


def label_section(result: LabelResult) -> Section:
    wrong = Figure("Estimated wrong", f"{result.estimated_wrong:,}", "if swapped at random")
    if not result.doubts.by_flips:
        span = f"{result.estimated_wrong:,} to {max(result.flagged, result.estimated_wrong):,}"
        wrong = Figure(
            "Estimated wrong", span if result.flagged else "0", "the model cannot tell more"
        )
    figures = [Figure("Worth a look", f"{result.flagged:,}", f"in {result.rows:,} rows"), wrong]
    figures = [] if result.tone == "note" else figures
    panels = {}
    if result.swaps and result.swaps[0].rows > 1:
        panels["swaps"] = Panel(
            "Most often swapped",
            "Given label → suggested label.",
            [partial(_swaps, result)],
            lambda: Table(pd.DataFrame(result.swaps)),
            wide=True,
        )
    if result.listed:
        panels["rows"] = Panel(
            "Suspects",
            "The strongest disagreement comes first.",
            table=lambda: Table(result.table(200).to_pandas()),
            wide=True,
        )
    return Section("Suspect labels", result, figures, panels, list(panels))


def _swaps(result: LabelResult) -> Chart:
    swaps = pd.DataFrame(result.swaps)
    text = [f"{rows:,} · {percent(rows / result.flagged)}" for rows in swaps.rows]
    frame = pd.DataFrame(
        {
            "key": swaps.index,
            "name": pair_names(swaps.label, swaps.suggested),
            "value": swaps.rows,
            "text": text,
        }
    )
    return ranked_bars(frame, "Flagged rows", ",.4~g", ORANGE, room=280)
