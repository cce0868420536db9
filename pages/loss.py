"""Is the loss what it should be?"""

from dataclasses import replace

import streamlit as st

from diagnostics import check_loss
from diagnostics.checks.loss import LossResult
from diagnostics.checks.rows import RowFilter, all_rows
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.loss import describe_filter, loss_section
from diagnostics.views.sections.loss_charts import brushed


def charts(result: LossResult, section: Section, log: bool) -> RowFilter:
    """Draws the charts, and returns what is selected on them."""
    key = f"{result.run.id} {result.unit}"
    brush = show.panel(section.panel("distribution"), pick=f"brush {key} {log}").get("brush")
    st.segmented_control(
        "Loss axis",
        ("log", "linear"),
        default="log",
        required=True,
        key="loss axis",
        persist_state="session",
        label_visibility="collapsed",
    )
    left, right = st.columns(2, gap="large")
    with left:
        labels = show.picked(show.panel(section.panel("classes"), pick=f"class {key}"))
    with right:
        pairs = show.picked(show.panel(section.panel("confusions"), pick=f"pair {key}"))
    chosen = brushed(result, log, *brush["low"]) if brush and "low" in brush else RowFilter()
    return replace(chosen, labels=() if pairs else labels, confusions=pairs)


def rows(result: LossResult, chosen: RowFilter) -> None:
    run, unit = result.run, result.unit
    worst = result.select(chosen)
    show.heading("Worst rows", describe_filter(result, chosen, worst))
    selected = show.table(
        Table(worst.table),
        "worst rows",
        select=f"rows {run.id} {chosen}",
        downloadable=False,
    )
    with st.container(horizontal=True):
        show.download("Download every row's loss", lambda: all_rows(run, unit), "losses")
        if st.button("Open the ticked row in the entropy explorer", disabled=not selected):
            st.session_state["opened row"] = int(worst.table.row[selected[0]])
            st.switch_page(st.session_state.pages["entropy"])


if run := frame.open_page("Loss", "Is the loss what it should be, and which rows make it so?"):
    space, log = workspace(), st.session_state.get("loss axis", "log") == "log"
    result = check_loss(run, unit=space.unit, trained=space.trained)
    section = loss_section(result, log=log)
    show.answer(section, None if space.trained or result.verdict != "pass" else "note")
    if not space.trained:
        st.page_link(
            st.session_state.pages["init"],
            label="This run counts as untrained, so its verdict is under Loss at init",
        )
    if result.loss is None:
        show.panel(section.panel("class_table"))
    else:
        show.panel(section.panel("mapping"))
        rows(result, charts(result, section, log))
        show.side_by_side(section, "concentration", "class_table")
    frame.close_page(run)
