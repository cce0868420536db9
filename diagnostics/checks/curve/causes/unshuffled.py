"""Batches that come in the same order in every epoch."""

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import Array

UNSHUFFLED = FindingKind("unshuffled", "warn", "The data seems not to be shuffled")
_LEAST_PERIOD = 4  # points: an optimiser that overshoots swings with a shorter one
_LEAST_POINTS = 20
_MOST_POINTS = 2**17  # the last of a long log, which hold several epochs of most data sets
_LEAST_BEND = 0.001  # of the loss: batches differ by more, and half precision may not
_EPOCHS_APART = 4  # an epoch is compared with this many that follow it
_LEAST_CORRELATION = 0.06  # dropout and augmentation leave little of a batch's own loss
_EDGE_POINTS = 2.0  # in each epoch repeat in any run: a short batch, or a mean that starts anew
_ENOUGH_CORRELATION = 0.4  # more than those points give, however short the epoch
_BEND_ROUNDINGS = 3  # three rounded points seldom make a larger bend
_BEND_VARIANCE = 1.5  # neighbouring bends share points, which widens a correlation's error
_ERRORS = 5.5  # standard errors, as every period is tried
_NEARLY_BEST = 0.7  # multiples of the period do as well, so the shortest good one is taken

ADVICE = (
    "Shuffle the training rows anew in each epoch. With a distributed sampler, call set_epoch. If "
    "the order is fixed on purpose, as for a time series, this is expected."
)


def unshuffled(evidence: Evidence) -> Sighting | None:
    """The small ups and downs of the training loss repeat after a fixed number of points."""
    trace = evidence.train
    if trace is None or evidence.is_by_epoch or len(trace) < _LEAST_POINTS:
        return None
    correlations, errors = _correlations(_bends(evidence, trace))
    period = _period(correlations, errors)
    if period is None:
        return None

    steps = period * trace.spacing
    message = (
        f"The ups and downs of the training loss repeat every {steps:,.10g} "
        f"{evidence.curve.step_word}s, with a correlation of {min(correlations[period], 1):.2f}. "
        "Batches that come in the same order do that, and shuffled ones give about 0."
    )
    start = trace.steps[-1 - period]
    return sighted(UNSHUFFLED.found(message, ADVICE), trace.role, start, trace.steps[-1])


def _bends(evidence: Evidence, trace: Trace) -> Array:
    """1 where a point lies below its neighbours, and -1 where above.

    These hold no trend or schedule, and give one short batch no more say than others.
    """
    losses = trace.losses[-_MOST_POINTS:]
    # A step whose loss was not finite must keep its place, or all later ones are out of phase.
    logged = evidence.curve.series["train"].steps[-_MOST_POINTS:]
    if len(logged) > len(losses):
        losses = np.interp(logged, trace.steps, trace.losses)
    bends = np.diff(losses, n=2)
    # Rounding makes patterns of its own in a smooth curve, so what it could explain counts as 0.
    least = np.maximum(_BEND_ROUNDINGS * trace.rounding, _LEAST_BEND * losses[1:-1])
    signs = np.sign(bends) * (abs(bends) > least)
    is_clear = signs != 0
    return np.asarray(signs - is_clear * signs.sum() / max(is_clear.sum(), 1))


def _correlations(values: Array) -> tuple[Array, Array]:
    """For each period, the mean product of values that are whole periods apart, and its error."""
    pairs = _over_epochs(np.arange(len(values), 0.0, -1))
    products = _over_epochs(_lagged_products(values))
    squares = _over_epochs(_lagged_products(values**2))
    return products / pairs, np.sqrt(_BEND_VARIANCE * squares.clip(1)) / pairs


def _lagged_products(values: Array) -> Array:
    """At each lag, the sum of the products of values that far apart."""
    size = 1 << (2 * len(values) - 1).bit_length()
    return np.fft.irfft(abs(np.fft.rfft(values, size)) ** 2)[: len(values)]


def _over_epochs(by_lag: Array) -> Array:
    """For each period up to two thirds of the log, the sum over its first multiples."""
    sums = np.zeros(2 * len(by_lag) // 3)
    for apart in range(1, _EPOCHS_APART + 1):
        multiples = by_lag[::apart][: len(sums)]
        sums[: len(multiples)] += multiples
    return sums


def _period(correlations: Array, errors: Array) -> int | None:
    periods = np.arange(_LEAST_PERIOD, len(correlations) - 1)
    # A swing of the optimiser is alike at neighbouring or very short periods too. An epoch is not.
    neighbours = np.maximum(correlations[periods - 1], correlations[periods + 1])
    background = np.maximum(neighbours, max(correlations[1:_LEAST_PERIOD].max(), 0))
    peaks = correlations[periods] - background
    least = np.minimum(_LEAST_CORRELATION + _EDGE_POINTS / periods, _ENOUGH_CORRELATION)
    is_clear = peaks > np.maximum(least, _ERRORS * errors[periods])
    if not is_clear.any():
        return None
    is_good = is_clear & (peaks >= _NEARLY_BEST * peaks[is_clear].max())
    return int(periods[is_good.argmax()])
