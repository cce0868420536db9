"""The section on suspect labels."""

from functools import partial

import pandas as pd

from diagnostics.checks.labels import LabelResult
from diagnostics.text import percent
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections.loss_charts import pair_names


def label_section(result: LabelResult) -> Section:
    wrong = KeyNumber("Estimated wrong", f"{result.estimated_wrong:,}", "if swapped at random")
    if not result.doubts.by_flips:
        span = f"{result.estimated_wrong:,} to {max(result.flagged, result.estimated_wrong):,}"
        wrong = KeyNumber(
            "Estimated wrong", span if result.flagged else "0", "the model cannot tell more"
        )
    key_numbers = [
        KeyNumber("Worth a look", f"{result.flagged:,}", f"in {result.rows:,} rows"),
        wrong,
    ]
    key_numbers = [] if result.tone == "note" else key_numbers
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
    return Section("Suspect labels", result, key_numbers, panels, list(panels))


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
