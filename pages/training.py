"""Did training go as it should?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from diagnostics.checks.curve import CurveResult, check_curve
from diagnostics.checks.init import task_of
from diagnostics.checks.several import several
from diagnostics.inputs.formats.opening import source_name
from diagnostics.limits import MAX_CLASSES
from diagnostics.runs.curve import Curve
from diagnostics.ui import choices, downloads, editing, frame, invitation, log_cards, show
from diagnostics.ui.logs import LoadedCurve, LogFile
from diagnostics.ui.typed_numbers import counts_as_read, typed_counts
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import LoadedRun, workspace
from diagnostics.views.output.readings import curve_line
from diagnostics.views.sections.curve import curve_section, curves_section
from diagnostics.views.sections.curve_charts import View
from diagnostics.views.sections.curve_points import is_worth_smoothing

LEAST_POINTS_TO_ZOOM = 30
SCALES = {"Auto": None, "Linear": False, "Log": True}


def runs_with_classes() -> dict[str, LoadedRun]:
    """The loaded runs that can give a log its classes, by their keys."""
    return {key: run for key, run in workspace().runs.items() if run.outline.shows_classes}


def ask_classes(log: LogFile, known: int | None) -> None:
    """The classes of a log's task: typed, or those of a loaded run. A model's own are `known`."""
    runs = runs_with_classes()
    is_from_a_run = choices.value(f"classes of {log.serial}", among=runs) is not None
    has_counts = bool(choices.value(f"counts {log.serial}", "").strip())
    with st.container(horizontal=True):
        st.number_input(
            "Classes",
            min_value=1,
            max_value=MAX_CLASSES,
            value=None,
            placeholder=f"{known:,}" if known else "not given",
            help="For a language model, the size of its vocabulary.",
            disabled=is_from_a_run or has_counts,
            width=170,
            **choices.kept(f"classes {log.serial}"),
        )
        st.text_input(
            "Class counts",
            placeholder="optional",
            help="Of the training rows, such as 9900, 100, or 1% for the positives.",
            disabled=is_from_a_run,
            width=170,
            **choices.kept(f"counts {log.serial}", ""),
        )
        if runs:
            names = show.labels_of({key: loaded.name for key, loaded in runs.items()})
            st.selectbox(
                "Or take both from a run",
                names,
                index=None,
                format_func=names.__getitem__,
                placeholder="No",
                width=300,
                **choices.kept(f"classes of {log.serial}", among=runs),
            )
    if has_counts and not is_from_a_run:
        show.quiet(counts_as_read(classes_of(log)["class_counts"] or []))


def classes_of(log: LogFile) -> dict[str, Any]:
    """What the visitor has said of a log's classes, as keywords of `check_curve`."""
    loaded = runs_with_classes().get(choices.value(f"classes of {log.serial}"))
    if loaded is not None:
        if loaded.run.head.is_multilabel:  # a mean over sigmoids starts at ln 2
            return {"n_classes": 2, "class_counts": None}
        task = task_of(loaded.run)
        return {"n_classes": task.n_classes, "class_counts": task.class_counts}
    counts = typed_counts(choices.value(f"counts {log.serial}", ""))
    n_classes = None if counts else choices.value(f"classes {log.serial}")
    return {"n_classes": n_classes, "class_counts": counts}


def judged(loaded: LoadedCurve) -> CurveResult:
    """The check of one curve, under the name that the controls give it."""
    curve = replace(loaded.curve, name=workspace().curve_names[loaded.key])
    return check_curve(curve, **classes_of(loaded.log), unit=workspace().unit)


def ask_view(curve: Curve, key: str) -> View:
    """Draws the controls of the chart."""
    smooth = True
    steps = None
    scale = st.segmented_control("Scale", SCALES, required=True, **choices.kept("scale", "Auto"))
    if max(map(len, curve.series.values())) >= LEAST_POINTS_TO_ZOOM:
        steps = ask_steps(curve, key)
    if any(map(is_worth_smoothing, curve.series.values())):
        smooth = st.toggle("Smooth", **choices.kept("smooth", True))
    return View(smooth=smooth, log=SCALES[scale], steps=steps)


