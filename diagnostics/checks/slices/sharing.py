"""How much of a slice's evidence is left where the rows of a group are alike.

How alike they are is measured about the slice's own mean and the other rows' own mean. So a slice
that is one whole group is no sign that groups share something, and it is found if they do not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.slices.rates import errors_of
from diagnostics.checks.slices.targets import Target
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.noise import effective_rows
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions

# Groups count as sharing something from so many standard errors on. What stays below it is too
# little to carry a slice past the correction for the search.
_ERRORS_OF_SHARING = 2.5
# But a slice that is made of whole groups takes the most extreme ones. If few others are left,
# they seldom show clearly what they share, so the estimate of it is taken as it is.
_FEW_GROUPS = 20
_GROUPS_FOR_A_MEAN = 10  # the mean of fewer would take in what they share
_TINY = 1e-18


@dataclass(frozen=True)
class Sharing:
    """A run's groups as small numbers, and its observed less predicted rate, of shape (rows,).

    `count` is how many groups of equal size they are worth.
    """

    groups: Array
    errors: Array
    count: float

    @classmethod
    def of(cls, run: Predictions) -> "Sharing | None":
        """None where each row stands alone."""
        groups = run.groups
        if groups is None:
            return None
        if groups.max() >= len(groups):
            groups = np.unique(groups, return_inverse=True)[1]
        rows = np.bincount(groups).astype(float)
        return cls(groups, errors_of(run), effective_rows(len(run), dot(rows, rows)))

    def design_effect(
        self, target: Target, weights: Array, pulls: Array, meets: Sequence[Array]
    ) -> float:
        """How many times the groups widen the variance of a slice's total: at least 1.

        `pulls` is how much each row counts in that total. `meets` has a mask for each condition.
        """
        is_inside = np.logical_and.reduce(meets)
        outside = np.flatnonzero(~is_inside & (weights > 0))
        cells = 2 * self._bands(target.strata) + is_inside
        noise = _centred(target.observed - target.predicted, weights, cells)
        noises = [noise[outside]]
        if target.kind != "rate":  # groups with one outcome each show that more plainly in a rate
            noises.append(_centred(self.errors, weights, cells)[outside])

        groupings = [self.groups]
        if len(meets) > 1:  # rows may be alike just in the part of a group that meets a condition
            groupings += [2 * self.groups + mask for mask in meets]
        errors = _ERRORS_OF_SHARING
        if self.count < _FEW_GROUPS and all(map(self._splits_no_group, meets)):
            errors = 0
        effects = [1.0]
        for keys in groupings:
            sums = [_GroupSums(keys[outside], each) for each in noises]
            correlation = max(each.correlation(errors) for each in sums)
            if correlation > 0:
                if_identical = _GroupSums(keys, pulls * weights).design_effect
                effects.append(1 + correlation * (if_identical - 1))

        # Groups may also differ in what being in the slice does to them.
        own = _GroupSums(self.groups, pulls * noise)
        if own.share_something(_ERRORS_OF_SHARING):
            effects.append(own.design_effect)
        return max(effects)

    def surprise_left(self, surprise: float, design_effect: float) -> float:
        """By Student's tail, since the design effect is only as sure as the groups are many."""
        if not design_effect > 1:
            return surprise
        degrees = max(self.count - 2, 1)
        return degrees / 2 * math.log1p(2 * surprise / design_effect / degrees)

    def _splits_no_group(self, mask: Array) -> bool:
        return not np.bincount(self.groups, mask)[self.groups[~mask]].any()

    def _bands(self, strata: Array) -> Array:
        """The strata, joined until each has enough groups."""
        count = int(strata.max()) + 1
        bands = min(math.ceil(self.count / _GROUPS_FOR_A_MEAN), count)
        return np.asarray(strata.astype(np.intp) * bands // count)


def _centred(values: Array, weights: Array, cells: Array) -> Array:
    """The weighted gaps from each cell's mean."""
    means = np.bincount(cells, weights * values) / np.maximum(np.bincount(cells, weights), _TINY)
    return np.asarray(weights * (values - means[cells]))


class _GroupSums:
    """How much some values with a mean of 0 resemble each other within groups."""

    def __init__(self, groups: Array, values: Array) -> None:
        squares = values * values
        self._rows, sums, self._squares = Tally.of(groups, None, values, squares).sums
        self._products = dot(sums, sums) - float(squares.sum())  # of any two rows of one group
        self._products_variance = 2 * (dot(self._squares, self._squares) - dot(squares, squares))

    def share_something(self, errors: float) -> bool:
        error = math.sqrt(max(self._products_variance, _TINY))
        return self._products > errors * error

    def correlation(self, errors: float) -> float:
        """Of two rows of one group, or 0 if it is not so many standard errors above that."""
        if not self.share_something(errors):
            return 0.0
        return self._products / max(dot(self._rows - 1, self._squares), _TINY)

    @property
    def design_effect(self) -> float:
        return 1 + self._products / max(float(self._squares.sum()), _TINY)
