"""What surrounds every page: the name, the navigation, the unit, and the page's run."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from diagnostics.checks.unscored import unscored
from diagnostics.runs.run import ONLY_LOSSES, Run
from diagnostics.text import counted
from diagnostics.ui import invitation, loading, model_start, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.output.display import section_of
from diagnostics.views.output.readings import reading_line

_MARK = Path(__file__).with_name("mark.svg")
_STAGES = {True: "A trained model", False: "An untrained network"}
_PICKER_WIDTH = 380  # pixels


class _Link(NamedTuple):
    page: str  # the name of its script, without .py
    title: str
    icon: str  # a Material symbol


_MENU = {
    "": (_Link("overview", "Overview", "home"), _Link("runs", "Runs", "folder_open")),
    "Check": (
        _Link("loss", "Loss", "bar_chart"),
        _Link("init", "Loss at init", "flag"),
        _Link("training", "Training", "trending_down"),
        _Link("calibration", "Calibration", "balance"),
    ),
    "Dig deeper": (
        _Link("slices", "Slices", "filter_alt"),
        _Link("labels", "Suspect labels", "label_off"),
        _Link("compare", "Compare", "compare_arrows"),
    ),
    "Learn": (_Link("entropy", "Entropy explorer", "school"),),
}
# A chart's own menu exports its data without making it safe for a spreadsheet. A progress bar
# floats, or the page would jump. Below the end of a page that is filling in lies the last one.
# Streamlit calls what is left of that "stale", and by itself would only dim it.
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 72rem; padding: 3.8rem 2.5rem 4rem; }
[data-testid="stElementContainer"]:has([data-testid="stVegaLiteChart"])
  [data-testid="stElementToolbar"] { display: none; }
[data-testid="stElementContainer"]:has(.stProgress) {
  position: fixed; top: .6rem; left: 50%; translate: -50%; width: min(16rem, 42vw); z-index: 999990;
}
[data-test-script-state="running"] [data-testid="stElementContainer"]:has(.dx-end) ~ *,
[data-test-script-state="notRunning"] .dx-end { display: none; }
[data-testid="stMain"]:has(.dx-turned) [data-stale="true"],
[data-testid="stElementContainer"]:has(.dx-turned):has(+ [data-stale="true"]) ~ * {
  visibility: hidden; opacity: 0; transition: none;
}
[data-testid="stElementContainer"]:has(.dx-turned):not(:has(+ [data-stale="true"])) {
  display: none;
}
[data-testid="stVegaLiteChart"] svg.marks { max-width: 100%; }
[data-testid="stFileUploaderDropzone"] { border: 1.5px dashed rgba(132, 138, 148, .6); }
.st-key-drop [data-testid="stFileUploaderDropzone"] { padding: 1.6rem; }
[data-testid="stColumn"]:has([data-testid="stVegaLiteChart"]) { min-width: min(21rem, 100%); }
[data-testid="stSidebarHeader"] > div:first-child {
  display: flex; align-items: center; gap: .5rem; flex: none;
}
[data-testid="stSidebarLogo"] { flex: none; width: 1.7rem; height: 1.7rem; }
[data-testid="stSidebarHeader"] > div:first-child::after {
  content: "Loss Diagnostics"; font-weight: 700; line-height: 1.1; white-space: nowrap;
}
@media (max-width: 640px) { [data-testid="stMainBlockContainer"] { padding-inline: 1rem; } }
</style>"""


def draw(folder: Path) -> None:
    """Draw the frame, and in it the chosen page. `folder` holds the pages' scripts."""
    st.set_page_config("Loss Diagnostics", str(_MARK), layout="wide", initial_sidebar_state=230)
    st.logo(str(_MARK), size="large")
    st.html(html.styles() + _STYLE)
    chosen = st.navigation(_menu(folder))
    _unit_control()
    loading.wait_for_reading()
    loading.open_launch_files()
    with show.working():
        chosen.run()


