"""Search single conditions and pairs of them: first for biased slices, and then for hard ones.

Each slice is found among the rows that the earlier ones left, so none repeats another. Its p-value
is multiplied by the number of slices that the search could have picked.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from diagnostics.checks.slices.bounds import Bounds
from diagnostics.checks.slices.conditions import SliceCondition, all_hold
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.leaders import (
    Leader,
    Totals,
    count_rules,
    pair_totals,
    screened_classes,
    single_menus,
    suspect_classes,
)
from diagnostics.checks.slices.remaining import Remaining
from diagnostics.checks.slices.sharing import Sharing
from diagnostics.checks.slices.targets import Target, bias_targets, loss_target
from diagnostics.maths.noise import LEVEL, corrected
from diagnostics.runs.predictions import Predictions

_LEAST_ROWS = 30  # fewer are not searched
_LEAST_NEW_SHARE = 0.5  # of a slice's rows; with fewer, it mostly repeats the earlier slices
_MOST_REPEATS = 6  # each costs a round, and adds nothing to the list

# A test takes a pass over the rows, so only the best leaders get one. Leaders are rated without
# regard to groups, so with groups more of them are mere noise.
_SHORTLIST = 4
_SHORTLIST_WITH_GROUPS = 16
_LEAST_FIT = 12  # a squared z-score below it survives no correction
_KINDS_OF_RULE = 2  # single conditions and pairs, which share the chance of a false alarm
_RIVALS_OF_A_BAND = 50  # pairs with a band are many more, and get little of that chance
# A class's rate says more plainly what is wrong than the loss does, so it wins a close call.
_MERIT_OF_EXCESS = 0.75
# A majority stands out exactly as much as the minority does, which is the likelier fault.
_MERIT_OF_A_MAJORITY = 0.9
_MAJORITY = 0.5
_SHARE_OF_TWO_HALVES = 0.9  # of the remaining weight: too little is left to compare the second with


@dataclass(frozen=True, eq=False)
class Found:
    """A slice's one or two conditions, the target in which it stands out, and its p-value."""

    conditions: tuple[SliceCondition, ...]
    target: Target
    p_value: float


@dataclass(frozen=True)
class _Tested:
    """A leader, minus the log of its p-value before any correction, and its p-value after."""

    leader: Leader
    surprise: float
    p_value: float
    is_rough: bool  # it does not allow for groups yet


def search(run: Predictions, features: Sequence[Feature]) -> Iterator[Found]:
    """The slices, for as long as the caller asks for more."""
    if not features or len(run) < _LEAST_ROWS:
        return
    for_loss = [loss_target(run)]
    if not run.head.has_scores:  # nothing was predicted, so nothing can be biased
        yield from _Search(run, features, for_loss).slices(for_loss, tests=1)
        return
    for_bias = bias_targets(run, suspect_classes(run, features))
    state = _Search(run, features, [*for_bias, *for_loss])

    classes = len(screened_classes(run))
    possible_targets = 2 * classes if run.head.is_multilabel else classes + 1
    yield from state.slices(for_bias, tests=2 * possible_targets)  # each in both directions
    yield from state.slices(for_loss, tests=1)


