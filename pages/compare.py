"""Which run is better?"""

from collections import Counter

import streamlit as st

from diagnostics import compare, rank_runs
from diagnostics.runs.run import Run
from diagnostics.text import listing, told_apart
from diagnostics.ui import choices, frame, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.compare import comparison_section, direction, leaderboard_section

VIEWS = ("All runs", "Two in detail")


def show_page(active: Run) -> None:
    """Two runs in detail and, if more than two look comparable, a leaderboard."""
    runs = workspace().runs
    if len(runs) < 2:
        st.write("Add a second run on the same rows, and it is compared with this one here.")
        loading.invitation()
        return
    names = told_apart([loaded.name for loaded in runs.values()])
    labels = dict(zip(runs, names, strict=True))
    alike = keys_of_alike_runs()
    if len(alike) <= 2:
        show_two_runs(labels, alike)
        return

    all_runs, two_runs = st.tabs(VIEWS, **choices.kept("compare view", VIEWS[0]))
    if all_runs.open:
        with all_runs, show.working():
            show_leaderboard(labels, alike)
    else:
        with two_runs, show.working():
            show_two_runs(labels, alike)


def keys_of_alike_runs() -> list[str]:
    """The runs to start with, oldest first: those of the active run's task, rows and classes.

    If it has no such partner, they are those of the commonest shape, or else the oldest and itself.
    """
    space = workspace()
    assert space.loaded is not None
    shapes = {key: loaded.outline.shape for key, loaded in space.runs.items()}
    counts = Counter(shapes.values())
    for shape in (space.loaded.outline.shape, max(counts, key=counts.__getitem__)):
        if counts[shape] > 1:
            return [key for key in shapes if shapes[key] == shape]
    oldest, second_oldest, *_ = shapes
    return [oldest, second_oldest if space.loaded.key == oldest else space.loaded.key]


def show_leaderboard(labels: dict[str, str], alike: list[str]) -> None:
    """The ranking of the chosen runs: at first, of those that are `alike`."""
    choice = f"ranked of {' '.join(labels)}"  # it starts afresh when a run is added or closed
    chosen = st.multiselect(
        "Runs", list(labels), format_func=labels.__getitem__, **choices.kept(choice, alike)
    )
    say_which_are_left_out(labels, [*alike, *chosen])
    runs = workspace().runs
    result = rank_runs([runs[key].run for key in chosen], unit=workspace().unit)
    section = leaderboard_section(result)
    show.answer(section, "note" if result.verdict == "pass" else None)
    show.panel(section.panel("board"))
    show.side_by_side(section, "losses", "reliability")


def say_which_are_left_out(labels: dict[str, str], offered: list[str]) -> None:
    """Name the runs that cannot be compared with these."""
    if unlike := [labels[key] for key in labels if key not in offered]:
        words = f"Left out for another task, or number of rows or classes: {listing(unlike)}."
        show.problem(words, "note")


def choose_run(label: str, labels: dict[str, str], alike: list[str]) -> str:
    """The key of one of these runs: at first, of the oldest that is `alike`."""
    default = next(key for key in alike if key in labels)
    kept = choices.kept(label, default, among=labels)
    return str(st.selectbox(label, list(labels), format_func=labels.__getitem__, **kept))


def show_two_runs(labels: dict[str, str], alike: list[str]) -> None:
    """The comparison of two chosen runs."""
    left, right = st.columns(2)
    with left:
        first = choose_run("First run", labels, alike)
    with right:
        others = {key: label for key, label in labels.items() if key != first}
        second = choose_run("Second run", others, alike)

    say_which_are_left_out(labels, [*alike, first, second])
    runs = workspace().runs
    result = compare(runs[first].run, runs[second].run, unit=workspace().unit)
    section = comparison_section(result)
    # That the second run is no worse is no reason for a green pass.
    show.answer(section, "note" if result.verdict == "pass" else None)
    show.quiet(direction(result))
    show.side_by_side(section, "losses", "reliability")
    for panel in section.some_panels(["classes", "gained", "lost"]):
        show.panel(panel)
    for run in result.runs:
        frame.reading(run)


frame.page("Compare", "Is one run really better than another? Load two or more.", show_page)
