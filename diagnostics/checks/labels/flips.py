"""A model of wrong labels: each is flipped to another class at random, at one rate for all rows.

The true class is taken to follow the run's softmax at some temperature.
"""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.sums import Tally
from diagnostics.maths.temperature import SoftmaxFit

_MOST_RATE = 0.6
_MOST_RATE_OF_TWO = 0.49  # at a half, two classes' labels would say nothing
_RATE_PRECISION = 1e-6

_LOG_SLOPES = (-3, 3)  # temperatures from about 20 down to 1/20
_LOG_SLOPE_PRECISION = 0.05
# Each temperature that is tried takes a pass, so it is set on evenly spaced rows.
_CELLS_FOR_SLOPE = 2**18
_LEAST_ROWS_FOR_SLOPE = 5000

# Rows with about the same loss are pooled, more finely near 0, so that a rate is quick to try.
_MOST_LOSS = 40  # nats; a probability below e^-40 is as good as 0
_POOLS_PER_ROOT_NAT = 300


@dataclass(frozen=True)
class _RateFit:
    """The likeliest rate of flips, and minus the log likelihood of the labels at that rate."""

    rate: float
    loss: float


def chances_of_a_flip(fit: SoftmaxFit, classes: int) -> Array:
    """For each row, the chance that its label was flipped. Weights are not used."""
    losses = _losses_at(fit, _best_log_slope(fit, classes))
    rate = _fit_rate(losses, classes).rate
    p_label = np.exp(-losses)
    by_flip = _arrives_by_flip(p_label, rate, classes)
    return np.asarray(by_flip / (by_flip + (1 - rate) * p_label))


def _arrives_by_flip(p_label: Array, rate: float, classes: int) -> Array:
    """The chance that the truth is another class, and that a flip then picks this label."""
    return np.asarray(rate * (1 - p_label) / (classes - 1))


def _losses_at(fit: SoftmaxFit, log_slope: float) -> Array:
    return fit.losses(math.exp(log_slope)).clip(0, _MOST_LOSS)


def _best_log_slope(fit: SoftmaxFit, classes: int) -> float:
    """The log of one over the temperature at which some rate explains the labels best."""
    from scipy.optimize import minimize_scalar

    rows = len(fit.labels)
    wanted = max(_CELLS_FOR_SLOPE // classes, _LEAST_ROWS_FOR_SLOPE)
    some = fit.take(np.arange(0, rows, max(rows // wanted, 1)))

    def loss_at(log_slope: float) -> float:
        return _fit_rate(_losses_at(some, log_slope), classes).loss

    best = minimize_scalar(
        loss_at, bounds=_LOG_SLOPES, method="bounded", options={"xatol": _LOG_SLOPE_PRECISION}
    )
    return float(best.x)


def _fit_rate(losses: Array, classes: int) -> _RateFit:
    from scipy.optimize import minimize_scalar

    pools = (np.sqrt(losses) * _POOLS_PER_ROOT_NAT).astype(np.intp)
    rows, summed_losses = Tally.of(pools, None, losses).sums
    p_label = np.exp(-summed_losses / rows)

    def loss_at(rate: float) -> float:
        chances = _arrives_by_flip(p_label, rate, classes) + (1 - rate) * p_label
        return -dot(rows, np.log(chances))

    most_rate = _MOST_RATE_OF_TWO if classes == 2 else _MOST_RATE
    best = minimize_scalar(
        loss_at, bounds=(0, most_rate), method="bounded", options={"xatol": _RATE_PRECISION}
    )
    return _RateFit(rate=float(best.x), loss=float(best.fun))
