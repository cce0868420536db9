"""The rows that no slice has taken yet, and how far a group of them stands out."""

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.subsets import SubsetBound

# What a group must be to count as a slice, however significant it is.
_LEAST_ROWS = 10  # fewer are single cases, which the worst rows show already
_ROWS_FOR_EACH_IN_A_SLICE = 2000  # and so are under 0.05% of a large run
_LEAST_SHARE_OUTSIDE = 0.4  # a group of nearly all rows says only that the others are easy
_LEAST_LIFT = 1.15  # times the others' mean: with many rows, even a trifle is significant

_LEAST_VARIANCE = 1e-12


class Remaining:
    """`values` are all rows' losses on a scale from 0 to 1, and `is_left` marks these rows."""

    def __init__(self, values: Array, is_left: Array) -> None:
        self.values = values
        self.is_left = is_left
        left = values[is_left]
        self.rows = len(left)
        self.bound = SubsetBound(left)
        self._mean = left.mean()
        self._variance = max(left.var(), _LEAST_VARIANCE)
        self._least_rows = max(_LEAST_ROWS, len(values) // _ROWS_FOR_EACH_IN_A_SLICE)

    def without(self, is_taken: Array) -> "Remaining":
        """The rows that remain once these are taken too."""
        return Remaining(self.values, self.is_left & ~is_taken)

    def contrast(self, rows: Array, sums: Array) -> Array:
        """How far groups of so many rows with these summed values stand out, in their shape.

        It is in proportion to a z-score, and 0 for a group that cannot be a slice. It only ranks
        groups: their p-values come from `bound`.
        """
        other_rows = self.rows - rows
        other_sums = self._mean * self.rows - sums
        is_large_enough = rows >= self._least_rows
        leaves_enough = other_rows >= _LEAST_SHARE_OUTSIDE * self.rows
        is_high_enough = sums * other_rows > _LEAST_LIFT * other_sums * rows  # as rows may be 0

        excess = sums - rows * self._mean
        contrast = excess / np.sqrt(np.maximum(rows * other_rows, 1))
        return np.where(is_large_enough & leaves_enough & is_high_enough, contrast, 0)

    def fit(self, rows: Array, sums: Array) -> Array:
        """The `contrast` as a squared z-score: about twice a log likelihood ratio."""
        return np.asarray(self.contrast(rows, sums) ** 2 * self.rows / self._variance)
