"""The fields of the forms in which a visitor says how to read a file or a log."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from diagnostics.errors import InputError
from diagnostics.tables.selection import resolve
from diagnostics.ui.fields import FIELDS, LOG_FIELDS
from diagnostics.ui.files import File
from diagnostics.ui.logs import LogFile

_AS_FOUND = "As found"


class Form:
    """Each method draws the field of one option, filled with what was said so far."""

    def __init__(self, file: File | LogFile) -> None:
        self._columns = list(file.columns)
        self._given = file.options
        self._is_log = isinstance(file, LogFile)
        self._labels = LOG_FIELDS if self._is_log else FIELDS
        self._answers: dict[str, Any] = {}

    @property
    def options(self) -> dict[str, Any]:
        """The answers, with None for each field that was left empty."""
        return {option: answer or None for option, answer in self._answers.items()}

    def some_columns(self, option: str) -> None:
        """Any number of the columns."""
        try:
            chosen = resolve(self._columns, self._given.get(option), option)
        except InputError:  # the command line named a column that the file lacks
            chosen = []
        self._answers[option] = st.multiselect(
            self._labels[option], self._columns, chosen, placeholder=_AS_FOUND
        )

    def column(self, option: str) -> None:
        """One of the columns, or none."""
        self.one_of(option, [*self._columns, "none"])

    def one_of(self, option: str, choices: Sequence[str]) -> None:
        """One of these choices."""
        given = self._given.get(option)
        if given is not None and given not in choices:  # an answer may name several columns
            choices = [*choices, given]
        index = None if given is None else choices.index(given)
        self._answers[option] = st.selectbox(
            self._labels[option],
            choices,
            index,
            placeholder=_AS_FOUND,
            accept_new_options=self._is_log,  # one that could not be read has listed no columns
        )

    def text(self, option: str, placeholder: str = _AS_FOUND) -> None:
        """A line of text. A list is written with commas."""
        given = self._given.get(option, "")
        given = ",".join(given) if isinstance(given, list) else str(given)
        self._answers[option] = st.text_input(self._labels[option], given, placeholder=placeholder)

    def lines(self, option: str, placeholder: str) -> None:
        """A list, with a line for each entry."""
        given = self._given.get(option, [])
        given = given if isinstance(given, str) else "\n".join(given)
        typed = st.text_area(self._labels[option], given, placeholder=placeholder)
        self._answers[option] = [line for line in typed.splitlines() if line.strip()]

    def switch(self, option: str) -> None:
        """A box to tick."""
        given = bool(self._given.get(option))
        self._answers[option] = st.checkbox(self._labels[option], given)
