"""All that the variants need from the rows, as sums that merge. Losses are in nats."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from diagnostics.checks.loss.logged.formulas import formula_sums, sums_of_losses
from diagnostics.checks.loss.logged.outcomes import Outcomes, outcomes_of, surprises_of
from diagnostics.checks.loss.logged.rounding import Rounding, rounding_of, rounding_of_losses
from diagnostics.checks.variants import USUAL_BATCH_SIZES
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import weigh
from diagnostics.maths.scores import CLIPPED_LOSS
from diagnostics.maths.sums import Tally
from diagnostics.runs.classes import numbered
from diagnostics.runs.labels import IGNORED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_BLOCK_CELLS = 2**17  # a block takes a dozen temporaries, which should stay in the cache
_USUAL_PAD_IDS = (0, 1, 2, -1)  # of BERT and T5, RoBERTa, Llama, and GPT-2's last token


@dataclass(frozen=True)
class LastLosses:
    """The losses of the last rows, enough to hold a last batch of any usual size."""

    losses: Array

    def __add__(self, other: "LastLosses") -> "LastLosses":
        both = np.concatenate([self.losses, other.losses])
        return LastLosses(both[-max(USUAL_BATCH_SIZES) :])


class ScoreTotals(NamedTuple):
    """Weighted sums that take the scores. The arrays have shape (softmaxes, classes)."""

    formulas: "pd.Series[float]"  # by name
    class_loss: Array
    class_weight: Array
    rounding: Rounding


class PaddingTotals(NamedTuple):
    """The ignored rows, and their summed loss if their label were each of the `pad_classes`."""

    rows: int
    losses: Array


@dataclass(frozen=True)
class VariantTotals:
    """If the loss is infinite, all sums but the formulas' are clipped as scikit-learn does it."""

    scores: ScoreTotals
    summed: float  # with the rows' weights
    unweighted: float  # without them
    last: LastLosses
    by_group: Tally | None  # the summed loss, and the weight
    padding: PaddingTotals | None


def variant_totals(part: Predictions, is_infinite: bool) -> VariantTotals:
    """The totals of one part of a run. `is_infinite` says whether the whole run's loss is."""
    losses = part.clipped_losses() if is_infinite else part.bounded_losses()
    cap = CLIPPED_LOSS if is_infinite else np.inf
    by_group = None
    if part.groups is not None:
        by_group = Tally.of(part.groups, part.weights * losses, part.weights)
    if part.head.has_scores:
        scores = part.scores.total(lambda rows: _score_totals(part, rows, cap), _BLOCK_CELLS)
    else:
        scores = _totals_without_scores(part, losses)
    return VariantTotals(
        scores=scores,
        summed=dot(part.weights, losses),
        unweighted=float(losses.sum()),
        last=LastLosses(losses[-max(USUAL_BATCH_SIZES) :].copy()),
        by_group=by_group,
        padding=_padding_totals(part),
    )


def _score_totals(part: Predictions, rows: slice, cap: float) -> ScoreTotals:
    head = part.head
    outcomes = outcomes_of(part, rows)
    given = part.scores.given(rows).astype(np.float64)
    softmaxes = head.width if head.is_multilabel else 1
    own = np.minimum(outcomes.at_labels(outcomes.surprises), cap)
    return ScoreTotals(
        formulas=pd.Series(formula_sums(outcomes, head, given)),
        class_loss=_by_class(outcomes, weigh(outcomes.shares, own), softmaxes),
        class_weight=_by_class(outcomes, outcomes.shares, softmaxes),
        rounding=rounding_of(outcomes, head.kind, given),
    )


def _totals_without_scores(part: Predictions, bounded: Array) -> ScoreTotals:
    """Rows without labels are summed as one class."""
    classes = len(part.classes)
    weights = np.ascontiguousarray(part.weights)
    return ScoreTotals(
        formulas=pd.Series(sums_of_losses(part.losses, weights)),
        class_loss=np.bincount(part.labels, weights * bounded, classes)[None],
        class_weight=np.bincount(part.labels, weights, classes)[None],
        rounding=rounding_of_losses(part.losses, weights),
    )


def _by_class(outcomes: Outcomes, values: Array, softmaxes: int) -> Array:
    """Weighted sums of values of shape (rows, listed), in the shape (softmaxes, classes)."""
    rows, classes = outcomes.p.shape
    softmax_of_row = np.arange(rows) % softmaxes
    slots = softmax_of_row[:, None] * classes + outcomes.classes
    weighted = weigh(outcomes.weights[:, None], values)
    sums = np.bincount(slots.ravel(), weighted.ravel(), softmaxes * classes)
    return sums.reshape(softmaxes, classes)


def pad_classes(run: Run) -> list[int]:
    """The classes that may stand for padding: the ignored label if it is one, or usual ids."""
    ignored = run.origin.ignore_label
    labels = run.classes if run.head.vocabulary is None else numbered(len(run.classes))
    if ignored is not None and ignored in labels:
        return [labels.index(ignored)]
    return sorted({index % len(run.classes) for index in _USUAL_PAD_IDS})


def _padding_totals(part: Predictions) -> PaddingTotals | None:
    kept = part.scores.kept
    if kept is None or not part.census.ignored:
        return None
    if part.head.is_multilabel or not part.head.has_scores:
        return None
    is_skipped = np.ones(len(kept) + len(part.skipped_rows), bool)
    is_skipped[kept] = False
    ignored = np.flatnonzero(is_skipped)[part.skipped_status == IGNORED]
    scores = replace(part.scores, kept=ignored)
    classes = pad_classes(part)
    losses = scores.total(lambda rows: surprises_of(scores, rows)[:, classes].sum(axis=0))
    return PaddingTotals(len(ignored), losses)
