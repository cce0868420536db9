"""What do entropy, cross entropy and KL divergence measure?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from diagnostics.checks.loss import row_distributions
from diagnostics.maths.information import Unit
from diagnostics.ui import show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections import entropy_examples as examples
from diagnostics.views.sections.entropy import Lesson

FROM_RUN = "A row of the loaded run"
FIRST_LOGITS = (3.1, 2.2, 1.0, -1.5)


class Start(NamedTuple):
    """A table to edit. Its edits are kept under `key`, so another table starts afresh."""

    table: pd.DataFrame
    key: str


def choose_start() -> Start:
    """A preset, or a row of the run. The loss page asks for a row through "opened row"."""
    run = workspace().run
    if "opened row" in st.session_state:
        st.session_state["preset"] = FROM_RUN
        st.session_state["row"] = st.session_state.pop("opened row")
    choices = list(examples.PRESETS)
    if run is not None:
        choices.append(FROM_RUN)

    with st.container(horizontal=True):
        preset = st.selectbox(
            "Start from", choices, key="preset", persist_state="session", width=340
        )
        if run is None or preset != FROM_RUN:
            return Start(examples.PRESETS[preset], preset)
        row = st.number_input("Row", min_value=0, key="row", persist_state="session", width=160)
    with show.working():
        return Start(row_distributions(run, row), f"{run.id} {row}")
    # The row was refused, and the reason is on the page.
    return Start(examples.PRESETS[choices[0]], "instead")


def edit(start: Start) -> pd.DataFrame:
    """Draws the table, and returns it with the user's edits."""
    share = st.column_config.NumberColumn(min_value=0.0, format="%.4g", default=0.0)
    return st.data_editor(
        show.inert(start.table),
        key=f"edit {start.key}",
        num_rows="dynamic",
        hide_index=True,
        column_config={"outcome": st.column_config.TextColumn(width=130), "P": share, "Q": share},
    )


def two_distributions(unit: Unit) -> None:
    """The table of P and Q, and all that follows from it."""
    start = choose_start()
    left, right = st.columns([2, 3], gap="large")
    with left:
        table = edit(start)
    with right:
        lesson = Lesson.of(table, unit)
        show.problem(lesson.headline, "note")
        show.key_numbers(lesson.key_numbers)
        if lesson.rescaled:
            show.quiet("Each column was divided by its sum.")
    surprises = lesson.surprises
    show.panel(surprises)
    if surprises.table:
        show.table(surprises.table(), "surprises", downloadable=False)
    show.panel(lesson.both_ways)
    show.panel(lesson.questions, downloadable=False)


def coin(unit: Unit) -> None:
    """A coin's entropy, above the slider that loads the coin."""
    above = st.container()
    heads = st.slider("Probability of heads", 0.0, 1.0, 0.8, key="heads", persist_state="session")
    with above:
        show.panel(examples.coin(heads, unit))


def from_logits(unit: Unit) -> None:
    """One row's loss, above the fields for its logits and its label."""
    above = st.container()
    columns = st.columns(len(FIRST_LOGITS) + 1)
    logits = []
    for index, first in enumerate(FIRST_LOGITS):
        logit = columns[index].number_input(
            f"Logit {index}", min_value=-500.0, max_value=500.0, value=first, step=0.5, format="%g"
        )
        logits.append(logit)
    label = columns[-1].selectbox("True class", range(len(logits)), index=1)
    with above:
        show.panel(examples.from_logits(np.array(logits), label, unit), downloadable=False)


def one_neuron(unit: Unit) -> None:
    """One neuron's loss beside that of two, above the slider for its logit."""
    above = st.container()
    logit = st.slider("Logit of the one neuron", -8.0, 8.0, value=1.5, step=0.1)
    with above:
        show.panel(examples.one_neuron(logit, unit))


st.title("Entropy explorer", anchor=False)
st.write("P is how often things really happen. Q is what a model believes. Edit either one.")
unit = workspace().unit
with show.working():  # a table that is refused leaves the rest of the page standing
    two_distributions(unit)
coin(unit)
from_logits(unit)
one_neuron(unit)
