"""Which labels are worth reviewing first?"""

import streamlit as st

from diagnostics import find_suspect_labels
from diagnostics.checks.labels import LabelResult
from diagnostics.runs.run import Run
from diagnostics.tables.frames import table_as_frame
from diagnostics.ui import downloads, frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section, Table
from diagnostics.views.sections.labels import SUSPECTS_SHOWN, label_section, list_caption


def show_page(run: Run) -> None:
    """The answer, and then the suspects if there are any."""
    with st.spinner("Weighing each label…"):
        result = find_suspect_labels(run, unit=workspace().unit)
    section = label_section(result)
    show.answer(section)
    if result.flagged:
        show_suspects(run, result, section)


def show_suspects(run: Run, result: LabelResult, section: Section) -> None:
    """A bar for each swap that recurs, and the suspects: all, or those of a clicked bar."""
    selection = show.panel(section.panel("swaps"), pick=f"swap {run.id}")
    clicked = show.picked(selection)
    swap = None
    hint = ""
    if clicked:
        swap = result.swaps[clicked[0]]
        hint = f"Labelled {swap.label}, but more like {swap.suggested}."
    elif "swaps" in section.panels:
        hint = "Click a bar to narrow them."

    rows = result.listed if swap is None else swap.rows
    show.heading("Rows to review", f"{list_caption(rows)} {hint}")
    suspects = table_as_frame(result.table(SUSPECTS_SHOWN, swap))
    show.table(Table(suspects), "suspects", downloadable=False)
    downloads.of_run(
        "Download the whole list", lambda run: [find_suspect_labels(run).table()], "suspects"
    )


frame.page(
    "Suspect labels", "Which labels are worth reviewing first?", show_page, needs_scores=True
)
