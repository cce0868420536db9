"""A chart as the plain data that a renderer takes."""

import threading
from typing import Any

from diagnostics.text import printable
from diagnostics.views.lazy_altair import Chart, alt

_SETTINGS = threading.Lock()  # Altair has one set for all threads


def chart_spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite spec, without control characters: one aborts the SVG renderer's process.

    A notebook's data transformer, row limit and theme are set aside meanwhile, and then put back.
    """
    with (
        _SETTINGS,
        alt.data_transformers.enable("default", max_rows=None),
        alt.theme.enable("none"),
    ):
        spec = chart.to_dict(validate=False)
    return dict(_with_printable_text(spec))


def _with_printable_text(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: _with_printable_text(value) for key, value in part.items()}
    if isinstance(part, list):
        return [_with_printable_text(value) for value in part]
    if isinstance(part, str):
        return printable(part)
    return part
