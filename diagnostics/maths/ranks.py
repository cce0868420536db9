"""How well scores rank outcomes, whatever their scale: the area under the ROC curve (AUC)."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.sums import Tally

CHANCE_AUC = 0.5
_DROPPED_BITS = 13  # of a float32's 23, which leaves steps of 0.1%
# More rows are pooled in those steps, as sorting them would take longest of all.
_MOST_SORTED = 2**18


def centred_ranks(values: Array, weights: Array) -> Array:
    """For each value, the share of the weight below it, less a half. A tie counts as half below."""
    distinct, slots = np.unique(values, return_inverse=True)
    tied = np.bincount(slots, weights, len(distinct))
    below = np.cumsum(tied) - tied / 2
    return np.asarray(below / tied.sum() - 0.5)[slots]


@dataclass(frozen=True)
class RankedOutcomes:
    """Logits with their outcomes from 0 to 1 and their weights, each of shape (rows,).

    Adding two pools the logits in fine steps, so that a streamed run takes bounded memory.
    """

    logits: Array
    outcomes: Array
    weights: Array

    def __add__(self, other: "RankedOutcomes") -> "RankedOutcomes":
        return _pooled(self._by_step() + other._by_step())

    def _by_step(self) -> Tally:
        steps = self.logits.astype(np.float32).view(np.uint32) >> _DROPPED_BITS
        return Tally.of(steps.astype(np.intp), self.weights, self.weights * self.outcomes)

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one. NaN if either kind is absent.

        >>> RankedOutcomes(np.array([1.0, 2, 2, 3]), np.array([0, 0, 1, 1]), np.ones(4)).auc
        0.875
        """
        ranked = self if len(self.logits) <= _MOST_SORTED else _pooled(self._by_step())
        positives = ranked.weights * ranked.outcomes
        positive_weight = float(positives.sum())
        negative_weight = float((ranked.weights - positives).sum())
        if not (positive_weight > 0 and negative_weight > 0):
            return math.nan
        mean_rank = dot(positives, centred_ranks(ranked.logits, ranked.weights)) / positive_weight
        negative_share = negative_weight / (positive_weight + negative_weight)
        return min(max(CHANCE_AUC + mean_rank / negative_share, 0.0), 1.0)


def _pooled(steps: Tally) -> RankedOutcomes:
    weights, positives = steps.sums
    logits = (steps.keys << _DROPPED_BITS).astype(np.uint32).view(np.float32)
    is_filled = weights > 0
    outcomes = positives[is_filled] / weights[is_filled]
    return RankedOutcomes(logits[is_filled], outcomes, weights[is_filled])
