"""The tuned pass from scores to one loss a row. It validates the scores as it goes."""

import numpy as np

from diagnostics.errors import RowError
from diagnostics.maths.arrays import Array, first, row_sums
from diagnostics.maths.information import weigh
from diagnostics.maths.scores import Kind, Scores, log_sum_exp, softplus

ROUNDING = 1.5e-3  # covers float16, and three printed decimals in a row of three
_SAFE_LOGIT, _LEAST_ODDS = 25.0, 1e-26  # within these, float32 neither overflows nor loses digits
_NOT_PROBABILITIES = "If these are logits, pass --kind logits."


def row_losses(scores: Scores, labels: Array) -> Array:
    """The loss of each row in nats, as float64: NaN where a score is missing.

    `labels` holds class indices, or has a column for each class.
    """
    losses = np.empty(len(scores))

    def score(rows: slice) -> None:
        block, truth = scores.given(rows), labels[rows]
        incomplete = None
        if scores.kind == "probabilities":
            incomplete = check_probabilities(block, rows.start, scores.sigmoids)
        if scores.sigmoids or truth.ndim == 2:
            losses[rows] = row_loss(cell_losses(block, truth, scores.kind, scores.sigmoids), scores)
        elif scores.kind == "logits":
            losses[rows] = _from_logits(block, truth)
        else:
            own = block.take(_flat_positions(block, truth))
            losses[rows] = 0.0 - np.log(np.maximum(own, 0), dtype=np.float64)
        if incomplete is not None:
            losses[rows][incomplete] = np.nan

    list(scores.map(score))
    return losses


def row_loss(cells: Array, scores: Scores) -> Array:
    """One softmax sums over its classes. Independent sigmoids are averaged."""
    sums = row_sums(cells)
    return sums / scores.width if scores.sigmoids and scores.width > 1 else sums


def cell_losses(
    block: Array, truth: Array, kind: Kind, sigmoids: bool, cap: float = np.inf
) -> Array:
    """The part of the loss that falls on each column, with no surprise above `cap`."""
    if not (sigmoids and kind == "logits" and abs(block).max() < 3 * _SAFE_LOGIT):
        block = block.astype(np.float64, copy=False)
    if not sigmoids:
        if kind == "logits":
            surprises = log_sum_exp(block)[:, None] - block
            return np.where(np.isnan(surprises), np.nan, weigh(truth, np.minimum(surprises, cap)))
        return weigh(truth, np.minimum(-np.log(np.maximum(block, 0)), cap))

    def surprise_at(happened: Array) -> Array:
        if kind == "logits":
            found = softplus(block * (1 - 2 * happened.astype(np.int8)))
        else:
            if_yes, if_no = np.log(np.maximum(block, 0)), np.log1p(-np.minimum(block, 1))
            found = 0.0 - np.where(happened, if_yes, if_no)
        return found if cap == np.inf else np.minimum(found, cap)

    positive = truth.reshape(len(block), -1)[:, -block.shape[1] :]
    if positive.dtype.kind != "f":
        return surprise_at(positive)
    yes, no = surprise_at(np.ones(1)), surprise_at(np.zeros(1))
    return np.asarray(weigh(positive, yes) + weigh(1 - positive, no))


def _flat_positions(block: Array, columns: Array) -> Array:
    return np.arange(0, block.size, block.shape[1]) + columns


def _from_logits(block: Array, labels: Array) -> Array:
    """log1p(the other classes' share over the label's): one exp, and tiny losses keep digits."""
    odds = _odds_of_two(block, labels) if block.shape[1] == 2 else _odds_against(block, labels)
    losses: Array = np.log1p(odds, dtype=np.float64)
    if not (odds.min() > _LEAST_ODDS and odds.max() < 1 / _LEAST_ODDS):
        extreme = ~((odds > _LEAST_ODDS) & (odds < 1 / _LEAST_ODDS))
        losses[extreme] = _from_extreme_logits(block[extreme].astype(np.float64), labels[extreme])
    return losses


def _odds_of_two(block: Array, labels: Array) -> Array:
    gaps: Array = block[:, 1] - block[:, 0]
    gaps *= 1 - 2 * labels.astype(np.int8)
    return np.asarray(np.exp(gaps, out=gaps))


def _odds_against(block: Array, labels: Array) -> Array:
    at = _flat_positions(block, labels)
    own = block.take(at)
    if abs(own).max() < _SAFE_LOGIT:
        shares = np.exp(block)
    else:
        shares = block - own[:, None]
        np.exp(shares, out=shares)
    own_share = shares.take(at)
    shares.reshape(-1)[at] = 0
    return np.asarray(row_sums(shares) / own_share)


def _from_extreme_logits(block: Array, labels: Array) -> Array:
    at = _flat_positions(block, labels)
    own = block.reshape(-1)[at]
    block.reshape(-1)[at] = -np.inf
    # A logit of +inf is an overflow, as useless as NaN. One of -inf is a masked class.
    return np.where(own == np.inf, np.nan, softplus(log_sum_exp(block) - own))


def check_probabilities(block: Array, start: int, sigmoids: bool) -> Array | None:
    """Refuse what rounding cannot explain. Returns a mask of the rows with NaN, if any."""
    sums = row_sums(block)
    fits = block.max() <= 1 + ROUNDING if sigmoids else abs(sums - 1).max() <= ROUNDING
    if fits and block.min() >= -ROUNDING:
        return None
    outside = (block < -ROUNDING) | (block > 1 + ROUNDING)
    off = np.zeros(len(block), bool) if sigmoids else abs(sums - 1) > ROUNDING
    off[off] = ~rounding_explains(block[off])
    faulty = off | outside.any(axis=1)
    if not faulty.any():
        return np.asarray(np.isnan(sums))
    row = first(faulty)
    rescale = (
        " For percentages, put % in the header."
        if sigmoids
        else " To divide each row by its sum, pass --normalize."
    )
    if outside[row].any():
        column = first(outside[row])
        problem = f"{block[row, column]:.6g} is not a probability. {_NOT_PROBABILITIES}{rescale}"
        raise RowError(start + row, column, problem)
    problem = f"the probabilities sum to {sums[row]:.6g}, not 1. {_NOT_PROBABILITIES}{rescale}"
    raise RowError(start + row, "scores", problem)


def rounding_explains(block: Array) -> Array:
    """For each row, whether it may have summed to 1 before it was rounded."""
    gaps = abs(block.sum(axis=1, dtype=np.float64) - 1)
    explained: Array = gaps <= ROUNDING
    for step in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6):
        on_grid = (abs(block / step - np.round(block / step)) < 1e-7 / step + 1e-6).all(axis=1)
        explained |= on_grid & (gaps < min(block.shape[1] * step / 2 - 1e-7, 0.1))
    was_bfloat16 = ~(block.astype(np.float32).view(np.uint32) & 0xFFFF).any(axis=1)
    return np.asarray(explained | (was_bfloat16 & (gaps <= 2**-8)))
