"""The conditions that the search may pick, and the totals from which it rates them all at once.

The rows are counted once by their codes. Every condition is a run of neighbouring codes, so its
totals are the difference of two running sums.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from diagnostics.checks.slices.conditions import HasCode, InRange, SliceCondition
from diagnostics.checks.slices.features import Feature
from diagnostics.maths.arrays import Array
from diagnostics.maths.blocks import map_blocks
from diagnostics.maths.sums import merged

_ROWS_IN_CACHE = 2**15


@dataclass(frozen=True, eq=False)
class Menu:
    """A feature's conditions. Condition i takes the codes from `starts[i]` to before `ends[i]`."""

    feature: Feature
    starts: Array
    ends: Array

    @classmethod
    def of(cls, feature: Feature, *, two_sided: bool) -> Self:
        """Each level or range, and "is empty". Only if `two_sided` may a range have two bounds."""
        if feature.is_category:
            spans = [(code, code + 1) for code in range(feature.size)]
        else:
            spans = _spans_of_bins(feature.empty_code, two_sided)
            spans.append((feature.empty_code, feature.size))
        starts, ends = np.array(spans).T
        return cls(feature, starts, ends)

    def with_condition(self, other: "Menu", index: int) -> "Menu":
        """This menu, and one condition of another menu of the same feature."""
        if self.feature.is_category:  # it has them all
            return self
        starts = np.append(self.starts, other.starts[index])
        return Menu(self.feature, starts, np.append(self.ends, other.ends[index]))

    def __len__(self) -> int:
        return len(self.starts)

    def condition(self, index: int) -> SliceCondition:
        """The condition at this place on the menu."""
        start = int(self.starts[index])
        end = int(self.ends[index])
        if self.feature.is_category or start == self.feature.empty_code:
            return HasCode(self.feature, start)
        bounds = [-math.inf, *self.feature.cuts.tolist(), math.inf]
        return InRange(self.feature, bounds[start], bounds[end])


Menus = tuple[Menu, ...]  # one menu for single conditions, or two for pairs


def _spans_of_bins(bins: int, two_sided: bool) -> list[tuple[int, int]]:
    spans = []
    for start, end in combinations(range(bins + 1), 2):
        has_low = start > 0
        has_high = end < bins
        has_one_bound = has_low != has_high
        if has_one_bound or (two_sided and has_low):
            spans.append((start, end))
    return spans


def totals_by_code(
    all_menus: Sequence[Menus], quantities: Sequence[Array], indices: Array | None = None
) -> list[Array]:
    """The sum of each quantity of shape (rows,), over some rows or all.

    The totals have shape (quantities, codes) for one menu, and (quantities, codes, codes) for two.
    """
    features = {menu.feature for menus in all_menus for menu in menus}

    def of_block(block: slice) -> tuple[Array, ...]:
        rows = block if indices is None else indices[block]
        values = np.stack([quantity[rows] for quantity in quantities], axis=1)
        codes = {feature: feature.codes[rows].astype(np.int32) for feature in features}
        return tuple(_block_totals(menus, codes, values) for menus in all_menus)

    row_count = len(quantities[0] if indices is None else indices)
    return list(merged(map_blocks(of_block, row_count, width=1, cells=_ROWS_IN_CACHE)))


def _block_totals(menus: Menus, codes: dict[Feature, Array], values: Array) -> Array:
    """A sparse product adds up all columns of `values` in a single pass."""
    from scipy.sparse import csc_array

    keys = codes[menus[0].feature]
    if len(menus) == 2:
        second = menus[1].feature
        keys = keys * second.size + codes[second]
    shape = [menu.feature.size for menu in menus]
    rows = len(keys)
    one_each = np.arange(rows + 1, dtype=np.int32)
    membership = csc_array((np.ones(rows), keys, one_each), shape=(math.prod(shape), rows))
    return np.reshape((membership @ values).T, (-1, *shape))


def totals_by_condition(menus: Menus, by_code: Array) -> Array:
    """From `totals_by_code`, the same with an entry for each condition in place of each code."""
    totals = by_code
    for axis, menu in enumerate(menus, start=1):
        if not menu.feature.is_category:
            running = np.cumsum(totals, axis)
            before = running - totals
            totals = running.take(menu.ends - 1, axis) - before.take(menu.starts, axis)
    return totals
