"""The choices by which a page opens one of the run's rows in the entropy explorer."""

import streamlit as st

from diagnostics.ui import choices

START = "explorer's start"  # a key
FROM_RUN = "A row of the loaded run"  # one of its values


def row_key() -> str:
    """The key of the row's number."""
    return choices.of_run("explorer's row")


def label_key() -> str:
    """The key of the label that stands for a multilabel row."""
    return choices.of_run("explorer's label")


def explore(row: int, label: int | None) -> None:
    """Go to the explorer with this row and, for multilabel, this label or else its worst."""
    choices.keep(START, FROM_RUN)
    choices.keep(row_key(), row)
    choices.keep(label_key(), label)
    st.switch_page(st.session_state.pages["entropy"])
