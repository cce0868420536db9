"""How far the loss may be off because the scores were saved with few decimals."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.loss.logged.outcomes import Outcomes
from diagnostics.maths.arrays import Array, dot, row_dots, row_sums
from diagnostics.maths.information import weigh
from diagnostics.maths.scores import Kind

_FEWEST_DECIMALS = 2  # scores with fewer are exact, as the votes of a few neighbours are
_MOST_DECIMALS = 6  # with more, their rounding is no greater than float32's
_FLOAT32_ERROR = 1e-7  # relative: a rounded score may have been stored as float32 since
_ERRORS = 4  # standard errors: class weights make more of the rounding than the plain loss does
_ROUNDING_VARIANCE = 1 / 12  # of rounding to whole steps


@dataclass(frozen=True)
class Rounding:
    """The most `decimals` that any score has, and how much the summed loss hangs on the scores."""

    decimals: int
    squared_slopes: float

    def __add__(self, other: "Rounding") -> "Rounding":
        decimals = max(self.decimals, other.decimals)
        return Rounding(decimals, self.squared_slopes + other.squared_slopes)

    @property
    def error(self) -> float:
        """The most by which rounding is likely to have moved the summed loss, in nats."""
        if self.decimals < _FEWEST_DECIMALS or self.decimals > _MOST_DECIMALS:
            return 0.0
        step = 10.0**-self.decimals
        return _ERRORS * step * math.sqrt(_ROUNDING_VARIANCE * self.squared_slopes)


def rounding_of(outcomes: Outcomes, kind: Kind, given: Array) -> Rounding:
    """For a block of rows, whose scores are `given`."""
    own_p = outcomes.at_labels(outcomes.p)
    if kind == "logits":  # the slopes are the probabilities less the label
        squares = row_dots(outcomes.p, outcomes.p)
        squares += row_dots(outcomes.shares, outcomes.shares - 2 * own_p)
    else:
        squares = row_sums(weigh(outcomes.shares, 1 / own_p) ** 2)
    squares[~np.isfinite(squares)] = 0
    return Rounding(_decimals(given), dot(outcomes.weights**2, squares.clip(0)))


def rounding_of_losses(losses: Array, weights: Array) -> Rounding:
    """Where the losses themselves were saved."""
    return Rounding(_decimals(losses), dot(weights, weights))


def _decimals(scores: Array) -> int:
    """The fewest that write all these scores, or one more than the most that matter."""
    finite = scores[np.isfinite(scores)]
    allowed = _FLOAT32_ERROR * abs(finite)
    for decimals in range(_MOST_DECIMALS, 0, -1):
        if (abs(finite - finite.round(decimals)) > allowed).any():
            return decimals + 1
    return 1
