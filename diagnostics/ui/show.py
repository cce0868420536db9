"""Sections and their parts, in Streamlit.

Streamlit renders Markdown in nearly every label, so users' text goes through escaped HTML.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import streamlit as st

from diagnostics.errors import InputError
from diagnostics.progress import listening
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import number
from diagnostics.ui.workspace import workspace
from diagnostics.views.charts import chart_spec
from diagnostics.views.output import html
from diagnostics.views.output.files import csv_bytes, spreadsheet_safe
from diagnostics.views.section import KeyNumber, Panel, Section, Table

_MOST_COLUMNS, _LONGEST_CELL = 40, 300
_NAMES = ("label", "predicted", "suggested", "class", "worst_label")


def quiet(text: str) -> None:
    st.html(html.quiet(text))


def heading(title: str, caption: str = "") -> None:
    st.html(html.heading(title, caption))


def problem(error: InputError | str, level: str = "fail") -> None:
    st.html(html.message(level, str(error)))


@contextmanager
def working() -> Iterator[None]:
    """Shows the progress of long work, and a refusal as a message."""
    slot = st.empty()
    try:
        with listening(lambda task, done: (slot.progress(done, f"{task}…"), None)[1]):
            yield
    except InputError as error:
        problem(error, "warn")
    slot.empty()


def answer(section: Section, level: str | None = None) -> None:
    st.html(html.verdict_html(section.result, level))
    key_numbers(section.key_numbers)


def key_numbers(shown: Sequence[KeyNumber]) -> None:
    if shown:
        st.html(html.key_numbers_html(shown))


def panel(
    shown: Panel | None, *, pick: str | None = None, titled: bool = True, downloadable: bool = True
) -> Any:
    """With `pick` as a key, returns what is selected on the chart."""
    if shown is None:
        return {}
    if titled:
        heading(shown.title, shown.caption)
    selection: Any = {}
    for build in shown.charts:
        spec = chart_spec(build())
        if pick is None:
            st.vega_lite_chart(spec=spec, width="stretch", alt=shown.title)
        else:
            event = st.vega_lite_chart(
                spec=spec, width="stretch", alt=shown.title, key=pick, on_select="rerun"
            )
            selection = event.selection
    if shown.table and not shown.charts:
        table(shown.table(), shown.title, downloadable=downloadable)
    if shown.code:
        st.code(shown.code, "python", wrap_lines=True)
    return selection


def side_by_side(section: Section, *keys: str) -> None:
    panels = section.some_panels(keys)
    for column, shown in zip(st.columns(len(panels) or 1, gap="large"), panels, strict=False):
        with column:
            panel(shown)


def picked(selection: Any) -> tuple[int, ...]:
    """The keys of the bars that were clicked."""
    return tuple(int(point["key"]) for point in selection.get("pick") or () if "key" in point)


def table(
    shown: Table, name: str, *, select: str | None = None, downloadable: bool = True
) -> list[int]:
    """With `select` as a key, returns the selected row."""
    frame = inert(shown.frame.iloc[:, :_MOST_COLUMNS])
    frame = pd.DataFrame({name: _readable(frame[name], name in shown.shares) for name in frame})
    formats = {
        str(name): st.column_config.NumberColumn(
            format="%.1f%%" if name in shown.shares else "%.4g"
        )
        for name in frame
        if frame[name].dtype.kind == "f" and not (frame[name].abs() >= 1e4).any()
    }
    options: dict[str, Any] = {"hide_index": True, "column_config": formats, "placeholder": ""}
    rows = []
    if select is None:
        st.dataframe(frame, **options)
    else:
        rows = st.dataframe(
            frame, key=select, on_select="rerun", selection_mode="single-row", **options
        ).selection.rows
    if downloadable:
        download("Download this table", lambda: [frame_as_table(shown.frame)], name, quietly=True)
    return list(rows)


def inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Streamlit's grids have a download of their own, so they get the spreadsheet-safe spelling."""
    return pd.DataFrame(spreadsheet_safe(frame_as_table(frame)).to_pandas())


def _readable(column: pd.Series, is_share: bool) -> pd.Series:
    """Text that is plainly numbers sorts as numbers. Long text is cut."""
    if column.dtype.kind == "f" and (column.abs() == math.inf).any():
        return pd.Series([number(value) for value in column])
    if not pd.api.types.is_string_dtype(column):
        return column * 100 if is_share else column
    if column.name not in _NAMES and column.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all():
        return pd.Series(pd.to_numeric(column))
    return column.str.slice(0, _LONGEST_CELL)


def download(
    label: str, tables: Callable[[], Iterable[pa.Table]], name: str, *, quietly: bool = False
) -> None:
    """The file is only made on a click."""
    stem = "".join(c if c.isalnum() else "-" for c in name.lower())
    st.download_button(
        label,
        workspace().deferred(stem, lambda: csv_bytes(tables())),
        f"{stem}.csv",
        "text/csv",
        key=f"download {stem}",
        on_click="ignore",
        icon=":material/download:",
        type="tertiary" if quietly else "secondary",
    )
