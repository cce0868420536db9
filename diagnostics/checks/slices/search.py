"""Search single conditions and pairs of them for groups of rows whose loss is high beyond chance.

A group's p-value is a Chernoff bound on the losses' own distribution, so heavy tails are allowed
for, times the number of groups that the search could have picked. Weights are not used.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from diagnostics.checks.slices.bounds import with_best_bounds
from diagnostics.checks.slices.conditions import SliceCondition, all_hold
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.menus import Menu, Menus, totals_by_code, totals_by_condition
from diagnostics.checks.slices.remaining import Remaining
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import LEVEL, corrected
from diagnostics.progress import report

_LEAST_ROWS = 30  # fewer are not searched
_MOST_SLICES = 6
_CAP_QUANTILE = 0.99  # losses are capped here, so that a few huge ones make no slice
_LEAST_NEW_SHARE = 0.5  # of a slice's rows; with fewer, it mostly repeats the earlier slices
_MOST_FEATURES_IN_PAIRS = 24  # the strongest ones, as the work grows with the square
_MOST_CODES_OF_A_PAIR = 25_000  # which keeps its totals small, and its keys within 16 bits
_SHORTLIST = 6  # a bound takes a fit, so only the groups with the most contrast get one
_KINDS_OF_RULE = 2  # single conditions and pairs, which share the chance of a false alarm

_TASK = "Searching for slices"
_STEPS_OF_FIRST_COUNT = 3  # for the progress shown, in which each slice is one step


@dataclass(frozen=True)
class Found:
    """A slice's one or two conditions, and its p-value, corrected for the search."""

    conditions: tuple[SliceCondition, ...]
    p_value: float


def search(features: Sequence[Feature], losses: Array) -> Iterator[Found]:
    """Each slice is found among the rows that the earlier ones left, so none repeats another."""
    if not features or len(losses) < _LEAST_ROWS:
        return
    cap = _cap(losses)
    if not cap > 0:
        return

    report(_TASK, 0)
    state = _Search(features, np.clip(losses / cap, 0, 1))
    for done in range(_MOST_SLICES):
        found = state.best()
        if found is None:
            return
        in_slice = all_hold(found.conditions)
        if state.remaining.is_left[in_slice].mean() > _LEAST_NEW_SHARE:
            yield found
        report(_TASK, (_STEPS_OF_FIRST_COUNT + done) / (_STEPS_OF_FIRST_COUNT + _MOST_SLICES))
        state.remove(in_slice)


def _cap(losses: Array) -> float:
    """The loss above which all count alike. It is 0 if no finite loss is above 0."""
    finite = losses[np.isfinite(losses)]
    if not finite.size:
        return 0.0
    return float(np.quantile(finite, _CAP_QUANTILE)) or float(finite.max())


@dataclass(frozen=True)
class _Leader:
    """The group with the most contrast among those of one menu, or of a pair of menus."""

    conditions: tuple[SliceCondition, ...]
    contrast: float
    rows: float
    total: float


@dataclass(frozen=True)
class _Rated:
    """A group, with minus the log of its p-value before any correction."""

    conditions: tuple[SliceCondition, ...] = ()
    surprise: float = 0.0

    def p_value(self, rivals: float) -> float:
        return corrected(math.exp(-self.surprise), _KINDS_OF_RULE * rivals)


class _Search:
    """The totals by code of each feature and of the pairs, over the rows that remain."""

    def __init__(self, features: Sequence[Feature], values: Array) -> None:
        self.remaining = Remaining(values, np.ones(len(values), bool))
        self._totals: dict[Menus, Array] = {}

        alone = [Menu.of(feature, two_sided=True) for feature in features]
        self._add([(menu,) for menu in alone])
        self._possible_singles = sum(map(len, alone))

        strengths = [self._leader((menu,)).contrast for menu in alone]
        strongest_first = [features[index] for index in np.argsort(strengths)[::-1]]
        in_pairs = [Menu.of(feature, two_sided=False) for feature in strongest_first]
        self._add(_affordable_pairs(in_pairs))
        # All pairs count, since the losses had a say in which ones are tried.
        self._possible_pairs = max(_count_pairs(in_pairs), 1)

    def best(self) -> Found | None:
        """The most surprising slice among the remaining rows, if chance does not explain it."""
        if self.remaining.rows < _LEAST_ROWS:
            return None
        single = self._most_surprising(size=1)
        pair = self._most_surprising(size=2)
        p_single = single.p_value(self._possible_singles)
        p_pair = pair.p_value(self._possible_pairs)

        # A second condition must earn its place, or noise would trim every true single slice.
        gain_by_luck = math.log(self._possible_singles) + 1
        earns_its_place = p_single >= LEVEL or pair.surprise - single.surprise > gain_by_luck
        if p_pair < LEVEL and earns_its_place:
            return Found(with_best_bounds(pair.conditions, self.remaining), p_pair)
        if p_single < LEVEL:
            return Found(with_best_bounds(single.conditions, self.remaining), p_single)
        return None

    def remove(self, is_taken: Array) -> None:
        """Leave these rows out from now on. Only they are counted again."""
        positions = np.flatnonzero(is_taken & self.remaining.is_left)
        all_menus = list(self._totals)
        taken = totals_by_code(all_menus, self.remaining.values, positions)
        for menus, totals in zip(all_menus, taken, strict=True):
            self._totals[menus] -= totals
        self.remaining = self.remaining.without(is_taken)

    def _add(self, all_menus: Sequence[Menus]) -> None:
        totals = totals_by_code(all_menus, self.remaining.values)
        self._totals.update(zip(all_menus, totals, strict=True))

    def _most_surprising(self, size: int) -> _Rated:
        """Among the groups with this many conditions."""
        leaders = [self._leader(menus) for menus in self._totals if len(menus) == size]
        leaders.sort(key=lambda leader: -leader.contrast)
        shortlist = []
        for leader in leaders[:_SHORTLIST]:
            if leader.contrast > 0:
                surprise = self.remaining.bound.surprise(leader.rows, leader.total)
                shortlist.append(_Rated(leader.conditions, surprise))
        return max(shortlist, key=lambda rated: rated.surprise, default=_Rated())

    def _leader(self, menus: Menus) -> _Leader:
        rows, sums = totals_by_condition(menus, self._totals[menus])
        contrasts = self.remaining.contrast(rows, sums)
        best = np.unravel_index(contrasts.argmax(), contrasts.shape)
        conditions = [menu.condition(int(index)) for menu, index in zip(menus, best, strict=True)]
        return _Leader(
            conditions=tuple(conditions),
            contrast=contrasts[best],
            rows=rows[best],
            total=sums[best],
        )


def _affordable_pairs(strongest_first: Sequence[Menu]) -> list[Menus]:
    pairs: list[Menus] = []
    for first, second in combinations(strongest_first[:_MOST_FEATURES_IN_PAIRS], 2):
        if first.feature.size * second.feature.size <= _MOST_CODES_OF_A_PAIR:
            pairs.append((first, second))
    return pairs


def _count_pairs(menus: Sequence[Menu]) -> float:
    """The number of ways to pick two conditions from different menus."""
    sizes = np.array([len(menu) for menu in menus], float)
    return float(sizes.sum() ** 2 - (sizes**2).sum()) / 2
