"""What do entropy, cross entropy and KL divergence measure?"""

import numpy as np
import pandas as pd
import streamlit as st

from diagnostics.checks.loss import row_distributions
from diagnostics.ui import show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections import entropy

FROM_RUN = "A row of the loaded run"


def starting_point() -> tuple[pd.DataFrame, str]:
    run, state = workspace().run, st.session_state
    if "opened row" in state:
        state.update({"preset": FROM_RUN, "row": state.pop("opened row")})
    with st.container(horizontal=True):
        preset = st.selectbox(
            "Start from",
            [*entropy.PRESETS, *[FROM_RUN] * (run is not None)],
            key="preset",
            persist_state="session",
            width=340,
        )
        if run is None or preset != FROM_RUN:
            return entropy.PRESETS[preset], preset
        row = st.number_input("Row", 0, key="row", persist_state="session", width=160)
    with show.working():
        return row_distributions(run, row), f"{run.id} {row}"
    return next(iter(entropy.PRESETS.values())), "instead"


st.title("Entropy explorer", anchor=False)
st.write("P is how often things really happen. Q is what a model believes. Edit either one.")
unit = workspace().unit
with show.working():
    table, key = starting_point()
    left, right = st.columns([2, 3], gap="large")
    share = st.column_config.NumberColumn(min_value=0.0, format="%.4g", default=0.0)
    edited = left.data_editor(
        show.inert(table),
        key=f"edit {key}",
        num_rows="dynamic",
        hide_index=True,
        column_config={"outcome": st.column_config.TextColumn(width=130), "P": share, "Q": share},
    )
    with right:
        lesson = entropy.Lesson.of(edited, unit)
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

place, heads = (
    st.container(),
    st.slider("Probability of heads", 0.0, 1.0, 0.8, key="heads", persist_state="session"),
)
with place:
    show.panel(entropy.coin(heads, unit))

place, columns = st.container(), st.columns(5)
logits = [
    column.number_input(f"Logit {i}", -500.0, 500.0, z, 0.5, "%g")
    for i, (column, z) in enumerate(zip(columns, (3.1, 2.2, 1.0, -1.5), strict=False))
]
label = columns[-1].selectbox("True class", range(4), 1)
with place:
    show.panel(entropy.from_logits(np.array(logits), label, unit), downloadable=False)

place, logit = st.container(), st.slider("Logit of the one neuron", -8.0, 8.0, 1.5, 0.1)
with place:
    show.panel(entropy.one_neuron(logit, unit))
