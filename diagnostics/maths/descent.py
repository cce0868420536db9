"""Find the lowest point of a convex loss whose every evaluation is a pass over many rows.

It is L-BFGS. Unlike SciPy's, it starts from each parameter's own curvature, and takes its last
small step on trust. So a start that is nearly right costs no pass at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, dot

_MOST_STEPS = 100


class Derivatives(NamedTuple):
    """A summed loss, with its first and second derivative by each parameter. They merge."""

    loss: float
    gradient: Array
    curvature: Array  # where it is infinite, the parameter stays as it is


class Lowest(NamedTuple):
    """The best parameters, and the loss there."""

    point: Array
    loss: float


class _Move(NamedTuple):
    step: Array
    change: Array  # of the gradient


def descend(
    derivatives_at: Callable[[Array], Derivatives],
    point: Array,
    here: Derivatives,
    *,
    bounds: tuple[Array, Array],
    is_small: Callable[[Array, Array], bool],
) -> Lowest:
    """From `point`, whose derivatives are `here`, until `is_small(step, point)`."""
    moves: list[_Move] = []
    for _ in range(_MOST_STEPS):
        step = _step_within(bounds, point, here, moves)
        if is_small(step, point):
            return Lowest(point + step, here.loss + dot(here.gradient, step) / 2)

        there = derivatives_at(point + step)
        while not there.loss < here.loss:
            step = step / 2
            if is_small(step, point):
                return Lowest(point, here.loss)
            there = derivatives_at(point + step)

        move = _Move(step, there.gradient - here.gradient)
        if dot(move.step, move.change) > 0:  # as it is, but for rounding
            moves.append(move)
        point = point + step
        here = there
    return Lowest(point, here.loss)


def _step_within(
    bounds: tuple[Array, Array], point: Array, here: Derivatives, moves: list[_Move]
) -> Array:
    low, high = bounds
    is_stopped = np.where(here.gradient > 0, point <= low, point >= high)
    here = here._replace(curvature=np.where(is_stopped, np.inf, here.curvature))
    target = point + _step(here, moves)
    if ((target < low) | (target > high)).any():
        moves.clear()  # a step that they have bent may lead uphill once it is cut short
        target = (point + _step(here, moves)).clip(low, high)
    return np.asarray(target - point)


def _step(here: Derivatives, moves: list[_Move]) -> Array:
    """Newton's step for each parameter alone, bent by what the moves showed of their coupling."""
    step = -here.gradient
    shares = []
    for move in reversed(moves):
        shares.append(dot(move.step, step) / dot(move.step, move.change))
        step = step - shares[-1] * move.change
    step = step / here.curvature
    for move, share in zip(moves, reversed(shares), strict=True):
        step = step + (share - dot(move.change, step) / dot(move.step, move.change)) * move.step
    return step
