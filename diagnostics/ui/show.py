"""Sections and their parts, in Streamlit.

Streamlit renders Markdown in nearly every label, so users' text goes through escaped HTML.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st

from diagnostics.errors import InputError
from diagnostics.progress import listening
from diagnostics.text import printable, shorten, told_apart
from diagnostics.ui import downloads, grid
from diagnostics.ui.fields import as_field, on_screen
from diagnostics.ui.given import OUT_OF_MEMORY
from diagnostics.views.charts import chart_spec
from diagnostics.views.coloured_text import ColouredText
from diagnostics.views.lazy_altair import Chart
from diagnostics.views.output import html
from diagnostics.views.output.html_text import coloured_text_html
from diagnostics.views.section import KeyNumber, Panel, Section, Table

T = TypeVar("T")


def quiet(text: str) -> None:
    """Small, faint text."""
    st.html(html.quiet(on_screen(text)))


def heading(title: str, caption: str = "") -> None:
    """A title within a page, with its caption below."""
    st.html(html.heading(title, on_screen(caption)))


def as_label(text: str) -> str:
    """Users' text for a button or a box, where Markdown is rendered anywhere but in a code span."""
    text = shorten(printable(text))
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    return f"{fence} {text} {fence}"


def labels_of(names: Mapping[str, str]) -> dict[str, str]:
    """Names by their keys, cut to fit a menu in which they still differ."""
    return dict(zip(names, told_apart(list(names.values())), strict=True))


def problem(error: InputError | str, level: str = "fail") -> None:
    """A refusal, a question or a hint, in a box. `level` is "fail", "warn" or "note"."""
    st.html(html.message(level, on_screen(error)))


@contextmanager
def working() -> Iterator[None]:
    """Shows the progress of long work, and a refusal or a lack of memory as a message."""
    slot = st.empty()

    def draw_progress(task: str, share_done: float) -> None:
        slot.progress(share_done, f"{task}…")

    try:
        with listening(draw_progress):
            yield
    except InputError as error:
        problem(error, "warn")
    except MemoryError:
        problem(OUT_OF_MEMORY, "warn")
    slot.empty()


@contextmanager
def about(*subject: object) -> Iterator[None]:
    """Around an answer that takes time. What this tab showed of another subject is hidden at once.

    The `subject` is told by ids or keys, as a run itself must not be kept.
    """
    slot = st.empty()
    if st.session_state.get("shown") != subject:
        st.session_state.shown = None  # the page is a mix of both, should it be cut short
        slot.html(html.TURNED)
    try:
        yield
    finally:
        slot.empty()
    st.session_state.shown = subject


def answer(section: Section, level: str | None = None) -> None:
    """The verdict, findings and key numbers. `level` takes the place of the result's own."""
    st.html(html.verdict_html(section.result, as_field, level))
    key_numbers(section.key_numbers)


def key_numbers(shown: Sequence[KeyNumber]) -> None:
    """The key numbers side by side."""
    if shown:
        st.html(html.key_numbers_html(shown))


def panel(
    shown: Panel | None,
    *,
    pick: str | None = None,
    on_pick: Callable[[], None] | None = None,
    titled: bool = True,
    downloadable: bool = True,
) -> Any:
    """Draw a panel, if there is one.

    With `pick` as its widget's key, the chart can be clicked. What is selected on it is then
    returned, by the name of the chart's selection, and `on_pick` is called when that changes.
    """
    selection: Any = {}
    if shown is None:
        return selection
    if titled:
        heading(shown.title, shown.caption)
    for build in shown.charts:
        selection = chart(build(), shown.title, pick, on_pick)
    if shown.table and not shown.charts:
        table(shown.table(), shown.title, downloadable=downloadable)
    if shown.text:
        text(shown.text)
    if shown.code:
        st.code(shown.code, "python", wrap_lines=True)
    return selection


def text(coloured: ColouredText) -> None:
    """Draw coloured text with its legend."""
    st.html(coloured_text_html(coloured))


def chart(
    drawn: Chart, title: str, pick: str | None = None, on_pick: Callable[[], None] | None = None
) -> Any:
    """Draw a chart. `title` is for screen readers, and the rest is as in `panel`."""
    spec = chart_spec(drawn)
    if pick is None:
        st.vega_lite_chart(spec=spec, width="stretch", alt=title)
        return {}
    event = st.vega_lite_chart(
        spec=spec, width="stretch", alt=title, key=pick, on_select=on_pick or "rerun"
    )
    return event.selection


def side_by_side(section: Section, *keys: str) -> None:
    """Those of these panels that the section has, each in a column."""
    panels = section.some_panels(keys)
    if not panels:
        return
    columns = st.columns(len(panels), gap="large")
    for column, shown in zip(columns, panels, strict=True):
        with column:
            panel(shown)


def as_first_drawn(key: str, value: T) -> T:
    """What `value` was when the widget with this key came on screen.

    A chart or an editor starts afresh if what it is given changes, so that must stay as it was.
    """
    firsts = st.session_state.get("as first drawn", {})
    on_screen_now = {widget: firsts[widget] for widget in firsts if widget in st.session_state}
    st.session_state["as first drawn"] = on_screen_now
    first: T = on_screen_now.setdefault(key, value)
    return first


def picked(selection: Any) -> tuple[int, ...]:
    """The keys of the bars that were clicked, from what `panel` returned."""
    points = selection.get("pick") or ()
    return tuple(int(point["key"]) for point in points if "key" in point)


def table(
    shown: Table, name: str, *, select: str | None = None, downloadable: bool = True
) -> list[int]:
    """Draw a table, which is downloaded as `name`.

    With `select` as its widget's key, one row can be ticked. The list returned holds its position.
    """
    grid.hide_download()
    ticked = []
    if select is None:
        st.dataframe(**grid.keywords(shown))
    else:
        event = st.dataframe(
            **grid.keywords(shown), key=select, on_select="rerun", selection_mode="single-row"
        )
        ticked = list(event.selection.rows)
    if downloadable:
        downloads.of_table(shown.frame, name)
    return ticked
