"""On which rows the model doubts the label, and how far down that ranking is worth a look.

The length of the list is that of confident learning (Northcutt, Jiang and Chuang, 2021). It is no
count of wrong labels: a model's blind spots look just like those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.labels.judge import knows_too_little, prior_correction
from diagnostics.maths.arrays import Array, descending, ratio
from diagnostics.maths.blocks import in_threads
from diagnostics.maths.temperature import SoftmaxFit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

_LEAST_MARGIN = 1e-6  # a smaller lead over the label is a tie
_ROUNDING_ERROR = 1e-9
_SURE_OF_UNSEEN_CLASS = 0.9  # for a class that no row is labelled as, and so has no usual level


@dataclass(frozen=True, kw_only=True)
class Doubts:
    """The cases in which the model prefers another class to the label.

    Each array has an entry for each case: the `flagged` ones and then the others, both with the
    widest `margin` first. `label` and `suggested` index `names`.
    """

    names: list[str]
    indices: Array
    label: Array
    suggested: Array
    p_label: Array
    p_suggested: Array
    margin: Array  # the suggestion's lead, after any correction of the prior
    flagged: int
    is_too_weak: bool  # if so, there are no cases
    corrects_prior: bool


@remembered
def find_doubts(run: Predictions) -> Doubts:
    """The run's doubts. For multilabel, each label is judged alone, so a row may occur again."""
    if run.weights.all():
        return _doubts(run)
    doubts = _doubts(run.ignoring(run.weights == 0))
    return replace(doubts, indices=np.flatnonzero(run.weights)[doubts.indices])


def _doubts(run: Predictions) -> Doubts:
    if not run.head.is_multilabel:
        return _doubts_of_one_softmax(run)
    labels = range(len(run.classes))
    return _joined(in_threads(lambda label: _doubts_of_one_softmax(run.one_label(label)), labels))


def _joined(parts: Sequence[Doubts]) -> Doubts:
    """The doubts of several labels in one ranking."""
    names: list[str] = []
    labels = []
    suggestions = []
    is_unflagged = []
    for part in parts:
        labels.append(part.label + len(names))
        suggestions.append(part.suggested.astype(np.intp) + len(names))
        is_unflagged.append(np.arange(len(part.indices)) >= part.flagged)
        names += part.names

    margin = np.concatenate([part.margin for part in parts])
    order = np.argsort(-margin, kind="stable")  # it only has to merge the parts' rankings
    order = order[np.argsort(np.concatenate(is_unflagged)[order], kind="stable")]
    return Doubts(
        names=names,
        indices=np.concatenate([part.indices for part in parts])[order],
        label=np.concatenate(labels)[order],
        suggested=np.concatenate(suggestions)[order],
        p_label=np.concatenate([part.p_label for part in parts])[order],
        p_suggested=np.concatenate([part.p_suggested for part in parts])[order],
        margin=margin[order],
        flagged=sum(part.flagged for part in parts),
        is_too_weak=all(part.is_too_weak for part in parts),
        corrects_prior=any(part.corrects_prior for part in parts),
    )


def _doubts_of_one_softmax(run: Predictions) -> Doubts:
    p_label = _label_probabilities(run)
    indices = np.flatnonzero(run.details.predicted != run.label_class)
    is_too_weak = indices.size > 0 and not run.is_text and knows_too_little(run)
    if is_too_weak:
        indices = indices[:0]
    factors = prior_correction(run) if indices.size and not run.is_text else None

    margins = _margins(run, indices, p_label, factors)
    order = descending(margins)
    order = order[margins[order] > _LEAST_MARGIN]
    indices = indices[order]
    return Doubts(
        names=list(run.classes),
        indices=indices,
        label=run.label_class[indices].astype(np.intp),
        suggested=run.details.predicted[indices],
        p_label=p_label[indices],
        p_suggested=run.details.confidence[indices],
        margin=margins[order],
        flagged=0 if run.is_text else _worth_a_look(run, p_label, indices),
        is_too_weak=is_too_weak,
        corrects_prior=factors is not None,
    )


def _label_probabilities(run: Predictions) -> Array:
    losses = run.losses
    if run.labels.ndim == 2:  # a soft label's own loss is not that of its likeliest class
        losses = SoftmaxFit(run.scores, run.label_class, run.weights).losses(slope=1)
    return np.asarray(np.exp(-losses))


def _margins(run: Predictions, indices: Array, p_label: Array, factors: Array | None) -> Array:
    """How far the top class leads the label. The `factors` share out what the two have anew."""
    own = p_label[indices]
    top = run.details.confidence[indices]
    if factors is None:
        return np.asarray(top - own)
    corrected_own = own * factors[run.label_class[indices]]
    corrected_top = top * factors[run.details.predicted[indices]]
    lead = (corrected_top - corrected_own) / (corrected_top + corrected_own)
    return np.asarray(lead * (top + own))


def _worth_a_look(run: Predictions, p_label: Array, indices: Array) -> int:
    """How many of the ranked `indices` to list.

    A row is sure of its top class if that reaches its mean over the rows labelled so. The list has
    as large a share of all rows as disagree among the sure ones.
    """
    classes = len(run.classes)
    labels = run.label_class
    sums = np.bincount(labels, p_label, minlength=classes)
    rows = np.bincount(labels, minlength=classes)
    usual = np.nan_to_num(ratio(sums, rows), nan=_SURE_OF_UNSEEN_CLASS)
    is_sure = run.details.confidence >= usual[run.details.predicted] - _ROUNDING_ERROR
    share = int(is_sure[indices].sum()) / max(int(np.count_nonzero(is_sure)), 1)
    return min(round(share * len(run)), len(indices))
