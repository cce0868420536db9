"""Logistic curves from the logit to the outcome, fitted to every target of a table at once."""

from typing import Literal, NamedTuple

import numpy as np

from diagnostics.checks.calibration.pool_table import PoolTable, finite_logits
from diagnostics.maths.arrays import Array, row_dots
from diagnostics.maths.links import sigmoid, softplus

Free = Literal["slope", "intercept", "both"]

_MOST_STEPS = 80
_NEGLIGIBLE_GAIN = 1e-13  # of the mean loss: it is rounding error
_LONGEST_STEP = 10  # where every forecast is nearly sure, Newton's step is far too long
_RIDGE = 1e-10  # of the curvature: it settles a step for logits that do not vary
_LEAST_CURVATURE = 1e-100


class Curves(NamedTuple):
    """sigmoid(slope * logit + intercept) and its mean loss in nats. Each has shape (targets,)."""

    slope: Array
    intercept: Array
    loss: Array


def mean_loss(table: PoolTable, logits: Array) -> Array:
    """Each target's mean loss in nats, if its pools had these logits."""
    return table.mean(table.weight * softplus(logits) - table.observed * logits)


def fit_curves(table: PoolTable, free: Free = "both") -> Curves:
    """The best curves, by damped Newton steps. What is not `free` stays ideal: 1, or 0."""
    points = _start(table, free)
    loss = mean_loss(table, _logits_at(table, points))
    damping = np.ones(len(table))
    unsettled = np.arange(len(table))
    for _ in range(_MOST_STEPS):
        rest = table if len(unsettled) == len(table) else table.take(unsettled)
        step, promised_gain = _newton_step(rest, points[unsettled], free)
        trial = points[unsettled] - damping[unsettled, None] * step
        trial_loss = mean_loss(rest, _logits_at(rest, trial))

        is_better = trial_loss < loss[unsettled] + _NEGLIGIBLE_GAIN
        points[unsettled[is_better]] = trial[is_better]
        loss[unsettled[is_better]] = trial_loss[is_better]
        may_gain_more = promised_gain * damping[unsettled] > _NEGLIGIBLE_GAIN
        damping[unsettled] = np.where(is_better, 1, damping[unsettled] / 2)
        unsettled = unsettled[may_gain_more]
        if not unsettled.size:
            break
    return Curves(points[:, 0], points[:, 1], loss)


def _start(table: PoolTable, free: Free) -> Array:
    """A slope and an intercept for each target, of shape (targets, 2)."""
    points = np.zeros((len(table), 2))
    if free == "intercept":
        points[:, 0] = 1
    if free == "both":
        points[:, 1] = finite_logits(table.mean(table.observed).clip(0, 1))
    return points


def _logits_at(table: PoolTable, points: Array) -> Array:
    return np.asarray(points[:, :1] * table.logits + points[:, 1:])


def _newton_step(table: PoolTable, points: Array, free: Free) -> tuple[Array, Array]:
    """What to subtract from the points, and about the mean loss that this would remove."""
    p = sigmoid(_logits_at(table, points))
    excess = table.weight * p - table.observed
    curvature = table.weight * p * (1 - p)
    # A coefficient that is not free gets a column of zeros, so it never moves.
    x = table.logits * (free != "intercept")
    one = float(free != "slope")

    by_slope = table.mean(excess * x)
    by_intercept = table.mean(excess) * one
    xx = table.mean(curvature * x * x)
    x1 = table.mean(curvature * x) * one
    ones = table.mean(curvature) * one
    ridge = _RIDGE * (xx + ones) + _LEAST_CURVATURE
    xx += ridge
    ones += ridge

    step = np.column_stack([ones * by_slope - x1 * by_intercept, xx * by_intercept - x1 * by_slope])
    step /= (xx * ones - x1 * x1)[:, None]
    longest = _LONGEST_STEP + abs(points).max(axis=1)
    step /= np.maximum(abs(step).max(axis=1) / longest, 1)[:, None]
    return step, row_dots(step, np.column_stack([by_slope, by_intercept]))
