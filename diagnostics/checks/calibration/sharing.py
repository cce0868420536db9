"""How much the rows of a group share their errors, and so how much noisier a gap is.

The errors are taken from a fitted curve. From the probabilities as given, a fault of the whole
model would look like something that each group shares, and would hide itself.
"""

import math
from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.forecasts import Target, forecasts_of
from diagnostics.checks.calibration.pool_table import finite_logits
from diagnostics.checks.calibration.pools import DEFAULT_BINS, even_edges
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.links import sigmoid
from diagnostics.maths.noise import chi_squared_p, effective_rows
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

# Groups count as sharing nothing unless their sums are wider than at this level. Without such a
# bar, the noise in an estimate from few groups would cost power.
_SHARING_LEVEL = 0.05
_LEAST_DEGREES = 1.0  # even where one group outweighs all others
_LEAST_LEFT = 1e-9
# To bound memory, groups are thrown together at random into so many lots. Each is a prime.
_LOTS_FOR_ONE_TARGET = 1_048_573
_LOTS_IN_BINS = 65_521
_LOTS_FOR_CLASSES = 1021


class Sharing(NamedTuple):
    """The design effects of the groups. Each has shape (targets,)."""

    effect: Array  # how many times they widen the variance of a test: at least 1
    degrees: Array  # of freedom in that estimate, or infinite where nothing is shared
    in_bins: Array  # the effect on one bin, which holds only some of a group's rows

    @classmethod
    def none(cls, targets: int) -> "Sharing":
        """That of rows that stand alone."""
        return cls(np.ones(targets), np.full(targets, np.inf), np.ones(targets))


class Reference(NamedTuple):
    """The curves from which errors are taken. Each has shape (targets,)."""

    slope: Array
    intercept: Array
    centre: Array  # the logit about which an error of slope leaves the mean alone


class _Errors(NamedTuple):
    """Sums of errors in two directions: as they are, and leaning with the logit."""

    by_lot: Array  # of shape (2, lots, targets)
    sizes: Array  # each lot's squared weight
    squares: Array  # of the rows' own errors, of shape (2, targets)


def effective_groups(run: Run) -> int | None:
    """How many groups of equal size the run's are worth, or None where each row stands alone."""
    if run.census.by_group is None:
        return None
    sizes = run.census.by_group.sums[0]
    return round(effective_rows(float(sizes.sum()), dot(sizes, sizes)))


def target_sharing(run: Run, target: Target, reference: Reference) -> Sharing:
    """For one target, in a pass over the run."""
    by_lot, by_bin, squares = run.add_up(_target_errors, target, reference)
    sharing = _sharing(_Errors(by_lot.sums[:2, :, None], by_lot.sums[2], squares))
    in_bins = _ratio((by_bin.sums**2).sum(axis=1), squares[0])
    return sharing._replace(in_bins=in_bins.clip(1, sharing.effect))


def class_sharing(run: Run, classes: Array, reference: Reference) -> Sharing:
    """For each of these classes against the rest, in a pass over the run."""
    return _sharing(run.add_up(_class_errors, classes, reference))


def _target_errors(
    part: Predictions, target: Target, reference: Reference
) -> tuple[Tally, Tally, Array]:
    """Few of the many lots may be filled, so they are tallied, and so is each lot in each bin."""
    p, outcomes = forecasts_of(part, target)
    lots = _lots(part, _LOTS_FOR_ONE_TARGET)
    errors = _row_errors(p[:, None], outcomes[:, None], part.weights, reference)
    plain, leaning = errors[:, :, 0]
    bins = np.searchsorted(even_edges(DEFAULT_BINS), p)
    by_bin = Tally.of(_lots(part, _LOTS_IN_BINS) * DEFAULT_BINS + bins, plain)
    return Tally.of(lots, plain, leaning, part.weights**2), by_bin, _squares(errors)


def _class_errors(part: Predictions, classes: Array, reference: Reference) -> _Errors:
    lots = _lots(part, _LOTS_FOR_CLASSES)
    shape = (_LOTS_FOR_CLASSES, len(classes))

    def of_block(rows: slice) -> _Errors:
        p = part.scores.class_probabilities(rows).take(classes, axis=1)
        weights = part.weights[rows]
        errors = _row_errors(p, part.label_shares(rows, classes), weights, reference)
        slots = (lots[rows, None] * len(classes) + np.arange(len(classes))).reshape(-1)
        by_lot = [np.bincount(slots, own.reshape(-1), math.prod(shape)) for own in errors]
        sizes = np.bincount(lots[rows], weights**2, _LOTS_FOR_CLASSES)
        return _Errors(np.reshape(by_lot, (2, *shape)), sizes, _squares(errors))

    return part.scores.total(of_block)


def _lots(part: Predictions, count: int) -> Array:
    assert part.groups is not None
    return np.asarray(part.groups % count)


def _row_errors(p: Array, outcomes: Array, weights: Array, reference: Reference) -> Array:
    """Forecasts of shape (rows, targets) to weighted errors of shape (2, rows, targets)."""
    logits = finite_logits(p)
    fitted = sigmoid(reference.slope * logits + reference.intercept)
    errors = np.empty((2, *p.shape))
    np.multiply(weights[:, None], outcomes - fitted, out=errors[0])
    np.multiply(errors[0], logits - reference.centre, out=errors[1])
    return errors


def _squares(errors: Array) -> Array:
    return np.asarray(np.einsum("drt,drt->dt", errors, errors))


def _sharing(errors: _Errors) -> Sharing:
    targets = errors.squares.shape[1]
    sizes = errors.sizes
    if np.count_nonzero(sizes) < 2:
        return Sharing.none(targets)
    lots = effective_rows(float(sizes.sum()), float((sizes**2).sum()))
    degrees = max(lots - 1, _LEAST_DEGREES)

    # The fit has absorbed a part of each lot's error: the larger the lot, the more.
    left = np.maximum(1 - sizes / sizes.sum(), _LEAST_LEFT)
    lot_squares = (errors.by_lot**2 / left[:, None]).sum(axis=1)
    effect = _ratio(lot_squares, errors.squares).max(axis=0)
    is_shared = chi_squared_p(effect * degrees, degrees) < _SHARING_LEVEL
    effect = np.where(is_shared, effect, 1)
    return Sharing(effect, np.where(is_shared, degrees, np.inf), in_bins=effect)


def _ratio(lot_squares: Array, row_squares: Array) -> Array:
    """1 where no row has any error."""
    ratio = np.ones(row_squares.shape)
    return np.divide(lot_squares, row_squares, out=ratio, where=row_squares > 0)
