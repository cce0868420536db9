"""The section on suspect labels."""

from functools import partial

import pandas as pd

from diagnostics.checks.labels import LabelResult
from diagnostics.tables.frames import table_as_frame
from diagnostics.text import percent
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import Panel, Section, Table
from diagnostics.views.sections.loss_charts import pair_names

SUSPECTS_SHOWN = 200


def label_section(result: LabelResult) -> Section:
    """Recurring swaps, and the first suspects. A key number would read as a count of errors."""
    panels = {}
    if any(swap.rows > 1 for swap in result.swaps):
        panels["swaps"] = Panel(
            "Commonest disagreements",
            "Given label → suggested label.",
            charts=[partial(_swaps_chart, result)],
            table=lambda: Table(pd.DataFrame(result.swaps)),
            wide=True,
        )
    if result.listed:
        panels["rows"] = Panel(
            "Rows to review",
            list_caption(result.listed),
            table=lambda: Table(table_as_frame(result.table(SUSPECTS_SHOWN))),
            wide=True,
        )
    return Section("Suspect labels", result, panels=panels, in_text=list(panels))


def list_caption(rows: int) -> str:
    """What stands above a list of so many suspects."""
    caption = "The strongest disagreement comes first."
    if rows > SUSPECTS_SHOWN:
        caption += f" This is the top of a list of {rows:,}."
    return caption


def _swaps_chart(result: LabelResult) -> Chart:
    swaps = pd.DataFrame(result.swaps)
    bars = {
        "key": swaps.index,
        "name": pair_names(swaps.label, swaps.suggested),
        "value": swaps.rows,
        "text": [f"{rows:,} · {percent(rows / result.flagged)}" for rows in swaps.rows],
    }
    return ranked_bars(
        pd.DataFrame(bars),
        "Listed rows",
        value_format=",.4~g",
        colour=ORANGE,
    )
