"""Calibration, as a section: is it sound, what does it cost, and what mends it?"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import CalibrationResult, Method, Split, check_calibration
from diagnostics.text import number, p_text, percent, quoted, shorten, visible
from diagnostics.views.charts import waterfall
from diagnostics.views.nouns import class_noun
from diagnostics.views.section import KeyNumber, Panel, Section, Table
from diagnostics.views.sections import recalibration, reliability_charts


def calibration_section(
    result: CalibrationResult,
    *,
    method: Method = "binned",
    logit_axis: bool | None = None,
    remedy: str | None = None,
) -> Section:
    """What a calibration result shows.

    `method` and `logit_axis` say how diagrams are drawn: by default, on the logit axis if events
    are rare. `remedy` is the way to recalibrate that is shown: by default, the recommended one.
    """
    if logit_axis is None:
        logit_axis = reliability_charts.has_rare_events(result)
    panels: dict[str, Callable[[], Panel | None]] = {
        "diagram": partial(_diagram, result, method, logit_axis),
        "worst": partial(_worst_class_diagram, result, method),
        "shift": partial(_shift, result),
        "log": partial(_log_loss_split, result),
        "brier": partial(_brier_split, result),
        "remedies": partial(recalibration.remedies, result),
    }
    if result.in_memory:
        panels["before"] = partial(recalibration.before, result, remedy, method, logit_axis)
        panels["after"] = partial(recalibration.after, result, remedy, method, logit_axis)
        panels["code"] = partial(recalibration.code, result, remedy)
    panels["tests"] = partial(_tests, result)
    if result.run.head.is_multiclass or result.lists_classes:
        panels["classes"] = partial(_classes, result)

    in_text = ["shift", "log", "remedies", "code"]
    if result.lists_classes:
        in_text.append("classes")
    return Section("Calibration", result, _key_numbers(result), panels, in_text)


def _key_numbers(result: CalibrationResult) -> list[KeyNumber]:
    # Beside a verdict on every class, it must be plain that these figures are of one target.
    is_one_of_many = result.evidence.of_classes is not None or result.evidence.is_of_text
    whose = f"{shorten(visible(result.target), 30)}, " if is_one_of_many else ""
    beside_slope = "no finite fit"
    if result.slope is not None:
        beside_slope = f"intercept {number(result.intercept, 2)}"
    return [
        KeyNumber(
            label="ECE",
            value=number(result.ece, 3),
            detail=f"{whose}noise floor {number(result.ece_floor, 2)}",
            meaning=f"The mean gap between probability and frequency, over {result.bins} bins. "
            "The floor is what a calibrated model of this size would score.",
        ),
        KeyNumber(
            label="Smooth ECE",
            value=number(result.smooth_ece, 3),
            detail="needs no bins",
            meaning="The same gap, under a Gaussian kernel.",
        ),
        KeyNumber(
            label="Slope",
            value=number(result.slope, 3),
            detail=beside_slope,
            meaning="Of a logistic fit on the logit. Ideal is 1 and 0. A slope under 1 means "
            "overconfidence.",
        ),
        KeyNumber(
            label="Brier score",
            value=number(result.brier, 3),
            detail=result.target,
            meaning="The mean squared error of the probability.",
        ),
    ]


def _diagram(result: CalibrationResult, method: Method, logit_axis: bool) -> Panel:
    diagram = result.diagram(method, logit_axis=logit_axis)
    caption = (
        f"For the {result.target}. A calibrated model of this size stays in the grey band at 95% "
        "of points. Below the diagonal, things happen less often than predicted."
    )
    if logit_axis:
        caption += " Both axes are on the logit scale."
    charts = [
        partial(reliability_charts.reliability, diagram),
        partial(reliability_charts.predictions, diagram, reliability_charts.axis_title(result)),
    ]
    return Panel("Reliability diagram", caption, charts)


def _worst_class_diagram(result: CalibrationResult, method: Method) -> Panel | None:
    """The top label's diagram cannot show the fault of one class."""
    name = result.worst_class
    if name is None or not result.target_spec.is_top_label:
        return None
    of_class = check_calibration(result.run, target=name, bins=result.bins, binning=result.binning)
    panel = _diagram(of_class, method, logit_axis=reliability_charts.has_rare_events(of_class))
    return replace(panel, title=f"The worst class: {quoted(name)}")


