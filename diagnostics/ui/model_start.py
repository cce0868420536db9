"""Where the model behind a run starts, and the ways to and from a start."""

import streamlit as st

from diagnostics.checks.init import check_init
from diagnostics.errors import Message
from diagnostics.runs.run import Run
from diagnostics.ui import editing, show
from diagnostics.ui.files import File
from diagnostics.ui.workspace import workspace
from diagnostics.views.output.display import section_of


def show_start(run: Run) -> None:
    """The check of a fresh copy of the run's model."""
    with st.spinner("Starting a fresh copy…"):
        result = check_init(run, unit=workspace().unit)
    section = section_of(result)
    if run.origin.start is None:
        show.quiet(Message("This page judges a fresh copy: ", result.run.origin.reading))
    show.answer(section)
    fixes = [key for key in section.in_text if key.startswith("fix")]
    for panel in section.some_panels(["scale", *fixes, "layers", "layer table", "labels"]):
        show.panel(panel)
    show.side_by_side(section, "split", "logits")


def offer_stock_mlp(table: File) -> None:
    """A button that opens this table with the start of a stock MLP, which takes no training."""
    if st.button("See where a stock MLP starts", key=f"start {table.revision}"):
        started = table.changed(fit="mlp", at_start=True, scores=None)
        if table.error is None:  # it is a run already, which stays
            started = started.copy_named(workspace().free_name(f"MLP on {table.name}"))
        editing.correct(started)


def show_that_unfitted() -> None:
    """In place of a page that needs predictions."""
    loaded = workspace().loaded
    assert loaded is not None
    file = loaded.file
    show.problem("This model is not fitted, so it has a start but no predictions.", "note")
    st.page_link(st.session_state.pages["init"], label="See where it starts")
    if "fit" not in file.options:
        show.quiet("For this page, call its fit method, save it again and drop it under Runs.")
    elif st.button("Fit it, and score it out of fold"):
        fitted = file.changed(at_start=None)
        fitted.trained = True
        editing.correct(fitted)
