"""Move a slice's bounds from the cuts between bins to where the model's errors really change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.slices.conditions import InRange, SliceCondition
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.remaining import Remaining
from diagnostics.checks.slices.rounding import roundest
from diagnostics.checks.slices.targets import Target
from diagnostics.maths.arrays import Array

# A bound fits about as well as the best one if its squared z-score falls short by no more than
# noise does or, with very many rows, by no more than a small share.
_NOISE_IN_FIT = 2
_NEGLIGIBLE_SHARE_OF_FIT = 0.004
_GAIN_OF_A_NEW_BOUND = 12  # in the squared z-score; the best of the cuts seldom gains it by luck


class Bounds:
    """Finds the best bounds for one target. `sign` is 1 for a slice above the others, or -1."""

    def __init__(self, remaining: Remaining, target: Target, sign: float) -> None:
        strata = remaining.strata(target)
        self._remaining = remaining
        self._rater = remaining.rater(target)
        self._sign = sign
        self._quantities = (remaining.weights, strata.residuals, strata.row_variances)
        self._whole = np.array([quantity.sum() for quantity in self._quantities])

    def best(self, conditions: Sequence[SliceCondition]) -> tuple[SliceCondition, ...]:
        """The conditions with each bound moved in turn, while the other bounds stay."""
        moved = list(conditions)
        for index, condition in enumerate(conditions):
            if isinstance(condition, InRange):
                others = moved[:index] + moved[index + 1 :]
                moved[index] = self._best_range(condition, others)
        return tuple(moved)

    def _best_range(self, condition: InRange, others: Sequence[SliceCondition]) -> InRange:
        feature = condition.feature
        among = self._remaining.among([*others, replace(condition, low=-math.inf)])
        low = self._best_bound(_Side(feature, among, is_low=True), condition.low)
        condition = replace(condition, low=low)
        among = self._remaining.among([*others, replace(condition, high=math.inf)])
        high = self._best_bound(_Side(feature, among, is_low=False), condition.high)
        return replace(condition, high=high)

    def _best_bound(self, side: "_Side", cut: float) -> float:
        """The roundest bound, between the neighbouring cuts, that fits about as well as any."""
        if math.isinf(cut):
            cut = self._new_cut(side, cut)
        if math.isinf(cut):
            return cut
        feature = side.feature
        x = _held_near(cut, feature.cuts, feature.values[side.among])
        points, slots = np.unique(x, return_inverse=True)
        fits = self._fits(side, slots)[1:]
        if not fits.max(initial=0) > 0:
            return cut
        if feature.kind == "date":  # no day is rounder than another
            return float(points[fits.argmax()])
        slack = max(_NOISE_IN_FIT, _NEGLIGIBLE_SHARE_OF_FIT * fits.max())
        good = np.flatnonzero(fits >= fits.max() - slack)
        return roundest(float(points[good[0]]), float(points[good[-1] + 1]))

    def _new_cut(self, side: "_Side", no_bound: float) -> float:
        """The cut that makes a band of a range with one bound, if the band fits clearly better."""
        fits = self._fits(side, side.feature.codes[side.among])
        if not fits.max() > fits[0] + _GAIN_OF_A_NEW_BOUND:
            return no_bound
        return float(side.feature.cuts[fits.argmax() - 1])

    def _fits(self, side: "_Side", slots: Array) -> Array:
        """The slice's fit without this bound, and then with it after each slot but the last."""
        by_slot = [np.bincount(slots, quantity[side.among], 1) for quantity in self._quantities]
        running = np.cumsum(by_slot, axis=1)
        unbounded = running[:, -1:]
        bounded = running[:, :-1]
        if side.is_low:
            bounded = unbounded - bounded
        return self._sign * self._rater.fits(np.hstack([unbounded, bounded]), self._whole)


@dataclass(frozen=True)
class _Side:
    """One bound of a range. `among` has the indices that the slice would have without it."""

    feature: Feature
    among: Array
    is_low: bool


def _held_near(cut: float, cuts: Array, x: Array) -> Array:
    """The values, with those beyond the neighbouring cuts moved onto them."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    place = np.searchsorted(edges, cut)
    just_above_next = np.nextafter(edges[place + 1], np.inf)
    return np.asarray(x.clip(edges[place - 1], just_above_next))
