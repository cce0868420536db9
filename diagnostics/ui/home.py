"""The first page: load data, see how it was read, and get the verdicts."""

import streamlit as st

from diagnostics.checks.overview import Overview, diagnose
from diagnostics.runs.run import Run
from diagnostics.ui import loading, show
from diagnostics.ui.fields import as_field
from diagnostics.ui.files import File
from diagnostics.ui.pending import pending_file
from diagnostics.ui.roles_form import roles_form
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.output.readings import reading_line
from diagnostics.views.output.report import report_html

_STAGES = {True: "A trained model", False: "An untrained network"}
_LINK_WIDTH = 150  # pixels


def draw() -> None:
    """The overview of the active run or, if there is none, an invitation."""
    space = workspace()
    if space.run is None or space.file is None:
        _welcome()
        return
    st.title("Overview", anchor=False)
    pending_file()
    with st.spinner("Checking…"):
        summary = diagnose(space.run, trained=space.trained, unit=space.unit)
    show.quiet(f"Run: {space.active}")
    _findings(summary)
    _verdict_of_each_check(summary)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        stage_control()
        st.space("stretch")
        _report_button(summary)
    _reading(space.file, space.run)
    _other_files(space.file)


def _welcome() -> None:
    st.title("Is my classifier's loss what it should be?", anchor=False)
    st.write(
        "Drop in its predictions. You get a verdict, the cause, and the rows behind it. "
        "Nothing leaves this server."
    )
    loading.invitation()


def _findings(summary: Overview) -> None:
    """The overall verdict, and each finding with a link to the page that explains it."""
    st.html(html.banner(summary.tone, summary.headline))
    for finding in summary.findings:
        page = st.session_state.pages[summary.found_by[finding]]
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.html(html.finding_html(finding, summary.headline, as_field))
            st.page_link(
                page, icon=":material/arrow_forward:", icon_position="right", width=_LINK_WIDTH
            )


def _verdict_of_each_check(summary: Overview) -> None:
    if len(summary.results) == 1 and summary.findings:  # they link to its page already
        return
    with st.container(border=True, gap="xsmall"):
        for name, result in summary.results.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.page_link(st.session_state.pages[name], width=_LINK_WIDTH)
                st.html(html.verdict_line(result))


def _report_button(summary: Overview) -> None:
    st.download_button(
        "Download the report",
        workspace().deferred("report", lambda: report_html(summary, as_field)),
        file_name="report.html",
        mime="text/html",
        on_click="ignore",
        icon=":material/download:",
    )


def _reading(file: File, run: Run) -> None:
    show.heading("How this was read", reading_line(run))
    if workspace().pending is None:  # else the form on this page is the pending file's
        with st.expander("Correct it"):
            roles_form(file)


def _other_files(active: File) -> None:
    show.heading("Add another run")
    loading.drop_zone()
    loading.examples()
    loading.layouts()
    if st.button("Close this file", type="tertiary", icon=":material/close:"):
        workspace().close(active)
        st.rerun()


def stage_control() -> None:
    """Lets the visitor say whether the active run is trained. One with no loss always is."""
    space = workspace()
    if space.run is None or not space.run.head.has_loss:
        return
    st.session_state.stage = space.trained
    st.segmented_control(
        "These outputs come from",
        _STAGES,
        format_func=_STAGES.__getitem__,
        key="stage",
        required=True,
        on_change=_take_stage,
        help=(
            "A trained model is judged by its loss and calibration, an untrained one by its start."
        ),
    )


def _take_stage() -> None:
    file = workspace().file
    if file is not None:
        file.trained = st.session_state.stage
