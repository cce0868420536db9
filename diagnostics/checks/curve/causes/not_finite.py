"""Losses that are NaN or infinite: for good, or for a few steps."""

import numpy as np

from diagnostics.checks.curve.causes.diverged import DIVERGED
from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.result import Mark
from diagnostics.checks.curve.trace import loss_name
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import Array
from diagnostics.runs.curve import Series
from diagnostics.text import counted

NOT_FINITE = FindingKind("not-finite", "note", "Some losses are NaN or infinite")
ENDS_EMPTY = FindingKind("ends-empty", "note", "The last losses are missing", cannot_tell=True)
_OFTEN = 0.05  # mixed precision overflows on far fewer of its steps
_LEAST_OFTEN = 3  # points: one or two in a short log are no habit
_MOST_MARKS = 20

_ADVICE = (
    "Go back to the last checkpoint before it, lower the learning rate and clip the gradients. If "
    "it fails on the same batch again, look there for NaN inputs, a log of 0 or an overflow."
)


def ends_not_finite(evidence: Evidence) -> Sighting | None:
    """The training loss, or else the validation loss, turns NaN or infinite and stays so."""
    role = evidence.curve.lead_role
    series = evidence.curve.lead
    start = lost_from(series)
    if start is None:
        return None
    step = series.steps[start]
    what = "NaN" if np.isnan(series.losses[start]) else "infinite"
    if start == 0:
        message = f"The {loss_name(role)} is {what} from its first point, at {evidence.at(step)}."
    else:
        message = (
            f"The {loss_name(role)} turns {what} at {evidence.at(step)}, after "
            f"{evidence.amount(series.losses[start - 1])}, and no finite loss follows."
        )
    return sighted(DIVERGED.found(message, _ADVICE), role, step, series.steps[-1])


def ends_empty(evidence: Evidence) -> Sighting | None:
    """Rows that have a step and nothing else."""
    curve = evidence.curve
    if not curve.empty_rows:
        return None
    step = curve.lead.steps[-1]
    finding = ENDS_EMPTY.found(
        f"After {evidence.at(step)}, the log has {counted(curve.empty_rows, 'row')} without a "
        "loss. Either training has not got there, or the loss turned NaN, which pandas saves as "
        "an empty cell.",
        "Look at what training printed there. If it is NaN, training diverged. If not, delete "
        "those rows.",
    )
    return sighted(finding, curve.lead_role, step)


def lost_from(series: Series) -> int | None:
    """The position from which no loss is finite, unless the series has come back from as much."""
    is_finite = np.isfinite(series.losses)
    if is_finite[-1]:
        return None
    finite = np.flatnonzero(is_finite)
    if not len(finite):
        return 0
    start = int(finite[-1]) + 1
    survived = np.diff(finite) - 1
    is_as_before = np.count_nonzero(survived >= len(series) - start) >= _LEAST_OFTEN
    return None if is_as_before else start


def some_not_finite(evidence: Evidence) -> Sighting | None:
    """Points that are NaN or infinite in a run that goes on."""
    for role, series in evidence.curve.series.items():
        steps = series.steps[~np.isfinite(series.losses)]
        if len(steps):
            return _described(evidence, role, series, steps)
    return None


def _described(evidence: Evidence, role: str, series: Series, steps: Array) -> Sighting:
    message = (
        f"The {loss_name(role)} is NaN or infinite at {len(steps):,} of "
        f"{counted(len(series), 'point')}, first at {evidence.at(steps[0])}."
    )
    is_often = len(steps) >= max(_OFTEN * len(series), _LEAST_OFTEN)
    if is_often or lost_from(series) is not None:
        finding = NOT_FINITE.found(
            f"{message} Training goes on, so the weights are still finite.",
            "Look for NaN inputs, a batch whose labels are all ignored, or an overflow.",
            severity="warn",
        )
    else:
        finding = NOT_FINITE.found(
            f"{message} It comes back, as it does when mixed precision skips a step.",
            "Without mixed precision, look at those batches.",
        )
    marks = [Mark(finding.code, role, float(step)) for step in steps[:_MOST_MARKS]]
    return Sighting(finding, tuple(marks))
