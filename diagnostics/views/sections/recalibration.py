"""The panels of the calibration section that say what mends it.

A `remedy` is a way to recalibrate. None stands for the recommended one.
"""

import math
from functools import partial

import pandas as pd

from diagnostics.checks.calibration import (
    METHODS,
    NEEDS,
    WORTHWHILE_SHARE,
    CalibrationResult,
    Diagram,
    Method,
)
from diagnostics.maths.information import per_nat
from diagnostics.text import number
from diagnostics.views.section import Panel, Table
from diagnostics.views.sections import reliability_charts

_TITLE = "Recalibration"
_IN_A_SENTENCE = {
    "temperature": "a temperature",
    "temperature_bias": "a temperature with a bias per class",
    "platt": "Platt scaling",
    "isotonic": "isotonic regression",
}
_BEYOND_RECALIBRATION = "Closing the gap takes more rows to fit on, or another model."
_LONGEST_CODE = 4000  # characters; more is a wall of numbers that nobody would paste


def remedies(result: CalibrationResult) -> Panel:
    """What each method does to the loss, and which to use."""
    if not result.in_memory:
        return Panel(
            _TITLE,
            "This run is streamed, and recalibration needs all rows at once. Asking for the "
            "recalibrated predictions loads them.",
        )
    if not result.recalibration.trials:
        return Panel(_TITLE, NEEDS)

    sentences = [_advice(result), _best_temperature(result)]
    if result.sums.log_loss == math.inf:
        sentences.append("Infinite losses count as clipped.")
    return Panel(_TITLE, " ".join(sentences), table=partial(_losses, result), wide=True)


def _best_temperature(result: CalibrationResult) -> str:
    if result.temperature is None:
        return "No finite temperature fits best."
    temperature = number(result.temperature, 3)
    floor = result.calibrator("temperature").floor
    if floor:
        return (
            f"With a floor of {number(floor, 2)} added to every probability, to lift the zeros, "
            f"the best temperature is {temperature}."
        )
    return f"On its own, the best temperature is {temperature}."


def _advice(result: CalibrationResult) -> str:
    tried = result.recalibration
    if tried.recommended is None:
        return _why_none(result)
    scale = per_nat(result.unit)
    loss_before = number(tried.before * scale)
    loss_after = number(tried.trial(tried.recommended).loss * scale)
    advice = (
        f"Use {_in_a_sentence(result, tried.recommended)}: out of fold, it takes the loss from "
        f"{loss_before} to {loss_after} {result.unit}."
    )
    left = tried.as_recommended
    if left is not None and left.has_gap:
        advice += " That helps, but a real gap remains: the calibration check would still"
        advice += f" {left.verdict}. {_BEYOND_RECALIBRATION}"
    return advice


def _why_none(result: CalibrationResult) -> str:
    tried = result.recalibration
    reason = f"no method gains more than noise or {WORTHWHILE_SHARE:.1%} of the loss"
    if tried.harmful:
        reason = "what lowers the loss makes the calibration worse"
    if tried.as_it_is is not None and tried.as_it_is.has_gap:
        return f"No method mends it: out of fold, {reason}. {_BEYOND_RECALIBRATION}"
    return f"Leave it as it is: out of fold, {reason}."


def _in_a_sentence(result: CalibrationResult, remedy: str) -> str:
    if result.calibrator(remedy).floor:
        return f"{_IN_A_SENTENCE[remedy]} and a floor"
    return _IN_A_SENTENCE[remedy]


def _losses(result: CalibrationResult) -> Table:
    scale = per_nat(result.unit)
    loss_before = result.recalibration.before
    rows = [("As it is", loss_before * scale, math.nan, "")]
    advice = dict.fromkeys(result.recalibration.harmful, "worsens the calibration")
    if result.recommended:
        advice[result.recommended] = "recommended"
    for remedy, trial in result.recalibration.trials.items():
        saved = trial.gain.value / (loss_before or math.nan)
        rows.append((METHODS[remedy], trial.loss * scale, saved, advice.get(remedy, "")))
    frame = pd.DataFrame(rows, columns=["method", "loss out of fold", "loss saved", "advice"])
    return Table(frame, shares=["loss saved"])


def before(
    result: CalibrationResult, remedy: str | None, method: Method, logit_axis: bool
) -> Panel | None:
    """The diagram as it is, if there is a remedy to set beside it."""
    if not (remedy or result.recommended):
        return None
    diagram = result.diagram(method, logit_axis=logit_axis)
    return _small_diagram(result, diagram, "Before", "As it is.")


def after(
    result: CalibrationResult, remedy: str | None, method: Method, logit_axis: bool
) -> Panel | None:
    """The diagram with the remedy applied out of fold, if there is one."""
    remedy = remedy or result.recommended
    if not remedy:
        return None
    diagram = result.diagram(method, logit_axis=logit_axis, after=remedy)
    caption = f"With {_in_a_sentence(result, remedy)}, out of fold."
    return _small_diagram(result, diagram, "After", caption)


def _small_diagram(result: CalibrationResult, diagram: Diagram, title: str, caption: str) -> Panel:
    axis_title = reliability_charts.axis_title(result)
    chart = partial(reliability_charts.reliability, diagram, axis_title)
    return Panel(title, caption, [chart])


def code(result: CalibrationResult, remedy: str | None) -> Panel | None:
    """Python that applies the remedy, if there is one."""
    remedy = remedy or result.recommended
    if not remedy:
        return None
    calibrator = result.calibrator(remedy)
    lines = calibrator.table_code or calibrator.code
    if len(lines) > _LONGEST_CODE:
        name = "code" if calibrator.table_code is None else "table_code"
        lines = (
            "# The code is too long to show. This prints it:\n"
            f'print(dx.check_calibration(run).calibrator("{remedy}").{name})'
        )
    title = f"Apply {_in_a_sentence(result, remedy)}"
    return Panel(title, "Fitted on all rows.", code=lines, wide=True)
