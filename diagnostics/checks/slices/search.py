"""Search single conditions and pairs for groups of rows whose loss is high beyond chance.

A group's p-value is a Chernoff bound on the losses' own distribution, so heavy tails are allowed
for, times the number of groups that the search could have picked.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from diagnostics.checks.slices.features import Condition, Feature, roundest
from diagnostics.maths.arrays import Array
from diagnostics.maths.blocks import BLOCK_ROWS, map_blocks
from diagnostics.maths.fits import maximise_logistic
from diagnostics.maths.sums import merged
from diagnostics.progress import report

LEVEL = 0.05
_MOST_SLICES = 6
_MOST_PAIRED = 24  # features: those with the strongest single conditions
_MOST_CELLS = 25_000
_SHORTLIST = 6
_LEAST_LIFT = 1.15
_COUNT = 2.0 * BLOCK_ROWS  # above any block's sum, so one bincount gives sums and counts


@dataclass(frozen=True)
class Found:
    conditions: tuple[Condition, ...]
    p_value: float

    def holds(self) -> Array:
        return np.asarray(np.logical_and.reduce([c.holds() for c in self.conditions]))


class _Menu:
    """A feature's conditions, each a range of its codes."""

    def __init__(self, feature: Feature, intervals: bool) -> None:
        self.feature, last = feature, feature.size - 1
        spans = [(code, code + 1) for code in range(feature.size)]
        if feature.kind != "category":
            ends = range(last + 1)
            spans = [
                (a, b)
                for a, b in combinations(ends, 2)
                if (a == 0) != (b == last) or (intervals and a)
            ]
            spans.append((last, last + 1))
        self.starts, self.ends = np.array(spans).T

    def sums(self, table: Array, axis: int) -> Array:
        reach = np.cumsum(np.insert(table, 0, 0, axis), axis)
        return np.asarray(reach.take(self.ends, axis) - reach.take(self.starts, axis))

    def condition(self, index: int) -> Condition:
        feature, start, end = self.feature, int(self.starts[index]), int(self.ends[index])
        if feature.kind == "category" or end == feature.size:
            return Condition(feature, start)
        bounds = [-math.inf, *feature.cuts.tolist(), math.inf]
        return Condition(feature, None, bounds[start], bounds[end])


