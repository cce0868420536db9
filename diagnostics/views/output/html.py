"""The pieces of HTML that the dashboard, the report and notebooks share. All text is escaped.

A `level` is "pass", "warn", "fail" or "note", and picks a colour in style.css.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from pathlib import Path

from diagnostics.checks.findings import Finding
from diagnostics.checks.result import Result
from diagnostics.errors import Spelling, spelled
from diagnostics.text import printable, visible
from diagnostics.views.section import KeyNumber

# For a page that is filling in: a verdict to come, and the end of what is there.
WAITING_LINE = '<div class="dx-line dx-quiet">Checking…</div>'
END_SO_FAR = '<div class="dx-end dx-quiet">Still working…</div>'
# And for one that has turned to another run, of which it has nothing to show yet.
TURNED = '<div class="dx-turned dx-quiet">Checking…</div>'

_WORD_FOR_LEVEL = {"pass": "Pass", "warn": "Warning", "fail": "Fail", "note": "Note"}


def escaped(text: str) -> str:
    """Any text, made safe for an element or an attribute."""
    return escape(printable(text))


@cache
def styles() -> str:
    """The stylesheet, as an element."""
    sheet = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    return f"<style>{sheet}</style>"


def quiet(text: str) -> str:
    """Small, faint text."""
    return f'<div class="dx-quiet">{escaped(text)}</div>'


def heading(title: str, caption: str = "") -> str:
    """The title of a panel, with its caption below."""
    element = f'<div class="dx-heading" role="heading" aria-level="3">{escaped(title)}</div>'
    if caption:
        return element + quiet(caption)
    return element


def message(level: str, text: str) -> str:
    """A refusal, a question or a hint, in a coloured box."""
    return f'<div class="dx-verdict dx-message dx-{level}" role="alert">{escaped(text)}</div>'


def banner(level: str, text: str, word: str = "") -> str:
    """A verdict and its headline, in a coloured box. `word` replaces the one on its badge."""
    content = f"{_badge(level, word)}<span>{escaped(text)}</span>"
    return f'<div class="dx-verdict dx-{level}" role="status">{content}</div>'


def verdict_line(result: Result) -> str:
    """A verdict and its headline, as one line of a list."""
    content = f"{_badge(result.tone)}<span>{escaped(result.headline)}</span>"
    return f'<div class="dx-line">{content}</div>'


def _badge(level: str, word: str = "") -> str:
    return f'<span class="dx-badge dx-{level}">{word or _WORD_FOR_LEVEL[level]}</span>'


def verdict_html(result: Result, spelling: Spelling, level: str | None = None) -> str:
    """The banner and all findings. `level` takes the place of the result's own."""
    parts = [banner(level or result.tone, result.headline)]
    for finding in result.findings:
        parts.append(finding_html(finding, result.headline, spelling))
    return "".join(parts)


def finding_html(finding: Finding, headline: str, spelling: Spelling) -> str:
    """A finding, without its title if the headline above has just said it."""
    parts = []
    if not headline.startswith(finding.title):
        severity = _WORD_FOR_LEVEL[finding.severity].lower()
        parts.append(f"<b>{escaped(finding.title)}</b><small>{severity}</small>")
    for text in (finding.message, finding.advice):
        if text:
            parts.append(f"<div>{escaped(spelled(text, spelling))}</div>")
    return f'<div class="dx-finding dx-{finding.severity}">{"".join(parts)}</div>'


def preview_html(cells: Mapping[str, Sequence[str]], roles: Mapping[str, str]) -> str:
    """A table's first rows, by column, with each one's role above its name."""
    columns = []
    for name, texts in cells.items():
        style = ' class="dx-used"' if name in roles else ""
        header = f"<th{style}><small>{roles.get(name, '')}</small>{escaped(name)}</th>"
        columns.append([header, *(f"<td{style}>{escaped(visible(text))}</td>" for text in texts)])
    rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)]
    return f'<div class="dx-preview"><table>{"".join(rows)}</table></div>'


def key_numbers_html(key_numbers: Sequence[KeyNumber]) -> str:
    """The key numbers side by side."""
    content = "".join(map(_key_number_html, key_numbers))
    counts = f"--count: {len(key_numbers)}; --half: {math.ceil(len(key_numbers) / 2)}"
    return f'<div class="dx-figures" style="{counts}">{content}</div>'


def _key_number_html(key_number: KeyNumber) -> str:
    tooltip = ""
    if key_number.meaning:
        tooltip = f' title="{escaped(key_number.meaning)}"'
    return (
        f'<div class="dx-figure"><span{tooltip}>{escaped(key_number.label)}</span>'
        f"<b>{escaped(key_number.value)}</b><small>{escaped(key_number.detail)}</small></div>"
    )
