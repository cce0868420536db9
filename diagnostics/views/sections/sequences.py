"""The panels on a run's sequences: its text, and its loss by position and by document."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from diagnostics.checks.sequences import STRETCH, Breakdown
from diagnostics.text import number, told_apart
from diagnostics.views.charts import BLUE, HEIGHT, bar_text, ranked_bars
from diagnostics.views.lazy_altair import Chart, alt
from diagnostics.views.nouns import row_noun
from diagnostics.views.section import Panel, Table
from diagnostics.views.sections.passages import document_title, loss_text

DOCUMENTS_READ = 5  # at a time
_DOCUMENTS_DRAWN = 8
_TICKS = (0, *(digit * 10**power for power in range(10) for digit in (1, 3)))
_LONGEST_PLAIN_AXIS = 64  # positions: in longer documents, the first few would be squeezed


def sequence_panels(breakdown: Breakdown) -> dict[str, Callable[[], Panel | None]]:
    """By their keys in a section."""
    return {
        "text": partial(text_panel, breakdown),
        "positions": partial(positions_panel, breakdown),
        "documents": partial(documents_panel, breakdown),
    }


def text_panel(breakdown: Breakdown) -> Panel:
    """The worst documents, with each token coloured by its loss."""
    noun = row_noun(breakdown.run)
    passages = breakdown.passages(DOCUMENTS_READ)
    caption = text_caption(noun)
    if breakdown.documents > len(passages):
        caption += f" These are the worst {len(passages)} of {breakdown.documents:,} documents."
    if not all(passage.is_whole for passage in passages):
        caption += f" Of a long document, the costliest {STRETCH} positions are shown."
    text = loss_text(passages, noun, breakdown.unit)
    return Panel(text_title(noun), caption, text=text, wide=True)


def text_title(noun: str) -> str:
    """Without tokens, there are labels to read at most."""
    return "The loss on the text" if noun == "token" else "The loss along each sequence"


def text_caption(noun: str) -> str:
    """How to read the coloured text."""
    return f"The deeper the colour, the more a {noun} costs. Point at one for its figures."


def positions_panel(breakdown: Breakdown) -> Panel | None:
    """The mean loss at each position."""
    table = breakdown.by_position.dropna()
    if len(table) < 2:
        return None
    caption = "The mean over all documents." if breakdown.documents > 1 else ""
    if (table["last"] > table["first"]).any():
        caption += " Later positions are pooled."
    return Panel("Loss by position", caption.strip(), [partial(_positions_chart, table, breakdown)])


def _positions_chart(table: pd.DataFrame, breakdown: Breakdown) -> Chart:
    ends = zip(table["first"], table["last"], strict=True)
    frame = table.assign(
        middle=(table["first"] + table["last"]) / 2,
        positions=[f"{low:,}" if low == high else f"{low:,} to {high:,}" for low, high in ends],
    )
    x = alt.X("middle:Q", title="Position", axis=alt.Axis(tickMinStep=1, grid=False, format=",d"))
    if frame.middle.max() > _LONGEST_PLAIN_AXIS:
        ticks = [tick for tick in _TICKS if tick <= frame.middle.max()]
        axis = alt.Axis(values=ticks, format=",d", grid=False, labelOverlap=True)
        scale = alt.Scale(type="symlog", nice=False)
        x = alt.X("middle:Q", title="Position (log scale)", scale=scale, axis=axis)
    y = alt.Y("loss:Q", title=f"Mean loss ({breakdown.unit})", axis=alt.Axis(tickCount=4))
    tooltip = [
        alt.Tooltip("positions:N", title="position"),
        alt.Tooltip("loss:Q", format=".3~f"),
        alt.Tooltip("rows:Q", title=f"{row_noun(breakdown.run)}s", format=","),
    ]
    line = alt.Chart(frame).encode(x=x, y=y)
    points = line.mark_point(color=BLUE, filled=True, size=24, opacity=1).encode(tooltip=tooltip)
    return (line.mark_line(color=BLUE, strokeWidth=1.5) + points).properties(height=HEIGHT)


def documents_panel(breakdown: Breakdown) -> Panel | None:
    """The documents with the highest mean loss."""
    if breakdown.documents < 2:
        return None
    table = breakdown.by_document()
    caption = "The mean for each document."
    if len(table) > _DOCUMENTS_DRAWN:
        median = number(table.loss.median(), 3)
        caption = f"The worst {_DOCUMENTS_DRAWN} of {len(table):,}. The median one has {median}."
    worst = table.head(_DOCUMENTS_DRAWN)
    return Panel(
        "Loss by document",
        caption,
        [partial(_documents_chart, worst, breakdown)],
        table=lambda: Table(worst.rename(columns={"share": "share of loss"}), ["share of loss"]),
    )


def _documents_chart(worst: pd.DataFrame, breakdown: Breakdown) -> Chart:
    noun = row_noun(breakdown.run)
    text = []
    for loss, rows in zip(worst.loss, worst.rows, strict=True):
        text.append(bar_text(number(loss, 3), rows, noun))
    names = told_apart(list(map(document_title, worst.document)))
    columns = {"key": range(len(worst)), "name": names, "value": worst.loss, "text": text}
    return ranked_bars(pd.DataFrame(columns), f"Mean loss ({breakdown.unit})")
