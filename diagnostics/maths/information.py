"""Surprise, entropy, cross entropy and KL divergence, in nats or bits."""

import math
from typing import Any, Literal

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, as_floats

Unit = Literal["nats", "bits"]


def per_nat(unit: Unit) -> float:
    """How many of this unit make one nat."""
    if unit not in ("nats", "bits"):
        raise InputError(f"The unit is 'nats' or 'bits', not {unit!r}.")
    return 1.0 if unit == "nats" else 1 / math.log(2)


def surprise(p: Any, unit: Unit = "nats") -> Array:
    """-log p of each probability: infinite at 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(0.0 - np.log(np.asarray(p, dtype=np.float64)) * per_nat(unit))


def weigh(p: Array, surprises: Array) -> Array:
    """p times surprise, where an outcome that never happens costs nothing."""
    with np.errstate(invalid="ignore"):
        return np.where(p == 0, 0.0, p * surprises)


def coin_entropy(p: Array) -> Array:
    """The entropy in nats of each coin that shows heads with probability p."""
    return np.asarray(weigh(p, surprise(p)) + weigh(1 - p, surprise(1 - p)))


def entropy(p: Any, unit: Unit = "nats") -> Any:
    """The mean surprise of a distribution: a float, or one for each row of a matrix.

    >>> entropy([0.5, 0.125, 0.25, 0.125], unit="bits")
    1.75
    """
    return cross_entropy(p, p, unit)


def cross_entropy(p: Any, q: Any, unit: Unit = "nats") -> Any:
    """The mean surprise of outcomes drawn from p, for someone who assumes q.

    >>> cross_entropy([0.5, 0.125, 0.25, 0.125], [0.25] * 4, unit="bits")
    2.0
    """
    true, assumed = _distribution(p, "p"), _distribution(q, "q")
    try:
        if true.shape[-1] != assumed.shape[-1]:
            raise ValueError
        total = weigh(true, surprise(assumed, unit)).sum(axis=-1)
    except ValueError:
        raise InputError(f"p has shape {true.shape} but q has shape {assumed.shape}.") from None
    return total if total.ndim else float(total)


def kl_divergence(p: Any, q: Any, unit: Unit = "nats") -> Any:
    """The extra surprise that comes of assuming q when the truth is p.

    >>> kl_divergence([0.5, 0.125, 0.25, 0.125], [0.25] * 4, unit="bits")
    0.25
    """
    extra = np.maximum(cross_entropy(p, q, unit) - entropy(p, unit), 0.0)
    return extra if extra.ndim else float(extra)


def _distribution(values: Any, name: str) -> Array:
    p = as_floats(values, f"values of {name}").astype(np.float64)
    if p.ndim == 0 or p.size == 0 or not (p >= 0).all():
        raise InputError(f"{name} must be a list of probabilities, none negative or missing.")
    sums = p.sum(axis=-1).reshape(-1)
    worst = sums[np.argmax(abs(sums - 1))]
    if abs(worst - 1) > 2e-3:
        raise InputError(f"{name} sums to {worst:.6g}, not 1. Divide it by its sum.")
    return p
