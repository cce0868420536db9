"""A loss that vanishes before the model can have learned much."""

import math

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import FindingKind

TOO_EASY = FindingKind("too-easy", "warn", "The loss vanishes suspiciously fast")
_VANISHED = 0.005  # of a guess's loss: that leaves room for about one error in a thousand rows
# How low a loss must be, as a share of a guess's, and after how many epochs. Any network can learn
# its training rows by heart, so they count only while they are new.
_LOW = {"train": 0.01, "validation": 0.05}
_EPOCHS = {"train": 1, "validation": 2}
_TRAINED = 0.3  # of a guess's loss: no untrained network starts below this
_POINTS = 5  # in a row must be that low, as one small batch may be by luck
_FEW_STEPS = 100  # stand in for the first epoch, in a log that does not show it
_EARLY = 0.2  # of the log

_ADVICE = (
    "Look for a feature that gives the label away, targets that are not shifted, or a missing "
    "causal mask. Then score rows from another source: a leak fails there, and an easy task or a "
    "pretrained model does not."
)


def too_easy(evidence: Evidence) -> Sighting | None:
    """The loss is low at once and then next to nothing, on rows that cannot be known by heart."""
    if evidence.begins_late or _starts_trained(evidence):
        return None
    guess = _guess(evidence)
    for trace in reversed(evidence.traces):
        if trace.end.loss > _VANISHED * guess:
            continue
        position = _first_below(trace, _LOW[trace.role] * guess)
        if _is_early(evidence, trace, position):
            return _described(evidence, trace, position)
    return None


def _guess(evidence: Evidence) -> float:
    """A first loss that is too high for any cross entropy cannot stand in for a guess."""
    if evidence.guess > evidence.highest_start and not evidence.curve.other_loss:
        return math.log(2)
    return evidence.guess


def _starts_trained(evidence: Evidence) -> bool:
    """Whether the very first batch is easy. A leak has to be learned, so it starts at a guess."""
    trace = evidence.train
    if trace is None or evidence.is_by_epoch or evidence.curve.step_word == "epoch":
        return False
    return bool(trace.steps[0] <= 1 and trace.first < _TRAINED * evidence.guess)


def _first_below(trace: Trace, loss: float) -> int:
    width = 1
    if trace.role == "train":
        width = min(_POINTS, len(trace) // len(trace.stretches))
    running_means = np.convolve(trace.losses, np.full(width, 1 / width), mode="valid")
    is_below = running_means <= loss
    return int(is_below.argmax()) if is_below.any() else len(trace) - 1


def _is_early(evidence: Evidence, trace: Trace, position: int) -> bool:
    if evidence.is_by_epoch:
        return position <= 1  # the first epoch's mean of the training loss still holds the start
    step = trace.steps[position]
    starts = evidence.epoch_starts
    epochs = _EPOCHS[trace.role]
    if len(starts) > epochs:
        return bool(step <= starts[epochs] + evidence.main.spacing)
    return bool(position <= 1 or (step <= _FEW_STEPS and position <= _EARLY * len(trace)))


def _described(evidence: Evidence, trace: Trace, position: int) -> Sighting:
    step = trace.steps[position]
    message = (
        f"By {evidence.at(step)} the {trace.name} is down to "
        f"{evidence.amount(trace.losses[position])}, and it ends near "
        f"{evidence.figure(trace.end.loss)}, which leaves room for hardly any error. A leak of the "
        "labels fits this, and so does an easy task or a pretrained model."
    )
    return sighted(TOO_EASY.found(message, _ADVICE), trace.role, step)
