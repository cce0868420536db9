"""Calibration, as a section: is it sound, what does it cost, and what mends it?"""

import math
from collections.abc import Callable
from functools import partial

import pandas as pd

from diagnostics.checks.calibration import CalibrationResult
from diagnostics.checks.calibration.by_class import MOST_CLASSES
from diagnostics.checks.calibration.recalibration import METHODS, NEEDS
from diagnostics.checks.calibration.reliability import Method
from diagnostics.maths.information import per_nat
from diagnostics.text import number, p_text, percent
from diagnostics.views.charts import waterfall
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import reliability_charts as charts


def calibration_section(
    result: CalibrationResult,
    *,
    method: Method = "binned",
    logit_axis: bool = False,
    remedy: str | None = None,
) -> Section:
    panels: dict[str, Callable[[], Panel | None]] = {
        "diagram": partial(_diagram, result, method, logit_axis),
        "log": partial(_split, result, "log"),
        "brier": partial(_split, result, "brier"),
        "remedies": partial(_remedies, result),
    }
    if result.in_memory:
        panels |= {
            "before": partial(_before_or_after, result, method, logit_axis, remedy, after=False),
            "after": partial(_before_or_after, result, method, logit_axis, remedy, after=True),
            "code": partial(_code, result, remedy),
        }
    panels["tests"] = partial(_tests, result)
    if result.task == "multiclass" or result.lists_classes:
        panels["classes"] = partial(_classes, result)
    in_text = ["log", "tests", "remedies", "code", *["classes"] * result.lists_classes]
    return Section("Calibration", result, _key_numbers(result), panels, in_text)


def _key_numbers(result: CalibrationResult) -> list[KeyNumber]:
    return [
        KeyNumber(
            "ECE",
            number(result.ece, 3),
            f"noise floor {number(result.ece_floor, 2)}",
            f"The mean gap between probability and frequency, over {result.bins} bins. The floor "
            "is what a calibrated model of this size would score.",
        ),
        KeyNumber(
            "Smooth ECE",
            number(result.smooth_ece, 3),
            "needs no bins",
            "The same gap, under a Gaussian kernel.",
        ),
        KeyNumber(
            "Slope",
            number(result.slope, 3),
            "no finite fit" if result.slope is None else f"intercept {number(result.intercept, 2)}",
            "Of a logistic fit on the logit. Ideal is 1 and 0. A slope under 1 means "
            "overconfidence.",
        ),
        KeyNumber(
            "Brier score",
            number(result.brier, 3),
            result.target,
            "The mean squared error of the probability.",
        ),
    ]


def _axis_title(result: CalibrationResult) -> str:
    return (
        "Confidence in the top label" if result.aim.kind == "top label" else "Predicted probability"
    )


def _diagram(result: CalibrationResult, method: Method, logit_axis: bool) -> Panel:
    diagram = result.diagram(method, logit_axis=logit_axis)
    caption = (
        f"For the {result.target}. A calibrated model of this size stays in the grey band at 95% "
        "of points. Below the diagonal, things happen less often than predicted."
    )
    drawn = [
        partial(charts.reliability, diagram),
        partial(charts.predictions, diagram, _axis_title(result)),
    ]
    return Panel("Reliability diagram", caption, drawn, wide=True)


def _split(result: CalibrationResult, score: str) -> Panel:
    split = result.decomposition[score]
    name, axis = (
        ("Log loss", f"Log loss ({result.unit})")
        if score == "log"
        else ("Brier score", "Brier score")
    )
    steps = {"Uncertainty": split.unc, "Discrimination": -split.dsc, "Miscalibration": split.mcb}
    total = sum(steps.values())
    sketch = (
        f"{number(total)} = uncertainty {number(split.unc)} - discrimination {number(split.dsc)} "
        f"+ miscalibration {number(split.mcb)}"
    )
    sketch += "" if result.in_memory else " (read off a fine grid)"
    if math.isinf(total):
        caption = (
            "Miscalibration is infinite: a probability of exactly 0 or 1 was wrong. The chart "
            "shows the rest."
        )
        steps, name = (
            {key: value for key, value in steps.items() if math.isfinite(value)},
            "If calibrated",
        )
    else:
        caption = (
            f"Miscalibration is {percent(split.mcb / total if total else 0)} of it, some of which "
            "is noise."
        )
    title = f"{'Log loss' if score == 'log' else 'Brier score'} of the {result.aim.kind}"
    return Panel(title, caption, [partial(waterfall, steps, name, axis)], sketch=sketch)


