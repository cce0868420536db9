"""The section on suspect labels."""

from functools import partial

import pandas as pd

from diagnostics.checks.labels import LabelResult
from diagnostics.text import percent
from diagnostics.views.charts import ORANGE, ranked_bars
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections.loss_charts import pair_names

SUSPECTS_SHOWN = 200
_ROOM_FOR_SWAPS = 280  # pixels


def label_section(result: LabelResult) -> Section:
    """How many labels look wrong, the swaps that recur, and the first suspects."""
    panels = {}
    if any(swap.rows > 1 for swap in result.swaps):
        panels["swaps"] = Panel(
            "Most often swapped",
            "Given label → suggested label.",
            charts=[partial(_swaps_chart, result)],
            table=lambda: Table(pd.DataFrame(result.swaps)),
            wide=True,
        )
    if result.listed:
        panels["rows"] = Panel(
            "Suspects",
            "The strongest disagreement comes first.",
            table=lambda: Table(result.table(SUSPECTS_SHOWN).to_pandas()),
            wide=True,
        )
    return Section(
        "Suspect labels",
        result,
        key_numbers=_key_numbers(result),
        panels=panels,
        in_text=list(panels),
    )


def _key_numbers(result: LabelResult) -> list[KeyNumber]:
    if result.tone == "note":  # the counts of a model that cannot tell would mislead
        return []
    flagged = KeyNumber("Worth a look", f"{result.flagged:,}", f"in {result.rows:,} rows")
    return [flagged, _estimated_wrong(result)]


def _estimated_wrong(result: LabelResult) -> KeyNumber:
    estimate = result.estimated_wrong
    if result.doubts.by_flips:
        return KeyNumber("Estimated wrong", f"{estimate:,}", "if swapped at random")
    value = "0"
    if result.flagged:
        value = f"{estimate:,} to {max(result.flagged, estimate):,}"
    return KeyNumber("Estimated wrong", value, "the model cannot tell more")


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
        "Flagged rows",
        value_format=",.4~g",
        colour=ORANGE,
        room=_ROOM_FOR_SWAPS,
    )
