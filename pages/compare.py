"""Which run is better?"""

import streamlit as st

from diagnostics import compare, rank_runs
from diagnostics.runs.run import Run
from diagnostics.ui import frame, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.compare import comparison_section, leaderboard_section


def show_page(active: Run) -> None:
    """Two runs in detail and, if more than two look comparable, a leaderboard."""
    runs = {loaded.name: loaded.run for loaded in workspace().runs.values()}
    if len(runs) < 2:
        st.write("Add a second run on the same rows.")
        loading.invitation()
        return
    alike = [name for name, run in runs.items() if look_comparable(run, active)]
    if len(alike) <= 2:
        show_two_runs(runs, alike)
        return

    all_runs, two_runs = st.tabs(["All runs", "Two in detail"], on_change="rerun", key="view")
    if all_runs.open:
        with all_runs, show.working():
            show_leaderboard(runs, alike)
    else:
        with two_runs, show.working():
            show_two_runs(runs, alike)


def look_comparable(run: Run, other: Run) -> bool:
    """Whether both have one task, and as many rows and classes. It only sets the first choice."""
    same_rows = run.census.rows == other.census.rows
    same_classes = len(run.classes) == len(other.classes)
    return same_rows and same_classes and run.head.task == other.head.task


def widget_key(widget: str, runs: dict[str, Run], alike: list[str]) -> str:
    """A key that changes with the comparable runs, so that the choice then starts afresh."""
    return " ".join([widget, *(runs[name].id for name in alike)])


def show_leaderboard(runs: dict[str, Run], alike: list[str]) -> None:
    """The ranking of the chosen runs: at first, of those that are `alike`."""
    key = widget_key("runs", runs, alike)
    chosen = st.multiselect("Runs", list(runs), default=alike, key=key, persist_state="session")
    result = rank_runs([runs[name] for name in chosen], unit=workspace().unit)
    section = leaderboard_section(result)
    show.answer(section, "note")
    show.panel(section.panel("board"))
    show.side_by_side(section, "losses", "reliability")


def show_two_runs(runs: dict[str, Run], alike: list[str]) -> None:
    """The comparison of two chosen runs. Those that are `alike` are offered first."""
    names = alike + [name for name in runs if name not in alike]
    left, right = st.columns(2)
    first_key = widget_key("first", runs, alike)
    first = left.selectbox("First run", names, key=first_key, persist_state="session")
    others = [name for name in names if name != first]
    second_key = widget_key("second", runs, alike)
    second = right.selectbox("Second run", others, key=second_key, persist_state="session")

    result = compare(runs[first], runs[second], unit=workspace().unit)
    section = comparison_section(result)
    # That the second run is no worse is no reason for a green pass.
    show.answer(section, "note" if result.verdict == "pass" else None)
    show.side_by_side(section, "losses", "reliability")
    for panel in section.some_panels(["classes", "gained", "lost"]):
        show.panel(panel)
    for run in result.runs:
        frame.reading(run)


frame.page("Compare", "Is one run really better than another? Load two or more.", show_page)
