"""A training log's question or error, and the form in which a visitor says how to read it."""

from typing import NoReturn

import streamlit as st

from diagnostics.errors import AmbiguousInputError
from diagnostics.ui import editing, loading, show, waiting
from diagnostics.ui.form import Form
from diagnostics.ui.launch import command_for_record
from diagnostics.ui.logs import LogFile
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import workspace


def waiting_cards() -> None:
    """A card for each log that could not be read yet, the newest first."""
    for log in reversed(list(workspace().waiting_logs.values())):
        with st.container(border=True):
            _waiting_card(log)


def _waiting_card(log: LogFile) -> None:
    error = log.error
    assert error is not None
    if isinstance(log.given, Upload) and error.mentions("trust_pickle"):
        if waiting.is_now_trusted(log.given, command_for_record(log.given.name), log.revision):
            correct(log.changed())
    elif isinstance(error, AmbiguousInputError):
        _ask(log, error)
    else:
        show.problem(error)
    with st.expander("Say how to read it", expanded=error.mentions("encoding")):
        form(log)
    editing.close_button("Discard", log)


def _ask(log: LogFile, error: AmbiguousInputError) -> None:
    show.problem(error.placed(error.question), "warn")
    key = f"answer {log.revision}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        answer = waiting.choose(error, key)
        if error.option in ("train", "validation") and st.button("None of these", key=key):
            answer = "none"
    if answer is not None:
        correct(log.changed(**{error.option: answer}))


def correct(log: LogFile) -> NoReturn:
    """Read a log in place of the one that it was made from, and show what came of it."""
    with loading.reading(log.name):
        workspace().put_log(log.read())
    loading.go_to("training")


def form(log: LogFile) -> None:
    """A field for each option, with what was said so far. Sending it reads the log again."""
    with st.form(f"log {log.revision}", border=False):
        fields = Form(log)
        left, middle, right = st.columns(3)
        with left:
            fields.column("train")
            fields.column("runs")
            fields.text("sheet")
        with middle:
            fields.column("validation")
            validation_log = _other_log(log)
        with right:
            fields.column("step")
            fields.text("encoding", "cp1252")
        if not st.form_submit_button("Read it this way", type="primary"):
            return
    changed = log.changed(**fields.options)
    changed.validation_log = validation_log
    correct(changed)


def _other_log(log: LogFile) -> LogFile | None:
    """Draws the choice of a log that holds this one's validation loss."""
    others = [other for other in workspace().logs.values() if other.serial != log.serial]
    others = [other for other in others if len(other.runs) == 1 and other.validation_log is None]
    if log.validation_log is not None:
        others.insert(0, log.validation_log)
    by_name = {other.name: other for other in others}
    index = None if log.validation_log is None else 0
    chosen = st.selectbox("Validation loss in a second log", list(by_name), index, placeholder="No")
    return by_name.get(chosen or "")
