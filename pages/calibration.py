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
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.section import Section
from diagnostics.views.sections.calibration import calibration_section

# These controls are a matter of taste, so they keep their values from run to run.
DEFAULTS: dict[str, Any] = {
    "diagram": "binned",
    "bins": DEFAULT_BINS,
    "binning": "width",
    "logit axis": False,
}
MOST_LISTED = 2_000  # classes in the menu; any other can be typed in


def chosen(key: str) -> Any:
    """A control's value. The answer stands above the controls, so it is needed before them."""
    return st.session_state.get(key, DEFAULTS.get(key))


def target_key(run: Run) -> str:
    """The key of this run's target control."""
    return f"target {run.id}"


def chosen_target(run: Run) -> str | None:
    """The target, or None for the usual one. A typed name that is no class counts as none."""
    target: str | None = chosen(target_key(run))
    if target == "top" or target in run.classes:
        return target
    return None


def section_as_chosen(result: CalibrationResult, remedy: str | None = None) -> Section:
    """The result's section, with its diagrams drawn as the controls say."""
    return calibration_section(
        result, method=chosen("diagram"), logit_axis=chosen("logit axis"), remedy=remedy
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
        format_func=lambda name: name if name in classes else "Top label",
        key=target_key(run),
        placeholder=usual_target(run),
        disabled=not options,
        persist_state="session",
        accept_new_options=len(run.classes) > MOST_LISTED,
        width=220,
    )


def diagram_controls() -> None:
    """The kind of diagram, with its bins and axis behind a button."""
    st.segmented_control(
        "Diagram",
        ("binned", "isotonic", "smooth"),
        default=DEFAULTS["diagram"],
        required=True,
        key="diagram",
        persist_state="session",
    )
    with st.popover("Bins and axis"):
        st.slider("Bins", 2, 50, DEFAULTS["bins"], key="bins", persist_state="session")
        st.segmented_control(
            "Bins of equal",
            ("width", "mass"),
            default=DEFAULTS["binning"],
            required=True,
            key="binning",
            persist_state="session",
        )
        st.toggle("Logit axis, for rare events", key="logit axis", persist_state="session")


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
    for panel in section.some_panels(diagrams):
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
        "Load all rows into memory for this", key=f"load {run.id}"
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
        index=methods.index(result.recommended) if result.recommended else None,
        format_func=lambda method: METHODS[method],
        key=f"remedy {run.id}",
        placeholder="Try a method anyway",
        width=340,
    )
    if remedy is not None:
        one_remedy(result, remedy)


def one_remedy(result: CalibrationResult, remedy: str) -> None:
    """The diagram before and after, the code, and the recalibrated rows."""
    section = section_as_chosen(result, remedy)
    show.side_by_side(section, "before", "after")
    show.panel(section.panel("code"))
    calibrator = result.calibrator(remedy)
    show.download(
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
        target=chosen_target(run),
        bins=chosen("bins"),
        binning=chosen("binning"),
        unit=workspace().unit,
    )
    section = section_as_chosen(result)
    answer(section)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target_control(run)
        diagram_controls()

    questions = {
        "Can I trust it?": trust_tab,
        "What does it cost?": cost_tab,
        "What fixes it?": remedies_tab,
    }
    if "classes" in section.panels:
        questions["Which is worst?"] = classes_tab
    tabs = st.tabs(list(questions), on_change="rerun", key="question")
    for tab, fill in zip(tabs, questions.values(), strict=True):
        if tab.open:  # a closed tab costs no work
            with tab:
                fill(result)


frame.page("Calibration", "When the model says 80%, is it right 80% of the time?", page)