class _Search:
    """Counts and sums of the values over the rows that no slice has taken yet."""

    def __init__(self, features: Sequence[Feature], values: Array) -> None:
        self.values, self.left = values, np.ones(len(values), bool)
        self.least = max(10, len(values) // 2000)
        self._describe()
        self.menus: list[tuple[_Menu, ...]] = [
            (_Menu(feature, intervals=True),) for feature in features
        ]
        self.tables = self._count(self.menus, None)
        strength = [
            self._scores(m, t)[0].max() for m, t in zip(self.menus, self.tables, strict=True)
        ]
        plain = [_Menu(features[i], intervals=False) for i in np.argsort(strength)[::-1]]
        sizes = np.array([len(menu.starts) for menu in plain], float)
        self.singles = sum(len(menu.starts) for (menu,) in self.menus)
        self.pairs = max((sizes.sum() ** 2 - (sizes**2).sum()) / 2, 1)
        pairs = [
            (a, b)
            for a, b in combinations(plain[:_MOST_PAIRED], 2)
            if a.feature.size * b.feature.size <= _MOST_CELLS
        ]
        self.menus += pairs
        self.tables += self._count(pairs, None)

    def _describe(self) -> None:
        values = self.values[self.left]
        self.rows, self.mean, self.variance = len(values), values.mean(), values.var()
        levels = (np.sqrt(values) * 255).astype(np.intp)
        counts = np.bincount(levels)
        self.level_rows = counts[counts > 0].astype(float)
        self.design = np.stack(
            [
                np.bincount(levels, values)[counts > 0] / self.level_rows,
                np.ones(len(self.level_rows)),
            ]
        )

    def _count(self, menus: Sequence[tuple[_Menu, ...]], among: Array | None) -> list[Array]:
        features = {menu.feature for group in menus for menu in group}

        def block(rows: slice) -> tuple[Array, ...]:
            at = rows if among is None else among[rows]
            packed, codes = (
                self.values[at] + _COUNT,
                {f: f.codes[at].astype(np.uint16) for f in features},
            )
            tables = []
            for group in menus:
                first, last = group[0].feature, group[-1].feature
                keys = (
                    codes[first] * np.uint16(last.size) + codes[last]
                    if len(group) > 1
                    else codes[first]
                )
                shape = [menu.feature.size for menu in group]
                sums = np.bincount(keys, packed, math.prod(shape)).reshape(shape)
                counts = np.floor(sums / _COUNT + 1e-9)
                tables.append(np.stack([counts, sums - counts * _COUNT]))
            return tuple(tables)

        rows = len(self.values) if among is None else len(among)
        return list(merged(map_blocks(block, rows, 1, BLOCK_ROWS)))

    def _scores(self, group: tuple[_Menu, ...], table: Array) -> tuple[Array, Array, Array]:
        for axis, menu in enumerate(group, 1):
            table = menu.sums(table, axis)
        return self._standing_out(table[0], table[1]), table[0], table[1]

    def _standing_out(self, rows: Array, sums: Array) -> Array:
        """Proportional to the z-score of each group's mean, and 0 for one that cannot count."""
        others = self.rows - rows
        high = sums * others > _LEAST_LIFT * (self.mean * self.rows - sums) * rows
        usable = (rows >= self.least) & (others >= 0.4 * self.rows) & high
        return np.where(
            usable, (sums - rows * self.mean) / np.sqrt(np.maximum(rows * others, 1)), 0
        )

    def _surprise(self, rows: float, total: float) -> float:
        """Minus the log of the bound on the chance that so many random rows sum this high."""
        share = rows / self.rows
        start = (0.0, math.log(share / (1 - share)))
        loss = maximise_logistic(self.design, self.level_rows, np.array([total, rows]), start)[2]
        blind = -rows * math.log(share) - (self.rows - rows) * math.log1p(-share)
        return blind - max(loss, 0)

    def _best_of(self, size: int) -> tuple[float, tuple[Condition, ...]]:
        """The most surprising group with this many conditions. A z-score makes the shortlist."""
        leaders = []
        for group, table in zip(self.menus, self.tables, strict=True):
            if len(group) == size:
                scores, rows, sums = self._scores(group, table)
                at = np.unravel_index(scores.argmax(), scores.shape)
                rule = tuple(menu.condition(int(i)) for menu, i in zip(group, at, strict=True))
                leaders.append((scores[at], rows[at], sums[at], rule))
        shortlist = sorted(leaders, key=lambda leader: -leader[0])[:_SHORTLIST]
        rated = [(self._surprise(n, total), rule) for z, n, total, rule in shortlist if z > 0]
        return max(rated, key=lambda pair: pair[0], default=(0.0, ()))

    def best(self) -> Found | None:
        (one, single), (two, pair) = self._best_of(1), self._best_of(2)
        p_single, p_pair = 2 * self.singles * math.exp(-one), 2 * self.pairs * math.exp(-two)
        # A second condition must earn its place, or noise would trim every true single slice.
        if p_pair < LEVEL and (p_single >= LEVEL or two - one > math.log(self.singles) + 1):
            return Found(self._refined(pair), p_pair)
        return Found(self._refined(single), p_single) if p_single < LEVEL else None

    def _refined(self, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        rule = list(conditions)
        for index, condition in enumerate(conditions):
            if math.isfinite(condition.low):
                rule[index] = replace(condition, low=-math.inf)
                low = self._best_bound(condition.feature, condition.low, rule, above=True)
                rule[index] = condition = replace(condition, low=low)
            if math.isfinite(condition.high):
                rule[index] = replace(condition, high=math.inf)
                high = self._best_bound(condition.feature, condition.high, rule, above=False)
                rule[index] = replace(condition, high=high)
        return tuple(rule)

    def _best_bound(
        self, feature: Feature, cut: float, rest: Sequence[Condition], *, above: bool
    ) -> float:
        """The roundest bound, between the neighbouring cuts, that fits about as well as any."""
        within = Found(tuple(rest), 0).holds() & self.left
        x, values = feature.values[within], self.values[within]
        cuts = np.concatenate([[-np.inf], feature.cuts, [np.inf]])
        before, _, after = cuts[np.searchsorted(cuts, cut) + np.array([-1, 0, 1])]
        # Rows beyond the neighbours count as lying on them.
        points, slots = np.unique(x.clip(before, np.nextafter(after, np.inf)), return_inverse=True)
        rows, sums = (np.cumsum(np.bincount(slots, v))[:-1] for v in (None, values))
        if above:
            rows, sums = len(x) - rows, values.sum() - sums
        squares = self._standing_out(rows, sums) ** 2 * self.rows / max(self.variance, 1e-12)
        if not squares.any():
            return cut
        if feature.kind == "date":
            return float(points[squares.argmax()])
        close = np.flatnonzero(squares >= squares.max() - max(2, 0.004 * squares.max()))
        return roundest(float(points[close[0]]), float(points[close[-1] + 1]))

    def remove(self, taken: Array) -> None:
        at = np.flatnonzero(taken & self.left)
        self.tables = [a - b for a, b in zip(self.tables, self._count(self.menus, at), strict=True)]
        self.left &= ~taken
        self._describe()


def search(features: Sequence[Feature], losses: Array) -> Iterator[Found]:
    """Each slice is found among the rows that the earlier ones left, so none repeats another."""
    finite = losses[np.isfinite(losses)]
    cap = float(np.quantile(finite, 0.99)) or float(finite.max()) if finite.size else 0.0
    if not features or len(losses) < 30 or not cap > 0:
        return
    report("Searching for slices", 0)
    state = _Search(features, np.clip(losses / cap, 0, 1))
    for done in range(_MOST_SLICES):
        if state.rows < 30 or (found := state.best()) is None:
            return
        rows = found.holds()
        if state.left[rows].mean() > 0.5:
            yield found
        report("Searching for slices", (done + 3) / (_MOST_SLICES + 3))
        state.remove(rows)
