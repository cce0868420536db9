"""Is an untrained network's loss healthy?"""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from diagnostics import InputError, check_init, expected_init_loss
from diagnostics.checks.init import MOST_LOGIT_STD
from diagnostics.runs.run import Run
from diagnostics.ui import frame, loading, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.init import FRAMEWORKS, expectation_section, init_section

FROM_OUTPUTS = "From the loaded outputs"
FROM_NUMBER = "From one number"


@dataclass(frozen=True)
class RareOptions:
    """What the calculator's expander holds."""

    keywords: dict[str, Any]  # of expected_init_loss
    class_weights: str  # as typed


def kept(name: str) -> dict[str, Any]:
    """The keywords that make a widget keep its value while another page is open."""
    return {"key": f"init {name}", "persist_state": "session"}


def typed_numbers(text: str) -> list[float] | None:
    """The numbers between commas, semicolons or spaces, or None if there are none."""
    parts = text.replace(";", " ").replace(",", " ").split()
    if not parts:
        return None
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise InputError(f"'{text}' is not a list of numbers. Write it as 900, 100.") from None


def ask_rare_options() -> RareOptions:
    """The widgets for the batch, the logits and the loss function."""
    left, middle, right = st.columns(3)
    keywords: dict[str, Any] = {}
    keywords["activation"] = left.selectbox("Output", ("softmax", "sigmoid"), **kept("activation"))
    keywords["batch_size"] = middle.number_input(
        "Batch size", min_value=1, value=None, placeholder="32", **kept("batch")
    )
    keywords["logit_std"] = right.number_input(
        "Logit spread",
        min_value=0.0,
        max_value=float(MOST_LOGIT_STD),
        value=None,
        step=0.1,
        placeholder="any usual one",
        **kept("spread"),
    )
    keywords["reduction"] = left.selectbox(
        "Reduction",
        ("mean", "plain-mean", "sum"),
        help="A mean divides by the class weights, a plain mean by the rows.",
        **kept("reduction"),
    )
    keywords["label_smoothing"] = middle.number_input(
        "Label smoothing", min_value=0.0, max_value=1.0, value=0.0, step=0.05, **kept("smoothing")
    )
    keywords["focal_gamma"] = right.number_input(
        "Focal gamma", min_value=0.0, max_value=100.0, value=0.0, step=0.5, **kept("gamma")
    )
    keywords["positive_weight"] = left.number_input(
        "Positive weight", min_value=0.001, value=1.0, step=1.0, **kept("positive")
    )
    class_weights = middle.text_input("Class weights", placeholder="none", **kept("weights"))
    return RareOptions(keywords, class_weights)


def calculator() -> None:
    """The loss to expect of a task, and a verdict on the loss that was seen."""
    left, middle, right = st.columns(3)
    classes = left.number_input(
        "Classes",
        min_value=1,
        max_value=1_000_000,
        value=10,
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
        options = ask_rare_options()

    counts_decide = bool(counts.strip()) and options.keywords["activation"] == "softmax"
    with show.working():
        result = expected_init_loss(
            None if counts_decide else classes,
            class_counts=typed_numbers(counts),
            class_weights=typed_numbers(options.class_weights),
            loss=loss,
            unit=workspace().unit,
            **options.keywords,
        )
        classes_used = result.setup.n_classes
        if classes_used != classes:
            show.quiet(f"The counts describe {classes_used:,} classes, so that many are used.")
        section = expectation_section(result)
        level = "note" if loss is None else None  # without a loss, nothing has passed
        show.answer(section, level)
        show.panel(section.panel("spread"))


def loaded_run(run: Run) -> None:
    """The check of the run's outputs, unless it counts as trained."""
    run.require_losses("The loss at init")
    run.require_scores()
    frame.stage_control()
    if workspace().trained:
        show.problem(
            "This check is for the outputs of step 0, and this run counts as a trained model. If "
            "it is untrained, say so above, or else drop the outputs of step 0 here.",
            "note",
        )
        loading.drop_zone(trained=False)
        st.page_link(st.session_state.pages["loss"], label="See its loss instead")
        return
    result = check_init(run, unit=workspace().unit)
    section = init_section(result)
    show.answer(section)
    show.panel(section.panel("scale"))
    if result.fixes:
        framework = st.radio("Show code for", FRAMEWORKS, horizontal=True, **kept("framework"))
        section = init_section(result, [framework])
    for panel in section.some_panels(section.in_text):
        show.panel(panel)
    show.side_by_side(section, "split", "logits")


def show_page() -> None:
    """A tab for the loaded outputs, and one for a single number."""
    run = frame.header("Loss at init")
    first_tab = FROM_NUMBER if run is None else FROM_OUTPUTS
    outputs_tab, number_tab = st.tabs([FROM_OUTPUTS, FROM_NUMBER], default=first_tab)
    with number_tab:
        calculator()
    with outputs_tab, show.working():
        if run is None:
            st.write(
                "The logits of one batch, before any training step, name the cause of a bad start."
            )
            loading.invitation(trained=False)
        else:
            loaded_run(run)


show_page()
