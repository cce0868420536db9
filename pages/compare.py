"""Which run is better?"""

import streamlit as st

from diagnostics import compare, rank_runs
from diagnostics.runs.run import Run
from diagnostics.ui import frame, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.compare import comparison_section, leaderboard_section


def leaderboard(runs: dict[str, Run], alike: list[str]) -> None:
    names = st.multiselect("Runs", list(runs), alike, key=f"runs {alike}", persist_state="session")
    section = leaderboard_section(rank_runs([runs[name] for name in names], unit=workspace().unit))
    show.answer(section, "note")
    show.panel(section.panel("board"))
    show.side_by_side(section, "losses", "reliability")


def pair(runs: dict[str, Run], alike: list[str]) -> None:
    names = alike + [name for name in runs if name not in alike]
    left, right = st.columns(2)
    first = left.selectbox("First run", names, key=f"first {alike}", persist_state="session")
    names.remove(first)
    second = right.selectbox("Second run", names, key=f"second {alike}", persist_state="session")
    result = compare(runs[first], runs[second], unit=workspace().unit)
    section = comparison_section(result)
    show.answer(section, "note" if result.verdict == "pass" else None)
    show.side_by_side(section, "losses", "reliability")
    for panel in section.some_panels(["classes", "gained", "lost"]):
        show.panel(panel)
    for run in result.runs:
        frame.close_page(run)


def shape(run: Run) -> tuple[int, int, str]:
    return run.census.rows, len(run.classes), run.head.task


if active := frame.open_page("Compare", "Is one run really better than another? Load two or more."):
    runs = {name: run for name, (_, run) in workspace().runs.items()}
    alike = [name for name, run in runs.items() if shape(run) == shape(active)]
    if len(runs) < 2:
        st.write("Add a second run on the same rows.")
        loading.invitation()
    elif len(alike) < 3:
        pair(runs, alike)
    else:
        everyone, two = st.tabs(["All runs", "Two in detail"], on_change="rerun", key="view")
        with everyone if everyone.open else two, show.working():
            (leaderboard if everyone.open else pair)(runs, alike)