def _shift(result: CalibrationResult) -> Panel | None:
    shift = result.prior_shift
    if shift is None or len(shift.bias) == 1:  # the finding itself has room for one
        return None
    bias = np.array(list(shift.bias.values()))
    noun = class_noun(result.run).one
    frame = pd.DataFrame(
        {noun: list(shift.bias), "add to its logit": bias, "factor on its odds": np.exp(bias)}
    )
    caption = "Largest first. Those that are not listed stay as they are."
    if result.run.head.is_multiclass:
        caption += " For probabilities, multiply by the factors and rescale each row to sum to 1."
    return Panel("Correction for the class frequencies", caption, table=lambda: Table(frame))


def _log_loss_split(result: CalibrationResult) -> Panel:
    return _split(result, result.decomposition.log, "Log loss", f"Log loss ({result.unit})")


def _brier_split(result: CalibrationResult) -> Panel:
    return _split(result, result.decomposition.brier, "Brier score", "Brier score")


def _split(result: CalibrationResult, split: Split, score: str, axis_title: str) -> Panel:
    total = split.unc - split.dsc + split.mcb
    sketch = (
        f"{number(total)} = uncertainty {number(split.unc)} - discrimination {number(split.dsc)} "
        f"+ miscalibration {number(split.mcb)}"
    )
    if not result.in_memory:
        sketch += " (read off a fine grid)"

    steps = {"Uncertainty": split.unc, "Discrimination": -split.dsc}
    if math.isinf(total):
        last_bar = "If calibrated"
        caption = (
            "Miscalibration is infinite: a probability of exactly 0 or 1 was wrong. The chart "
            "shows the rest."
        )
    else:
        steps["Miscalibration"] = split.mcb
        last_bar = score
        share = split.mcb / total if total else 0
        caption = f"Miscalibration is {percent(share)} of it, some of which is noise."
    chart = partial(waterfall, steps, last_bar, axis_title)
    return Panel(f"{score} of the {result.target_spec.kind}", caption, [chart], sketch=sketch)


def _tests(result: CalibrationResult) -> Panel:
    kuiper = result.kuiper
    rows = [
        {
            "test": "The verdict's (logistic fit and ranges)",
            "statistic": "",
            "result": p_text(result.verdict_p_value),
        },
        {
            "test": "Spiegelhalter's Z",
            "statistic": number(result.spiegelhalter_z, 3),
            "result": _p_or_why_not(result.p_value, "every probability is 0, 0.5 or 1"),
        },
        {
            "test": "Kuiper",
            "statistic": number(kuiper.statistic, 3),
            "result": _p_or_why_not(kuiper.p_value, "every probability is 0 or 1"),
        },
    ]
    caption = "A small p-value says that a gap is real, not that it is large."
    if result.evidence.of_classes is not None:
        caption += f" The verdict's covers every class. The others are for the {result.target}."
    if result.design_effect > 1:
        caption += (
            " Rows of a group share their errors, so each test allows for "
            f"{number(result.design_effect, 2)} times the usual variance."
        )
    return Panel("Tests", caption, table=lambda: Table(pd.DataFrame(rows)))


def _p_or_why_not(p_value: float | None, why_not: str) -> str:
    if p_value is None:
        return f"undefined: {why_not}"
    return p_text(p_value)


def _classes(result: CalibrationResult) -> Panel:
    noun = class_noun(result.run).one
    headers = {"class": noun, "ece": "ECE", "cost": "added loss", "p_value": "p-value"}
    table = Table(result.by_class.rename(columns=headers), shares=["predicted", "observed"])
    caption = "Each against the rest, worst first. The p-values allow for how many there are."
    return Panel(f"By {noun}", caption, table=lambda: table, wide=True)
