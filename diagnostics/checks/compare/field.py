"""Which of several runs can be ranked together, and why the others cannot."""

from collections.abc import Sequence
from typing import NamedTuple

from diagnostics.checks.compare.check import compare
from diagnostics.checks.loss import check_loss
from diagnostics.errors import InputError
from diagnostics.runs.run import Run


class Field(NamedTuple):
    """Runs by their place in the list that was given."""

    ranked: list[int]  # best first
    left_out: dict[int, InputError]


def largest_field(runs: Sequence[Run]) -> Field:
    """The most runs that pair. Of two such sets, it is the one with the run that was given first.

    If no two runs pair, the first reason is raised.
    """
    unscored = _without_a_loss(runs)
    places = [place for place in range(len(runs)) if place not in unscored]
    places.sort(key=lambda place: _losses(runs[place]))

    best = Field([], {})
    for leader in places:
        field = _field_of(leader, places, runs)
        if field.ranked[0] != leader:  # every run is tested against the best, so must pair with it
            continue
        if not best.ranked or _standing(field) > _standing(best):
            best = field
        if 2 * len(best.ranked) > len(places):
            break
    left_out = dict(sorted((best.left_out | unscored).items()))
    if len(best.ranked) < 2:
        raise next(iter(left_out.values()))
    return Field(best.ranked, left_out)


def _without_a_loss(runs: Sequence[Run]) -> dict[int, InputError]:
    refusals = {}
    for place, run in enumerate(runs):
        try:
            run.require_losses("A comparison of losses")
            run.require_scores()
        except InputError as error:
            refusals[place] = error
    return refusals


def _losses(run: Run) -> tuple[float, float]:
    """Infinite losses tie, so the clipped ones decide between them."""
    result = check_loss(run, trained=False)
    return result.loss or 0.0, result.clipped_loss or 0.0


def _field_of(leader: int, places: Sequence[int], runs: Sequence[Run]) -> Field:
    """The runs that pair with the leader, in the order of `places`."""
    field = Field([], {})
    for place in places:
        try:
            if place != leader:
                compare(runs[leader], runs[place])
        except InputError as error:
            field.left_out[place] = error
        else:
            field.ranked.append(place)
    return field


def _standing(field: Field) -> tuple[int, int]:
    return len(field.ranked), -min(field.ranked)
