"""Everything the loss check needs from the rows, as sums that merge."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from diagnostics.checks.activations import LogitSigns, logit_signs
from diagnostics.checks.loss.grid import LossGrid
from diagnostics.checks.rows import RowFilter, WorstRows, find_worst
from diagnostics.maths.arrays import Array, dot, row_sums
from diagnostics.maths.blocks import map_blocks
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import coin_entropy, surprise, weigh
from diagnostics.maths.losses import cell_losses
from diagnostics.maths.sums import Extent, Tally, merged
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Examples, Run


@dataclass(frozen=True)
class ColumnRanges:
    """The least and greatest probability of each sigmoid."""

    low: Array
    high: Array

    def __add__(self, other: "ColumnRanges") -> "ColumnRanges":
        return ColumnRanges(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


@dataclass(frozen=True)
class RowTotals:
    """Weighted sums, in nats."""

    finite: Mean
    infinite_rows: int
    infinite_examples: Examples
    clipped: float
    hits: float
    brier: float
    confidence: float
    confidence_range: Extent
    at_softmax_cap: int
    grid: LossGrid
    pairs: Tally | None


@dataclass(frozen=True)
class LossTotals:
    rows: RowTotals
    label_mass: Array
    label_entropy: float
    soft_rows: int
    signs: LogitSigns
    column_ranges: ColumnRanges | None
    by_label: Tally | None
    worst: WorstRows  # here, so that a streamed run is read once

    @property
    def pairs(self) -> Tally:
        """Keyed by label * classes + predicted: rows, weight, finite loss, hits, infinite rows.

        For multilabel there is one entry a label, and its rows are the positive ones.
        """
        return cast(Tally, self.by_label or self.rows.pairs)


def softmax_cap(classes: int) -> float:
    """The most that a softmax of probabilities can give one class."""
    return math.e / (math.e + classes - 1)


def prior_loss(run: Run, mass: Array) -> float:
    """The loss, in nats, of always predicting the labels' frequencies."""
    shares = np.clip(mass / run.census.weight, 0, 1)
    if run.head.task == "multilabel":
        return float(coin_entropy(shares).mean())
    return float(weigh(shares, surprise(shares)).sum())


def loss_totals(part: Predictions) -> LossTotals:
    multilabel = part.head.task == "multilabel"
    details, hits, clipped = part.details, part.hits, part.clipped_losses()
    classes = len(part.classes)
    keys = None if multilabel else part.label_class * classes + details.predicted

    def add_up(rows: slice) -> RowTotals:
        losses, weights, confidence = (
            part.losses[rows],
            part.weights[rows].copy(),
            details.confidence[rows],
        )
        right = weights * hits[rows]
        wrong = hits[rows] < (1 if multilabel else 0.5)
        finite = np.isfinite(losses)
        infinite = ~finite & (weights > 0)
        pick = slice(None) if finite.all() else finite
        costs = weights * np.where(finite, losses, 0)
        return RowTotals(
            finite=Mean.of(losses[pick], weights[pick]),
            infinite_rows=int(np.count_nonzero(infinite)),
            infinite_examples=Examples(tuple(part.rows[rows][infinite][:5].tolist())),
            clipped=dot(weights, clipped[rows]),
            hits=float(right.sum()),
            brier=dot(weights, details.brier[rows]),
            confidence=dot(weights, confidence),
            confidence_range=Extent.of(confidence),
            at_softmax_cap=int(np.count_nonzero(_near_cap(confidence, classes))),
            grid=LossGrid.of(losses[pick], wrong[pick], weights[pick]),
            pairs=None
            if keys is None
            else Tally.of(keys[rows], None, weights, costs, right, infinite),
        )

    by_label, ranges = _by_label(part) if multilabel else (None, None)
    soft = part.labels.dtype.kind == "f"
    return LossTotals(
        rows=merged(map_blocks(add_up, len(part), 1)),
        label_mass=part.label_mass,
        label_entropy=_label_entropy(part) if soft else 0.0,
        soft_rows=len(part) * soft,
        signs=logit_signs(part),
        column_ranges=ranges or _positive_range(part),
        by_label=by_label,
        worst=find_worst(part, RowFilter()),
    )


def _near_cap(confidence: Array, classes: int) -> Array:
    cap = softmax_cap(classes)
    return confidence > cap - 0.05 * (cap - 1 / classes)


def _label_entropy(part: Predictions) -> float:
    def block(rows: slice) -> float:
        shares = part.labels[rows]
        if part.head.task == "multilabel":
            return dot(part.weights[rows], coin_entropy(shares).mean(axis=1))
        return dot(part.weights[rows], row_sums(weigh(shares, surprise(shares))))

    return merged(map_blocks(block, *part.labels.shape))


def _positive_range(part: Predictions) -> ColumnRanges | None:
    if part.head.task != "binary":
        return None
    details = part.details
    p = np.where(
        details.predicted == part.head.positive, details.confidence, 1 - details.confidence
    )
    return ColumnRanges(p.min(keepdims=True), p.max(keepdims=True))


def _by_label(part: Predictions) -> tuple[Tally, ColumnRanges]:
    scores = part.scores

    def block(rows: slice) -> tuple[Array, ColumnRanges]:
        truth, weights, p = part.labels[rows], part.weights[rows], scores.probabilities(rows)
        losses = cell_losses(scores.given(rows), truth, scores.kind, True)
        infinite = np.isinf(losses)
        losses[infinite] = 0
        sums = [
            (truth > 0.5).sum(axis=0),
            np.full(scores.width, weights.sum()),
            np.einsum("i,ij->j", weights, losses),
            np.einsum("i,ij->j", weights, 1.0 - abs((p > 0.5) - truth)),
            infinite[weights > 0].sum(axis=0),
        ]
        return np.array(sums, float), ColumnRanges(p.min(axis=0), p.max(axis=0))

    sums, ranges = scores.total(block)
    return Tally(np.arange(scores.width) * (scores.width + 1), sums), ranges
