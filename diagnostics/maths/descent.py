"""Find the best slope and biases, where each look at the loss is a pass over many rows.

It is L-BFGS. Unlike SciPy's, it starts from the curvatures that a pass gives, and takes its last
small step on trust. So a start that is nearly right costs no pass at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, dot

_MOST_STEPS = 100


class Surroundings(NamedTuple):
    """The loss near a point. Each array has the slope's entry first, and then each bias's."""

    loss: float
    gradient: Array
    # A change of slope upsets the biases. Along the valley, they move so as to make up for it.
    valley: Array
    curvature: Array  # along the valley, and of each bias alone


class Lowest(NamedTuple):
    """The best slope and biases, and the loss there."""

    point: Array
    loss: float


class _Move(NamedTuple):
    step: Array
    change: Array  # of the gradient


def descend(
    look_at: Callable[[Array], Surroundings],
    point: Array,
    here: Surroundings,
    *,
    slopes: tuple[float, float],
    precision: float,
) -> Lowest:
    """From `point`, whose surroundings are `here`, with the slope kept between these two.

    It ends with a step below `precision`: in a typical bias, and in the slope as a share of it.
    """

    def is_small(step: Array) -> bool:
        return bool(max(abs(step[0]) / point[0], step[1:].std()) < precision)

    moves: list[_Move] = []
    for _ in range(_MOST_STEPS):
        room = (slopes[0] - point[0], slopes[1] - point[0])
        step = _bent_step(here, moves, room)
        is_allowed = step[0] >= room[0] and step[0] <= room[1]
        if not (is_allowed and dot(step, here.gradient) < 0):
            moves.clear()
            step = _plain_step(here, -here.gradient, room)
        if is_small(step):
            return Lowest(point + step, here.loss + dot(here.gradient, step) / 2)

        there = look_at(point + step)
        while not there.loss < here.loss:
            step = step / 2
            if is_small(step):
                return Lowest(point, here.loss)
            there = look_at(point + step)

        move = _Move(step, there.gradient - here.gradient)
        if dot(move.step, move.change) > 0:  # as it is, but for rounding
            moves.append(move)
        point = point + step
        here = there
    return Lowest(point, here.loss)


def _plain_step(here: Surroundings, downhill: Array, room: tuple[float, float]) -> Array:
    """Newton's step along the valley, and for each bias alone."""
    along = np.clip(dot(here.valley, downhill) / here.curvature[0], *room)
    return np.asarray(along * here.valley + np.append(0, downhill[1:] / here.curvature[1:]))


def _bent_step(here: Surroundings, moves: list[_Move], room: tuple[float, float]) -> Array:
    """The plain step, bent by what the earlier moves showed of how the classes compete."""
    downhill = -here.gradient
    shares = []
    for move in reversed(moves):
        shares.append(dot(move.step, downhill) / dot(move.step, move.change))
        downhill = downhill - shares[-1] * move.change
    step = _plain_step(here, downhill, room)
    for move, share in zip(moves, reversed(shares), strict=True):
        step = step + (share - dot(move.change, step) / dot(move.step, move.change)) * move.step
    return step
