"""Which groups of rows carry excess loss?"""

import streamlit as st

from diagnostics import find_slices
from diagnostics.checks.slices import SliceResult
from diagnostics.runs.run import Run
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.slices import slice_section


def show_page(run: Run) -> None:
    """The answer, the weak slices, and then the loss by any column."""
    result = find_slices(run, unit=workspace().unit)
    section = slice_section(result)
    show.answer(section)
    if result.slices:
        show_weak_slices(run, result, section)
    if "columns" in section.panels:
        with show.working():
            show_by_column(run, result)
        with st.expander("Which columns were searched"):
            show.panel(section.panel("columns"), titled=False)
    frame.close_page(run)


def show_weak_slices(run: Run, result: SliceResult, section: Section) -> None:
    """A bar for each slice, and the worst rows of the one that is clicked or else of the first."""
    selection = show.panel(section.panel("found"), pick=f"slice {run.id}")
    clicked = show.picked(selection)
    index = clicked[0] if clicked else 0
    rule = result.slices[index].rule
    show.heading("Its worst rows", f"Where {rule}. Click a bar for another slice.")
    show.table(Table(result.rows_of(index)), "rows of the slice")


def show_by_column(run: Run, result: SliceResult) -> None:
    """A choice of column, a bar for each of its groups, and the worst rows of a clicked one."""
    columns = [*result.searched, *result.passed_over]
    show.heading(
        "Loss by any column",
        "Each mean has its 95% interval, not corrected for a search. Click a bar for its rows.",
    )
    column = st.selectbox(
        "Column",
        columns,
        index=0 if result.searched else None,
        key=f"column {run.id}",
        persist_state="session",
        width=320,
        label_visibility="collapsed",
    )
    if column is None:
        return

    groups = slice_section(result, column).panel("groups")
    selection = show.panel(groups, pick=f"group {run.id} {columns.index(column)}", titled=False)
    for index in show.picked(selection):
        show.table(Table(result.rows_of(index, column)), "rows of the group")
    with st.expander("As a table"):
        show.table(Table(result.by_column(column)), "loss by column")


active = frame.open_page("Slices", "Which groups of rows carry more than their share of the loss?")
if active is not None:
    show_page(active)
