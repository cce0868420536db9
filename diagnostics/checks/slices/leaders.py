"""The most promising conditions, from totals that are counted once and then kept up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from diagnostics.checks.slices.conditions import InRange, SliceCondition
from diagnostics.checks.slices.features import Feature
from diagnostics.checks.slices.menus import Menu, Menus, totals_by_code, totals_by_condition
from diagnostics.checks.slices.remaining import Remaining
from diagnostics.checks.slices.targets import Target, bias_targets
from diagnostics.maths.arrays import Array, largest, some_indices
from diagnostics.runs.predictions import Predictions

_MOST_FEATURES_IN_PAIRS = 24  # the strongest ones, as the work grows with the square
_MOST_CODES_OF_A_PAIR = 25_000  # which keeps its totals small
_MOST_ROWS_FOR_PAIRS = 2**16  # pairs are proposed from so many rows, and judged on all

# Of many classes, the commonest get a quick look on some rows, and the most suspect a search.
_MOST_CLASSES_SCREENED = 100
_MOST_CLASSES_SEARCHED = 4
_CELLS_SCREENED = 2**20


@dataclass(frozen=True, eq=False)
class Leader:
    """The slice furthest above or below the others, on one menu or on a pair of menus."""

    target: Target
    menus: Menus
    places: tuple[int, ...]  # on each menu
    fit: float  # about the squared z-score
    sign: int
    share: float  # of the remaining weight

    @property
    def conditions(self) -> tuple[SliceCondition, ...]:
        """One for each menu."""
        chosen = zip(self.menus, self.places, strict=True)
        return tuple(menu.condition(place) for menu, place in chosen)

    @property
    def bands(self) -> int:
        """How many of its conditions have two bounds."""
        return sum(isinstance(each, InRange) and each.is_band for each in self.conditions)


class Totals:
    """Each target's totals by code, over the remaining rows, or over those at `indices`."""

    def __init__(
        self,
        all_menus: Sequence[Menus],
        targets: Sequence[Target],
        remaining: Remaining,
        indices: Array | None = None,
    ) -> None:
        self._all_menus = all_menus
        self._raters = {target: remaining.rater(target) for target in targets}
        self._quantities = [remaining.weights]
        self._places = {}  # of each target's weights, residuals and variances among those
        for target in targets:
            strata = remaining.strata(target)
            self._places[target] = [0, len(self._quantities), len(self._quantities) + 1]
            self._quantities += [strata.residuals, strata.row_variances]
        self._indices = indices
        self._totals = totals_by_code(all_menus, self._quantities, indices)

    def remove(self, taken: Array) -> None:
        """Leave out the rows at these indices, which remained so far. Only they are counted."""
        if self._indices is not None:
            taken = np.intersect1d(taken, self._indices, assume_unique=True)
        if not taken.size:
            return
        of_taken = totals_by_code(self._all_menus, self._quantities, taken)
        for totals, less in zip(self._totals, of_taken, strict=True):
            totals -= less

    def leaders(self, targets: Sequence[Target]) -> list[Leader]:
        """Those of every menu for these targets, the best first."""
        leaders = []
        for menus, by_code in zip(self._all_menus, self._totals, strict=True):
            totals = totals_by_condition(menus, by_code)
            whole = by_code.reshape(len(by_code), -1).sum(axis=1)
            shares = totals[0] / (whole[0] or 1)
            for target in targets:
                places = self._places[target]
                fits = self._raters[target].fits(totals[places], whole[places])
                leaders += _leaders_of(target, menus, fits, shares)
        return sorted(leaders, key=lambda leader: -leader.fit)


def _leaders_of(target: Target, menus: Menus, fits: Array, shares: Array) -> list[Leader]:
    leaders = []
    signs = (1,) if target.kind == "loss" else (1, -1)  # a low loss is no finding
    for sign in signs:
        best = np.unravel_index((sign * fits).argmax(), fits.shape)
        places = tuple(map(int, best))
        leaders.append(Leader(target, menus, places, sign * fits[best], sign, shares[best]))
    return leaders


def single_menus(features: Sequence[Feature]) -> list[Menus]:
    """A menu for each feature alone."""
    return [(Menu.of(feature, two_sided=True),) for feature in features]


def pair_totals(
    singles: Sequence[Leader], targets: Sequence[Target], remaining: Remaining
) -> Totals:
    """The totals of the affordable pairs. `singles` has every feature's leaders, the best first."""
    menu_of: dict[Feature, Menu] = {}
    for leader in singles:
        (alone,) = leader.menus
        if alone.feature not in menu_of:
            # Bands are too many to pair them all, so each feature brings just its best condition.
            one_sided = Menu.of(alone.feature, two_sided=False)
            menu_of[alone.feature] = one_sided.with_condition(alone, leader.places[0])
    menus = list(menu_of.values())
    pairs: list[Menus] = []
    for first, second in combinations(menus[:_MOST_FEATURES_IN_PAIRS], 2):
        if first.feature.size * second.feature.size <= _MOST_CODES_OF_A_PAIR:
            pairs.append((first, second))
    indices = some_indices(len(remaining.weights), _MOST_ROWS_FOR_PAIRS)
    return Totals(pairs, targets, remaining, indices)


def count_rules(features: Sequence[Feature]) -> dict[int, float]:
    """The number of possible rules with one condition, and with two.

    All pairs count, since the labels have a say in which ones are tried.
    """
    singles = sum(len(menu) for (menu,) in single_menus(features))
    sizes = np.array([len(Menu.of(feature, two_sided=False)) for feature in features], float)
    pairs = float(sizes.sum() ** 2 - (sizes**2).sum()) / 2
    return {1: singles, 2: max(pairs, 1)}


def screened_classes(run: Predictions) -> list[int]:
    """The columns of the classes or labels whose rates are looked at."""
    if run.head.is_binary:
        return [run.head.positive]
    return list(largest(run.label_mass, _MOST_CLASSES_SCREENED).tolist())


def suspect_classes(run: Predictions, features: Sequence[Feature]) -> list[int]:
    """Those few of the `screened_classes` that stand out most under some single condition."""
    columns = screened_classes(run)
    if len(columns) <= _MOST_CLASSES_SEARCHED:
        return columns
    counted = np.flatnonzero(run.weights)
    most_rows = min(_CELLS_SCREENED // len(columns), _MOST_ROWS_FOR_PAIRS)
    indices = counted[some_indices(len(counted), most_rows)]
    weights = run.weights[indices]
    some = replace(
        run,
        scores=run.scores.take(indices),
        labels=run.labels[indices],
        losses=run.losses[indices],
        weights=weights,
    )
    menus = single_menus([replace(each, codes=each.codes[indices]) for each in features])

    targets = bias_targets(some, columns)
    if run.head.is_multiclass:
        targets = [target for target in targets if target.kind == "rate"]
    leaders = Totals(menus, targets, Remaining(weights / weights.mean())).leaders(targets)
    events = [leader.target.event for leader in leaders]
    suspects = dict.fromkeys(event.column for event in events if event is not None)
    return list(suspects)[:_MOST_CLASSES_SEARCHED]
