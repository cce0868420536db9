"""Small fits of one variable: logistic and isotonic."""

from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, column_sums, dot
from diagnostics.maths.links import sigmoid, softplus

_MOST_STEPS = 60
_NEGLIGIBLE = 1e-13  # a gain for each row, or a direction's curvature, that is rounding error


class LogisticFit(NamedTuple):
    """The curve sigmoid(slope * x + intercept), and its summed loss in nats."""

    slope: float
    intercept: float
    loss: float


class IsotonicFit(NamedTuple):
    """The index at which each plateau starts, and the fitted value at every index."""

    starts: Array
    values: Array


def fit_logistic(
    x: Array, weight: Array, successes: Array, *, intercept: bool = True
) -> LogisticFit:
    """The best curve through pooled rows. The three arrays have an entry for each pool."""
    design = np.stack([x, np.full(len(x), float(intercept))])
    observed = np.einsum("ij,j->i", design, successes)
    return maximise_logistic(design, weight, observed, (0.0, 0.0))


def maximise_logistic(
    design: Array, weight: Array, observed: Array, start: tuple[float, float]
) -> LogisticFit:
    """Damped Newton steps for two coefficients.

    `design` has shape (2, pools), and `observed` holds its two sums over the successes.
    """

    def loss_at(point: Array) -> float:
        return dot(weight, softplus(column_sums(point, design))) - dot(point, observed)

    least_gain = _NEGLIGIBLE * weight.sum()
    point = np.array(start)
    loss = loss_at(point)
    for _ in range(_MOST_STEPS):
        p = sigmoid(column_sums(point, design))
        gradient = np.einsum("ij,j->i", design, weight * p) - observed
        hessian = np.einsum("ij,kj->ik", design * (weight * p * (1 - p)), design)
        step = np.linalg.lstsq(hessian, gradient, rcond=_NEGLIGIBLE)[0]
        gain = dot(step, gradient)
        while gain > least_gain:
            trial = loss_at(point - step)
            if trial < loss:
                break
            step = step / 2
            gain = gain / 2
        if not gain > least_gain:
            break
        point = point - step
        loss = trial
    return LogisticFit(float(point[0]), float(point[1]), loss)


def isotonic(values: Array, weights: Array) -> IsotonicFit:
    """The best fit to weighted values that never decreases."""
    from scipy.optimize import isotonic_regression

    fit = isotonic_regression(values, weights=weights)
    return IsotonicFit(fit.blocks[:-1], fit.x)
