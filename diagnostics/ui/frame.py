"""What surrounds every page: navigation, the choice of run and unit, and the page's opening."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

from diagnostics.checks.unscored import unscored
from diagnostics.errors import Message
from diagnostics.runs.run import Run
from diagnostics.ui import home, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.output.display import section_of
from diagnostics.views.output.readings import reading_line


class _Link(NamedTuple):
    page: str  # the name of its script, without .py
    title: str
    icon: str  # a Material symbol


_MENU = {
    "Check": (
        _Link("loss", "Loss", "bar_chart"),
        _Link("init", "Loss at init", "flag"),
        _Link("calibration", "Calibration", "balance"),
    ),
    "Dig deeper": (
        _Link("slices", "Slices", "filter_alt"),
        _Link("labels", "Suspect labels", "label_off"),
        _Link("compare", "Compare", "compare_arrows"),
    ),
    "Learn": (_Link("entropy", "Entropy explorer", "school"),),
}
# A chart's own menu exports its data without making it safe for a spreadsheet.
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { max-width: 72rem; padding: 3.2rem 2.5rem 4rem; }
[data-testid="stElementContainer"]:has([data-testid="stVegaLiteChart"])
  [data-testid="stElementToolbar"] { display: none; }
[data-testid="stFileUploaderDropzone"] { border: 1.5px dashed rgba(132, 138, 148, .6); }
.st-key-drop [data-testid="stFileUploaderDropzone"] { padding: 1.6rem; }
[data-testid="stColumn"]:has([data-testid="stVegaLiteChart"]) { min-width: 21rem; }
</style>"""


def draw(folder: Path) -> None:
    """Draw the frame, and in it the chosen page. `folder` holds the pages' scripts."""
    st.set_page_config("Loss Diagnostics", page_icon="📉", layout="wide", initial_sidebar_state=230)
    st.html(html.styles() + _STYLE)
    chosen = st.navigation(_menu(folder))
    with show.working():
        loading.open_launch_files()
    _run_control()
    _unit_control()
    with show.working():
        chosen.run()


def _menu(folder: Path) -> dict[str, list[st.Page]]:
    """The pages by heading. They are also kept by name, in `st.session_state.pages`, for links."""
    menu = {"": [st.Page(home.draw, title="Overview", icon=":material/home:", default=True)]}
    by_name = {}
    for heading, links in _MENU.items():
        for link in links:
            script = folder / f"{link.page}.py"
            by_name[link.page] = st.Page(script, title=link.title, icon=f":material/{link.icon}:")
        menu[heading] = [by_name[link.page] for link in links]
    st.session_state.pages = by_name
    return menu


def _run_control() -> None:
    space = workspace()
    if not space.runs:
        return

    def take_run() -> None:
        space.active = st.session_state.run

    st.session_state.run = space.active  # opening a file changes it too
    st.sidebar.selectbox("Run", list(space.runs), key="run", on_change=take_run)


def _unit_control() -> None:
    space = workspace()

    def take_unit() -> None:
        space.unit = st.session_state.unit

    st.session_state.unit = space.unit
    st.sidebar.segmented_control(
        "Unit", ("nats", "bits"), key="unit", required=True, on_change=take_unit
    )


def open_page(title: str, question: str) -> Run | None:
    """Draw the page's title and return its run. With none, offer a way to load one."""
    st.title(title, anchor=False)
    run = workspace().run
    if run is None:
        st.write(question)
        loading.invitation()
    elif run.census.has_no_scores:  # every page's answer is the same
        show.answer(section_of(unscored(run, workspace().unit)))
        close_page(run)
        return None
    return run


def close_page(run: Run) -> None:
    """End a page with how its run was read."""
    show.quiet(Message("Read ", reading_line(run)))
