"""Can the probabilities be trusted, what does that cost, and what mends it?"""

from typing import Any

import streamlit as st

from diagnostics import check_calibration
from diagnostics.checks.calibration import CalibrationResult
from diagnostics.checks.calibration.recalibration import METHODS, recalibrated_tables
from diagnostics.runs.run import Run
from diagnostics.ui import frame, show
from diagnostics.ui.workspace import workspace
from diagnostics.views.sections.calibration import calibration_section

DEFAULTS: dict[str, Any] = {
    "diagram": "binned",
    "bins": 15,
    "binning": "width",
    "logit axis": False,
}
MOST_LISTED = 2_000


def chosen(name: str) -> Any:
    """A control's value. The answer stands above the controls, so it is needed before them."""
    return st.session_state.get(name, DEFAULTS.get(name))


def target_control(run: Run, key: str) -> None:
    usual = {"binary": "Positive class", "multilabel": "Worst label"}.get(
        run.head.task, "Top label"
    )
    options = [] if run.head.task == "top-label" else list(run.classes[:MOST_LISTED])
    options += ["top"] * (run.head.task == "binary" and "top" not in options)
    st.selectbox(
        "Probability of",
        options,
        None,
        lambda name: name if name in run.classes else "Top label",
        key,
        placeholder=usual,
        disabled=not options,
        persist_state="session",
        accept_new_options=len(run.classes) > MOST_LISTED,
        width=220,
    )


def diagram_controls() -> None:
    kept: dict[str, Any] = {"persist_state": "session"}
    st.segmented_control(
        "Diagram",
        ("binned", "isotonic", "smooth"),
        default=DEFAULTS["diagram"],
        required=True,
        key="diagram",
        **kept,
    )
    with st.popover("Bins and axis"):
        st.slider("Bins", 2, 50, DEFAULTS["bins"], key="bins", **kept)
        st.segmented_control(
            "Bins of equal",
            ("width", "mass"),
            default=DEFAULTS["binning"],
            required=True,
            key="binning",
            **kept,
        )
        st.toggle("Logit axis, for rare events", key="logit axis", **kept)


def remedies(result: CalibrationResult, look: dict[str, Any]) -> None:
    if not result.in_memory and st.toggle("Load all rows into memory for this"):
        result = check_calibration(
            result.run.whole("Recalibration"), target=result.aim, unit=result.unit
        )
    with st.spinner("Recalibrating out of fold…"):
        show.panel(calibration_section(result).panel("remedies"))
    if not (result.in_memory and result.recalibration.trials):
        return
    methods, run = list(result.recalibration.trials), result.run.whole("Recalibration")
    index = methods.index(result.recommended) if result.recommended else None
    remedy = st.selectbox(
        "Show", methods, index, METHODS.__getitem__, placeholder="Try a method anyway", width=340
    )
    if remedy is not None:
        section, calibrator = (
            calibration_section(result, remedy=remedy, **look),
            result.calibrator(remedy),
        )
        show.side_by_side(section, "before", "after")
        show.panel(section.panel("code"))
        show.download(
            "Download the recalibrated predictions",
            lambda: recalibrated_tables(run, calibrator),
            "recalibrated",
        )


if run := frame.open_page("Calibration", "When the model says 80%, is it right 80% of the time?"):
    space, target_key = workspace(), f"target {run.id}"
    target = chosen(target_key)
    known = target == "top" or target in run.classes
    result = check_calibration(
        run,
        target=target if known else None,
        bins=chosen("bins"),
        binning=chosen("binning"),
        unit=space.unit,
    )
    look = {"method": chosen("diagram"), "logit_axis": chosen("logit axis")}
    section = calibration_section(result, **look)
    if space.trained:
        show.answer(section)
    else:
        show.problem(
            "This run counts as untrained, and calibration says nothing of its health: a dead "
            "network looks well calibrated. Change that on the overview if it is trained.",
            "note",
        )
        show.key_numbers(section.key_numbers)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        target_control(run, target_key)
        diagram_controls()
    names = ["Can I trust it?", "What does it cost?", "What fixes it?"] + ["Which is worst?"] * (
        "classes" in section.panels
    )
    tabs = st.tabs(names, on_change="rerun", key="question")
    with tabs[0]:
        if tabs[0].open:
            show.panel(section.panel("diagram"))
            with st.expander("Tests"):
                show.panel(section.panel("tests"))
    with tabs[1]:
        if tabs[1].open:
            show.quiet(
                "Start from the uncertainty of the labels. Telling rows apart takes some away, "
                "and miscalibration adds some back."
            )
            show.side_by_side(section, "log", "brier")
    with tabs[2]:
        if tabs[2].open:
            remedies(result, look)
    if len(tabs) > 3 and tabs[3].open:
        with tabs[3], st.spinner("Checking each class…"):
            show.panel(section.panel("classes"))
    frame.close_page(run)
