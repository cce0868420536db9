"""What do entropy, cross entropy and KL divergence measure?"""

import numpy as np
import pandas as pd
import streamlit as st

from diagnostics.checks.loss import row_distributions
from diagnostics.maths.information import Unit
from diagnostics.runs.run import ONLY_LOSSES, Run
from diagnostics.ui import choices, chosen_row, grid, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections import entropy_examples as examples
from diagnostics.views.sections.entropy import Lesson

FIRST_PRESET = next(iter(examples.PRESETS))
FIRST_LOGITS = (3.1, 2.2, 1.0, -1.5)


def choose_start(unit: Unit) -> pd.DataFrame:
    """The table to edit: a preset, or a row of the run."""
    run = workspace().run
    starts = list(examples.PRESETS)
    if run is not None and run.head.has_scores:
        starts.append(chosen_row.FROM_RUN)
    elif run is not None:
        show.quiet(f"A row of {run.origin.name} cannot be opened here. {ONLY_LOSSES}")
    controls = st.container(horizontal=True)
    kept = choices.kept(chosen_row.START, FIRST_PRESET, among=starts)
    start = controls.selectbox("Start from", starts, width=340, **kept)
    if run is None or start != chosen_row.FROM_RUN:
        return examples.PRESETS[start]

    with controls:
        row = st.number_input("Row", 0, width=160, **choices.kept(chosen_row.row_key(), 0))
        label = choose_label(run)
    opened = row_distributions(run, row, label)
    show.quiet(f"From {run.origin.name}. {opened.caption(unit)}")
    return opened.table


def choose_label(run: Run) -> int | None:
    """The label of a multilabel row to look at, or None for its worst."""
    if not run.head.is_multilabel:
        return None
    names = dict(enumerate(run.classes))
    label: int | None = st.selectbox(
        "Label",
        names,
        index=None,
        format_func=names.__getitem__,
        placeholder="Its worst",
        width=240,
        **choices.kept(chosen_row.label_key(), among=names),
    )
    return label


def edit(start: pd.DataFrame) -> pd.DataFrame:
    """Draws the table, and returns it with the user's edits. Each start keeps its own."""
    edits = f"edits {pd.util.hash_pandas_object(start).sum()}"
    key = f"{edits} {st.session_state.get('undone', 0)}"
    share = st.column_config.NumberColumn(min_value=0.0, format="%.4g", default=0.0)
    grid.hide_download()
    table: pd.DataFrame = st.data_editor(
        show.as_first_drawn(key, choices.value(edits, start)),
        key=key,
        num_rows="dynamic",
        hide_index=True,
        column_config={"outcome": st.column_config.TextColumn(width=130), "P": share, "Q": share},
    )
    if table.equals(start):
        workspace().choices.pop(edits, None)
    else:
        choices.keep(edits, table.reset_index(drop=True))
        st.button("Undo my edits", on_click=undo, args=(edits,), type="tertiary")
    return table


def undo(edits: str) -> None:
    """Forgets the edits with this key. The editor forgets them only if it gets a new key."""
    workspace().choices.pop(edits, None)
    st.session_state["undone"] = st.session_state.get("undone", 0) + 1


def two_distributions(unit: Unit) -> None:
    """The table of P and Q, and all that follows from it."""
    start = choose_start(unit)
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
    heads = st.slider("Probability of heads", 0.0, 1.0, **choices.kept("heads", 0.8))
    with above:
        show.panel(examples.coin(heads, unit))


def from_logits(unit: Unit) -> None:
    """One row's loss, above the fields for its logits and its label."""
    above = st.container()
    columns = st.columns(len(FIRST_LOGITS) + 1)
    logits = []
    for index, first in enumerate(FIRST_LOGITS):
        kept = choices.kept(f"logit {index}", first)
        logit = columns[index].number_input(
            f"Logit {index}", min_value=-500.0, max_value=500.0, step=0.5, format="%g", **kept
        )
        logits.append(logit)
    label = columns[-1].selectbox("True class", range(len(logits)), **choices.kept("true class", 1))
    with above:
        show.panel(examples.from_logits(np.array(logits), label, unit), downloadable=False)


def one_neuron(unit: Unit) -> None:
    """One neuron's loss beside that of two, above the slider for its logit."""
    above = st.container()
    logit = st.slider("Logit of the one neuron", -8.0, 8.0, step=0.1, **choices.kept("neuron", 1.5))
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