class _Search:
    """The totals of each feature and of the pairs, over the rows that remain."""

    def __init__(
        self, run: Predictions, features: Sequence[Feature], targets: Sequence[Target]
    ) -> None:
        self._remaining = Remaining(run.weights / run.weights.mean(), Sharing.of(run))
        self._singles = Totals(single_menus(features), targets, self._remaining)
        self._pairs = pair_totals(self._singles.leaders(targets), targets, self._remaining)
        self._rules = count_rules(features)
        self._shortlist = _SHORTLIST if run.groups is None else _SHORTLIST_WITH_GROUPS

    def slices(self, targets: Sequence[Target], tests: int) -> Iterator[Found]:
        """The slices in these targets. `tests` is how many are made of each possible rule."""
        repeats = 0
        while self._remaining.rows >= _LEAST_ROWS and repeats < _MOST_REPEATS:
            best = self._best(targets, tests)
            if not best:
                return
            for found in best:
                in_slice = all_hold(found.conditions)
                taken = self._remaining.among(found.conditions)
                if len(taken) > _LEAST_NEW_SHARE * in_slice.sum():
                    yield found
                else:
                    repeats += 1
                self._singles.remove(taken)
                self._pairs.remove(taken)
                self._remaining = self._remaining.without(in_slice)

    def _best(self, targets: Sequence[Target], tests: int) -> list[Found]:
        """The most surprising slice that matters, if any, and its other half if that is off too."""
        singles = self._singles.leaders(targets)
        leaders = singles[: self._shortlist] + self._pairs.leaders(targets)[: self._shortlist]
        promising = [leader for leader in leaders if leader.fit > _LEAST_FIT]
        for tested in self._significant(promising, tests):
            if found := self._confirm(tested):
                return [found, *self._other_half(tested.leader, found, singles, tests)]
        return []

    def _significant(self, leaders: Sequence[Leader], tests: int) -> Iterator[_Tested]:
        """By their merit. Each gets the full test only once its rough one puts it first."""
        waiting = [self._test(leader, tests, is_rough=True) for leader in leaders]
        while waiting := [each for each in waiting if each.p_value < LEVEL]:
            waiting.sort(key=self._merit)
            best = waiting.pop()
            if best.is_rough:
                waiting.append(self._test(best.leader, tests))
            else:
                yield best

    def _test(self, leader: Leader, tests: int, *, is_rough: bool = False) -> _Tested:
        measure = self._remaining.rough_difference if is_rough else self._remaining.difference
        difference = measure(leader.target, leader.conditions)
        surprise = difference.surprise if difference.gap * leader.sign > 0 else 0.0
        rivals = tests * _KINDS_OF_RULE * self._rules[len(leader.menus)]
        if len(leader.menus) == 2:
            rivals *= _RIVALS_OF_A_BAND**leader.bands
        return _Tested(leader, surprise, corrected(math.exp(-surprise), rivals), is_rough)

    def _merit(self, tested: _Tested) -> float:
        merit = tested.surprise
        if len(tested.leader.menus) == 2:
            # A second condition must earn its place, or noise would trim every true single slice.
            merit -= math.log(self._rules[1]) + 1
        if tested.leader.target.kind == "excess":
            merit *= _MERIT_OF_EXCESS
        if tested.leader.share > _MAJORITY:
            merit *= _MERIT_OF_A_MAJORITY
        return merit

    def _confirm(self, tested: _Tested) -> Found | None:
        """The slice with its best bounds, unless chance explains it or it is too small a fault."""
        if tested.p_value >= LEVEL:
            return None
        leader = tested.leader
        conditions = Bounds(self._remaining, leader.target, leader.sign).best(leader.conditions)
        if not self._remaining.matters(leader.target, conditions):
            return None
        return Found(conditions, leader.target, tested.p_value)

    def _other_half(
        self, leader: Leader, found: Found, singles: Sequence[Leader], tests: int
    ) -> list[Found]:
        """The rest of the rows, if one condition names them and they err the other way."""
        for other in singles:
            is_on_same_menu = other.menus == leader.menus and other.target is leader.target
            if is_on_same_menu and other is not leader and self._are_halves(found, other):
                half = self._confirm(self._test(other, tests))
                return [half] if half else []
        return []

    def _are_halves(self, found: Found, other: Leader) -> bool:
        remaining = self._remaining
        first = all_hold(found.conditions)
        second = all_hold(other.conditions)
        covered = remaining.weights[first ^ second].sum()
        if not other.fit > _LEAST_FIT or covered < _SHARE_OF_TWO_HALVES * remaining.weight:
            return False
        first_gap = remaining.own_gap(found.target, found.conditions)
        second_gap = remaining.own_gap(found.target, other.conditions)
        return first_gap * second_gap < 0
