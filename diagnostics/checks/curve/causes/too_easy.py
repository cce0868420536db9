"""A loss that vanishes before the model can have learned much."""

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.findings import FindingKind

TOO_EASY = FindingKind("too-easy", "warn", "The loss vanishes suspiciously fast")
_VANISHED = 0.005  # of a guess's loss: that leaves room for about one error in a thousand rows
_POINTS = 5  # in a row must be that low, as one small batch may be by luck
_FEW_STEPS = 100
_EARLY = 0.2  # of the log

_ADVICE = (
    "Look for a feature that gives the label away, targets that are not shifted, or a missing "
    "causal mask. Then score rows from another source: a leak fails there, and an easy task or a "
    "pretrained model does not."
)


def too_easy(evidence: Evidence) -> Sighting | None:
    """The loss is next to nothing after one epoch or a few steps, and stays so."""
    trace = evidence.main
    bar = _VANISHED * evidence.guess
    if evidence.begins_late or trace.part(0.5, 1).loss > bar:
        return None
    width = min(_POINTS, max(len(trace) // len(trace.stretches), 1))
    running_means = np.convolve(trace.losses, np.full(width, 1 / width), mode="valid")
    position = int((running_means <= bar).argmax())
    if not _is_early(evidence, position):
        return None

    step = trace.steps[position]
    message = (
        f"By {evidence.at(step)} the {trace.name} is below {evidence.amount(bar)}, and it stays "
        "there. A leak of the labels fits this, and so does an easy task or a pretrained model."
    )
    return sighted(TOO_EASY.found(message, _ADVICE), trace.role, step)


def _is_early(evidence: Evidence, position: int) -> bool:
    trace = evidence.main
    if evidence.is_by_epoch:
        return position <= 1  # the first epoch's mean holds the start
    step = trace.steps[position]
    starts = evidence.epoch_starts
    is_in_first_epoch = len(starts) > 1 and step <= starts[1] + trace.spacing
    is_soon = position <= 1 or (step <= _FEW_STEPS and position <= _EARLY * len(trace))
    return bool(is_in_first_epoch or is_soon)
