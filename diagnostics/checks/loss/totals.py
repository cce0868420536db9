"""Everything the loss check needs from the rows, as sums that merge."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from diagnostics.checks.activations import LogitSigns, logit_signs
from diagnostics.checks.loss.confusions import Confusions
from diagnostics.checks.loss.grid import LossGrid
from diagnostics.checks.loss.second_softmax import count_at_cap
from diagnostics.checks.rows import RowFilter, WorstRows, confusion_keys, find_worst
from diagnostics.maths.arrays import Array, column_sums, dot, long_side_first, row_sums
from diagnostics.maths.blocks import map_blocks
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import coin_entropy, surprise, weigh
from diagnostics.maths.losses import cell_losses
from diagnostics.maths.ranks import RankedOutcomes
from diagnostics.maths.sums import Extent, merged
from diagnostics.runs.details import THRESHOLD, Details
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Examples

_TIED_SHARES = 1e-6  # soft labels this close to their row's greatest are as great, but for rounding


@dataclass(frozen=True)
class ColumnRanges:
    """The least and greatest probability of each sigmoid, both of shape (sigmoids,)."""

    low: Array
    high: Array

    @classmethod
    def of(cls, p: Array) -> Self:
        """The ranges of probabilities of shape (rows, sigmoids)."""
        return cls(p.min(axis=0), p.max(axis=0))

    def __add__(self, other: "ColumnRanges") -> "ColumnRanges":
        return ColumnRanges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


@dataclass(frozen=True)
class RowTotals:
    """What follows from each row's loss and top class. Losses are in nats."""

    grid: LossGrid
    infinite_rows: int
    infinite_examples: Examples
    confidence_range: Extent
    at_softmax_cap: int  # a number of rows
    # Weighted sums. Those that need scores are NaN in a run without.
    clipped_loss: float
    hits: float
    brier: float
    own_entropy: float


@dataclass(frozen=True)
class LossTotals:
    """All that the loss check takes from a run."""

    finite: Mean  # of the finite losses, in nats
    rows: RowTotals
    confusions: Confusions
    column_ranges: ColumnRanges | None  # for binary and multilabel runs
    ranked: RankedOutcomes | None  # for binary runs
    signs: LogitSigns
    label_mass: Array  # the weight on each class
    label_entropy: float  # a weighted sum, in nats
    soft_rows: int
    worst: WorstRows  # here, so that a streamed run is read once


class _Block(NamedTuple):
    """The totals of a block of rows. A multilabel row has no one pair, so no confusions."""

    rows: RowTotals
    confusions: Confusions | None


class _LabelTotals(NamedTuple):
    """What a multilabel run's scores say of each label."""

    confusions: Confusions
    ranges: ColumnRanges


def loss_totals(part: Predictions) -> LossTotals:
    """The totals of one part of a run."""
    rows, confusions = _add_up_rows(part)
    ranges = None
    ranked = None
    if confusions is None:
        confusions, ranges = _add_up_labels(part)
    elif part.head.is_binary:
        ranges = _positive_range(part)
        ranked = _ranked_outcomes(part)

    soft_rows = 0
    label_entropy = 0.0
    if part.has_soft_labels:
        soft_rows = len(part)
        label_entropy = _label_entropy(part)

    finite = _finite_among(slice(0, len(part)), np.isfinite(part.losses))
    return LossTotals(
        finite=part.mean_of(part.losses, finite),
        rows=rows,
        confusions=confusions,
        column_ranges=ranges,
        ranked=ranked,
        signs=logit_signs(part),
        label_mass=part.label_mass,
        label_entropy=label_entropy,
        soft_rows=soft_rows,
        worst=find_worst(part, RowFilter()),
    )


