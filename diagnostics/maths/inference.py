"""The few statistical tools that several checks share."""

import math

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.scores import sigmoid, softplus

Z95 = 1.959963984540054


def t_95(degrees: float) -> float:
    """The half-width of a 95% interval, in standard errors."""
    if degrees >= 100:  # the series spares the loss command SciPy's import
        return Z95 + (Z95**3 + Z95) / (4 * degrees) + 2.8226 / degrees**2
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def fit_logistic(
    x: Array, weight: Array, successes: Array, *, intercept: bool = True
) -> tuple[float, float, float]:
    """The slope, intercept and summed loss of the best sigmoid(slope * x + intercept)."""
    design = np.stack([x, np.full(len(x), float(intercept))])
    return maximise_logistic(design, weight, np.einsum("ij,j->i", design, successes), (0.0, 0.0))


def maximise_logistic(
    design: Array, weight: Array, observed: Array, start: tuple[float, float]
) -> tuple[float, float, float]:
    """Damped Newton steps for two coefficients, given the design's sums over the successes."""

    def loss_at(point: Array) -> float:
        return dot(weight, softplus(np.einsum("i,ij->j", point, design))) - dot(point, observed)

    point = np.array(start)
    loss = loss_at(point)
    for _ in range(60):
        p = sigmoid(np.einsum("i,ij->j", point, design))
        gradient = np.einsum("ij,j->i", design, weight * p) - observed
        hessian = np.einsum("ij,kj->ik", design * (weight * p * (1 - p)), design)
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]
        gain = dot(step, gradient)
        while gain > 1e-13 * weight.sum() and not (trial := loss_at(point - step)) < loss:
            step, gain = step / 2, gain / 2
        if not gain > 1e-13 * weight.sum():
            break
        point, loss = point - step, trial
    return float(point[0]), float(point[1]), loss


def isotonic(values: Array, weights: Array) -> tuple[Array, Array]:
    """The best non-decreasing fit: where each flat stretch starts, and the fitted values."""
    from scipy.optimize import isotonic_regression

    fit = isotonic_regression(values, weights=weights)
    return fit.blocks[:-1], fit.x
