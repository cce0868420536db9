"""Download buttons. Each file is made when its button is clicked."""

import re
from collections.abc import Callable, Iterable

import pandas as pd
import pyarrow as pa
import streamlit as st

from diagnostics.checks.result import Result
from diagnostics.checks.row_tables import lists_rows
from diagnostics.runs.run import Run
from diagnostics.tables.frames import frame_as_table
from diagnostics.ui.fields import as_field
from diagnostics.ui.workspace import workspace
from diagnostics.views.output.files import csv_bytes, parquet_bytes
from diagnostics.views.output.report import report_html

_FILE_ENDING = re.compile(r"\.[a-z]+\b")
_LONGEST_RUN_NAME = 100  # characters: a file system allows 255


def of_run(label: str, tables: Callable[[Run], Iterable[pa.Table]], name: str) -> None:
    """Buttons that give the active run's tables as one CSV or Parquet file, made on a click.

    `tables` must hold no run or result: Streamlit keeps it while the visitor is away.
    """
    loaded = workspace().loaded
    assert loaded is not None
    _buttons(label, lambda: tables(loaded.run), name)


def of_several(label: str, table: Callable[[], pa.Table], name: str) -> None:
    """As `of_run`, for a table that comes from several runs and so is named after none."""
    _buttons(label, lambda: [table()], name, of="")


def of_table(frame: pd.DataFrame, name: str) -> None:
    """A quiet button below a table that is shown."""
    _buttons(
        "Download this table",
        lambda: [frame_as_table(frame)],
        name,
        quietly=True,
        with_parquet=lists_rows(frame),
    )


def report(check: Callable[[], Result], of: str | None = None) -> None:
    """A button for the report, which is made on a click. Until then `check` must hold no run."""
    st.download_button(
        "Download the report",
        lambda: report_html(check(), as_field),
        file_name=_file_name("report", "html", of),
        mime="text/html",
        on_click="ignore",
        icon=":material/download:",
    )


def _buttons(
    label: str,
    tables: Callable[[], Iterable[pa.Table]],
    name: str,
    *,
    quietly: bool = False,
    with_parquet: bool = True,
    of: str | None = None,
) -> None:
    buttons = st.container(horizontal=True, vertical_alignment="center", width="content", gap=8)
    buttons.download_button(
        label,
        lambda: csv_bytes(tables()),
        file_name=_file_name(name, "csv", of),
        mime="text/csv",
        key=f"download {name}",
        on_click="ignore",
        icon=":material/download:",
        type="tertiary" if quietly else "secondary",
    )
    if with_parquet:
        buttons.download_button(
            ":gray[or as Parquet]",
            lambda: parquet_bytes(tables()),
            file_name=_file_name(name, "parquet", of),
            mime="application/vnd.apache.parquet",
            key=f"download {name} as Parquet",
            on_click="ignore",
            type="tertiary",
        )


def _file_name(what: str, ending: str, of: str | None = None) -> str:
    """A download's name: what it is `of` (the active run), what it holds, and its unit."""
    space = workspace()
    if of is None:
        of = "" if space.loaded is None else space.loaded.name
    run = _FILE_ENDING.sub("", of)
    words = re.findall(r"[^\W_]+", f"{run[-_LONGEST_RUN_NAME:]} {what.lower()} {space.unit}")
    return f"{'-'.join(words)}.{ending}"