def _add_up_rows(part: Predictions) -> _Block:
    classes = max(len(part.classes), 1)  # rows without labels are summed as one class
    details, hits = _what_scores_say(part)
    clipped = part.clipped_losses()
    keys = None if part.head.is_multilabel else confusion_keys(part)

    def add_up(rows: slice) -> _Block:
        losses = part.losses[rows]
        weights = part.weights[rows].copy()  # an unweighted run's are a broadcast 1
        confidence = details.confidence[rows]
        weighted_hits = weights * hits[rows]
        is_finite = np.isfinite(losses)
        is_infinite = ~is_finite & (weights > 0)
        finite = _finite_among(rows, is_finite)

        totals = RowTotals(
            grid=LossGrid.of(part.losses[finite], hits[finite] < 1, part.weights[finite]),
            infinite_rows=int(np.count_nonzero(is_infinite)),
            infinite_examples=Examples.of(part.rows[rows][is_infinite]),
            confidence_range=Extent.of(confidence),
            at_softmax_cap=count_at_cap(confidence, classes),
            clipped_loss=dot(weights, clipped[rows]),
            hits=float(weighted_hits.sum()),
            brier=dot(weights, details.brier[rows]),
            own_entropy=dot(weights, details.entropy[rows]),
        )
        if keys is None:
            return _Block(totals, None)
        confusions = Confusions.of(
            classes,
            keys[rows],
            weight=weights,
            loss=weights * np.where(is_finite, losses, 0),
            hits=weighted_hits,
            infinite_rows=is_infinite,
        )
        return _Block(totals, confusions)

    return merged(map_blocks(add_up, len(part), 1))


def _what_scores_say(part: Predictions) -> tuple[Details, Array]:
    """Each row's details, and how right it is. Without scores, every such figure is NaN."""
    if part.head.has_scores:
        return part.details, _agreement(part)
    unknown = np.broadcast_to(np.nan, len(part))
    return Details(part.labels, confidence=unknown, brier=unknown, entropy=unknown), unknown


def _agreement(part: Predictions) -> Array:
    """How right each row is, from 0 to 1. A soft label is taken for its top class."""
    if part.head.is_multilabel or not part.has_soft_labels:
        return part.hits
    return np.asarray(part.hits >= part.labels.max(axis=1) - _TIED_SHARES)


def _finite_among(rows: slice, is_finite: Array) -> Array | slice:
    """The indices of a block's finite losses: if that is all, a slice, which spares copies."""
    if is_finite.all():
        return rows
    return np.asarray(rows.start + np.flatnonzero(is_finite))


def _add_up_labels(part: Predictions) -> _LabelTotals:
    scores = part.scores
    labels = np.arange(scores.width)
    each_with_itself = labels * scores.width + labels

    def add_up(rows: slice) -> _LabelTotals:
        truth = long_side_first(part.labels[rows])
        weights = part.weights[rows].copy()  # an unweighted run's are a broadcast 1
        p = long_side_first(scores.probabilities(rows))
        losses = cell_losses(long_side_first(scores.given(rows)), truth, scores.kind, sigmoids=True)
        is_infinite = np.isinf(losses)
        losses[is_infinite] = 0
        said = p > THRESHOLD
        is_present = truth > THRESHOLD
        confusions = Confusions(
            classes=scores.width,
            keys=each_with_itself,
            rows=is_present.sum(axis=0),
            weight=np.full(scores.width, weights.sum()),
            loss=column_sums(weights, losses),
            hits=column_sums(weights, (said == is_present).astype(float)),
            infinite_rows=(is_infinite & (weights > 0)[:, None]).sum(axis=0),
        )
        return _LabelTotals(confusions, ColumnRanges.of(p))

    return scores.total(add_up)


def _positive_range(part: Predictions) -> ColumnRanges:
    """The range of a binary run's positive class, without another pass over the scores."""
    details = part.details
    says_positive = details.predicted == part.head.positive
    p = np.where(says_positive, details.confidence, 1 - details.confidence)
    return ColumnRanges.of(p[:, None])


def _ranked_outcomes(part: Predictions) -> RankedOutcomes:
    def log_odds(rows: slice) -> Array:
        z = part.scores.logits(rows)
        return z[:, 0] if part.head.one_column else z[:, 1] - z[:, 0]

    logits = np.concatenate(list(part.scores.map(log_odds)))
    return RankedOutcomes(logits, part.label_share(1), part.weights)


def _label_entropy(part: Predictions) -> float:
    def add_up(rows: slice) -> float:
        shares = part.labels[rows]
        if part.head.is_multilabel:
            entropies = coin_entropy(shares).mean(axis=1)
        else:
            entropies = row_sums(weigh(shares, surprise(shares)))
        return dot(part.weights[rows], entropies)

    return merged(map_blocks(add_up, *part.labels.shape))
