"""Coloured text as HTML. It needs no script: style.css shows what is hovered over."""

import re
from collections.abc import Sequence

from diagnostics.text import shorten
from diagnostics.views.coloured_text import ColouredText, Mark, Paragraph
from diagnostics.views.output.html import escaped

_LINE_END = re.compile(r"\r\n|\r|\n")
_SHOWN_LINE_END = "<i>\N{DOWNWARDS ARROW WITH CORNER LEFTWARDS}</i>\n"  # so that it has a colour
_LONGEST_PIECE = 100  # characters: no tokenizer has longer words, and the page must stay small


def coloured_text_html(text: ColouredText) -> str:
    """The legend, and then each paragraph."""
    return legend_html(text.legend) + "".join(map(paragraph_html, text.paragraphs))


def legend_html(legend: Sequence[Mark]) -> str:
    """What the colours mean."""
    return f'<div class="dx-legend">{"".join(map(_mark_html, legend))}</div>'


def paragraph_html(paragraph: Paragraph) -> str:
    """One document in a box."""
    name = f"<b>{escaped(shorten(paragraph.name))}</b>"
    header = f"<div>{name}<small>{escaped(paragraph.detail)}</small></div>"
    marks = "".join(map(_mark_html, paragraph.marks))
    return f'<div class="dx-passage">{header}<div class="dx-text" dir="auto">{marks}</div></div>'


def _mark_html(mark: Mark) -> str:
    styles = [f"dx-{mark.shade}"] if mark.shade else []
    if mark.is_aside:
        styles.append("dx-aside")
    attributes = f' class="{" ".join(styles)}"' if styles else ""
    if mark.hover:
        hover = "\n".join(map(escaped, mark.hover))
        attributes += f' data-hover="{hover}"'
    lines = _LINE_END.split(shorten(mark.text, _LONGEST_PIECE))
    return f"<span{attributes}>{_SHOWN_LINE_END.join(map(_line_html, lines))}</span>"


def _line_html(line: str) -> str:
    """A tab stays one, so that code keeps its shape."""
    return "\t".join(map(escaped, line.split("\t")))
