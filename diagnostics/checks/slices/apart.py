"""A slice with probabilities all its own, such as a fallback for new users.

It has few rows to be compared with, so the search finds it by its high loss alone. It is biased if
its loss or its rate is far from what the model expects, while the other rows' are as expected.
"""

import math

import numpy as np

from diagnostics.checks.slices.rates import usual_event
from diagnostics.checks.slices.targets import loss_cap, strata_of
from diagnostics.maths.arrays import Array, column_sums, some_indices
from diagnostics.maths.links import log_odds
from diagnostics.maths.losses import class_mass
from diagnostics.maths.noise import mix_error
from diagnostics.maths.scores import log_odds_apart
from diagnostics.maths.subsets import overlap
from diagnostics.runs.predictions import Predictions

_MOST_OVERLAP = 0.4  # with more, the search has compared the slice, and that stands
# The loss, as a multiple of the model's own entropy.
_LEAST_FACTOR_IN_SLICE = 2.0
_MOST_FACTOR_ELSEWHERE = 1.25  # up or down: beyond it, the whole model is at fault
_LEAST_SHIFT = 0.35  # of a rate's log odds, as in the search
_MIX_TOLERANCE = 0.03  # of the rows, by which the predicted mix of classes may be off elsewhere
_STANDARD_ERRORS = 3
_OTHER_CELLS = 2**22  # enough scores to tell what is expected elsewhere
_LEAST_OTHER_ROWS = 500


def is_biased_apart(run: Predictions, in_slice: Array, entropies: Array) -> bool:
    """`in_slice` marks the slice's rows, and `entropies` has the model's own on each of them."""
    observed, predicted = usual_event(run).rates(run)
    if overlap(strata_of(log_odds(predicted)), in_slice) > _MOST_OVERLAP:
        return False
    losses = np.minimum(run.losses, loss_cap(run))
    beyond = losses.copy()
    beyond[in_slice] -= _LEAST_FACTOR_IN_SLICE * entropies
    has_high_loss = run.mean_of(beyond, in_slice).is_clearly_above(0, _STANDARD_ERRORS)

    shift_inside = _shift(run, observed, predicted, in_slice, errors=_STANDARD_ERRORS)
    shift_outside = _shift(run, observed, predicted, ~in_slice, errors=0)
    has_other_rate = shift_inside > _LEAST_SHIFT and shift_outside < _LEAST_SHIFT / 2
    return (has_high_loss or has_other_rate) and _is_as_expected(run, losses, ~in_slice)


def _shift(run: Predictions, observed: Array, predicted: Array, among: Array, errors: int) -> float:
    """How far these rows' rate is from their prediction in log odds, with errors to spare."""
    gap = run.mean_of(observed - predicted, among)
    sure_gap = max(abs(gap.value) - gap.margin(errors), 0) if errors else abs(gap.value)
    said = run.mean_of(predicted, among).value
    return float(log_odds_apart(said, said + math.copysign(sure_gap, gap.value)))


def _is_as_expected(run: Predictions, losses: Array, among: Array) -> bool:
    indices = np.flatnonzero(among & (run.weights > 0))
    wanted = max(_OTHER_CELLS // len(run.classes), _LEAST_OTHER_ROWS)
    indices = indices[some_indices(len(indices), wanted)]
    loss = np.average(losses[indices], weights=run.weights[indices])
    expected = np.average(run.details.entropy[indices], weights=run.weights[indices])
    has_its_loss = max(loss, expected) <= _MOST_FACTOR_ELSEWHERE * min(loss, expected)
    return bool(has_its_loss) and (not run.head.is_multiclass or _has_its_mix(run, indices))


def _has_its_mix(run: Predictions, indices: Array) -> bool:
    """Under a shifted prior, the top label and the loss may be right on average by accident."""
    weights = run.weights[indices] / run.weights[indices].sum()
    scores = run.scores.take(indices)
    predicted = scores.total(lambda rows: column_sums(weights[rows], scores.probabilities(rows)))
    observed = class_mass(run.labels[indices], weights, len(run.classes))
    allowed = _MIX_TOLERANCE + mix_error(predicted, len(indices))
    return bool(abs(observed - predicted).sum() / 2 < allowed)
