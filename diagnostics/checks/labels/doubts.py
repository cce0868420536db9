"""On which rows the model doubts the label, and how many of those are worth a look.

If random flips explain the doubts, they say how many. Otherwise the count is that of confident
learning (Northcutt, Jiang and Chuang, 2021). Weights are not used.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diagnostics.checks.labels.flips import chances_of_a_flip
from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.temperature import SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

_LEAST_MARGIN = 1e-6  # a smaller lead over the label is a tie
_ROUNDING_ERROR = 1e-9
_SURE_OF_UNSEEN_CLASS = 0.9  # for a class that no row is labelled as, and so has no usual level
_FLIPS_EXPLAIN = 0.3  # of the confident disagreements, for the flip model to be believed
_COUNT_BY_SWAP = 0.05  # of the rows: with fewer suspects, a swap's own count is too noisy


@dataclass(frozen=True, kw_only=True)
class Doubts:
    """The cases in which the model prefers another class to the label.

    Each array has an entry for each case: the `flagged` ones and then the others, both with the
    strongest disagreement first. `label` and `suggested` index `names`. `estimate` is the number
    of labels flipped at random, and `by_flips` says whether that is enough to explain the doubts.
    """

    names: list[str]
    positions: Array
    label: Array
    suggested: Array
    p_label: Array
    p_suggested: Array
    flagged: int
    estimate: float
    by_flips: bool


@remembered
def find_doubts(run: Predictions) -> Doubts:
    """The run's doubts. For multilabel, each label is judged alone, so a row may occur again."""
    by_softmax = [_doubts_of_one_softmax(softmax) for softmax in run.softmaxes()]
    if len(by_softmax) == 1:
        return by_softmax[0]
    if any(doubts.by_flips for doubts in by_softmax):
        # The other labels' mere doubts would drown the flips.
        by_softmax = [_flips_only(doubts) for doubts in by_softmax]
    return _joined(by_softmax)


def _flips_only(doubts: Doubts) -> Doubts:
    if doubts.by_flips:
        return doubts
    return replace(doubts, flagged=0, estimate=0.0)


def _joined(parts: Sequence[Doubts]) -> Doubts:
    """The doubts of several labels in one ranking."""
    names: list[str] = []
    labels = []
    suggestions = []
    is_unflagged = []
    for part in parts:
        labels.append(part.label + len(names))
        suggestions.append(part.suggested.astype(np.intp) + len(names))
        is_unflagged.append(np.arange(len(part.positions)) >= part.flagged)
        names += part.names

    p_label = np.concatenate([part.p_label for part in parts])
    order = np.lexsort((p_label, np.concatenate(is_unflagged)))
    return Doubts(
        names=names,
        positions=np.concatenate([part.positions for part in parts])[order],
        label=np.concatenate(labels)[order],
        suggested=np.concatenate(suggestions)[order],
        p_label=p_label[order],
        p_suggested=np.concatenate([part.p_suggested for part in parts])[order],
        flagged=sum(part.flagged for part in parts),
        estimate=sum(part.estimate for part in parts),
        by_flips=any(part.by_flips for part in parts),
    )


def _doubts_of_one_softmax(run: Predictions) -> Doubts:
    fit = SoftmaxFit(run.scores, run.label_class, run.weights)
    # A soft label's own loss is spread over the classes, so it is not that of its likeliest one.
    label_losses = run.losses if run.labels.ndim == 1 else fit.losses(slope=1)
    p_label = np.exp(-label_losses)
    positions = _disagreements(run, p_label)

    quota = _confident_quota(run, p_label, positions)
    flagged = min(round(quota.sum()), len(positions))
    flips = np.zeros(len(run))
    if flagged:
        flips = chances_of_a_flip(fit, len(run.classes))
    estimate = float(flips.sum())

    by_flips = estimate >= max(_FLIPS_EXPLAIN * flagged, 1)
    if by_flips:
        flagged = _count_with_best_f1(flips[positions], estimate)
    elif flagged > _COUNT_BY_SWAP * len(run):
        is_chosen = _within_quota_of_swap(run, positions, quota)
        positions = np.concatenate([positions[is_chosen], positions[~is_chosen]])
        flagged = int(is_chosen.sum())

    return Doubts(
        names=list(run.classes),
        positions=positions,
        label=run.label_class[positions].astype(np.intp),
        suggested=run.details.predicted[positions],
        p_label=p_label[positions],
        p_suggested=run.details.confidence[positions],
        flagged=flagged,
        estimate=estimate,
        by_flips=by_flips,
    )


def _disagreements(run: Predictions, p_label: Array) -> Array:
    """The positions of the rows on which another class leads, the widest margin first."""
    confidence = run.details.confidence
    prefers_another = run.details.predicted != run.label_class
    leads = confidence > p_label + _LEAST_MARGIN
    positions = np.flatnonzero(prefers_another & leads)
    margins = confidence[positions] - p_label[positions]
    return np.asarray(positions[np.argsort(-margins, kind="stable")])


def _confident_quota(run: Predictions, p_label: Array, positions: Array) -> Array:
    """How many wrong labels each of these rows stands for, by confident learning.

    A row is sure of its top class if that reaches its mean over the rows labelled so. The sure
    rows stand for all rows, and the others for none.
    """
    classes = len(run.classes)
    sums = np.bincount(run.label_class, p_label, minlength=classes)
    rows = np.bincount(run.label_class, minlength=classes)
    usual = np.nan_to_num(ratio(sums, rows), nan=_SURE_OF_UNSEEN_CLASS)
    is_sure = run.details.confidence >= usual[run.details.predicted] - _ROUNDING_ERROR
    rows_for_each = len(run) / max(is_sure.sum(), 1)
    return np.where(is_sure[positions], rows_for_each, 0.0)


def _count_with_best_f1(ranked_flips: Array, all_flips: float) -> int:
    """Where to cut the ranking for the best expected F1, from each row's chance of a flip."""
    found = np.cumsum(ranked_flips)
    counts = np.arange(1, len(ranked_flips) + 1)
    f1 = 2 * found / (counts + all_flips)
    return int(counts[f1.argmax()])


def _within_quota_of_swap(run: Predictions, positions: Array, quota: Array) -> Array:
    """Marks the first rows of each label and suggestion, as many as their quotas add up to."""
    labels = run.label_class[positions].astype(np.intp)
    swaps = labels * len(run.classes) + run.details.predicted[positions]
    by_swap = pd.Series(quota).groupby(swaps)
    return np.asarray(by_swap.cumcount() < by_swap.transform("sum").round())
