"""The cap that a second softmax puts on every probability."""

import math

import numpy as np

from diagnostics.maths.arrays import Array

# A confidence is at the cap if it is this close, as a share of the way down to a uniform guess.
_AT_CAP = 0.05


def softmax_cap(classes: int) -> float:
    """The most that a softmax of probabilities can give one class: its value for (1, 0, 0, …)."""
    return math.e / (math.e + classes - 1)


def below_cap(classes: int, share: float) -> float:
    """The probability that lies this share of the way from the cap down to a uniform guess."""
    cap = softmax_cap(classes)
    return cap - share * (cap - 1 / classes)


def count_at_cap(confidence: Array, classes: int) -> int:
    """How many of these top probabilities come close to the cap, or pass it."""
    return int(np.count_nonzero(confidence > below_cap(classes, _AT_CAP)))
