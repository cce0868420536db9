"""A live model's start as a section: that of its outputs, with its layers."""

from dataclasses import replace
from functools import partial

import pandas as pd

from diagnostics.checks.model import LayerFinding, ModelResult, UnscoredModel
from diagnostics.text import counted
from diagnostics.views.section import Panel, Section, Table
from diagnostics.views.sections.init import init_section
from diagnostics.views.sections.model_charts import layers_chart

_TITLE = "Model at init"
_SHARES = ("saturated", "dead")
_MOST_ROWS = 10  # as many as a terminal shows
_CAPTION = (
    "The spread is the standard deviation of a layer's output, and the signal is the part of it "
    "that changes from sample to sample."
)


def model_section(result: ModelResult | UnscoredModel) -> Section:
    """The panels of `init_section`, with "layers" and "layer table" after the fixes."""
    panels = _layer_panels(result)
    if isinstance(result, UnscoredModel):
        return Section(_TITLE, result, panels=panels, in_text=["layer table"])
    section = init_section(result)
    fixes = {key: panel for key, panel in section.panels.items() if key.startswith("fix")}
    return replace(
        section,
        title=_TITLE,
        panels={**fixes, **panels, **section.panels},
        in_text=[*section.in_text, "layer table"],
    )


def _layer_panels(result: ModelResult | UnscoredModel) -> dict[str, Panel]:
    layers = result.layers
    if layers.empty:
        return {}
    faulty = [
        finding.layer
        for finding in result.findings
        if isinstance(finding, LayerFinding) and finding.is_problem
    ]
    charts = [partial(layers_chart, layers, ["spread", "signal"], "Size of the output", faulty)]
    if (layers.gradient > 0).any():
        charts.append(partial(layers_chart, layers, ["gradient"], "Size of the gradient", faulty))

    shown = _telling_rows(layers, faulty)
    caption = ""
    if len(shown) < len(layers):
        caption = (
            f"These are {len(shown)} of {counted(len(layers), 'layer')}. All are under layers, in "
            "the result and its JSON."
        )
    return {
        "layers": Panel("Through the layers", _CAPTION, charts, wide=True),
        "layer table": Panel("Layers", caption, table=lambda: _table(shown), wide=True),
    }


def _telling_rows(layers: pd.DataFrame, faulty: list[str]) -> pd.DataFrame:
    """The faulty layers with their neighbours, and others from the first to the last."""
    last = len(layers) - 1
    at_fault = layers.index[layers["name"].isin(faulty)]
    wanted = [*at_fault, *(at_fault + 1), *(at_fault - 1), 0, last]
    wanted += [round(step * last / (_MOST_ROWS - 1)) for step in range(_MOST_ROWS)]
    places = [place for place in dict.fromkeys(wanted) if place in layers.index]
    return layers.loc[sorted(places[:_MOST_ROWS])]


def _table(layers: pd.DataFrame) -> Table:
    return Table(layers.dropna(axis="columns", how="all"), _SHARES)
