"""Can the probabilities be trusted, what does that cost, and what mends it?"""

from typing import Any

import streamlit as st

from diagnostics import check_calibration
from diagnostics.checks.calibration import (
    DEFAULT_BINS,
    METHODS,
    CalibrationResult,
    recalibrated_tables,
)
from diagnostics.runs.run import Run
from diagnostics.text import visible
from diagnostics.ui import choices, downloads, frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section
from diagnostics.views.sections.calibration import calibration_section
from diagnostics.views.sections.reliability_charts import has_rare_events

MOST_LISTED = 2_000  # classes in the menu; any other can be typed in
DIAGRAM_WIDTH = 460  # pixels

# These controls are a matter of taste, so they keep their values from run to run.
DEFAULTS: dict[str, Any] = {"diagram": "binned", "bins": DEFAULT_BINS, "binning": "width"}


def chosen(key: str) -> Any:
    """A control's value. The answer stands above the controls, so it is needed before them."""
    return choices.value(key, DEFAULTS[key])


def kept(key: str) -> dict[str, Any]:
    """The keywords of one of the controls that have `DEFAULTS`."""
    return choices.kept(key, DEFAULTS[key])


def targets(run: Run) -> set[str]:
    """What can be chosen as the target. A typed name that is none of them counts as no choice."""
    if not run.head.has_loss:
        return set()
    if run.head.is_multilabel:
        return set(run.classes)
    return {*run.classes, "top"}


def axis_key(result: CalibrationResult) -> str:
    """Each target has its own choice of axis, as one may be rare and another not."""
    return choices.of_run(f"logit axis of {result.target}")


def section_as_chosen(result: CalibrationResult, remedy: str | None = None) -> Section:
    """The result's section, with its diagrams drawn as the controls say."""
    logit_axis = choices.value(axis_key(result))
    return calibration_section(
        result, method=chosen("diagram"), logit_axis=logit_axis, remedy=remedy
    )


def usual_target(run: Run) -> str:
    """What is judged while no target is chosen."""
    if run.head.is_binary:
        return "Positive class"
    if run.head.is_multilabel:
        return "Worst label"
    if run.head.is_multiclass:
        return "Every class"
    return "Top label"


def target_control(run: Run) -> None:
    """The menu of whose probability to judge."""
    classes = run.classes
    options = []
    if run.head.has_loss:
        options = list(run.classes[:MOST_LISTED])
    if options and not run.head.is_multilabel and "top" not in options:
        options.append("top")
    st.selectbox(
        "Probability of",
        options,
        index=None,
        format_func=lambda name: visible(name) if name in classes else "Top label",
        placeholder=usual_target(run),
        disabled=not options,
        accept_new_options=len(run.classes) > MOST_LISTED,
        width=220,
        **choices.kept(choices.of_run("target"), among=targets(run)),
    )


def diagram_controls(result: CalibrationResult) -> None:
    """The kind of diagram, with its bins and axis behind a button."""
    st.segmented_control(
        "Diagram", ("binned", "isotonic", "smooth"), required=True, **kept("diagram")
    )
    with st.popover("Bins and axis"):
        st.slider("Bins", 2, 50, **kept("bins"))
        st.segmented_control("Bins of equal", ("width", "mass"), required=True, **kept("binning"))
        st.toggle(
            "Logit axis, for rare events", **choices.kept(axis_key(result), has_rare_events(result))
        )


def answer(section: Section) -> None:
    """The verdict and the key numbers. An untrained run gets no verdict."""
    if workspace().trained:
        show.answer(section)
        return
    show.problem(
        "This run counts as untrained, and calibration says nothing of its health: a dead "
        "network looks well calibrated. Change that on the overview if it is trained.",
        "note",
    )
    show.key_numbers(section.key_numbers)


def trust_tab(result: CalibrationResult) -> None:
    """The reliability diagram, that of a class at fault, and the tests."""
    section = section_as_chosen(result)
    diagrams = ["diagram", "worst"]
    speaks_of_a_class = result.prior_shift or not result.evidence.top_label_is_flagged
    if speaks_of_a_class:
        diagrams.reverse()
    with st.container(horizontal=True, gap="medium"):
        for panel in section.some_panels(diagrams):
            with st.container(width=DIAGRAM_WIDTH):
                show.panel(panel)
    show.panel(section.panel("shift"))
    with st.expander("Tests"):
        show.panel(section.panel("tests"))


def cost_tab(result: CalibrationResult) -> None:
    """The share of each score that is miscalibration."""
    show.quiet(
        "Start from the uncertainty of the labels. Telling rows apart takes some away, "
        "and miscalibration adds some back."
    )
    show.side_by_side(section_as_chosen(result), "log", "brier")


def remedies_tab(result: CalibrationResult) -> None:
    """What each way to recalibrate gains, and one of them in full."""
    run = result.run
    if not result.in_memory and st.toggle(
        "Load all rows into memory for this", **choices.kept(choices.of_run("load"), False)
    ):
        whole = run.whole("Recalibration")
        result = check_calibration(whole, target=result.target_spec, unit=result.unit)
    with st.spinner("Recalibrating out of fold…"):
        show.panel(section_as_chosen(result).panel("remedies"))
    if not (result.in_memory and result.recalibration.trials):
        return

    methods = list(result.recalibration.trials)
    remedy = st.selectbox(
        "Show",
        methods,
        index=None,
        format_func=lambda method: METHODS[method],
        placeholder="Try a method anyway",
        width=340,
        **choices.kept(choices.of_run("remedy"), result.recommended, among=methods),
    )
    if remedy is not None:
        one_remedy(result, remedy)


def one_remedy(result: CalibrationResult, remedy: str) -> None:
    """The diagram before and after, the code, and the recalibrated rows."""
    section = section_as_chosen(result, remedy)
    show.side_by_side(section, "before", "after")
    show.panel(section.panel("code"))
    calibrator = result.calibrator(remedy)
    downloads.of_run(
        "Download the recalibrated predictions",
        lambda run: recalibrated_tables(run.whole("Recalibration"), calibrator),
        "recalibrated",
    )


def classes_tab(result: CalibrationResult) -> None:
    """Each class or label, the worst calibrated first."""
    with st.spinner("Checking each class…"):
        show.panel(section_as_chosen(result).panel("classes"))


def page(run: Run) -> None:
    """The answer, the controls, and a tab for each further question."""
    result = check_calibration(
        run,
        target=choices.value(choices.of_run("target"), among=targets(run)),
        bins=chosen("bins"),
        binning=chosen("binning"),
        unit=workspace().unit,
    )
    section = section_as_chosen(result)
    answer(section)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target_control(run)
        diagram_controls(result)

    questions = {
        "Can I trust it?": trust_tab,
        "What does it cost?": cost_tab,
        "What fixes it?": remedies_tab,
    }
    if "classes" in section.panels:
        questions["Which is worst?"] = classes_tab
    tabs = st.tabs(list(questions), **choices.kept("question", "Can I trust it?", among=questions))
    for tab, fill in zip(tabs, questions.values(), strict=True):
        if tab.open:  # a closed tab costs no work
            with tab:
                fill(result)


frame.page(
    "Calibration", "When the model says 80%, is it right 80% of the time?", page, needs_scores=True
)
