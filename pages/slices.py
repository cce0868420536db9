"""Which groups of rows carry excess loss?"""

import streamlit as st

from diagnostics import find_slices
from diagnostics.checks.slices import SliceResult
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Table
from diagnostics.views.sections.slices import slice_section


def by_column(result: SliceResult, key: str) -> None:
    columns = result.searched + list(result.passed_over)
    show.heading(
        "Loss by any column",
        "Each mean has its 95% interval, not corrected for a search. Click a bar for its rows.",
    )
    column = st.selectbox(
        "Column",
        columns,
        0 if result.searched else None,
        key=f"column {key}",
        persist_state="session",
        width=320,
        label_visibility="collapsed",
    )
    if column is None:
        return
    groups = slice_section(result, column).panel("groups")
    for index in show.picked(
        show.panel(groups, pick=f"group {key} {columns.index(column)}", titled=False)
    ):
        show.table(Table(result.rows_of(index, column)), "rows of the group")
    with st.expander("As a table"):
        show.table(Table(result.by_column(column)), "loss by column")


if run := frame.open_page(
    "Slices", "Which groups of rows carry more than their share of the loss?"
):
    result, key = find_slices(run, unit=workspace().unit), run.id
    section = slice_section(result)
    show.answer(section)
    if result.slices:
        index = next(iter(show.picked(show.panel(section.panel("found"), pick=f"slice {key}"))), 0)
        show.heading(
            "Its worst rows", f"Where {result.slices[index].rule}. Click a bar for another slice."
        )
        show.table(Table(result.rows_of(index)), "rows of the slice")
    if "columns" in section.panels:
        with show.working():
            by_column(result, key)
        with st.expander("Which columns were searched"):
            show.panel(section.panel("columns"), titled=False)
    frame.close_page(run)
