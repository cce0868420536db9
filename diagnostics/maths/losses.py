"""The tuned pass from scores to one loss a row. It validates the scores as it goes."""

import math

import numpy as np

from diagnostics.maths.arrays import Array, at_least, column_sums, flat_indices, row_max, row_sums
from diagnostics.maths.blocks import BLOCK_CELLS
from diagnostics.maths.information import weigh
from diagnostics.maths.links import log_sum_exp, softplus
from diagnostics.maths.probabilities import check_probabilities
from diagnostics.maths.scores import Kind, Scores

# Within these bounds, float32 neither overflows nor loses digits.
_SAFE_LOGIT = 25.0
_SAFE_SIGMOID_LOGIT = 75.0
_LEAST_SHARE = math.exp(-_SAFE_LOGIT)
_LEAST_ODDS = 1e-26
_MOST_ODDS = 1e26
LARGEST_LOGIT = 1e100  # only a model that diverged goes beyond it, and soon squares overflow

_GLANCED_ROWS = 64
_CELLS_WITH_INDICES = 2 * BLOCK_CELLS  # class indices need few temporaries, unlike shares


def row_losses(scores: Scores, labels: Array) -> Array:
    """The loss of each row in nats, as float64 of shape (rows,): NaN where a score is missing.

    `labels` holds class indices of shape (rows,), or shares of shape (rows, classes).
    """
    losses = np.empty(len(scores))

    def score(rows: slice) -> None:
        block = scores.given(rows)
        incomplete = None
        if scores.kind == "probabilities":
            incomplete = check_probabilities(block, rows.start, scores.sigmoids)
        losses[rows] = _block_losses(block, labels[rows], scores)
        if scores.kind == "logits" and block.dtype == np.float64:
            incomplete = _overflowed(block, losses[rows], scores.sigmoids)
        if incomplete is not None:
            losses[rows][incomplete] = np.nan

    list(scores.map(score, _CELLS_WITH_INDICES if labels.ndim == 1 else BLOCK_CELLS))
    return losses


def _overflowed(logits: Array, losses: Array, sigmoids: bool) -> Array | None:
    """The rows whose logits are too large to work with. A softmax's very low ones are masks."""
    if sigmoids:
        sizes = abs(logits)
    elif losses.min() > 0 and losses.max() < LARGEST_LOGIT:  # such a row's loss is 0 or vast
        return None
    else:
        sizes = abs(row_max(logits))[:, None]
    return np.asarray(((sizes > LARGEST_LOGIT) & (sizes < np.inf)).any(axis=1))


def _block_losses(block: Array, truth: Array, scores: Scores) -> Array:
    if scores.sigmoids or truth.ndim == 2:
        return row_loss(cell_losses(block, truth, scores.kind, scores.sigmoids), scores)
    if scores.kind == "logits":
        return _from_logits(block, truth)
    own = block.take(flat_indices(block, truth))
    return np.asarray(0.0 - np.log(at_least(own, 0), dtype=np.float64))


def row_loss(cells: Array, scores: Scores) -> Array:
    """Each row's loss from `cell_losses`: a softmax sums them, and sigmoids are averaged."""
    if cells.shape[1] == 1:
        return cells[:, 0]
    sums = row_sums(cells)
    if scores.sigmoids:
        return sums / scores.width
    return sums


def cell_losses(
    block: Array, truth: Array, kind: Kind, sigmoids: bool, cap: float = np.inf
) -> Array:
    """The loss in nats that falls on each cell of (rows, columns), with no surprise above `cap`.

    For a softmax, `truth` must have the block's shape.
    """
    if sigmoids:
        return _sigmoid_losses(block, truth, kind, cap)
    block = block.astype(np.float64, copy=False)
    if kind == "probabilities":
        surprises = -np.log(at_least(block, 0))
        return weigh(truth, np.minimum(surprises, cap))
    surprises = log_sum_exp(block)[:, None] - block
    losses = weigh(truth, np.minimum(surprises, cap))
    return np.where(np.isnan(surprises), np.nan, losses)


def _sigmoid_losses(block: Array, truth: Array, kind: Kind, cap: float) -> Array:
    float32_will_do = kind == "logits" and abs(block).max() < _SAFE_SIGMOID_LOGIT
    if not float32_will_do:
        block = block.astype(np.float64, copy=False)

    def surprise_at(happened: Array) -> Array:
        if kind == "logits":
            surprises = softplus(block * _signs_against(happened))
        else:
            if_yes = np.log(at_least(block, 0))
            if_no = np.log1p(-block.clip(-np.inf, 1))
            surprises = 0.0 - np.where(happened, if_yes, if_no)
        if cap == np.inf:
            return surprises
        return np.asarray(np.minimum(surprises, cap))

    # One sigmoid beside the shares of two classes speaks for the second.
    positive = truth.reshape(len(block), -1)[:, -block.shape[1] :]
    if positive.dtype.kind != "f":
        return surprise_at(positive)
    if_positive = weigh(positive, surprise_at(np.ones(1)))
    if_negative = weigh(1 - positive, surprise_at(np.zeros(1)))
    return np.asarray(if_positive + if_negative)


def _signs_against(happened: Array) -> Array:
    """-1 where the event happened and 1 where not: times a logit, the log-odds against it."""
    return np.asarray(1 - 2 * happened.astype(np.int8))


def _from_logits(block: Array, labels: Array) -> Array:
    """log1p(the other classes' share over the label's): one exp, and tiny losses keep digits."""
    odds = _odds_of_two(block, labels) if block.shape[1] == 2 else _odds_against(block, labels)
    losses: Array = np.log1p(odds, dtype=np.float64)
    if odds.min() > _LEAST_ODDS and odds.max() < _MOST_ODDS:
        return losses
    extreme = ~((odds > _LEAST_ODDS) & (odds < _MOST_ODDS))  # NaN too
    losses[extreme] = _from_extreme_logits(block[extreme].astype(np.float64), labels[extreme])
    return losses


def _odds_of_two(block: Array, labels: Array) -> Array:
    gaps: Array = block[:, 1] - block[:, 0]
    gaps *= _signs_against(labels)
    return np.asarray(np.exp(gaps, out=gaps))


def _odds_against(block: Array, labels: Array) -> Array:
    at_label = flat_indices(block, labels)
    # A few rows tell whether the logits need a shift. To look at all would wait on memory.
    if abs(block.take(at_label[:_GLANCED_ROWS])).max() < _SAFE_LOGIT:
        shares = np.exp(block)
    else:
        shares = block - block.take(at_label)[:, None]
        np.exp(shares, out=shares)
    own_share = shares.take(at_label)
    own_share[own_share < _LEAST_SHARE] = np.nan  # the row needed one after all, so it is extreme
    shares.reshape(-1)[at_label] = 0
    return np.asarray(row_sums(shares) / own_share)


def _from_extreme_logits(block: Array, labels: Array) -> Array:
    at_label = flat_indices(block, labels)
    own = block.reshape(-1)[at_label]
    block.reshape(-1)[at_label] = -np.inf
    losses = softplus(log_sum_exp(block) - own)
    # A logit of +inf is an overflow, as useless as NaN. One of -inf is a masked class.
    return np.where(own == np.inf, np.nan, losses)


def class_mass(labels: Array, weights: Array, classes: int) -> Array:
    """The weight that labels (indices or shares) put on each class, of shape (classes,)."""
    if labels.ndim == 1:
        return np.bincount(labels, weights, classes)
    return column_sums(weights, labels)