def _menu(folder: Path) -> dict[str, list[st.Page]]:
    """The pages by heading. They are also kept by name, in `st.session_state.pages`, for links."""
    menu = {}
    by_name = {}
    for heading, links in _MENU.items():
        for link in links:
            by_name[link.page] = st.Page(
                folder / f"{link.page}.py",
                title=link.title,
                icon=f":material/{link.icon}:",
                default=link.page == "overview",
            )
        menu[heading] = [by_name[link.page] for link in links]
    st.session_state.pages = by_name
    return menu


def _unit_control() -> None:
    def take_unit() -> None:
        workspace().unit = st.session_state.unit

    st.session_state.unit = workspace().unit
    st.sidebar.segmented_control(
        "Unit", ("nats", "bits"), key="unit", required=True, on_change=take_unit
    )


def page(
    title: str, question: str, show_run: Callable[[Run], None], *, needs_scores: bool = False
) -> None:
    """Draw a page's header, and then its run. With none, offer a way to load one.

    A page keeps no run in a global variable: its controls would hold that while nobody looks.
    """
    run = header(title)
    if run is None:
        st.write(question)
        invitation.for_runs()
    elif run.census.has_no_scores:  # every page's answer is the same
        show.answer(section_of(unscored(run, workspace().unit)))
    elif run.origin.start is not None and title != "Overview":
        model_start.show_that_unfitted()
    elif needs_scores and not run.head.has_scores:
        show.problem(f"This page needs scores. {ONLY_LOSSES}", "note")
        st.page_link(st.session_state.pages["loss"], label="See what the losses show")
        loading.drop_zone()
    else:
        with show.about(run.id):
            show_run(run)


def header(title: str) -> Run | None:
    """The title, the choice of run, and all that was assumed in reading it. Returns the run."""
    title_line(title)
    loaded = workspace().loaded
    if loaded is None:
        return None
    if loaded.file.is_in_memory:
        reading(loaded.run)
    else:
        with st.empty():  # the last run's verdict must not stay while this one is read again
            st.html(html.END_SO_FAR)
            reading(loaded.run)
    return loaded.run


def title_line(title: str, *, with_picker: bool = True) -> None:
    """The title and the way to the files. A page that chooses its own runs needs no picker."""
    space = workspace()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="stretch")
        if space.loaded is not None:
            if with_picker:
                _run_picker(space.loaded.key)
            st.page_link(
                st.session_state.pages["runs"], label="Add or correct", icon=":material/edit:"
            )
    waiting_notice()


def waiting_notice() -> None:
    """A way back to the files that could not be read yet."""
    space = workspace()
    if count := len(space.waiting) + len(space.models):
        label = f"{counted(count, 'file is', 'files are')} waiting under Runs"
        st.page_link(st.session_state.pages["runs"], label=label, icon=":material/pending:")


def logs_notice() -> None:
    """A way back to the training logs, from a page of runs."""
    if count := len({log.serial for log in workspace().all_logs}):
        label = f"{counted(count, 'log is', 'logs are')} open under Training"
        st.page_link(st.session_state.pages["training"], label=label)


def reading(run: Run) -> None:
    """A line that names a run, and says how it was read."""
    show.quiet(reading_line(run))


def _run_picker(active: str) -> None:
    def take_run() -> None:
        workspace().active = st.session_state.run

    names = {key: loaded.name for key, loaded in workspace().runs.items()}
    picker("Run", "run", names, active, take_run)


def picker(
    label: str, key: str, names: dict[str, str], active: str, on_change: Callable[[], None]
) -> None:
    """The choice of what a page shows, from `names` by their keys."""
    labels = show.labels_of(names)
    st.session_state[key] = active  # opening a file changes it too
    st.selectbox(
        label,
        labels,
        format_func=labels.__getitem__,
        key=key,
        on_change=on_change,
        label_visibility="collapsed",
        width=_PICKER_WIDTH,
    )


def stage_control() -> None:
    """Lets the visitor say whether the active run is trained. One with no loss always is."""
    space = workspace()
    if space.run is None or not space.run.head.has_loss or space.run.origin.has_model:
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
    if loaded := workspace().loaded:
        loaded.file.trained = st.session_state.stage
