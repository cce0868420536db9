"""A validation loss that turns and rises while the training loss falls."""

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import CLEAR_ERRORS, Trace, height_of
from diagnostics.checks.findings import FindingKind

OVERFITTING = FindingKind("overfitting", "warn", "The model overfits")
PAST_BEST = FindingKind("past-best", "note", "The validation loss is past its best")
_LEAST_RISE = 0.05  # of the best loss
_LEAST_NATS = 0.04  # near a loss of 0, a large ratio is still a trifle, or one row
_SLIGHT = 0.25  # of that least rise: it is still worth a note
_RISEN = 1.05  # times the training loss at the best step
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
    least = max(_LEAST_RISE * lowest.loss, _LEAST_NATS)
    if rise < max(_SLIGHT * least, CLEAR_ERRORS * lowest.error):
        return None
    if trace.is_halfway_back(end):
        return None  # it jumped, and overfitting does not mend itself

    step = float(trace.steps[best])
    reached = f"about {evidence.figure(end)}" if rise < least else evidence.figure(trace.last_level)
    message = (
        f"The validation loss is lowest at {evidence.at(step)}, with "
        f"{evidence.amount(trace.least)}, and then rises to {reached}"
    )
    if evidence.train is not None and _rises_after(evidence.train, step):
        return None
    if rise < least:
        finding = PAST_BEST.found(
            f"{message}. That is slight, and a small validation set can do it by chance.",
            "More training is unlikely to help. Keep the checkpoint from there.",
        )
    elif evidence.train is None:
        finding = OVERFITTING.found(
            f"{message}. Overfitting fits this, and so does unstable training.",
            f"Log the training loss: it keeps falling if the model overfits. {_ADVICE}",
            title="The model may overfit",
        )
    else:
        finding = OVERFITTING.found(f"{message}, while the training loss does not.", _ADVICE)
    return sighted(finding, trace.role, step, trace.steps[-1])


def _rises_after(train: Trace, step: float) -> bool:
    """Whether the training loss ends above its level at this step."""
    stop = max(int(np.searchsorted(train.steps, step, side="right")), 1)
    width = len(train) // len(train.stretches)
    then = height_of(train.losses[max(stop - width, 0) : stop])
    ends = (train.end, train.stretches[-1])
    return any(
        end.errors_above(then) > CLEAR_ERRORS and end.loss > _RISEN * then.loss for end in ends
    )