def _tests(result: CalibrationResult) -> Panel:
    def row(
        name: str, statistic: float | None, p_value: float | None, why_not: str
    ) -> tuple[str, str, str]:
        return (
            name,
            number(statistic, 3),
            f"undefined: {why_not}" if p_value is None else p_text(p_value),
        )

    rows = [
        ("The verdict's (logistic fit and groups)", "", p_text(result.verdict_p_value)),
        row(
            "Spiegelhalter's Z",
            result.spiegelhalter_z,
            result.p_value,
            "every probability is 0, 0.5 or 1",
        ),
        row(
            "Kuiper", result.kuiper.statistic, result.kuiper.p_value, "every probability is 0 or 1"
        ),
    ]
    frame = pd.DataFrame(rows, columns=["test", "statistic", "result"])
    return Panel(
        "Tests",
        "A small p-value says that a gap is real, not that it is large.",
        table=lambda: Table(frame),
    )


def _remedies(result: CalibrationResult) -> Panel:
    if not result.in_memory:
        return Panel(
            "Recalibration",
            "This run is streamed, and recalibration needs all rows at once. On the command "
            "line, --recalibrated loads them.",
        )
    found, scale = result.recalibration, per_nat(result.unit)
    if not found.trials:
        return Panel("Recalibration", NEEDS)
    rows = [("As it is", found.before * scale, math.nan, "")] + [
        (
            METHODS[name],
            trial.loss * scale,
            trial.gain.value / (found.before or math.nan),
            "recommended" * (name == found.recommended),
        )
        for name, trial in found.trials.items()
    ]
    if found.recommended:
        change = (
            f"from {number(found.before * scale)} to {number(found.trial(None).loss * scale)} "
            f"{result.unit}"
        )
        caption = (
            f"Use {_lower(METHODS[found.recommended])}: out of fold, it takes the loss {change}."
        )
    else:
        caption = (
            "Leave it as it is: out of fold, no method gains more than noise or 0.5% of the loss."
        )
    caption += (
        " No finite temperature fits best."
        if result.temperature is None
        else f" On its own, the best temperature is {number(result.temperature, 3)}."
    )
    if result.sums.log_loss == math.inf:
        caption += " Infinite losses count as clipped."
    frame = pd.DataFrame(rows, columns=["method", "loss out of fold", "loss saved", "advice"])
    return Panel("Recalibration", caption, table=lambda: Table(frame, ["loss saved"]), wide=True)


def _lower(name: str) -> str:
    return (
        name
        if name.startswith("Platt")
        else ("a " if name.startswith("Temp") else "") + name.lower()
    )


def _before_or_after(
    result: CalibrationResult, method: Method, logit_axis: bool, remedy: str | None, *, after: bool
) -> Panel | None:
    if not (remedy or result.recommended):
        return None
    chosen = result.calibrator(remedy).method
    diagram = result.diagram(method, logit_axis=logit_axis, after=chosen if after else None)
    caption = f"With {_lower(METHODS[chosen])}, out of fold." if after else "As it is."
    return Panel(
        "After" if after else "Before",
        caption,
        [partial(charts.reliability, diagram, _axis_title(result), 280)],
    )


def _code(result: CalibrationResult, remedy: str | None) -> Panel | None:
    if not (remedy or result.recommended):
        return None
    calibrator = result.calibrator(remedy)
    code = calibrator.code
    if len(code) > 4000:
        code = (
            "calibrator = "
            f'dx.check_calibration(run).calibrator("{calibrator.method}")\ncalibrated = '
            "calibrator.transform(new_scores)"
        )
    return Panel(
        f"Apply {_lower(METHODS[calibrator.method])}", "Fitted on all rows.", code=code, wide=True
    )


def _classes(result: CalibrationResult) -> Panel:
    noun = "label" if result.task == "multilabel" else "class"
    frame = result.by_class.rename(
        columns={"class": noun, "ece": "ECE", "cost": "added loss", "p_value": "p-value"}
    )
    some = f" Of the {MOST_CLASSES:,} commonest." if len(result.run.classes) > MOST_CLASSES else ""
    caption = (
        f"Each against the rest, worst first. The p-values allow for how many there are.{some}"
    )
    return Panel(
        f"By {noun}", caption, table=lambda: Table(frame, ["predicted", "observed"]), wide=True
    )
