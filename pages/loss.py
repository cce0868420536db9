"""Is the loss what it should be?"""

from dataclasses import replace
from functools import partial

import streamlit as st

from diagnostics.checks.loss import LossResult, check_loss
from diagnostics.checks.rows import RowFilter, all_rows
from diagnostics.runs.run import Run
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.loss import describe_filter, loss_section
from diagnostics.views.sections.loss_charts import brushed


def page(run: Run) -> None:
    """The verdict, then charts that narrow the table of the worst rows."""
    space = workspace()
    log = st.session_state.get("loss axis", "log") == "log"
    result = check_loss(run, unit=space.unit, trained=space.trained)
    section = loss_section(result, log=log)
    answer(section, space.trained)
    if result.loss is None:
        show.panel(section.panel("class_table"))
        return
    show.panel(section.panel("mapping"))
    losses = histogram(result, section, log)
    classes = class_charts(result, section)
    worst_rows(result, replace(classes, low=losses.low, high=losses.high))
    show.side_by_side(section, "concentration", "class_table")


def answer(section: Section, trained: bool) -> None:
    """The verdict. Nothing is asked of an untrained model's loss, so its pass is only a note."""
    if trained:
        show.answer(section)
        return
    show.answer(section, "note" if section.result.verdict == "pass" else None)
    st.page_link(
        st.session_state.pages["init"],
        label="This run counts as untrained, so its verdict is under Loss at init",
    )


def histogram(result: LossResult, section: Section, log: bool) -> RowFilter:
    """Draws the histogram with its control, and returns the losses that are brushed."""
    key = f"brush {result.run.id} {result.unit} {log}"
    brush = show.panel(section.panel("distribution"), pick=key).get("brush")
    st.segmented_control(
        "Loss axis",
        ("log", "linear"),
        default="log",
        required=True,
        key="loss axis",
        persist_state="session",
        label_visibility="collapsed",
    )
    if not brush or "low" not in brush:
        return RowFilter()
    start, end = brush["low"]  # the field on the chart's x axis
    return brushed(result, log, start, end)


def class_charts(result: LossResult, section: Section) -> RowFilter:
    """Draws the classes and the confusions, and returns the one that was clicked."""
    key = f"{result.run.id} {result.unit}"
    left, right = st.columns(2, gap="large")
    with left:
        labels = show.picked(show.panel(section.panel("classes"), pick=f"class {key}"))
    with right:
        confusions = show.picked(show.panel(section.panel("confusions"), pick=f"pair {key}"))
    if confusions:  # a confusion names its own label
        return RowFilter(confusions=confusions)
    return RowFilter(labels=labels)


def worst_rows(result: LossResult, chosen: RowFilter) -> None:
    """The worst of the chosen rows, with a download and a way into the entropy explorer."""
    run = result.run
    unit = result.unit
    worst = result.select(chosen)
    show.heading("Worst rows", describe_filter(result, chosen, worst))
    ticked = show.table(
        Table(worst.table), "worst rows", select=f"rows {run.id} {chosen}", downloadable=False
    )
    with st.container(horizontal=True):
        show.download("Download every row's loss", partial(all_rows, unit=unit), "losses")
        if st.button("Open the ticked row in the entropy explorer", disabled=not ticked):
            st.session_state["opened row"] = int(worst.table.row[ticked[0]])
            st.switch_page(st.session_state.pages["entropy"])


frame.page("Loss", "Is the loss what it should be, and which rows make it so?", page)
