"""Batches that come in the same order in every epoch."""

import numpy as np

from diagnostics.checks.curve.evidence import Evidence, Sighting, sighted
from diagnostics.checks.findings import FindingKind
from diagnostics.maths.arrays import Array

UNSHUFFLED = FindingKind("unshuffled", "warn", "The data seems not to be shuffled")
_LEAST_PERIOD = 4  # points: an optimiser that overshoots swings with a shorter one
_LEAST_POINTS = 30
_MOST_POINTS = 2**17  # the last of a long log, which hold several epochs of most data sets
_LEAST_NOISE = 0.005  # of the loss: in a smoother curve, rounding makes patterns of its own
_LEAST_CORRELATION = 0.3
_ERRORS = 6.0  # standard errors, as every period is tried
_NEARLY_BEST = 0.7  # multiples of the period do as well, so the shortest good one is taken

_ADVICE = (
    "Shuffle the training rows anew in each epoch. With a distributed sampler, call set_epoch. If "
    "the order is fixed on purpose, as for a time series, this is expected."
)


def unshuffled(evidence: Evidence) -> Sighting | None:
    """The small ups and downs of the training loss repeat after a fixed number of points."""
    trace = evidence.train
    if trace is None or evidence.is_by_epoch or len(trace) < _LEAST_POINTS:
        return None
    if trace.noise <= _LEAST_NOISE * trace.end.loss:
        return None
    # Signs of bends hold no trend or schedule, and give one short batch no more say than others.
    bends = np.sign(np.diff(trace.losses[-_MOST_POINTS:], n=2))
    correlations = _autocorrelations(bends)
    period = _period(correlations, len(bends))
    if period is None:
        return None

    steps = period * trace.spacing
    message = (
        f"The ups and downs of the training loss repeat every {steps:,.10g} "
        f"{evidence.curve.step_word}s, with a correlation of {min(correlations[period], 1):.2f}. "
        "Batches that come in the same order do that, and shuffled ones give about 0."
    )
    start = trace.steps[-1 - period]
    return sighted(UNSHUFFLED.found(message, _ADVICE), trace.role, start, trace.steps[-1])


def _autocorrelations(values: Array) -> Array:
    """At each lag from 0 to two thirds of the length."""
    centred = values - values.mean()
    size = 1 << (2 * len(values)).bit_length()
    sums = np.fft.irfft(abs(np.fft.rfft(centred, size)) ** 2)[: 2 * len(values) // 3]
    means = sums / (len(values) - np.arange(len(sums)))
    return np.asarray(means / means[0]) if means[0] > 0 else np.zeros(len(means))


def _period(correlations: Array, points: int) -> int | None:
    lags = np.arange(_LEAST_PERIOD, len(correlations) - 1)
    # A swing of the optimiser is alike at neighbouring or very short lags too. An epoch is not.
    neighbours = np.maximum(correlations[lags - 1], correlations[lags + 1])
    background = np.maximum(neighbours, max(correlations[1:_LEAST_PERIOD].max(), 0))
    peaks = correlations[lags] - background
    is_clear = peaks > np.maximum(_LEAST_CORRELATION, _ERRORS / np.sqrt(points - lags))
    if not is_clear.any():
        return None
    is_good = is_clear & (peaks >= _NEARLY_BEST * peaks[is_clear].max())
    return int(lags[is_good.argmax()])
