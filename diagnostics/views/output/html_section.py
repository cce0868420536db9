"""A whole section as HTML with no script in it: its charts are drawn here, as SVG."""

from html import escape

from diagnostics.errors import Spelling, spelled
from diagnostics.text import shorten
from diagnostics.views.charts import GREY, chart_spec
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.output import drawing, html
from diagnostics.views.output.html_text import coloured_text_html
from diagnostics.views.output.readings import readings
from diagnostics.views.section import Panel, Section, Table

# In pixels. style.css enlarges a chart a little to fill its column, and shrinks it on a phone.
_CHART_WIDTH = 390
_WIDE_CHART_WIDTH = 810

_MOST_ROWS = 15
_MOST_COLUMNS = 10
_LONGEST_CELL = 80  # characters
_LONGEST_UNBROKEN_CELL = 24  # a longer one may break anywhere, so that the table fits the page

_FAINT = f"{GREY}40"  # a quarter opaque
_THEME = {
    "background": "transparent",
    "view": {"stroke": None},
    "axis": {
        "labelColor": GREY,
        "titleColor": GREY,
        "gridColor": _FAINT,
        "domainColor": _FAINT,
        "tickColor": _FAINT,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {"labelColor": GREY, "labelFontSize": 12},
}


def section_html(section: Section, spelling: Spelling, *, with_reading: bool = True) -> str:
    """The title, verdict, key numbers and every panel, and then how the runs were read."""
    panels = []
    for key in section.panels:  # one by one: a chart can be drawn while the next is worked out
        if panel := section.panel(key):
            panels.append(panel_html(panel, spelling))
    parts = [
        f"<h2>{html.escaped(section.title)}</h2>",
        html.verdict_html(section.result, spelling),
        html.key_numbers_html(section.key_numbers),
        f'<div class="dx-panels">{"".join(panels)}</div>',
    ]
    if with_reading:
        parts += [html.quiet(spelled(line, spelling)) for line in readings(section.result)]
    return f"<section>{''.join(parts)}</section>"


def panel_html(panel: Panel, spelling: Spelling) -> str:
    """One panel, with its charts or else its table."""
    style = "dx-wide" if panel.wide else ""
    parts = [html.heading(panel.title, spelled(panel.caption, spelling))]
    parts += [_chart_html(build(), panel.wide) for build in panel.charts]
    if panel.table and not panel.charts:
        parts.append(_table_html(panel.table()))
    if panel.text:
        parts.append(coloured_text_html(panel.text))
    if panel.code:
        parts.append(f"<pre>{escape(panel.code)}</pre>")  # `escaped` would spell its line ends out
    return f'<div class="{style}">{"".join(parts)}</div>'


def _chart_html(chart: Chart, is_wide: bool) -> str:
    """A wide chart could not be read on a phone, which is shown a narrow copy instead."""
    spec = chart_spec(chart)
    spec["config"] = _THEME
    spec.setdefault("autosize", {"type": "fit", "contains": "padding"})
    narrow = drawing.svg(spec | {"width": _CHART_WIDTH})
    if not is_wide:
        return f'<div class="dx-chart">{narrow}</div>'
    wide = drawing.svg(spec | {"width": _WIDE_CHART_WIDTH})
    return f'<div class="dx-wide-chart">{wide}</div><div class="dx-chart" hidden>{narrow}</div>'


def _table_html(table: Table) -> str:
    columns = []
    for name, values in table.as_text(_MOST_ROWS, _MOST_COLUMNS).items():
        is_numeric = table.is_numeric(name)
        cells = [_cell_html("td", text, is_numeric) for text in values]
        columns.append([_cell_html("th", name, is_numeric), *cells])

    rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)]
    element = f"<table>{''.join(rows)}</table>"
    if len(table.frame) > _MOST_ROWS:
        return element + html.quiet(f"The top {_MOST_ROWS} are shown.")
    return element


def _cell_html(tag: str, text: str, is_numeric: bool) -> str:
    style = ""
    if is_numeric:
        style = ' class="dx-number"'
    elif len(text) > _LONGEST_UNBROKEN_CELL:
        style = ' class="dx-long"'
    content = html.escaped(shorten(text, _LONGEST_CELL))
    return f"<{tag}{style}>{content}</{tag}>"
