"""Which run is better?"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import pyarrow as pa
import streamlit as st

from diagnostics.checks.compare import (
    Checkpoints,
    Comparison,
    Fate,
    Unpaired,
    are_checkpoints,
    are_stages,
    compare,
    compare_checkpoints,
    compare_paired,
    compare_runs,
)
from diagnostics.checks.result import Result
from diagnostics.checks.sequences import Order
from diagnostics.maths.information import Unit
from diagnostics.progress import report
from diagnostics.runs.run import Run
from diagnostics.tables.stages import stage_of
from diagnostics.text import listing
from diagnostics.ui import choices, downloads, frame, invitation, reading_text, show
from diagnostics.ui.workspace import LoadedRun, workspace
from diagnostics.views.output.display import section_of
from diagnostics.views.output.readings import reading_lines
from diagnostics.views.section import Panel, Section
from diagnostics.views.sections import compare_text
from diagnostics.views.sections.compare import direction
from diagnostics.views.sections.compare_checkpoints import checkpoint_table

VIEWS = ("All runs", "Checkpoints", "Two in detail")
TEXT_ORDERS: dict[Order, str] = {
    "worst": "Best for the first",
    "best": "Best for the second",
    "given": "As in the file",
}
MOST_CHOICES_IN_VIEW = 8  # more chosen runs would push the answer off the screen
MOST_NAMED = 3  # of the runs that are left out


def ask_for_a_second_run(active: Run) -> None:
    """What the page shows of a single run."""
    st.write("Add a second run, and it is compared with this one here.")
    invitation.for_runs()


def show_page() -> None:
    """Two runs in detail and, if more than two look comparable, all of them."""
    runs = workspace().runs
    labels = show.labels_of({key: loaded.name for key, loaded in runs.items()})
    alike = keys_of_alike_runs()
    if len(alike) <= 2:
        with show.working():
            show_two_runs(labels, alike)
        return

    look_like_checkpoints = are_checkpoints([runs[key].outline.name for key in alike])
    default = "Checkpoints" if look_like_checkpoints else "All runs"
    tabs = st.tabs(VIEWS, **choices.kept(f"compare view, at first {default}", default))
    views = (show_all_runs, show_checkpoints, show_two_runs)
    for tab, show_view in zip(tabs, views, strict=True):
        if tab.open:
            with tab, show.working():
                show_view(labels, alike)


def keys_of_alike_runs() -> list[str]:
    """The runs to start with, oldest first. Train, validation and test go together, in that order.

    Others go with the runs of their task, rows and classes: first those of the active run, and
    else those of the commonest shape. Failing that, the number of rows may differ.
    """
    space = workspace()
    assert space.loaded is not None
    runs = space.runs
    shapes = {key: loaded.outline.shape for key, loaded in runs.items()}
    if any(task == "losses" for task, _, _ in shapes.values()):  # these fit a run of any task
        shapes = {key: ("losses", rows, 0) for key, (_, rows, _) in shapes.items()}
    task, _, classes = shapes[space.loaded.key]
    of_task = [key for key, shape in shapes.items() if (shape[0], shape[2]) == (task, classes)]
    if len(of_task) > 1 and are_stages([runs[key].outline.name for key in of_task]):
        return sorted(of_task, key=lambda key: stage_of(runs[key].outline.name) or 0)

    counts = Counter(shapes.values())
    for shape in (shapes[space.loaded.key], max(counts, key=counts.__getitem__)):
        if counts[shape] > 1:
            return [key for key in shapes if shapes[key] == shape]
    if len(of_task) > 1:
        return of_task
    oldest, second_oldest, *_ = shapes
    return [oldest, second_oldest if space.loaded.key == oldest else space.loaded.key]


def choose_runs(labels: dict[str, str], alike: list[str]) -> list[LoadedRun]:
    """The runs that the visitor wants: at first, those that are `alike`."""
    choice = f"ranked of {' '.join(labels)}"  # it starts afresh when a run is added or closed
    is_long = len(labels) > MOST_CHOICES_IN_VIEW
    with st.expander("Choose the runs") if is_long else st.container():
        chosen = st.multiselect(
            "Runs", list(labels), format_func=labels.__getitem__, **choices.kept(choice, alike)
        )
    say_which_are_left_out(labels, [*alike, *chosen])
    runs = workspace().runs
    return [runs[key] for key in chosen]


def read(chosen: Sequence[LoadedRun]) -> list[Run]:
    """Their runs. Files that have rested are read again, and then stay in memory."""
    runs = []
    for done, loaded in enumerate(chosen):
        if not loaded.file.is_in_memory:
            report("Reading the runs", done / len(chosen))
        runs.append(loaded.run)
    return runs


def about(chosen: Sequence[LoadedRun]) -> AbstractContextManager[None]:
    """As `show.about`, for runs that may not be in memory yet."""
    return show.about(*(loaded.key for loaded in chosen))


def say_which_are_left_out(labels: dict[str, str], offered: list[str]) -> None:
    """Name the runs that are not among these."""
    if unlike := [labels[key] for key in labels if key not in offered]:
        names = listing(unlike, MOST_NAMED)
        show.problem(f"Left out for another task, or number of rows or classes: {names}.", "note")


def show_answer(result: Result) -> Section:
    """That no run is worse is no reason for a green pass."""
    section = section_of(result)
    show.answer(section, "note" if result.verdict == "pass" else None)
    return section


def show_readings(runs: Sequence[Run]) -> None:
    """How each run was read."""
    for line in reading_lines(runs):
        show.quiet(line)


def show_all_runs(labels: dict[str, str], alike: list[str]) -> None:
    """The ranking of the chosen runs or, if their rows differ, their gaps."""
    chosen = choose_runs(labels, alike)
    paired = choose_pairing()
    with about(chosen):
        show_ranking(read(chosen), paired)


def show_ranking(runs: Sequence[Run], paired: bool | None) -> None:
    """The answer for these runs as rivals."""
    result = compare_runs(runs, paired=paired, checkpoints=False, unit=workspace().unit)
    section = show_answer(result)
    for panel in section.some_panels(["board", "gaps"]):
        show.panel(panel)
    show.side_by_side(section, "losses", "reliability")
    show_readings(result.runs)


def show_checkpoints(labels: dict[str, str], alike: list[str]) -> None:
    """The chosen runs as one model in training."""
    chosen = choose_runs(labels, alike)
    with about(chosen):
        show_course(chosen)


def show_course(chosen: Sequence[LoadedRun]) -> None:
    """The answer for these runs as checkpoints."""
    unit = workspace().unit
    runs = read(chosen)
    are_named_so = are_checkpoints([run.origin.name for run in runs])
    result = compare_runs(runs, checkpoints=None if are_named_so else True, unit=unit)
    section = show_answer(result)
    if isinstance(result, Checkpoints):
        show.side_by_side(section, "loss", "spread")
        counts: dict[Fate, int | None] = {
            "never learned": result.never_learned,
            "forgotten": result.forgotten,
        }
        for fate, count in counts.items():
            show_rows(section.panel(fate), count or 0, partial(rows_with_fate, chosen, fate, unit))
        with st.expander("Each checkpoint's figures"):
            show.table(checkpoint_table(result), "checkpoints")
    show.panel(section.panel("gaps"))  # of checkpoints that were scored on different rows
    show_readings(result.runs)


def rows_with_fate(chosen: Sequence[LoadedRun], fate: Fate, unit: Unit) -> pa.Table:
    """For a download, which must hold no run until it is clicked."""
    return compare_checkpoints(read(chosen), unit=unit).table(fate)


def changed_rows(chosen: Sequence[LoadedRun], gained: bool, unit: Unit) -> pa.Table:
    """For a download, as `rows_with_fate`."""
    first, second = read(chosen)
    return compare_paired(first, second, unit=unit).table(gained=gained)


def show_rows(panel: Panel | None, count: int, all_rows: Callable[[], pa.Table]) -> None:
    """A panel of the first few rows, and a download of all."""
    if panel is not None:
        show.panel(panel, downloadable=False)
        downloads.of_several(f"Download all {count:,}", all_rows, panel.title)


def choose_run(label: str, labels: dict[str, str], default: str) -> str:
    """The key of one of these runs."""
    kept = choices.kept(label, default, among=labels)
    return str(st.selectbox(label, list(labels), format_func=labels.__getitem__, **kept))


def choose_pairing() -> bool | None:
    """The option `paired`."""
    meaning = "Compare the mean losses without pairing the rows, even if they seem to be the same."
    are_separate = st.checkbox("Separate samples", help=meaning, **choices.kept("separate", False))
    return False if are_separate else None


def show_text(result: Comparison) -> None:
    """The text that both runs scored, coloured by which does better."""
    if result.sequences is None:
        return
    show.heading(compare_text.TITLE, compare_text.CAPTION)
    colouring = partial(compare_text.colouring, result)
    key = " ".join(["compared", *result.sources])
    reading_text.documents(result.sequences, colouring, TEXT_ORDERS, key)


def show_two_runs(labels: dict[str, str], alike: list[str]) -> None:
    """The comparison of two chosen runs."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = choose_run("First run", labels, alike[0])
        others = {key: label for key, label in labels.items() if key != first}
        second = choose_run("Second run", others, next(key for key in alike if key != first))
        paired = choose_pairing()

    say_which_are_left_out(labels, [*alike, first, second])
    runs = workspace().runs
    chosen = [runs[first], runs[second]]
    with about(chosen):
        show_comparison(chosen, paired)


def show_comparison(chosen: Sequence[LoadedRun], paired: bool | None) -> None:
    """The answer for these two runs."""
    unit = workspace().unit
    result = compare(*read(chosen), paired=paired, unit=unit)
    section = show_answer(result)
    if not isinstance(result, Unpaired):
        show.quiet(direction(result))
        show_text(result)
    show.side_by_side(section, "losses", "reliability")
    if not isinstance(result, Unpaired):
        show.panel(section.panel("classes"))
        for key, gained in (("gained", True), ("lost", False)):
            count = result.count_changed(gained=gained)
            show_rows(section.panel(key), count, partial(changed_rows, chosen, gained, unit))
    show_readings(result.runs)


if len(workspace().runs) < 2:
    QUESTION = "Is one run really better than another? Load two or more."
    frame.page("Compare", QUESTION, ask_for_a_second_run)
else:
    frame.title_line("Compare", with_picker=False)
    show_page()
