"""The form in which a visitor says how to read a file."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from diagnostics.errors import InputError
from diagnostics.inputs.formats.opening import source_name
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.runs.given_losses import UNITS
from diagnostics.tables.selection import resolve
from diagnostics.ui import editing, show
from diagnostics.ui.fields import FIELDS
from diagnostics.ui.files import File
from diagnostics.ui.uploads import store
from diagnostics.ui.workspace import workspace

_AS_FOUND = "As found"
_OTHER_FILES = {
    "labels_file": "Take the labels from",
    "model": "Take the scores from",
    "vocabulary": "Take the tokens from",
}
_UPLOADED = ("labels_file", "vocabulary")


def roles_form(file: File) -> None:
    """A field for each option, with what was said so far. Sending it reads the file again."""
    with st.form(f"roles {file.revision}", border=False):
        answers = _draw_fields(file)
        options = {name: answer or None for name, answer in answers.items()}
        options |= _files_let_go(file)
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
    fields = _Fields(file)
    left, middle, right = st.columns(3)
    with left:
        fields.some_columns("label")
        fields.one_of("kind", ["probabilities", "logits", "percentages"])
        fields.one_of("predicted", file.columns)
        fields.one_of("id", [*file.columns, "none"])
        fields.text("encoding", placeholder="cp1252")
        fields.text("class_axis", placeholder=_AS_FOUND)
    with middle:
        fields.some_columns("scores")
        fields.text("positive", placeholder=_AS_FOUND)
        fields.one_of("task", ["multiclass", "multilabel"])
        fields.lines("where", placeholder="One a line, such as\nsplit=test")
        fields.one_of("runs", [*file.columns, "none"])
        fields.text("sheet", placeholder=_AS_FOUND)
    with right:
        fields.one_of("weight", [*file.columns, "none"])
        fields.one_of("group", [*file.columns, "none"])
        fields.text("classes", placeholder="cat,dog,bird")
        fields.text("ignore_label", placeholder="-100")
        fields.one_of("fit", list(STOCK_MODELS))
        fields.switch("normalize")
    left, middle, right = st.columns(3)
    with left:
        fields.one_of("losses", [*file.columns, "none"])
        fields.one_of("loss_unit", UNITS)
    with middle:
        fields.one_of("document", [*file.columns, "none"])
        fields.one_of("position", [*file.columns, "none"])
    with right:
        fields.one_of("token", [*file.columns, "none"])
        fields.one_of("mask", [*file.columns, "none"])
    return fields.answers


class _Fields:
    """Each method draws the field of one option, and notes in `answers` what it holds."""

    def __init__(self, file: File) -> None:
        self._columns = list(file.columns)
        self._given = file.options
        self.answers: dict[str, Any] = {}

    def some_columns(self, option: str) -> None:
        try:
            chosen = resolve(self._columns, self._given.get(option), option)
        except InputError:  # the command line named a column that the file lacks
            chosen = []
        self.answers[option] = st.multiselect(
            FIELDS[option], self._columns, chosen, placeholder=_AS_FOUND
        )

    def one_of(self, option: str, choices: Sequence[str]) -> None:
        given = self._given.get(option)
        if given is not None and given not in choices:  # an answer may name several columns
            choices = [*choices, given]
        index = None if given is None else choices.index(given)
        self.answers[option] = st.selectbox(FIELDS[option], choices, index, placeholder=_AS_FOUND)

    def text(self, option: str, placeholder: str) -> None:
        given = self._given.get(option, "")
        given = ",".join(given) if isinstance(given, list) else str(given)
        self.answers[option] = st.text_input(FIELDS[option], given, placeholder=placeholder)

    def lines(self, option: str, placeholder: str) -> None:
        given = self._given.get(option, [])
        given = given if isinstance(given, str) else "\n".join(given)
        typed = st.text_area(FIELDS[option], given, placeholder=placeholder)
        self.answers[option] = [line for line in typed.splitlines() if line.strip()]

    def switch(self, option: str) -> None:
        given = bool(self._given.get(option))
        self.answers[option] = st.checkbox(FIELDS[option], given)
