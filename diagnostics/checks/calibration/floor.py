"""A floor that is added to every probability before its logarithm is taken.

Neighbours, trees and rounding give exact zeros. No temperature lifts those without flattening all
other probabilities, so a floor is fitted with it: q ∝ (p + floor)^(1 / temperature).
"""

import math
from collections.abc import Callable

import numpy as np

from diagnostics.maths.arrays import Array, row_max
from diagnostics.maths.losses import cell_losses
from diagnostics.maths.scores import CLIPPED_LOSS
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

# Zeros are often clipped before they are saved. Their losses then pile up at one large value.
_LEAST_CLIPPED_LOSS = 11.5  # nats: that of a clip at 1e-5
_LEAST_PILE = 3  # rows
_SAME_LOSS = 1e-3

# The search is over the depth, log(1 + 1 / floor): how far a 0 stands below a 1 as a logit.
_LEAST_DEPTH = math.log(2)  # at a floor of 1
_DEPTH_PRECISION = 0.01  # as a share of it
# If all scores are 0 or 1, any temperature has a floor that fits as well. This picks a 1.
_SLOPE_PENALTY = 0.05  # in rows


@remembered
def wrong_zeros(run: Predictions) -> Array:
    """The indices of the rows whose label got a probability of 0, or of a clipped 0."""
    labels_a_row = run.head.width if run.head.is_multilabel else 1
    indices = np.flatnonzero(run.losses >= _LEAST_CLIPPED_LOSS / labels_a_row)
    indices = indices[run.weights[indices] > 0]
    if not indices.size:
        return indices
    losses = _worst_losses(run, indices)
    if run.head.kind == "probabilities":  # the fits take anything below CLIP for 0
        losses = np.where(losses >= CLIPPED_LOSS, np.inf, losses)
    worst = losses.max()
    pile = indices[losses >= max(worst - _SAME_LOSS, _LEAST_CLIPPED_LOSS)]
    if math.isinf(worst) or len(pile) >= _LEAST_PILE:
        return np.asarray(pile)
    return np.asarray(pile[:0])


def has_cut_zeros(run: Predictions) -> bool:
    """Whether its wrong zeros were rounded or clipped, and are not merely tiny probabilities."""
    indices = wrong_zeros(run)
    if not indices.size:
        return False
    losses = _worst_losses(run, indices)
    if np.isinf(losses).any():
        return True
    return bool(np.count_nonzero(losses >= losses.max() - _SAME_LOSS) >= _LEAST_PILE)


def _worst_losses(run: Predictions, indices: Array) -> Array:
    """The loss of each of these rows or, for multilabel, that of its dearest label."""
    if not run.head.is_multilabel:
        return np.asarray(run.losses[indices])
    scores = run.scores.take(indices)

    def of_block(rows: slice) -> Array:
        truth = run.labels[indices[rows]]
        return row_max(cell_losses(scores.given(rows), truth, scores.kind, sigmoids=True))

    return np.concatenate(list(scores.map(of_block)))


def best_floor(fit_at: Callable[[float], tuple[float, float]]) -> float:
    """`fit_at` takes a floor, and gives the best slope with it and the summed loss at that."""
    from scipy.optimize import minimize_scalar

    def cost(log_depth: float) -> float:
        slope, loss = fit_at(_floor_at(log_depth))
        return loss + _SLOPE_PENALTY * math.log(slope) ** 2

    bounds = (math.log(_LEAST_DEPTH), math.log(CLIPPED_LOSS))
    best = minimize_scalar(
        cost, bounds=bounds, method="bounded", options={"xatol": _DEPTH_PRECISION}
    )
    return _floor_at(best.x)


def _floor_at(log_depth: float) -> float:
    return 1 / math.expm1(math.exp(log_depth))


def floored_log_odds(p: Array, floor: float) -> Array:
    """The logit of each probability, once it and its complement have both gained the floor."""
    return np.asarray(np.log(p + floor) - np.log(1 - p + floor))
