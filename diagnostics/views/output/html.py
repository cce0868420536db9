"""Sections as HTML with no script in it. Every piece of text is escaped here."""

from collections.abc import Iterable
from functools import cache
from html import escape
from pathlib import Path

from diagnostics.checks.findings import Finding
from diagnostics.checks.result import Result
from diagnostics.text import printable, shorten
from diagnostics.views.charts import GREY, chart_spec
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.output.terminal import readings
from diagnostics.views.section import VERDICT_WORDS, KeyNumber, Panel, Section, Table

_LINE = "#848a9440"
_THEME = {
    "background": "transparent",
    "view": {"stroke": None},
    "axis": {
        "labelColor": GREY,
        "titleColor": GREY,
        "gridColor": _LINE,
        "domainColor": _LINE,
        "tickColor": _LINE,
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {"labelColor": GREY, "labelFontSize": 12},
}


def _text(text: str) -> str:
    return escape(printable(text))


@cache
def styles() -> str:
    return f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"


def badge(level: str) -> str:
    return f'<span class="dx-badge dx-{level}">{VERDICT_WORDS[level]}</span>'


def banner(level: str, text: str) -> str:
    return (
        f'<div class="dx-verdict dx-{level}" '
        f'role="status">{badge(level)}<span>{_text(text)}</span></div>'
    )


def verdict_line(result: Result) -> str:
    return f'<div class="dx-line">{badge(result.tone)}<span>{_text(result.headline)}</span></div>'


def message(level: str, text: str) -> str:
    return f'<div class="dx-verdict dx-message dx-{level}" role="alert">{_text(text)}</div>'


def finding_html(finding: Finding, headline: str = "") -> str:
    """Without its title, if the headline above has just said it."""
    title = f"<b>{_text(finding.title)}</b><small>{VERDICT_WORDS[finding.severity].lower()}</small>"
    body = "".join(
        f"<div>{_text(text)}</div>" for text in (finding.message, finding.advice) if text
    )
    said = headline.startswith(finding.title)
    return f'<div class="dx-finding dx-{finding.severity}">{"" if said else title}{body}</div>'


def verdict_html(result: Result, level: str | None = None) -> str:
    findings = "".join(finding_html(finding, result.headline) for finding in result.findings)
    return banner(level or result.tone, result.headline) + findings


def key_numbers_html(key_numbers: Iterable[KeyNumber]) -> str:
    def one(figure: KeyNumber) -> str:
        meaning = f' title="{_text(figure.meaning)}"' if figure.meaning else ""
        return (
            f'<div class="dx-figure"><span{meaning}>{_text(figure.label)}</span>'
            f"<b>{_text(figure.value)}</b><small>{_text(figure.detail)}</small></div>"
        )

    return f'<div class="dx-figures">{"".join(map(one, key_numbers))}</div>'


def quiet(text: str) -> str:
    return f'<div class="dx-quiet">{_text(text)}</div>'


def heading(title: str, caption: str = "") -> str:
    below = quiet(caption) if caption else ""
    return f'<div class="dx-heading" role="heading" aria-level="3">{_text(title)}</div>{below}'


def section_html(section: Section, *, with_reading: bool = True) -> str:
    panels = "".join(map(_panel, section.some_panels(section.panels)))
    read = "".join(quiet(f"Read {line}") for line in readings(section.result)) * with_reading
    return (
        f"<section><h2>{_text(section.title)}</h2>{verdict_html(section.result)}"
        f"{key_numbers_html(section.key_numbers)}"
        f'<div class="dx-panels">{panels}</div>{read}</section>'
    )


def _panel(panel: Panel) -> str:
    body = "".join(_svg(build(), 920 if panel.wide else 450) for build in panel.charts)
    if panel.table and not panel.charts:
        body += _table(panel.table())
    if panel.code:
        body += f"<pre>{escape(panel.code)}</pre>"
    return (
        f'<div class="{"dx-wide" * panel.wide}">{heading(panel.title, panel.caption)}{body}</div>'
    )


def _svg(chart: Chart, width: int) -> str:
    import vl_convert

    spec = chart_spec(chart.properties(width=width))
    spec |= {"config": _THEME, "autosize": {"type": "fit", "contains": "padding"}}
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def _table(table: Table) -> str:
    def cell(tag: str, column: str, text: str) -> str:
        kind = "dx-number" if table.is_numeric(column) else "dx-long" * (len(text) > 24)
        style = f' class="{kind}"' * bool(kind)
        return f"<{tag}{style}>{_text(shorten(text, 80))}</{tag}>"

    columns = [
        [cell("th", name, name), *(cell("td", name, text) for text in values)]
        for name, values in table.as_text(15, 10).items()
    ]
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    return f"<table>{rows}</table>" + quiet("The top 15 are shown.") * (len(table.frame) > 15)
