"""Is an untrained network's loss healthy?"""

from typing import Any

import streamlit as st

from diagnostics import InputError, check_init, expected_init_loss
from diagnostics.runs.run import Run
from diagnostics.ui import frame, home, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.init import expectation_section, init_section


def kept(name: str) -> dict[str, Any]:
    return {"key": f"init {name}", "persist_state": "session"}


def numbers(text: str) -> list[float] | None:
    try:
        return [float(part) for part in text.replace(";", " ").replace(",", " ").split()] or None
    except ValueError:
        raise InputError(f"'{text}' is not a list of numbers. Write it as 900, 100.") from None


def loss_function() -> tuple[dict[str, Any], str]:
    left, middle, right = st.columns(3)
    setup: dict[str, Any] = {
        "activation": left.selectbox("Output", ("softmax", "sigmoid"), **kept("activation")),
        "batch_size": middle.number_input(
            "Batch size", 1, value=None, placeholder="32", **kept("batch")
        ),
        "logit_std": right.number_input(
            "Logit spread",
            0.0,
            1000.0,
            None,
            0.1,
            placeholder="any usual one",
            **kept("spread"),
        ),
        "reduction": left.selectbox(
            "Reduction",
            ("mean", "plain-mean", "sum"),
            help="A mean divides by the class weights, a plain mean by the rows.",
            **kept("reduction"),
        ),
        "label_smoothing": middle.number_input(
            "Label smoothing", 0.0, 1.0, 0.0, 0.05, **kept("smoothing")
        ),
        "focal_gamma": right.number_input("Focal gamma", 0.0, 100.0, 0.0, 0.5, **kept("gamma")),
        "positive_weight": left.number_input(
            "Positive weight", 0.001, value=1.0, step=1.0, **kept("positive")
        ),
    }
    weights = middle.text_input("Class weights", placeholder="none", **kept("weights"))
    return setup, weights


def calculator() -> None:
    left, middle, right = st.columns(3)
    classes = left.number_input(
        "Classes",
        1,
        1_000_000,
        10,
        help="Or the number of sigmoid outputs. Class counts take precedence.",
        **kept("classes"),
    )
    counts = middle.text_input(
        "Class counts",
        placeholder="balanced",
        help="Such as 900, 100. For sigmoids: negatives, positives.",
        **kept("counts"),
    )
    loss = right.number_input(
        "The first loss you saw", value=None, format="%g", placeholder="optional", **kept("loss")
    )
    with st.expander("Batch, logits and loss function"):
        setup, weights = loss_function()
    with show.working():
        by_counts = bool(counts.strip()) and setup["activation"] == "softmax"
        result = expected_init_loss(
            None if by_counts else classes,
            class_counts=numbers(counts),
            class_weights=numbers(weights),
            loss=loss,
            unit=workspace().unit,
            **setup,
        )
        section = expectation_section(result)
        if by_counts and result.setup.n_classes != classes:
            show.quiet(
                f"The counts describe {result.setup.n_classes:,} classes, so that many are used."
            )
        show.answer(section, "note" if loss is None else None)
        show.panel(section.panel("spread"))


def loaded_run(run: Run) -> None:
    run.require_losses("The loss at init")
    home.stage_control()
    if workspace().trained:
        show.problem(
            "This check is for the outputs of step 0, and this run counts as a trained model. If "
            "it is untrained, say so above.",
            "note",
        )
        st.page_link(st.session_state.pages["loss"], label="See its loss instead")
        return
    section = init_section(check_init(run, unit=workspace().unit))
    show.answer(section)
    for panel in section.some_panels(["scale", *section.in_text]):
        show.panel(panel)
    show.side_by_side(section, "split", "logits")
    frame.close_page(run)


st.title("Loss at init", anchor=False)
run = workspace().run
names = ["From the loaded outputs", "From one number"]
outputs, number = st.tabs(names, default=names[run is None])
with number:
    calculator()
with outputs, show.working():
    if run is None:
        st.write(
            "The logits of one batch, before any training step, name the cause of a bad start."
        )
        loading.invitation()
    else:
        loaded_run(run)
