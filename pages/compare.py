"""Which run is better?"""

import streamlit as st

from diagnostics import compare, rank_runs
from diagnostics.run import Run
from diagnostics.ui import frame, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.compare import comparison_section, leaderboard_section


def leaderboard(runs: dict[str, Run]) -> None:
    names = st.multiselect("Runs", list(runs), list(runs))
    section = leaderboard_section(rank_runs([runs[name] for name in names], unit=workspace().unit))
    show.answer(section, "note")
    show.panel(section.panel("board"))
    show.side_by_side(section, "losses", "reliability")


def pair(runs: dict[str, Run]) -> None:
    left, right = st.columns(2)
    names = list(runs)
    first = left.selectbox("First run", names, key="first run", persist_state="session")
    second = right.selectbox(
        "Second run",
        [name for name in names if name != first],
        key="second run",
        persist_state="session",
    )
    result = compare(runs[first], runs[second], unit=workspace().unit)
    section = comparison_section(result)
    show.answer(section, "note" if result.verdict == "pass" else None)
    show.side_by_side(section, "losses", "reliability")
    for panel in section.some_panels(["classes", "gained", "lost"]):
        show.panel(panel)
    for run in result.runs:
        frame.close_page(run)


if frame.open_page("Compare", "Is one run really better than another? Load two or more."):
    runs = {name: run for name, (_, run) in workspace().runs.items()}
    if len(runs) < 2:
        st.write("Add a second run on the same rows.")
        loading.invitation()
    elif len(runs) == 2:
        pair(runs)
    else:
        everyone, two = st.tabs(["All runs", "Two in detail"], on_change="rerun", key="view")
        with everyone if everyone.open else two, show.working():
            (leaderboard if everyone.open else pair)(runs)
