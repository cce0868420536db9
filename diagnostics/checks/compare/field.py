"""Which of several runs can be ranked together, and why the others cannot."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from diagnostics.checks.compare.alignment import comparable, have_labels, in_memory
from diagnostics.checks.compare.check import compare_paired
from diagnostics.checks.loss import check_loss
from diagnostics.errors import InputError
from diagnostics.runs.run import Run
from diagnostics.tables.stages import TRAINING, stage_of


class NoPairError(InputError):
    """No two runs have the same rows. It reads as its `reason`, which is that of one pair."""

    def __init__(self, reason: InputError) -> None:
        super().__init__(reason.message, place=reason.place)
        self.reason = reason


class Field(NamedTuple):
    """Runs by their place in the list that was given."""

    ranked: list[int]  # best first
    left_out: dict[int, InputError]


def require_several(runs: Sequence[Run]) -> None:
    """Refuse fewer than two runs."""
    if len(runs) < 2:
        raise InputError("A comparison needs two runs or more.")


def largest_field(runs: Sequence[Run]) -> Field:
    """The most runs that pair.

    Of two such sets, it is the one not named for training rows, or else the one given first.
    If no two runs pair, the first reason is raised.
    """
    unscored = _without_a_loss(runs)
    places = [place for place in range(len(runs)) if place not in unscored]
    places.sort(key=lambda place: _losses(runs[place]))

    best = max(_sets_that_pair(runs, places), key=partial(_standing, runs), default=[])
    left_out = dict(unscored)
    for place in places:
        if place not in best and (refusal := _refusal(runs[best[0]], runs[place])):
            left_out[place] = refusal
    left_out = dict(sorted(left_out.items()))
    if len(best) < 2:
        raise NoPairError(next(iter(left_out.values())))
    return Field(best, left_out)


def _without_a_loss(runs: Sequence[Run]) -> dict[int, InputError]:
    refusals = {}
    for place, run in enumerate(runs):
        try:
            comparable(run)
        except InputError as error:
            refusals[place] = error
    return refusals


def _losses(run: Run) -> tuple[float, float]:
    """Infinite losses tie, so the clipped ones decide between them."""
    result = check_loss(in_memory(run), trained=False)
    return result.loss or 0.0, result.clipped_loss or 0.0


def _sets_that_pair(runs: Sequence[Run], places: Sequence[int]) -> list[list[int]]:
    """Each run joins every set whose first run it pairs with, or else starts one.

    The first is the best of its set, and every run is tested against that.
    """
    by_sizes: dict[Hashable, list[list[int]]] = {}
    are_labelled = have_labels(*(runs[place] for place in places))
    for place in places:
        sizes = _class_sizes(runs[place]) if are_labelled else runs[place].census.rows
        alike = by_sizes.setdefault(sizes, [])
        joined = [own for own in alike if _refusal(runs[own[0]], runs[place]) is None]
        for own in joined:
            own.append(place)
        if not joined:
            alike.append([place])
    return [own for alike in by_sizes.values() for own in alike]


def _class_sizes(run: Run) -> Hashable:
    """Runs that differ in this cannot pair, which spares trying every two of them."""
    rows = in_memory(run)
    if rows.labels.ndim > 1:
        return len(rows)
    sizes = np.bincount(rows.labels)
    return tuple(np.sort(sizes[sizes > 0]).tolist())


def _refusal(leader: Run, run: Run) -> InputError | None:
    try:
        compare_paired(leader, run)
    except InputError as error:
        return error
    return None


def _standing(runs: Sequence[Run], places: list[int]) -> tuple[int, bool, int]:
    is_held_out = stage_of(runs[places[0]].origin.name) != TRAINING
    return len(places), is_held_out, -min(places)
