"""Whether some rows' values differ from those of other rows like them, by more than chance does.

Rows are alike if they share a stratum. A subset is compared with the rest within each stratum, and
the differences are added up, as in the test of Mantel and Haenszel.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.blocks import map_blocks
from diagnostics.maths.sums import merged

_TINY = 1e-300
_ROUNDING_ERROR = 1e-18  # a variance this small is none


class Difference(NamedTuple):
    """A subset's mean value less that of other rows like them.

    `surprise` is minus the log of a bound on the chance of so large a gap in that direction.
    `spread` is the variance of one row's value, among rows like the subset's.
    """

    gap: float = 0.0
    surprise: float = 0.0
    spread: float = 0.0

    @property
    def error(self) -> float:
        """The standard error of the gap that its surprise implies."""
        if not self.surprise > 0:
            return math.inf
        return abs(self.gap) / math.sqrt(2 * self.surprise)


class Strata:
    """Values, strata (small numbers) and weights, each of shape (rows,).

    A row of weight 0 is no row at all. `residuals` are the weighted gaps from the strata's means.
    """

    def __init__(self, values: Array, strata: Array, weights: Array) -> None:
        self._strata = strata
        self._weights = weights
        self._size = int(strata.max()) + 1

        def sizes(rows: slice) -> Array:
            own = weights[rows]
            return _sums(strata[rows], self._size, own > 0, own, own * own, own * values[rows])

        self._rows, self._weight, self._squared_weight, total = _by_blocks(sizes, len(values))
        means = _quotient(total, self._weight)
        self.residuals = np.empty(len(values))

        def moments(rows: slice) -> Array:
            """By stratum, for the rows below its mean and for those above."""
            own = strata[rows].astype(np.intp)
            gaps = values[rows] - means.take(own)
            residuals = np.multiply(weights[rows], gaps, out=self.residuals[rows])
            squares = residuals * residuals
            sides = own + self._size * (gaps > 0)
            return _sums(sides, 2 * self._size, residuals * gaps, squares, squares * abs(residuals))

        by_side = _by_blocks(moments, len(values)).reshape(3, 2, self._size)
        weighted_squares, self._squares, self._cubes = by_side
        self._variances = _quotient(weighted_squares.sum(axis=0), self._weight)

    @property
    def spread(self) -> float:
        """The variance of one row's value about its stratum's mean."""
        return dot(self._weight, self._variances) / float(self._weight.sum())

    @property
    def jump(self) -> float:
        """The size of the residuals that make up most of their variance."""
        return float(self._cubes.sum() / max(self._squares.sum(), _TINY))

    @cached_property
    def row_variances(self) -> Array:
        """The variance of each row's residual."""
        variances = self._variances.take(self._strata)
        variances *= self._weights
        variances *= self._weights
        return np.asarray(variances)

    def difference(self, indices: Array) -> Difference:
        """How the rows at these indices differ from the others, if rows are independent."""
        strata = self._strata[indices]
        own = self._weights[indices]
        rows, weight, squared_weight = _sums(strata, self._size, own > 0, own, own * own)
        shares = _quotient(weight, self._weight)
        compared_weight = dot(weight, 1 - shares)
        total = float(self.residuals[indices].sum())

        # Weights may go with the subset or with the values, and each needs its own variance.
        degrees = self._rows - 1
        per_row = _quotient(self._squares.sum(axis=0), degrees)
        if_shuffled = dot(_leverage(rows, self._rows, shares), per_row)
        per_weight = _quotient(self._variances * self._rows, degrees)
        if_kept = dot(_leverage(squared_weight, self._squared_weight, shares), per_weight)
        if not min(if_shuffled, compared_weight) > _ROUNDING_ERROR:
            return Difference()
        variance = max(if_shuffled, if_kept)

        jump = self._jump_towards(total, rows, shares) * math.sqrt(variance / if_shuffled)
        surprise = bennett_surprise(abs(total), variance, jump)
        spread = dot(weight * (1 - shares), self._variances) / compared_weight
        return Difference(total / compared_weight, surprise, spread)

    def pulls(self, is_inside: Array) -> Array:
        """How much each row's value counts in the total of the subset with this mask."""
        inside = np.bincount(self._strata, self._weights * is_inside, self._size)
        shares = _quotient(inside, self._weight)
        return np.asarray(is_inside - shares[self._strata])

    def _jump_towards(self, total: float, rows: Array, shares: Array) -> float:
        """As `jump`, for the subset's rows that push its total this way, and the others'."""
        own_side = int(total > 0)

        def moment(sums: Array, power: int) -> float:
            inside = rows * (1 - shares) ** power * sums[own_side]
            outside = (self._rows - rows) * shares**power * sums[1 - own_side]
            return float(_quotient(inside + outside, self._rows).sum())

        return moment(self._cubes, 3) / max(moment(self._squares, 2), _TINY)


def overlap(strata: Array, is_inside: Array) -> float:
    """The share of other rows in the stratum of a subset's row, on average: 0 if it has its own.

    >>> overlap(np.array([0, 0, 1, 1]), np.array([True, True, True, False]))
    0.16666666666666666
    """
    others = _quotient(np.bincount(strata, ~is_inside), np.bincount(strata))
    return float(others[strata[is_inside]].mean())


def bennett_surprise(total: float, variance: float, jump: float) -> float:
    """Minus the log of Bennett's bound on the chance that a sum with a mean of 0 reaches `total`.

    Its terms are about `jump` in size. Where they are few and large, as with rare events, the tail
    is far heavier than a normal one.

    >>> round(bennett_surprise(3, 1, 1e-6), 3), round(bennett_surprise(3, 1, 1), 3)
    (4.5, 2.545)
    """
    reach = jump * total / variance
    if not reach > 0:
        return 0.0
    return variance / jump**2 * ((1 + reach) * math.log1p(reach) - reach)


def _sums(keys: Array, size: int, *quantities: Array) -> Array:
    """Each quantity summed by key, of shape (quantities, size)."""
    slots = keys.astype(np.intp, copy=False)
    return np.stack([np.bincount(slots, quantity, size) for quantity in quantities])


def _by_blocks(work: Callable[[slice], Array], rows: int) -> Array:
    return merged(map_blocks(work, rows, width=1))


def _leverage(inside: Array, whole: Array, shares: Array) -> Array:
    """For each stratum, the summed squares of how much its rows count in a subset's total."""
    return np.asarray(inside * (1 - shares) ** 2 + (whole - inside) * shares**2)


def _quotient(top: Array, bottom: Array) -> Array:
    """It is 0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0))
