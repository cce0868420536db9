"""A file that could not be read: its question or its error, and the ways to go on."""

import streamlit as st

from diagnostics.errors import AmbiguousInputError, InputError
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.ui import show
from diagnostics.ui.fields import FIELDS
from diagnostics.ui.files import File
from diagnostics.ui.roles_form import read_again, roles_form
from diagnostics.ui.workspace import workspace

_MOST_CHOICES = 500  # in a question's list


def pending_file() -> None:
    """Show what stands between the pending file and a run, if there is such a file."""
    space = workspace()
    file = space.pending
    if file is None or file.error is None:
        return
    error = file.error
    if isinstance(error, AmbiguousInputError):
        _ask(file, error)
    else:
        show.problem(error)
    if file.columns and error.mentions("fit"):
        _offer_stock_model(file)
    with st.expander("Say how to read it", expanded=_needs_the_form(error)):
        roles_form(file)
    if st.button("Discard this attempt", type="tertiary", icon=":material/close:"):
        space.pending = None
        st.rerun()


def _needs_the_form(error: InputError) -> bool:
    """Whether the error names a field that only the form has."""
    if error.mentions("fit"):  # the stock model on offer is the quicker way
        return False
    named = {option.name for option in error.options}
    if isinstance(error, AmbiguousInputError):
        named.discard(error.option)  # the question has its own list
    return any(name in FIELDS for name in named)


def _ask(file: File, error: AmbiguousInputError) -> None:
    show.problem(error.question, "warn")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        answer = st.selectbox(
            "Your answer",
            error.choices[:_MOST_CHOICES],
            index=None,
            accept_new_options=error.option == "classes",  # not every order can be offered
            key=f"answer {file.serial}",
            width=420,
        )
        if error.option == "scores" and st.button("Load them all, to compare"):
            read_again(file, file.options, every_model=True)
    if answer is not None:
        read_again(file, file.options | {error.option: answer}, every_model=file.every_model)


def _offer_stock_model(file: File) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox(
            "No model yet? Fit a stock one, scored out of fold",
            STOCK_MODELS,
            format_func=STOCK_MODELS.__getitem__,
            width=360,
        )
        if st.button("Fit it", type="primary"):
            read_again(file, file.options | {"fit": model}, every_model=False)
