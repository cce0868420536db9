"""The rows that no slice has taken yet, and whether some of them stand out enough to be one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.slices.conditions import SliceCondition, all_hold
from diagnostics.checks.slices.sharing import Sharing
from diagnostics.checks.slices.targets import Target
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.subsets import Difference, Strata

# What rows must be to count as a slice, however significant they are.
_LEAST_ROWS = 10  # fewer are single cases, which the worst rows show already
_ROWS_FOR_EACH_IN_A_SLICE = 2000  # and so are under 0.05% of a large run
# A slice of nearly all rows says only that the others differ. But a rate can be right for a
# minority, and wrong for the majority.
_MOST_SHARE = {"rate": 0.85, "excess": 0.6, "loss": 0.6}
_LEAST_LIFT = 0.15  # of a hard slice's loss, as a share of the mean loss

# A bias is measured by the change that would mend it, which is about its gap over the variance of
# a row. For a rate that is a shift of the log odds: 0.35 takes 50% to 59%, and 1% to 1.4%. For the
# excess of the loss it is a change of one over the temperature.
_LEAST_CHANGE = {"rate": 0.35, "excess": 0.25}
_ERRORS_TO_SPARE = 1.5  # the best of many slices looks larger than it is
_SHARE_WORTH_A_LOOK = 0.5  # of the least gap: better bounds may yet bring a slice up to it

_TINY = 1e-300


class Remaining:
    """`weights` has a mean of 1 over all rows, and is then 0 for those that are taken."""

    def __init__(self, weights: Array, sharing: Sharing | None = None) -> None:
        self.weights = weights
        self._sharing = sharing
        self._is_left = weights > 0
        self.rows = int(np.count_nonzero(self._is_left))
        self.weight = float(weights.sum())
        self._least_rows = max(_LEAST_ROWS, len(weights) // _ROWS_FOR_EACH_IN_A_SLICE)
        self._strata: dict[Target, Strata] = {}

    def without(self, is_taken: Array) -> "Remaining":
        """The rows that remain once these are taken too."""
        return Remaining(np.where(is_taken, 0, self.weights), self._sharing)

    def among(self, conditions: Sequence[SliceCondition]) -> Array:
        """The indices of the remaining rows that meet all of these conditions."""
        return np.flatnonzero(all_hold(conditions) & self._is_left)

    def strata(self, target: Target) -> Strata:
        """The target's values on the remaining rows."""
        if target not in self._strata:
            self._strata[target] = Strata(target.observed, target.strata, self.weights)
        return self._strata[target]

    def rough_difference(self, target: Target, conditions: Sequence[SliceCondition]) -> Difference:
        """How these rows differ from the other remaining ones, as if there were no groups."""
        indices = self.among(conditions)
        if len(indices) < self._least_rows:
            return Difference()
        return self.strata(target).difference(indices)

    def difference(self, target: Target, conditions: Sequence[SliceCondition]) -> Difference:
        """The same, allowing for groups. That takes longer, and can only lower its surprise."""
        found = self.rough_difference(target, conditions)
        if self._sharing is None or not found.surprise > 0:
            return found
        meets = [condition.holds() for condition in conditions]
        pulls = self.strata(target).pulls(all_hold(conditions))
        effect = self._sharing.design_effect(target, self.weights, pulls, meets)
        return found._replace(surprise=self._sharing.surprise_left(found.surprise, effect))

    def matters(self, target: Target, conditions: Sequence[SliceCondition]) -> bool:
        """Whether these rows are far from the others, and far from what was predicted for them."""
        found = self.difference(target, conditions)
        if not found.surprise > 0:
            return False
        least_gap = self._least_gap(target, found.spread)
        if target.kind == "loss":
            return found.gap > least_gap

        own_gap = self.own_gap(target, conditions)
        # Rows that are less overconfident than the others have no fault of their own.
        if target.kind == "excess" and own_gap * found.gap < 0:
            return False
        smaller_gap = min(abs(found.gap), abs(own_gap))
        return smaller_gap - _ERRORS_TO_SPARE * found.error > least_gap

    def own_gap(self, target: Target, conditions: Sequence[SliceCondition]) -> float:
        """The mean of observed less predicted, on these rows."""
        indices = self.among(conditions)
        weights = self.weights[indices]
        gaps = target.observed[indices] - target.predicted[indices]
        return dot(weights, gaps) / float(weights.sum())

    def _least_gap(self, target: Target, own_spread: float = 0.0) -> float:
        """Where a slice's outcomes are nearly certain, the whole run's variance sets the scale."""
        if target.kind == "loss":
            return _LEAST_LIFT * float(target.predicted[0])
        spread = max(own_spread, self.strata(target).spread) + target.drawn_spread
        return _LEAST_CHANGE[target.kind] * spread

    def rater(self, target: Target) -> "Rater":
        """A quick stand-in for `difference` and `matters`."""
        return Rater(
            jump=self.strata(target).jump,
            least_gap=_SHARE_WORTH_A_LOOK * self._least_gap(target),
            least_share=self._least_rows / len(self.weights) / 2,  # its rows may be light
            most_share=_MOST_SHARE[target.kind],
        )


@dataclass(frozen=True)
class Rater:
    """Rates many slices at once, from their summed weights, residuals and variances."""

    jump: float
    least_gap: float
    least_share: float
    most_share: float

    def fits(self, totals: Array, whole: Array) -> Array:
        """About each slice's squared z-score, with the sign of its gap, or 0 if it cannot be one.

        `totals` has shape (3, ...), and `whole` has the same three sums for all remaining rows.
        It only ranks slices, and knows nothing of groups.
        """
        weight, residual, variance = totals
        whole_weight, whole_residual, whole_variance = whole
        share = variance / max(whole_variance, _TINY)
        excess = residual - share * whole_residual
        size = np.abs(excess)

        is_large_enough = weight >= self.least_share * whole_weight
        leaves_enough = weight <= self.most_share * whole_weight
        is_far_enough = size > self.least_gap * weight * (1 - share)
        # Bernstein's bound, so that two or three rare events do not come first.
        noise = (variance + self.jump * size / 3) * (1 - share)
        can_be_slice = is_large_enough & leaves_enough & is_far_enough & (noise > 0)
        return np.asarray(np.divide(excess * size, noise, np.zeros(size.shape), where=can_be_slice))