def ask_steps(curve: Curve, key: str) -> tuple[float, float] | None:
    """The ends to draw, or None for all steps."""
    first = math.floor(min(series.steps[0] for series in curve.series.values()))
    last = math.ceil(max(series.steps[-1] for series in curve.series.values()))
    low, high = st.slider(
        f"{curve.step_word.capitalize()}s shown",
        first,
        last,
        (first, last),
        width=280,
        key=f"steps {key}",
    )
    if (low, high) == (first, last) or low == high:
        return None
    return low, high


def show_curve(loaded: LoadedCurve, result: CurveResult) -> View:
    """The verdict on one curve, and its chart. Returns how the visitor wants curves drawn."""
    show.answer(curve_section(result))
    chart = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        view = ask_view(result.curve, f"{loaded.key} {loaded.log.revision}")
        st.space("stretch")
        report_button(loaded)
    with chart:
        show.panel(curve_section(result, view).panel("curve"))
    return view


def judged_beside(active: LoadedCurve) -> dict[str, CurveResult]:
    """The checks of the runs that can be overlaid with this one, by their keys."""
    curves = workspace().curves.values()
    alike = [loaded for loaded in curves if loaded.curve.step_word == active.curve.step_word]
    return {loaded.key: judged(loaded) for loaded in alike}


def among_others(results: Sequence[CurveResult]) -> str:
    """A line that keeps one run's verdict from standing for all."""
    flagged = sum(result.verdict != "pass" for result in results)
    line = f"This is one of {len(results):,} runs, which are overlaid below."
    if flagged:
        line += f" There is a problem in {flagged:,} of them."
    if left_out := len(workspace().curves) - len(results):
        line += f" Not counted in {results[0].curve.step_word}s, and so left out: {left_out:,}."
    return line


def report_button(loaded: LoadedCurve) -> None:
    """The report is made on a click, from the curve as it is read then."""
    classes = classes_of(loaded.log)
    unit = workspace().unit
    downloads.report(lambda: check_curve(loaded.curve, **classes, unit=unit), of=loaded.name)


def show_log(loaded: LoadedCurve) -> None:
    """All that is shown of the active curve."""
    show.quiet(curve_line(loaded.curve))
    ask_classes(loaded.log, loaded.curve.n_classes)
    results = judged_beside(loaded)
    if len(results) == 1:
        show_curve(loaded, results[loaded.key])
        return
    show.quiet(among_others(list(results.values())))
    view = show_curve(loaded, results[loaded.key])
    section = curves_section(several(list(results.values())), view)
    for panel in section.some_panels(section.panels):
        show.panel(panel)


def offer_records() -> None:
    """A button for each saved model behind a run, which may have kept its losses."""
    space = workspace()
    models = dict.fromkeys(file.options.get("model") for file in list(space.files.values()))
    shown = {log.given for log in space.all_logs if isinstance(log.given, str | Upload)}
    for place, model in enumerate(models):
        if model is None or model in shown:
            continue
        name = source_name(model)
        if st.button(f"Show the record of {show.as_label(name)}", key=f"record {place}"):
            editing.open_as_log(LogFile(name, model))


def take_curve() -> None:
    """Make the picked curve the active one."""
    workspace().active_curve = st.session_state.curve


def show_page() -> None:
    """The active curve or, with none, an invitation."""
    space = workspace()
    loaded = space.loaded_curve
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Training", anchor=False, width="stretch")
        if loaded is not None:
            frame.picker("Log", "curve", space.curve_names, loaded.key, take_curve)
            editing.close_button("Close", loaded.log)
    log_cards.waiting_cards()
    if loaded is None:
        st.write(
            "Did training go as it should? Drop its log as it is. You get the cause of each "
            "plateau, rise or spike, marked at its step."
        )
    else:
        with show.working(), show.about(loaded.key, loaded.log.revision):
            show_log(loaded)
        if loaded.log.serial not in space.waiting_logs:  # else the form is on its card
            with st.expander("Correct how it is read"):
                log_cards.form(loaded.log)
        show.heading("Add a log")
    offer_records()
    invitation.for_logs()


show_page()
