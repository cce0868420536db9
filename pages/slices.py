"""In which slices of the rows is the model off?"""

import streamlit as st

from diagnostics import find_slices
from diagnostics.checks.slices import SliceResult
from diagnostics.runs.run import Run
from diagnostics.tables.frames import frame_as_table
from diagnostics.text import counted, listing
from diagnostics.ui import choices, downloads, frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.slices import losses_panel, rates_panel, slice_section


def show_page(run: Run) -> None:
    """The answer, the slices, and then the rates and the loss by any column."""
    result = find_slices(run, unit=workspace().unit)
    section = slice_section(result)
    show.answer(section)
    if result.passed_over:
        show.quiet(f"Not searched: {listing(result.passed_over)}. The reasons are at the bottom.")
    if result.slices:
        show_slices(run, result, section)
    if "columns" in section.panels:
        with show.working():
            show_by_column(run, result)
        with st.expander("Which columns were searched"):
            show.panel(section.panel("columns"), titled=False)


def show_slices(run: Run, result: SliceResult, section: Section) -> None:
    """The biased slices and the hard ones, each with the worst rows of one that is clicked."""
    for kind in ("biased", "hard"):
        selection = show.panel(section.panel(kind), pick=f"{kind} slice {run.id}")
        shown = show.picked(selection)
        if not shown and kind == result.slices[0].kind:
            shown = (0,)
        for index in shown:
            rule = result.slices[index].rule
            show.heading("Its worst rows", f"Where {rule}. Click another slice for its rows.")
            show_rows(result, index, None, f"rows of the {kind} slice")


def show_rows(result: SliceResult, index: int, column: str | None, name: str) -> None:
    """The worst rows of a slice or of a column's value, and all of them as the download `name`."""
    if column is None:
        rows = result.slices[index].rows
    else:
        rows = int(result.by_column(column).rows[index])
    worst = result.rows_of(index, column)
    show.table(Table(worst), name, downloadable=False)
    if len(worst) < rows:
        show.quiet(f"The table shows the worst {len(worst):,} of {rows:,} rows.")
    unit = result.unit
    downloads.of_run(
        f"Download all {counted(rows, 'row')}",
        lambda run: [frame_as_table(find_slices(run, unit=unit).rows_of(index, column, rows))],
        name,
    )


def show_by_column(run: Run, result: SliceResult) -> None:
    """A choice of column, the figures for its values, and the worst rows of a clicked one."""
    title = "Rates and loss by any column" if result.target else "Loss by any column"
    marks = "a dot or a bar" if result.target else "a bar"
    show.heading(
        title, f"Intervals are 95%, and not corrected for a search. Click {marks} for its rows."
    )
    column, target = choose_column_and_target(run, result)
    if column is None:
        return
    if caveat := result.caveat_of(column):
        show.problem(caveat.message, "note")

    panels = {"rate": rates_panel(result, column, target)} if target else {}
    panels["loss"] = losses_panel(result, column)
    for name, panel in panels.items():
        is_clickable = name == "rate" or not result.periods_of(column)
        pick = f"{name} {run.id} {column}" if is_clickable else None
        for index in show.picked(show.panel(panel, pick=pick, titled=False)):
            show_rows(result, index, column, f"rows behind the {name}")
    if table := next(iter(panels.values())).table:
        with st.expander("As a table"):
            show.table(table(), "figures by column")


def choose_column_and_target(run: Run, result: SliceResult) -> tuple[str | None, str | None]:
    """At first the column is one of the first slice's rule, or else a date, or else the first."""
    columns = [*result.searched, *result.passed_over]
    likely = [*result.dates, *result.searched]
    if result.slices:
        likely = result.slices[0].columns
    with st.container(horizontal=True):
        kept = choices.kept(choices.of_run("column"), next(iter(likely), None), among=columns)
        column = st.selectbox("Column", columns, index=None, width=320, **kept)
        if len(result.targets) < 2:
            return column, result.target
        kept = choices.kept(choices.of_run("rate of"), result.targets[0], among=result.targets)
        target = st.selectbox("Rate of", result.targets, width=320, **kept)
    return column, target


frame.page("Slices", "In which slices of the rows is the model off?", show_page)
