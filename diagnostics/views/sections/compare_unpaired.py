"""The section on runs of different rows, such as train and test."""

import math
from functools import partial

import pandas as pd

from diagnostics.checks.compare import Unpaired, have_labels, short_names
from diagnostics.text import counted, number, p_text, span
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections.compare import interval_text, overlays, table_of_runs
from diagnostics.views.sections.compare_text import per_byte


def unpaired_section(result: Unpaired) -> Section:
    """Each run's loss, the gaps, and each run's distribution."""
    curves = overlays(result.sources, result.runs, result.unit, kept="first")
    if len(result.runs) == 2:
        return Section("Comparison", result, key_numbers=_key_numbers(result), panels=curves)
    gaps = Panel(
        "Gaps",
        f"Each run's loss minus the first one's, in {result.unit}.",
        table=partial(_table, result),
        wide=True,
    )
    return Section("Comparison", result, panels={"gaps": gaps, **curves}, in_text=["gaps"])


def _key_numbers(result: Unpaired) -> list[KeyNumber]:
    shown = []
    labels = short_names(result.sources)
    for place, sample, label in zip(("First", "Second"), result.samples, labels, strict=True):
        detail = f"{label}, {counted(sample.rows, 'row')}"
        shown.append(KeyNumber(f"{place} run", number(sample.loss), detail))
    name = "Gap, clipped" if math.inf in result.losses else "Gap"
    gap = KeyNumber(
        label=f"{name} ({result.unit})",
        value=number(result.clipped_difference, 3),
        detail=interval_text(result.interval),
        meaning=f"Second minus first, unpaired; {p_text(result.p_value)}.",
    )
    if not have_labels(*result.runs):
        return [*shown, gap]
    same_mix = KeyNumber(
        label="At one mix of classes",
        value=number(result.samples[-1].same_mix_gap, 3),
        meaning="The gap if the larger run had the smaller one's share of each class.",
    )
    return [*shown, gap, *(per_byte(result.bits_per_byte) or [same_mix])]


def _table(result: Unpaired) -> Table:
    frame = pd.DataFrame(result.samples)[["run", "rows", "loss", "bits_per_byte", "accuracy"]]
    frame["run"] = short_names(result.sources)
    others = result.samples[1:]
    name = "clipped gap" if math.inf in result.losses else "gap"
    frame[name] = ["", *(number(sample.gap, 3) for sample in others)]
    frame["95%"] = ["", *(span(sample.interval) if sample.interval else "" for sample in others)]
    if have_labels(*result.runs):
        same_mix_gaps = [number(sample.same_mix_gap, 3) for sample in others]
        frame["at one mix of classes"] = ["", *same_mix_gaps]
    return table_of_runs(frame)
