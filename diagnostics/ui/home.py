"""The first page: load data, see how it was read, and get the verdicts."""

import streamlit as st

from diagnostics.checks.overview import Overview, overview
from diagnostics.ui import loading, reading
from diagnostics.ui import show as shown
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.output.report import report_html
from diagnostics.views.output.terminal import reading_line

_STAGES = {True: "A trained model", False: "An untrained network"}


def show() -> None:
    space = workspace()
    if space.run is None or space.file is None:
        st.title("Is my classifier's loss what it should be?", anchor=False)
        st.write(
            "Drop in its predictions. You get a verdict, the cause, and the rows behind it. "
            "Nothing leaves this server."
        )
        loading.invitation()
        return
    st.title("Overview", anchor=False)
    reading.pending_file()
    with st.spinner("Checking…"):
        summary = overview(space.run, trained=space.trained, unit=space.unit)
    shown.quiet(f"Run: {space.active}")
    _verdicts(summary)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        stage_control()
        st.space("stretch")
        st.download_button(
            "Download the report",
            space.deferred("report", lambda: report_html(summary)),
            "report.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
        )
    shown.heading("How this was read", reading_line(space.run))
    if space.pending is None:
        with st.expander("Correct it"):
            reading.roles_form(space.file)
    shown.heading("Add another run")
    loading.drop_zone()
    loading.examples()
    loading.layouts()
    if st.button("Close this file", type="tertiary", icon=":material/close:"):
        space.close(space.file)
        st.rerun()


def _verdicts(summary: Overview) -> None:
    pages = st.session_state.pages
    st.html(html.banner(summary.verdict, summary.headline))
    for finding in summary.findings:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(html.finding_html(finding, summary.headline))
            page = pages[summary.found_by[finding]]
            st.page_link(page, icon=":material/arrow_forward:", icon_position="right", width=150)
    if len(summary.results) == 1 and summary.findings:
        return
    with st.container(border=True, gap="xsmall"):
        for name, result in summary.results.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.page_link(pages[name], width=150)
                st.html(html.verdict_line(result))


def stage_control() -> None:
    space = workspace()
    if space.file is None or space.run is None or space.run.head.task == "top-label":
        return
    st.session_state.stage = space.trained
    st.segmented_control(
        "These outputs come from",
        _STAGES,
        format_func=_STAGES.__getitem__,
        key="stage",
        required=True,
        on_change=lambda: setattr(space.file, "trained", st.session_state.stage),
        help=(
            "A trained model is judged by its loss and calibration, an untrained one by its start."
        ),
    )
