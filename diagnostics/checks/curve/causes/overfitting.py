"""A validation loss that turns and rises while the training loss falls."""

import numpy as np

from diagnostics.checks.curve.evidence import CLEAR_ERRORS, Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace, height_of
from diagnostics.checks.findings import FindingKind

OVERFITTING = FindingKind("overfitting", "warn", "The model overfits")
_LEAST_RISE = 0.05  # of the best loss
_LEAST_RISE_OF_GUESS = 0.02  # near a loss of 0, a large ratio is still a trifle
_LEAST_POINTS_AFTER = 2  # one bad evaluation is no trend

_ADVICE = (
    "Keep the checkpoint from there, or stop early. More data, augmentation, dropout or weight "
    "decay put the turn off. If accuracy still rises, the model only grows overconfident, and "
    "a temperature mends that."
)


def overfitting(evidence: Evidence) -> Sighting | None:
    """The validation loss ends clearly above its lowest stretch."""
    trace = evidence.validation
    if trace is None:
        return None
    best = int(trace.losses.argmin())
    after = trace.losses[best + 1 :]
    if len(after) < _LEAST_POINTS_AFTER:
        return None
    lowest = trace.lowest
    last_points = after[-len(trace.end_points) :]
    end = min(float(np.median(last_points)), trace.stretches[-1].loss)
    rise = end - lowest.loss
    least = max(_LEAST_RISE * lowest.loss, _LEAST_RISE_OF_GUESS * evidence.guess)
    if rise < max(least, CLEAR_ERRORS * lowest.error):
        return None

    step = float(trace.steps[best])
    message = (
        f"The validation loss is lowest at {evidence.at(step)}, with "
        f"{evidence.amount(trace.least)}, and then rises to {evidence.figure(end)}"
    )
    if evidence.train is None:
        finding = OVERFITTING.found(
            f"{message}. Overfitting fits this, and so does unstable training.",
            f"Log the training loss: it keeps falling if the model overfits. {_ADVICE}",
            title="The model may overfit",
        )
    elif _rises_after(evidence.train, step):
        return None
    else:
        finding = OVERFITTING.found(f"{message}, while the training loss does not.", _ADVICE)
    return sighted(finding, trace.role, step, trace.steps[-1])


def _rises_after(train: Trace, step: float) -> bool:
    """Whether the training loss ends above its level at this step."""
    stop = max(int(np.searchsorted(train.steps, step, side="right")), 1)
    width = len(train) // len(train.stretches)
    then = height_of(train.losses[max(stop - width, 0) : stop])
    return train.end.errors_above(then) > CLEAR_ERRORS
