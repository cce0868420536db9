"""A chart as the plain data that a renderer takes."""

from typing import Any

from diagnostics.text import printable
from diagnostics.views.lazy_altair import Chart


def chart_spec(chart: Chart) -> dict[str, Any]:
    """The Vega-Lite spec, without control characters: one aborts the SVG renderer's process."""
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
