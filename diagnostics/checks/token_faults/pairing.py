"""Pairs each label with the scores of a neighbouring position, and measures how well they fit."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from diagnostics.checks.token_faults.order import Tokens
from diagnostics.maths.arrays import Array, some_indices
from diagnostics.maths.inference import Mean
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import CLIP, CLIPPED_LOSS
from diagnostics.runs.predictions import Predictions

_MOST_PAIRS = 20_000  # of each part, in the search
_SHUFFLES = 4  # of the labels: their mean adds little noise


class Pairs(NamedTuple):
    """Rows of a part, and where the scores for each one's label stand among all that were given."""

    rows: Array
    sources: Array


class Fit(NamedTuple):
    """By how many nats scores prefer their labels to the same labels shuffled."""

    shifted: Mean
    gain: Mean  # over the scores that those labels have now


class Shifted(NamedTuple):
    """What a shift leaves."""

    loss: Mean
    accuracy: Mean


def has_every_position(part: Predictions) -> bool:
    """Whether it is a whole array, which also has the scores of the positions that are ignored."""
    shape = part.origin.shape
    is_whole = math.prod(part.scores.values.shape[:-1]) == math.prod(shape)
    return bool(shape) and is_whole and part.origin.sequences is None


def pairs_at(part: Predictions, offset: int) -> Pairs:
    """If the scores at each position belong to the label `offset` places on. Both ascend."""
    if has_every_position(part):
        length = part.origin.shape[-1]
        positions = part.rows % length - offset
        rows = np.flatnonzero((positions >= 0) & (positions < length))
        return Pairs(rows, part.rows[rows] - offset)
    sources, rows = Tokens.of(part).neighbours(offset)
    order = np.argsort(sources, kind="stable")
    return Pairs(rows[order], part.scores.offsets(sources[order]))


def fits(part: Predictions, offsets: tuple[int, ...]) -> tuple[Fit | None, ...]:
    """For each offset. It reads a few scores of each row, so it takes no pass over them all."""
    return tuple(_fit(part, pairs_at(part, offset)) for offset in offsets)


def _fit(part: Predictions, pairs: Pairs) -> Fit | None:
    some = some_indices(len(pairs.rows), _MOST_PAIRS)
    rows = pairs.rows[some]
    labels = part.labels[rows]
    random = np.random.default_rng(0)
    shuffled = random.permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)

    def lead(sources: Array) -> Array:
        with np.errstate(invalid="ignore"):
            leads = _logits_at(part, sources, labels) - _logits_at(part, sources, shuffled)
        return np.asarray(np.nan_to_num(leads).clip(-CLIPPED_LOSS, CLIPPED_LOSS).mean(axis=0))

    if not part.weights[rows].any():
        return None
    shifted = lead(pairs.sources[some])
    gain = shifted - lead(part.scores.offsets(rows))
    # Without the groups: a shift is in every document alike, and there may be just one or two.
    return Fit(Mean.of(shifted, part.weights[rows]), Mean.of(gain, part.weights[rows]))


def _logits_at(part: Predictions, sources: Array, labels: Array) -> Array:
    """One logit of each of these rows, up to a constant of the row."""
    values = part.scores.values
    rows = np.unravel_index(sources, values.shape[:-1])
    is_logit = part.head.kind == "logits"
    if part.head.one_column:
        score = values[(*rows, 0)].astype(np.float64)
        own = np.where(labels == 1, score, 0 if is_logit else 1 - score)
    else:
        own = values[(*rows, labels)].astype(np.float64)
    return own if is_logit else np.log(np.maximum(own, CLIP))


def shifted(part: Predictions, offset: int) -> Shifted | None:
    """The loss with every label on the scores that it belongs to. Infinite ones are clipped."""
    rows, sources = pairs_at(part, offset)
    if not len(rows):
        return None
    labels = part.labels[rows]
    scores = replace(part.scores, kept=sources)
    with np.errstate(all="ignore"):
        tops = scores.map(lambda block: scores.class_logits(block).argmax(axis=1))
        hits = np.concatenate(list(tops)) == labels
        if scores.kind == "logits":
            losses = row_losses(scores, labels)
        else:  # the scores of an ignored position need not sum to 1
            losses = -_logits_at(part, sources, labels)
    weights = np.where(np.isnan(losses), 0, part.weights[rows])
    losses = np.nan_to_num(losses, posinf=CLIPPED_LOSS)
    return Shifted(Mean.of(losses, weights), Mean.of(hits.astype(float), weights))


def steadiness(part: Predictions, offset: int) -> Mean:
    """How often two rows have the same top class, if they have the same label at this offset."""
    rows, others = Tokens.of(part).neighbours(offset)
    order = np.argsort(part.labels[others], kind="stable")
    labels = part.labels[others[order]]
    tops = part.details.predicted[rows[order]]
    agrees = (tops[1:] == tops[:-1])[labels[1:] == labels[:-1]]
    return Mean.of(agrees.astype(float), np.ones(len(agrees)))
