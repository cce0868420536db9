"""The form in which a visitor says how to read a file."""

from typing import Any

import streamlit as st

from diagnostics.inputs.formats.opening import source_name
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.runs.given_losses import UNITS
from diagnostics.ui import editing, show
from diagnostics.ui.fields import FIELDS
from diagnostics.ui.files import File
from diagnostics.ui.form import Form
from diagnostics.ui.uploads import store
from diagnostics.ui.workspace import workspace

_OTHER_FILES = {
    "labels_file": "Take the labels from",
    "model": "Take the scores from",
    "vocabulary": "Take the tokens from",
}
_UPLOADED = ("labels_file", "vocabulary")


def roles_form(file: File) -> None:
    """A field for each option, with what was said so far. Sending it reads the file again."""
    with st.form(f"roles {file.revision}", border=False):
        options = _draw_fields(file) | _files_let_go(file)
        sent = {option: st.file_uploader(FIELDS[option]) for option in _UPLOADED}
        if not st.form_submit_button("Read it this way", type="primary"):
            return
    with show.working():
        for option, content in sent.items():
            if content is not None:
                options[option] = store(content, workspace().uploads)
        editing.correct(file.changed(**options))


def _files_let_go(file: File) -> dict[str, None]:
    """Draws a box for each other file in use. Returns the options of those that are unticked."""
    let_go: dict[str, None] = {}
    for option, words in _OTHER_FILES.items():
        if option in file.options:
            name = show.as_label(source_name(file.options[option]))
            if not st.checkbox(f"{words} {name}", value=True):
                let_go[option] = None
    return let_go


def _draw_fields(file: File) -> dict[str, Any]:
    """Returns what each field holds, by its option."""
    fields = Form(file)
    left, middle, right = st.columns(3)
    with left:
        fields.some_columns("label")
        fields.one_of("kind", ["probabilities", "logits", "percentages", "log-probabilities"])
        fields.one_of("predicted", file.columns)
        fields.column("id")
        fields.text("encoding", placeholder="cp1252")
        fields.text("class_axis")
    with middle:
        fields.some_columns("scores")
        fields.text("positive")
        fields.one_of("task", ["multiclass", "multilabel"])
        fields.lines("where", placeholder="One a line, such as\nsplit=test")
        fields.column("runs")
        fields.text("sheet")
    with right:
        fields.column("weight")
        fields.column("group")
        fields.text("classes", placeholder="cat,dog,bird")
        fields.text("ignore_label", placeholder="-100")
        fields.one_of("fit", list(STOCK_MODELS))
        fields.switch("normalize")
    left, middle, right = st.columns(3)
    with left:
        fields.column("losses")
        fields.one_of("loss_unit", UNITS)
    with middle:
        fields.column("document")
        fields.column("position")
    with right:
        fields.column("token")
        fields.column("mask")
    return fields.options
