"""The gates of a training log."""

import math
from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.curve import CurveResult, Trace, check_curve
from diagnostics.checks.gate.result import Gate, Gates, by_verdict, outcome, within
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.curve import Curve
from diagnostics.text import counted


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CurveGateResult(Gates, CurveResult):
    """The gates of a training curve, with the figures of its check."""

    KEYS: ClassVar[tuple[str, ...]] = (*CurveResult.KEYS, "gates")


def curve_gates(given: Curve | CurveResult, max_loss: float | None, unit: Unit) -> Gates:
    """The curve's check or, with `max_loss`, the loss at which it ends."""
    result = check_curve(given, unit=unit) if isinstance(given, Curve) else given
    if max_loss is None:
        gate = by_verdict("curve", result)
    else:
        gate = _max_last_loss(result.curve, max_loss, unit)
    gates = [gate]
    if empty_rows := result.curve.empty_rows:  # a run that turned NaN must not pass as unfinished
        message = f"The log ends with {counted(empty_rows, 'row')} whose loss is missing or NaN."
        gates.append(Gate("ends-empty", False, message))
    return CurveGateResult(**vars(result) | outcome(gates))


def _max_last_loss(curve: Curve, limit: float, unit: Unit) -> Gate:
    """An earlier validation loss says nothing of a model whose training then ended in NaN."""
    ends_well = all(math.isfinite(series.losses[-1]) for series in curve.series.values())
    if not ends_well:
        return Gate("max-loss", False, "The log ends with a loss that is NaN or infinite.")
    *_, (role, series) = curve.series.items()
    finite = series.finite()
    trace = Trace(role, finite.steps, finite.losses)
    what = f"mean {trace.name} of the last steps" if trace.is_of_batches else f"last {trace.name}"
    return within(what, trace.last_level * per_nat(unit), limit, unit)
