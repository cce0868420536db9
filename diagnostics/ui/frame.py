"""What surrounds every page: navigation, the choice of run and unit, and the page's opening."""

from pathlib import Path

import streamlit as st

from diagnostics.runs.run import Run
from diagnostics.ui import home, loading
from diagnostics.ui import show as shown
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html
from diagnostics.views.output.terminal import reading_line

_GROUPS = {
    "Check": {
        "loss": ("Loss", "bar_chart"),
        "init": ("Loss at init", "flag"),
        "calibration": ("Calibration", "balance"),
    },
    "Dig deeper": {
        "slices": ("Slices", "filter_alt"),
        "labels": ("Suspect labels", "label_off"),
        "compare": ("Compare", "compare_arrows"),
    },
    "Learn": {"entropy": ("Entropy explorer", "school")},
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


def show(folder: Path) -> None:
    st.set_page_config("Loss Diagnostics", "📉", "wide", 230)
    st.html(html.styles() + _STYLE)
    pages = {
        key: st.Page(folder / f"{key}.py", title=title, icon=f":material/{icon}:")
        for group in _GROUPS.values()
        for key, (title, icon) in group.items()
    }
    start = st.Page(home.show, title="Overview", icon=":material/home:", default=True)
    st.session_state.pages = pages
    current = st.navigation(
        {"": [start], **{name: [pages[k] for k in group] for name, group in _GROUPS.items()}}
    )
    with shown.working():
        loading.open_launch_files()
    _sidebar()
    with shown.working():
        current.run()


def _sidebar() -> None:
    space = workspace()
    names = list(space.runs)
    if names:
        st.session_state.run = space.active
        st.sidebar.selectbox(
            "Run",
            names,
            key="run",
            on_change=lambda: setattr(space, "active", st.session_state.run),
        )
    st.session_state.unit = space.unit
    st.sidebar.segmented_control(
        "Unit",
        ("nats", "bits"),
        key="unit",
        required=True,
        on_change=lambda: setattr(space, "unit", st.session_state.unit),
    )


def open_page(title: str, question: str) -> Run | None:
    """The page's title and its run or, if there is none, a way to load one."""
    st.title(title, anchor=False)
    space = workspace()
    if space.run is None:
        st.write(question)
        loading.invitation()
    return space.run


def close_page(run: Run) -> None:
    shown.quiet(f"Read {reading_line(run)}")
