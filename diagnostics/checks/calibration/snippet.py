"""A calibrator as a few lines of Python that need no more than NumPy, SciPy and pandas."""

from typing import TYPE_CHECKING

from diagnostics.checks.calibration.parameters import Curve
from diagnostics.checks.calibration.snippet_input import class_scores, is_one_margin
from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import CLIP, CLIPPED_LOSS, MASKED_BELOW
from diagnostics.runs.head import Head
from diagnostics.text import shorten

if TYPE_CHECKING:
    from diagnostics.checks.calibration.calibrators import Calibrator

_SCIPY_FUNCTIONS = ("expit", "logit", "softmax")
_CLASSES_NAMED = 6


def snippet(calibrator: "Calibrator", first_lines: list[str]) -> str:
    """Code that ends in `calibrated`. `first_lines` say or show where the scores come from."""
    head = calibrator.head
    lines = [*first_lines, *class_scores(head, calibrator.origin)]
    if is_one_margin(head, calibrator.origin):
        lines.append("x = np.stack([np.zeros_like(x), x], axis=-1)")

    if calibrator.changes_nothing:
        calibrated = _probabilities(head) + ("[..., 1]" if _has_two_columns(head) else "")
    else:
        lines += _logit_lines(calibrator)
        calibrated = _calibrated(calibrator)
    if head.is_binary and head.positive == 0:
        calibrated = f"1 - {calibrated}"
    lines.append(f"calibrated = {calibrated}{_what_it_is(head)}")
    return "\n".join([*_imports(lines), "", *lines])


def _has_two_columns(head: Head) -> bool:
    return head.is_binary and not head.one_column


def _probabilities(head: Head) -> str:
    if head.kind == "probabilities":
        return "x"
    if head.sigmoids:
        return "expit(x)"
    return "softmax(x, axis=-1)"


def _logit_lines(calibrator: "Calibrator") -> list[str]:
    """The lines that give `z`: a logit for each class or, of two classes, the second one's."""
    head = calibrator.head
    if calibrator.floor:
        lines = _floored_logits(head, calibrator.floor)
    else:
        lines = [f"z = {_plain_logits(head, calibrator.has_masks)}"]
    if _has_two_columns(head):
        lines.append("z = z[..., 1] - z[..., 0]")
    return lines


def _floored_logits(head: Head, floor: float) -> list[str]:
    lines = [f"floor = {floor:.6g}  # lifts probabilities of 0"]
    if head.kind == "logits":
        lines.append(f"x = {_probabilities(head)}")
    if head.sigmoids:
        return [*lines, "z = np.log(x + floor) - np.log(1 - x + floor)"]
    return [*lines, "z = np.log(x + floor)"]


def _plain_logits(head: Head, has_masks: bool) -> str:
    """What was ruled out is clipped as in the fit."""
    limit = f"{CLIPPED_LOSS:.6g}"
    if head.kind == "probabilities" and head.sigmoids:
        return f"logit(x).clip(-{limit}, {limit})"
    if head.kind == "probabilities":
        return f"np.log(np.maximum(x, {CLIP:.6g}))"
    if not has_masks:
        return "x"
    if head.sigmoids:
        return f"np.nan_to_num(x, nan=np.nan, posinf={limit}, neginf=-{limit})"
    return f"np.where(x <= {MASKED_BELOW:g}, x.max(axis=-1, keepdims=True) - {limit}, x)"


def _calibrated(calibrator: "Calibrator") -> str:
    """The expression that turns `z` into probabilities."""
    if calibrator.curves:
        return _along_curves(calibrator.curves)
    if calibrator.method == "platt":
        scaled = f"z * {_literal(calibrator.slope)}"
    else:
        scaled = f"z / {_literal(1 / calibrator.slope)}"
    if calibrator.method != "temperature":
        scaled += f" + {_literal(calibrator.bias)}"
    if calibrator.head.is_multiclass:
        return f"softmax({scaled}, axis=-1)"
    return f"expit({scaled})"


def _along_curves(curves: tuple[Curve, ...]) -> str:
    if len(curves) == 1:
        return _interpolation("z", curves[0])
    lines = ["np.stack(["]
    for column, curve in enumerate(curves):
        interpolation = _interpolation(f"z[..., {column}]", curve)
        lines.append(f"    {interpolation},")
    lines.append("], axis=-1)")
    return "\n".join(lines)


def _interpolation(logits: str, curve: Curve) -> str:
    knots = _literal_list(curve.logits)
    return f"np.interp({logits}, {knots}, {_literal_list(curve.probabilities)})"


def _literal(values: Array) -> str:
    """A list of numbers, or a lone number as itself."""
    if len(values) == 1:
        return f"{values[0]:.6g}"
    return _literal_list(values)


def _literal_list(values: Array) -> str:
    numbers = ", ".join(f"{value:.6g}" for value in values)
    return f"[{numbers}]"


def _what_it_is(head: Head) -> str:
    """A comment on `calibrated`. Names go through `repr`, so that none can end the comment."""
    if head.is_binary:
        return f"  # of the class {shorten(head.classes[head.positive])!r}"
    if not head.has_loss:
        return "  # of the predicted class"
    named = [repr(shorten(name)) for name in head.classes[:_CLASSES_NAMED]]
    if len(head.classes) > _CLASSES_NAMED:
        named.append("...")
    return f"  # of {', '.join(named)}"


def _imports(lines: list[str]) -> list[str]:
    body = "\n".join(lines)
    imports = ["import numpy as np"]
    if "pd.Series(" in body:
        imports.append("import pandas as pd")
    called = [name for name in _SCIPY_FUNCTIONS if f"{name}(" in body]
    if called:
        imports.append(f"from scipy.special import {', '.join(called)}")
    return imports
