"""Move a slice's bounds from the cuts between bins to where its loss really changes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from diagnostics.checks.slices.conditions import InRange, SliceCondition, all_hold
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.remaining import Remaining
from diagnostics.checks.slices.rounding import roundest
from diagnostics.maths.arrays import Array

# A bound fits about as well as the best one if its squared z-score falls short by no more than
# noise does or, with very many rows, by no more than a small share.
_NOISE_IN_FIT = 2
_NEGLIGIBLE_SHARE_OF_FIT = 0.004


def with_best_bounds(
    conditions: Sequence[SliceCondition], remaining: Remaining
) -> tuple[SliceCondition, ...]:
    """The conditions with each bound moved in turn, while the other bounds stay."""
    moved = list(conditions)
    for index, condition in enumerate(conditions):
        if isinstance(condition, InRange):
            others = moved[:index] + moved[index + 1 :]
            moved[index] = _best_range(condition, others, remaining)
    return tuple(moved)


def _best_range(
    condition: InRange, others: Sequence[SliceCondition], remaining: Remaining
) -> InRange:
    feature = condition.feature
    if math.isfinite(condition.low):
        among = all_hold([*others, replace(condition, low=-math.inf)])
        low = _best_bound(feature, condition.low, among, remaining, is_low=True)
        condition = replace(condition, low=low)
    if math.isfinite(condition.high):
        among = all_hold([*others, replace(condition, high=math.inf)])
        high = _best_bound(feature, condition.high, among, remaining, is_low=False)
        condition = replace(condition, high=high)
    return condition


def _best_bound(
    feature: Feature, cut: float, among: Array, remaining: Remaining, *, is_low: bool
) -> float:
    """The roundest bound, between the neighbouring cuts, that fits about as well as any.

    `among` marks the rows that the slice would have without this bound.
    """
    among = among & remaining.is_left
    values = remaining.values[among]
    x = _held_near(cut, feature.cuts, feature.values[among])
    points, slots = np.unique(x, return_inverse=True)

    # The slice's totals, with the bound at each point but the last.
    rows = np.cumsum(np.bincount(slots))[:-1]
    sums = np.cumsum(np.bincount(slots, values))[:-1]
    if is_low:
        rows = len(values) - rows
        sums = values.sum() - sums

    fits = remaining.fit(rows, sums)
    if not fits.any():
        return cut
    if feature.kind == "date":  # no day is rounder than another
        return float(points[fits.argmax()])
    slack = max(_NOISE_IN_FIT, _NEGLIGIBLE_SHARE_OF_FIT * fits.max())
    good = np.flatnonzero(fits >= fits.max() - slack)
    return roundest(float(points[good[0]]), float(points[good[-1] + 1]))


def _held_near(cut: float, cuts: Array, x: Array) -> Array:
    """The values, with those beyond the neighbouring cuts moved onto them."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    place = np.searchsorted(edges, cut)
    just_above_next = np.nextafter(edges[place + 1], np.inf)
    return np.asarray(x.clip(edges[place - 1], just_above_next))
