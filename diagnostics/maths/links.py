"""From logits to probabilities and back."""

import numpy as np

from diagnostics.maths.arrays import Array, row_max, row_sums


def sigmoid(logits: Array) -> Array:
    """The probability of each logit, in the shape given."""
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-logits)))


def log_odds(probabilities: Array) -> Array:
    """The logit of each probability, in the shape given. It is infinite at 0 and 1."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities) - np.log1p(-probabilities))


def softplus(logits: Array) -> Array:
    """log(1 + e^z), keeping the digits of tiny results. Much faster than np.logaddexp."""
    with np.errstate(over="ignore"):
        result: Array = np.exp(logits)
    np.log1p(result, out=result)
    if result.max(initial=0) < np.inf:
        return result
    return np.where(result == np.inf, logits, result)  # where e^z overflows, the 1 is as nothing


def softmax(logits: Array) -> Array:
    """Probabilities from logits of shape (rows, classes). Each row sums to 1."""
    shares: Array = logits - row_max(logits)[:, None]
    np.exp(shares, out=shares)
    shares /= row_sums(shares)[:, None]
    return shares


def log_sum_exp(logits: Array) -> Array:
    """log Σ e^z of each row: (rows, classes) to float64 of shape (rows,)."""
    top = row_max(logits)
    top[top == -np.inf] = 0
    shares = logits - top[:, None]
    np.exp(shares, out=shares)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(row_sums(shares), dtype=np.float64))
