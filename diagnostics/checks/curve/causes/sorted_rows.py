"""Rows that are sorted, as by class: the loss makes the same large wave in every epoch.

Such a wave is smooth between its jumps, so the small ups and downs in `unshuffled` miss it.
"""

import numpy as np

from diagnostics.checks.curve.causes.unshuffled import ADVICE, UNSHUFFLED
from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace
from diagnostics.maths.arrays import Array

_MOST_PARTS = 24  # of an epoch
_LEAST_PARTS = 5
_LEAST_EPOCHS = 3
_MOST_EPOCHS = 50  # the last ones
_ERRORS = 5.0  # standard errors, as the highest part is held against the lowest
# Under shuffling, rows that were seen lately cost less, which makes a smaller wave.
_SHARE_OF_LOSS = 0.3
_SHARE_OF_SETBACK = 0.5
_FALLS = 2.0  # times the fall from one epoch to the next, by which a running mean drops


def sorted_rows(evidence: Evidence) -> Sighting | None:
    """One part of the epoch costs far more than another, in epoch after epoch."""
    trace = evidence.train
    if trace is None or evidence.is_by_epoch:
        return None
    starts = evidence.epoch_starts[1:][-_MOST_EPOCHS:]  # the first epoch holds the first fall
    losses = _by_epoch_and_part(trace, starts)
    if losses is None:
        return None

    levels = losses.mean(axis=1)
    waves = losses - levels[:, None]
    wave = waves.mean(axis=0)
    swing = float(np.ptp(wave))
    variances = waves.var(axis=0, ddof=1) / len(waves)
    variances = np.maximum(variances, variances.mean())  # a few epochs may agree by luck
    error = np.sqrt(variances[wave.argmax()] + variances[wave.argmin()])
    least = max(
        _ERRORS * error,
        _SHARE_OF_LOSS * levels.mean(),
        _SHARE_OF_SETBACK * evidence.setback,
        _FALLS * abs(np.diff(levels)).mean(),
    )
    if swing <= least:
        return None
    message = (
        f"The training loss swings by {evidence.amount(swing)} within each epoch, and always in "
        "the same places. Rows that are sorted, as by class, do that. So does a learning rate that "
        "starts anew in each epoch."
    )
    return sighted(UNSHUFFLED.found(message, ADVICE), trace.role, starts[-2], starts[-1])


def _by_epoch_and_part(trace: Trace, starts: Array) -> Array | None:
    """The mean loss of equal parts of each epoch, or None if the log has too few of either."""
    firsts = np.searchsorted(trace.steps, starts)
    firsts = firsts[firsts < len(trace)]
    if len(firsts) <= _LEAST_EPOCHS:
        return None
    # The points at its two ends may be a short batch, or a mean that has just begun.
    epochs = [losses[1:-1] for losses in np.split(trace.losses, firsts)[1:-1]]
    parts = min(_MOST_PARTS, *map(len, epochs))
    if parts < _LEAST_PARTS:
        return None
    return np.array([[part.mean() for part in np.array_split(each, parts)] for each in epochs])
