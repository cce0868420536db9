"""A spike that the validation loss shows, where noise or means hide it in the training loss."""

import numpy as np

from diagnostics.checks.curve.causes.spike import ADVICE, SPIKE
from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import CONFIRMING_ERRORS, Trace, height_of
from diagnostics.maths.arrays import Array

_LEAST_RATIO = 1.2  # of the training loss to what it was before


def shared_spike(evidence: Evidence) -> Sighting | None:
    """The validation loss jumps and comes back, and the training loss rises with it.

    It takes both: the statistics of batch norm make the validation loss jump in healthy runs.
    """
    train = evidence.train
    validation = evidence.validation
    if train is None or validation is None:
        return None
    jumps = np.diff(validation.losses[:-1])
    if not len(jumps):
        return None
    peak = int(jumps.argmax()) + 1
    before, top = validation.losses[peak - 1 : peak + 1]
    comes_back = validation.losses[peak + 1 :].min() < (before + top) / 2
    if top - before <= evidence.setback or not comes_back:
        return None
    if not _rises_around(train, validation.steps, peak):
        return None
    step = validation.steps[peak]
    message = (
        f"At {evidence.at(step)} the validation loss jumps from {evidence.figure(before)} to "
        f"{evidence.amount(top)}, and the training loss rises with it."
    )
    return sighted(SPIKE.found(message, ADVICE), validation.role, step)


def _rises_around(train: Trace, validated_at: Array, peak: int) -> bool:
    """Whether the training loss up to this validation, or just after it, tops that before."""
    stretches = np.split(train.losses, np.searchsorted(train.steps, validated_at, side="right"))
    if not all(map(len, stretches[peak - 1 : peak + 2])):
        return False
    calm, *around = map(height_of, stretches[peak - 1 : peak + 2])
    return any(
        height.loss > _LEAST_RATIO * calm.loss and height.errors_above(calm) > CONFIRMING_ERRORS
        for height in around
    )
