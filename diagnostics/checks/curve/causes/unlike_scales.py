"""Two losses that are not averaged alike, so that one of them is no mean."""

import numpy as np

from diagnostics.checks.curve.evidence import ENOUGH_POINTS, Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import FindingKind

UNLIKE_SCALES = FindingKind("unlike-scales", "warn", "The two losses are not averaged alike")
_LEAST_RATIO = 5.0  # a model is not this much better on its training rows from the very start
_RATIO_BEYOND_AUGMENTING = 25.0  # mixup or smoothing can lift a training loss nearly this far
_STILL_UNSURE = 0.2  # nats; beside a lower training loss, a vanishing validation loss is a leak
_FIRST_POINTS = 2  # of validation: the very first may come before any training
_LEARNED = 2 / 3  # of its start: a loss that ends below this shows real learning


def unlike_scales(evidence: Evidence) -> Sighting | None:
    """A loss shows learning, but at heights that the other one cannot go with."""
    train = evidence.train
    validation = evidence.validation
    if train is None or validation is None or len(validation) <= _FIRST_POINTS:
        return None
    if not train.first > 0:
        return None
    if _has_learned(validation):
        return (
            _running_total(evidence, train, validation)
            or _validation_far_above(evidence, train, validation)
            or _training_far_above(evidence, train, validation)
        )
    if _has_learned(train):
        return _training_far_above(evidence, train, validation)
    return None  # that nothing is learned is the graver finding


def _has_learned(trace: Trace) -> bool:
    return trace.last_level <= _LEARNED * trace.first


def _running_total(evidence: Evidence, train: Trace, validation: Trace) -> Sighting | None:
    if len(train) < ENOUGH_POINTS or not (np.diff(train.losses) > 0).all():
        return None
    finding = UNLIKE_SCALES.found(
        f"The training loss rises at every point, from {evidence.figure(train.first)} to "
        f"{evidence.amount(train.losses[-1])}, while the validation loss falls to "
        f"{evidence.figure(validation.losses[-1])}. A sum that is never reset does that, and so "
        "does a penalty that keeps growing.",
        "Set the running loss to 0 each time that you log it, and log any penalty apart.",
        title="The training loss looks like a running total",
    )
    return sighted(finding, train.role, train.steps[0], train.steps[-1])


def _validation_far_above(evidence: Evidence, train: Trace, validation: Trace) -> Sighting | None:
    start = max(train.first, train.stretches[0].loss)  # one batch may be low by luck
    starts_apart = validation.losses[:_FIRST_POINTS].min() > _LEAST_RATIO * start
    stays_apart = validation.least > _LEAST_RATIO * train.end.loss
    if evidence.begins_late or not (starts_apart and stays_apart):
        return None
    finding = UNLIKE_SCALES.found(
        f"The validation loss starts at {evidence.amount(validation.first)}, and the training loss "
        f"at {evidence.figure(train.first)}. They end at {evidence.figure(validation.losses[-1])} "
        f"and {evidence.figure(train.last_level)}. Either the validation loss is a sum, or the "
        "training loss was divided twice, as when the batches' means are divided by the rows.",
        "Score one batch through both loops. If they agree on it, the model knew its training "
        "rows already, or the two sets are prepared differently.",
    )
    return sighted(finding, validation.role, validation.steps[0], validation.steps[-1])


def _training_far_above(evidence: Evidence, train: Trace, validation: Trace) -> Sighting | None:
    # A training loss lags, so it is taken from the steps after the second validation.
    is_after = (train.steps > validation.steps[1]) & (train.steps <= validation.steps[2])
    if evidence.begins_late or evidence.curve.other_loss or not is_after.any():
        return None
    later = float(np.median(train.losses[is_after]))
    is_too_high_for_a_mean = train.first > evidence.highest_start
    ratio = _LEAST_RATIO if is_too_high_for_a_mean else _RATIO_BEYOND_AUGMENTING
    starts_apart = train.first > ratio * validation.first
    stays_apart = later > max(ratio * validation.losses[1], _STILL_UNSURE)
    if not (starts_apart and stays_apart):
        return None
    finding = UNLIKE_SCALES.found(
        f"The training loss starts at {evidence.amount(train.first)}, and the validation loss at "
        f"{evidence.figure(validation.first)}. They end at {evidence.figure(train.last_level)} and "
        f"{evidence.figure(validation.losses[-1])}. Either the training loss is a sum, or the "
        "validation loss was divided twice, as when the batches' means are divided by the rows.",
        "Score one batch through both loops. If they agree on it, look for a penalty in the "
        "training loss, or for validation rows that the model knew already.",
    )
    return sighted(finding, train.role, train.steps[0], train.steps[-1])
