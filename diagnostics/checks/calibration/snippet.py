"""A calibrator as a few lines of Python that need only NumPy and SciPy."""

from diagnostics.checks.calibration.parameters import (
    Curve,
    Isotonic,
    Parameters,
    Platt,
    Temperature,
    TemperatureAndBias,
)
from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import CLIP, CLIPPED_LOSS
from diagnostics.runs.head import Head
from diagnostics.text import shorten

_SCIPY_FUNCTIONS = ("expit", "logit", "softmax")


def snippet(head: Head, parameters: Parameters) -> str:
    """Code that turns the model's `logits` or `probabilities` into `calibrated`."""
    lines = []
    if head.is_binary and head.one_column:
        lines.append(f"# {head.kind}: of one class throughout, not of the predicted one")
    lines.append(f"z = {_logits(head)}")
    last_line = f"calibrated = {_calibrated(head, parameters)}"
    if head.is_binary:
        last_line += f"  # of the class {shorten(head.classes[1])!r}"
    lines.append(last_line)

    body = "\n".join(lines)
    return "\n".join([*_imports(body), "", body])


def _logits(head: Head) -> str:
    """The expression for `z`. It clips probabilities of 0 and 1 as the fit did."""
    has_two_columns = head.is_binary and not head.one_column
    if head.kind == "logits":
        if has_two_columns:
            return "logits[:, 1] - logits[:, 0]"
        return "logits"
    logarithms = f"np.log(np.maximum(probabilities, {CLIP:.3g}))"
    if has_two_columns:
        return f"np.diff({logarithms})[:, 0]"
    if head.is_multiclass:
        return logarithms
    return f"logit(probabilities).clip(-{CLIPPED_LOSS:.2f}, {CLIPPED_LOSS:.2f})"


def _calibrated(head: Head, parameters: Parameters) -> str:
    """The expression that turns `z` into probabilities."""
    match parameters:
        case Isotonic(curves):
            return _along_curves(curves)
        case Platt(slope, intercept):
            scaled = f"z * {_literal(slope)} + {_literal(intercept)}"
        case Temperature(temperature):
            scaled = f"z / {temperature:.5g}"
        case TemperatureAndBias(temperature, bias):
            scaled = f"z / {temperature:.5g} + {_literal(bias)}"
    if head.is_multiclass:
        return f"softmax({scaled}, axis=1)"
    return f"expit({scaled})"


def _along_curves(curves: tuple[Curve, ...]) -> str:
    if len(curves) == 1:
        return _interpolation("z", curves[0])
    lines = ["np.column_stack(["]
    for column, curve in enumerate(curves):
        interpolation = _interpolation(f"z[:, {column}]", curve)
        lines.append(f"    {interpolation},")
    lines.append("])")
    return "\n".join(lines)


def _interpolation(logits: str, curve: Curve) -> str:
    return f"np.interp({logits}, {_literal(curve.logits)}, {_literal(curve.probabilities)})"


def _literal(values: Array) -> str:
    """A list of numbers, or a lone number as itself."""
    numbers = ", ".join(f"{value:.6g}" for value in values)
    if len(values) == 1:
        return numbers
    return f"[{numbers}]"


def _imports(body: str) -> list[str]:
    lines = []
    if "np." in body:
        lines.append("import numpy as np")
    called = [name for name in _SCIPY_FUNCTIONS if f"{name}(" in body]
    if called:
        lines.append(f"from scipy.special import {', '.join(called)}")
    return lines
