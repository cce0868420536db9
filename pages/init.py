"""Is an untrained network's loss healthy?"""

from typing import Any

import streamlit as st

from diagnostics import check_init, expected_init_loss
from diagnostics.checks.init import MOST_LOGIT_STD, Expectation, Task, judge_mean, task_of
from diagnostics.limits import MAX_CLASSES
from diagnostics.runs.run import Run
from diagnostics.text import counted
from diagnostics.ui import choices, frame, invitation, loading, model_start, show
from diagnostics.ui.typed_numbers import counts_as_read, typed_counts, typed_numbers
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.init import FRAMEWORKS, expectation_section, init_section

OF_THE_RUN = "For the loaded run"
OF_ANY_TASK = "For any task"


def ask_loss(owner: str) -> float | None:
    """The loss that the visitor saw. `owner` starts the key: each run has its own."""
    loss: float | None = st.number_input(
        f"The first loss you saw ({workspace().unit})",
        value=None,
        format="%g",
        placeholder="optional",
        width=220,
        **choices.kept(f"{owner} loss"),
    )
    return loss


def ask_rare_options(owner: str) -> dict[str, Any]:
    """The batch, the logits and the loss function, as keywords of `expected_init_loss`."""

    def kept(name: str, default: Any = None) -> dict[str, Any]:
        return choices.kept(f"{owner} {name}", default)

    left, middle, right = st.expander("Batch, logits and loss function").columns(3)
    keywords: dict[str, Any] = {}
    keywords["batch_size"] = left.number_input(
        "Batch size", min_value=1, value=None, placeholder="not given", **kept("batch")
    )
    keywords["logit_std"] = middle.number_input(
        "Logit spread",
        min_value=0.0,
        max_value=float(MOST_LOGIT_STD),
        value=None,
        step=0.1,
        placeholder="any usual one",
        **kept("spread"),
    )
    keywords["reduction"] = right.selectbox(
        "Reduction",
        ("mean", "plain-mean", "sum"),
        help="A mean divides by the class weights, a plain mean by the rows.",
        **kept("reduction", "mean"),
    )
    keywords["label_smoothing"] = left.number_input(
        "Label smoothing", min_value=0.0, max_value=1.0, step=0.05, **kept("smoothing", 0.0)
    )
    keywords["focal_gamma"] = middle.number_input(
        "Focal gamma", min_value=0.0, max_value=100.0, step=0.5, **kept("gamma", 0.0)
    )
    keywords["positive_weight"] = right.number_input(
        "Positive weight", min_value=0.001, step=1.0, **kept("positive", 1.0)
    )
    weights = left.text_input("Class weights", placeholder="none", **kept("weights", ""))
    keywords["class_weights"] = typed_numbers(weights)
    return keywords


def show_expectation(task: Task, loss: float | None, options: dict[str, Any]) -> None:
    """The loss to expect of a task, and a verdict on the loss that was seen."""
    result = expected_init_loss(**task._asdict(), loss=loss, unit=workspace().unit, **options)
    answer(result, "note" if loss is None else None)  # without a loss, nothing has passed


def answer(result: Expectation, level: str | None = None) -> None:
    """The verdict on a first loss, and its chart."""
    section = expectation_section(result)
    show.answer(section, level)
    show.panel(section.panel("spread"))


def calculator() -> None:
    """The first loss of a task that the visitor describes."""
    with st.container(horizontal=True):
        activation = st.selectbox(
            "Output", ("softmax", "sigmoid"), width=140, **choices.kept("init output", "softmax")
        )
        is_softmax = activation == "softmax"
        outputs = st.number_input(
            "Classes" if is_softmax else "Sigmoid outputs",
            min_value=1,
            max_value=MAX_CLASSES,
            disabled=is_softmax and bool(choices.value("init counts", "").strip()),
            width=150,
            **choices.kept(f"init {activation} outputs", 10 if is_softmax else 1),
        )
        typed = st.text_input(
            "Class counts",
            placeholder="balanced",
            help="Such as 9900, 100, or 1% for the positives. For sigmoids: negatives, positives.",
            width=220,
            **choices.kept("init counts", ""),
        )
        loss = ask_loss("init")
    options = ask_rare_options("init")
    counts = typed_counts(typed)
    if counts is not None:
        show.quiet(counts_as_read(counts))
        if is_softmax:
            outputs = len(counts)
    show_expectation(Task(outputs, activation, counts), loss, options)


