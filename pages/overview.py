"""The verdict on the active run or, if there is none, an invitation."""

import streamlit as st

from diagnostics.checks.calibration import CalibrationResult
from diagnostics.checks.loss import LossResult
from diagnostics.checks.overview import Overview, completed, diagnose, first_look
from diagnostics.runs.run import Run
from diagnostics.ui import downloads, frame, invitation, show
from diagnostics.ui.fields import as_field
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.sections.loss_histogram import histogram
from diagnostics.views.sections.overview import overview_section
from diagnostics.views.sections.reliability_charts import axis_title, has_rare_events, reliability

# In pixels.
LINK_WIDTH = 150
SMALL_CHART_HEIGHT = 340

LEAST_CELLS_TO_WAIT = 100_000  # with fewer scores, a first verdict would only flash by


def welcome() -> None:
    """What a visitor with no run sees."""
    st.title("Is my classifier's loss what it should be?", anchor=False)
    st.write(
        "Drop in its predictions or its training log. You get a verdict, the cause, and the rows "
        "behind it. Nothing leaves this server."
    )
    frame.waiting_notice()
    frame.logs_notice()
    invitation.for_runs()


def answer(summary: Overview) -> None:
    """The verdict, and one picture beside what was found."""
    st.html(html.banner(summary.tone, summary.headline, "So far" if summary.pending else ""))
    if summary.run.head.has_scores or summary.ladder:  # losses may have nothing to stand beside
        picture, words = st.columns(2, gap="large")
    else:
        picture = words = st.container()
    if not summary.pending:
        words.empty()  # wipes the first verdict's words, of which there may have been more
    with words.container():
        findings(summary)
    with picture:  # last, as trying the remedies takes longest
        show.panel(overview_section(summary).panel("ladder"))


def details(summary: Overview) -> None:
    """A glance at each check, and the controls."""
    glances(summary)
    if summary.findings and len(summary.results) > 1:
        with st.container(border=True, gap="xsmall"):
            each_check(summary)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        frame.stage_control()
        st.space("stretch")
        frame.logs_notice()
        report_button(summary)


def findings(summary: Overview) -> None:
    """Each finding with a link to the page that explains it or, with none, each check's answer."""
    if not summary.findings:
        show.heading("What is being checked" if summary.pending else "What was checked")
        each_check(summary)
    for finding in summary.findings:
        page = st.session_state.pages[summary.found_by[finding]]
        with st.container(gap=None):
            st.html(html.finding_html(finding, "", as_field))
            st.page_link(page, icon=":material/arrow_forward:", icon_position="right")


def each_check(summary: Overview) -> None:
    """A link to each check's page, beside its verdict."""
    lines = {name: html.verdict_line(result) for name, result in summary.results.items()}
    lines |= dict.fromkeys(summary.pending, html.WAITING_LINE)
    for name, line in lines.items():
        with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
            st.page_link(st.session_state.pages[name], width=LINK_WIDTH)
            st.html(line)


def glances(summary: Overview) -> None:
    """A small histogram and a small reliability diagram, each under a link to its page."""
    loss = summary.results.get("loss")
    calibration = summary.results.get("calibration")
    charts = {}
    if isinstance(loss, LossResult) and loss.loss is not None:
        charts["loss"] = ("Loss of each row", histogram(loss).properties(height=SMALL_CHART_HEIGHT))
    if isinstance(calibration, CalibrationResult):
        diagram = calibration.diagram(logit_axis=has_rare_events(calibration))
        square = reliability(diagram, axis_title(calibration))
        charts["calibration"] = ("Predicted against observed", square)
    if not charts:
        return
    columns = st.columns(len(charts), gap="large")
    for column, (page, (title, chart)) in zip(columns, charts.items(), strict=True):
        with column:
            link = st.session_state.pages[page]
            st.page_link(
                link, label=f"**{title}**", icon=":material/arrow_forward:", icon_position="right"
            )
            with st.container(width=SMALL_CHART_HEIGHT if page == "calibration" else "stretch"):
                show.chart(chart, title)


def report_button(summary: Overview) -> None:
    """The report is made on a click, from the run as it is read then."""
    loaded = workspace().loaded
    assert loaded is not None
    trained = summary.trained
    unit = summary.unit
    downloads.report(lambda: diagnose(loaded.run, trained=trained, unit=unit))


def check(run: Run) -> None:
    """Run every check. What was checked before is remembered, and is drawn over its old self."""
    space = workspace()
    checked = st.session_state.setdefault("checked", set())
    if (run.id, space.trained) in checked:
        summary = diagnose(run, trained=space.trained, unit=space.unit)
        with st.container():
            answer(summary)
        with st.container():
            details(summary)
    else:
        fill_in(run)
        checked.add((run.id, space.trained))


def fill_in(run: Run) -> None:
    """Clear the page, and fill it from the top. A large run's first verdict is that of its loss."""
    top = st.empty()
    rest = st.empty()
    rest.html(html.END_SO_FAR)
    summary = first_look(run, trained=workspace().trained, unit=workspace().unit)
    is_large = run.census.rows * max(run.head.width, 1) >= LEAST_CELLS_TO_WAIT
    if is_large and summary.pending:
        with top.container():
            answer(summary)
    summary = completed(summary)
    with top.container():
        answer(summary)
    with rest.container():
        details(summary)


if workspace().loaded is None:
    welcome()
else:
    frame.page("Overview", "", check)
