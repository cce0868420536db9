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
_SMALL_DIAGRAM_HEIGHT = 280  # pixels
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

    sentences = [_advice(result)]
    temperature = result.temperature
    if temperature is None:
        sentences.append("No finite temperature fits best.")
    else:
        sentences.append(f"On its own, the best temperature is {number(temperature, 3)}.")
    if result.sums.log_loss == math.inf:
        sentences.append("Infinite losses count as clipped.")
    return Panel(_TITLE, " ".join(sentences), table=partial(_losses, result), wide=True)


def _advice(result: CalibrationResult) -> str:
    if result.recommended is None:
        return (
            "Leave it as it is: out of fold, no method gains more than noise or "
            f"{WORTHWHILE_SHARE:.1%} of the loss."
        )
    scale = per_nat(result.unit)
    loss_before = number(result.recalibration.before * scale)
    loss_after = number(result.recalibration.trial().loss * scale)
    return (
        f"Use {_IN_A_SENTENCE[result.recommended]}: out of fold, it takes the loss from "
        f"{loss_before} to {loss_after} {result.unit}."
    )


def _losses(result: CalibrationResult) -> Table:
    scale = per_nat(result.unit)
    loss_before = result.recalibration.before
    rows = [("As it is", loss_before * scale, math.nan, "")]
    for remedy, trial in result.recalibration.trials.items():
        saved = trial.gain.value / (loss_before or math.nan)
        advice = "recommended" if remedy == result.recommended else ""
        rows.append((METHODS[remedy], trial.loss * scale, saved, advice))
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
    return _small_diagram(result, diagram, "After", f"With {_IN_A_SENTENCE[remedy]}, out of fold.")


def _small_diagram(result: CalibrationResult, diagram: Diagram, title: str, caption: str) -> Panel:
    axis_title = reliability_charts.axis_title(result)
    chart = partial(reliability_charts.reliability, diagram, axis_title, _SMALL_DIAGRAM_HEIGHT)
    return Panel(title, caption, [chart])


def code(result: CalibrationResult, remedy: str | None) -> Panel | None:
    """Python that applies the remedy, if there is one."""
    remedy = remedy or result.recommended
    if not remedy:
        return None
    lines = result.calibrator(remedy).code
    if len(lines) > _LONGEST_CODE:
        lines = (
            f'calibrator = dx.check_calibration(run).calibrator("{remedy}")\n'
            "calibrated = calibrator.transform(new_scores)"
        )
    return Panel(f"Apply {_IN_A_SENTENCE[remedy]}", "Fitted on all rows.", code=lines, wide=True)