def trained_run(run: Run) -> None:
    """The first loss of the run's task, and a place for the outputs of step 0."""
    task = task_of(run)
    owner = choices.of_run("init")
    outputs = f"a softmax over {task.n_classes:,} classes"
    if task.activation == "sigmoid":
        outputs = counted(task.n_classes, "sigmoid output")
    show.quiet(
        f"This run counts as trained, so only its task is used: {outputs}, and the frequencies of "
        "its labels."
    )
    loss = ask_loss(owner)
    show_expectation(task, loss, ask_rare_options(owner))


def untrained_run(run: Run) -> None:
    """The check of the run's outputs."""
    result = check_init(run, unit=workspace().unit)
    section = init_section(result)
    show.answer(section)
    show.panel(section.panel("scale"))
    if result.fixes:
        framework = st.radio(
            "Show code for", FRAMEWORKS, horizontal=True, **choices.kept("framework", FRAMEWORKS[0])
        )
        section = init_section(result, [framework])
    for panel in section.some_panels(section.in_text):
        show.panel(panel)
    show.side_by_side(section, "split", "logits")


def run_without_scores(run: Run) -> None:
    """Its mean as a first loss if it is untrained, and else the first loss to expect."""
    run.require_scored_rows()
    owner = choices.of_run("init")
    least = max(len(run.classes), 2)
    classes = st.number_input(
        "The model's classes, or the size of its vocabulary",
        min_value=least,
        max_value=MAX_CLASSES,
        value=None,
        placeholder="losses do not show this",
        width=340,
        **choices.kept(f"{owner} classes from {least}"),
    )
    if classes is None:
        return
    if workspace().trained:
        show_expectation(Task(classes, "softmax", None), ask_loss(owner), ask_rare_options(owner))
        return
    answer(judge_mean(run, unit=workspace().unit, n_classes=classes, **ask_rare_options(owner)))


def run_of_a_model(run: Run) -> None:
    """Where its model starts. A table with another stock model can have an MLP too."""
    with show.working():
        model_start.show_start(run)
    loaded = workspace().loaded
    if loaded is not None and loaded.file.options.get("fit", "mlp") != "mlp":
        model_start.offer_stock_mlp(loaded.file)


def loaded_run(run: Run | None) -> None:
    """What the run can say of a start. Any but an untrained one leaves room for more."""
    why = "The logits of one batch, before any training step, name the cause of a bad start."
    if run is None:
        st.write(f"{why} So does a scikit-learn model, fitted or not, with its table.")
        invitation.for_runs(trained=False)
        return
    if run.origin.has_model:
        run_of_a_model(run)
        return
    frame.stage_control()
    if run.head.has_scores and not workspace().trained:
        run.require_scored_rows()
        untrained_run(run)
        return
    with show.working():
        if run.head.has_scores:
            trained_run(run)
        else:
            run_without_scores(run)
    show.heading("Drop the outputs of step 0", why)
    loading.drop_zone(trained=False)


def show_page() -> None:
    """A tab for the loaded run, and one for a task that is only described."""
    run = frame.header("Loss at init")
    first_tab = OF_ANY_TASK if run is None else OF_THE_RUN
    run_tab, task_tab = st.tabs(
        [OF_THE_RUN, OF_ANY_TASK], **choices.kept(choices.of_run("init tab"), first_tab)
    )
    with task_tab, show.working():
        calculator()
    with run_tab, show.working(), show.about(run and run.id):
        loaded_run(run)


show_page()
