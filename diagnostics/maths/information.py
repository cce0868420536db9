"""Surprise, entropy, cross entropy and KL divergence, in nats or bits."""

import math
from typing import Any, Literal

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats

Unit = Literal["nats", "bits"]

LARGEST_EXPONENT = 700  # e to much more overflows

_SUM_TOLERANCE = 2e-3  # a distribution that was typed with three decimals


def per_nat(unit: Unit) -> float:
    """How many of this unit make one nat."""
    if unit == "nats":
        return 1.0
    if unit == "bits":
        return 1 / math.log(2)
    raise InputError(f"The unit is 'nats' or 'bits', not {unit!r}.")


def surprise(p: Any, unit: Unit = "nats") -> Array:
    """-log p of each probability, in `unit` and in the shape given. It is infinite at 0."""
    probabilities = np.asarray(p, dtype=np.float64)
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities) * per_nat(unit)
    return np.asarray(0.0 - logs)  # a plain minus would give -0.0


def weigh(p: Array, surprises: Array) -> Array:
    """p times surprise, where an outcome that never happens costs nothing."""
    with np.errstate(invalid="ignore"):
        return np.where(p == 0, 0.0, p * surprises)


def coin_entropy(p: Array) -> Array:
    """The entropy in nats of each coin that shows heads with probability p."""
    heads = weigh(p, surprise(p))
    tails = weigh(1 - p, surprise(1 - p))
    return np.asarray(heads + tails)


def entropy(p: Any, unit: Unit = "nats") -> Any:
    """The mean surprise of a distribution, in `unit`.

    A distribution of shape (K,) gives a float. A matrix of shape (N, K) gives one for each row.

    >>> entropy([0.5, 0.125, 0.25, 0.125], unit="bits")
    1.75
    """
    return cross_entropy(p, p, unit)


def cross_entropy(p: Any, q: Any, unit: Unit = "nats") -> Any:
    """The mean surprise, in `unit`, of outcomes drawn from p for someone who assumes q.

    Distributions of shape (K,) give a float. If either has shape (N, K), each row gets one.

    >>> cross_entropy([0.5, 0.125, 0.25, 0.125], [0.25] * 4, unit="bits")
    2.0
    """
    true = _distribution(p, "p")
    assumed = _distribution(q, "q")
    if not _fit_together(true, assumed):
        raise InputError(f"p has shape {true.shape} but q has shape {assumed.shape}.")
    total = weigh(true, surprise(assumed, unit)).sum(axis=-1)
    return _float_if_single(total)


def kl_divergence(p: Any, q: Any, unit: Unit = "nats") -> Any:
    """The extra surprise, in `unit`, that comes of assuming q when the truth is p.

    The shapes are those of `cross_entropy`.

    >>> kl_divergence([0.5, 0.125, 0.25, 0.125], [0.25] * 4, unit="bits")
    0.25
    """
    extra = cross_entropy(p, q, unit) - entropy(p, unit)
    return _float_if_single(np.maximum(extra, 0.0))


def _float_if_single(values: Any) -> Any:
    return values if values.ndim else float(values)


def _fit_together(p: Array, q: Array) -> bool:
    try:
        np.broadcast_shapes(p.shape, q.shape)
    except ValueError:
        return False
    return bool(p.shape[-1] == q.shape[-1])


def _distribution(values: Any, name: str) -> Array:
    p = as_floats(values, f"values of {name}").astype(np.float64)
    is_empty = p.ndim == 0 or p.size == 0
    if is_empty or not (p >= 0).all():
        raise InputError(f"{name} must be a list of probabilities, none negative or missing.")
    sums = p.sum(axis=-1).reshape(-1)
    worst = sums[np.argmax(abs(sums - 1))]
    if abs(worst - 1) > _SUM_TOLERANCE:
        raise InputError(f"{name} sums to {worst:.6g}, not 1. Divide it by its sum.")
    return p
