"""How many labels are wrong, and on which rows the model doubts them most."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array, dot, ratio
from diagnostics.maths.sums import Tally
from diagnostics.maths.temperature import SoftmaxFit
from diagnostics.runs.predictions import Predictions

_FLIPS_EXPLAIN = 0.3  # of the confident disagreements, for the flip model to be believed
_COUNT_BY_PAIR = 0.05  # of the rows: with fewer suspects, a pair's own count is too noisy


@dataclass(frozen=True)
class Doubts:
    """The rows on which the model disagrees with the label, the strongest disagreement first.

    `label` and `suggested` index `names`.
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


def find_doubts(run: Predictions) -> Doubts:
    found = [_doubts_of_one_softmax(head) for head in run.softmaxes()]
    if len(found) == 1:
        return found[0]
    if any(doubts.by_flips for doubts in found):  # then a label's mere doubts would drown them
        found = [d if d.by_flips else replace(d, flagged=0, estimate=0.0) for d in found]

    def joined(column: Callable[[Doubts], Array]) -> Array:
        return np.concatenate([column(doubts) for doubts in found])

    offsets = np.repeat(2 * np.arange(len(found)), [len(doubts.label) for doubts in found])
    unflagged = joined(lambda d: np.arange(len(d.label)) >= d.flagged)
    order = np.lexsort((joined(lambda d: d.p_label), unflagged))
    return Doubts(
        names=[name for doubts in found for name in doubts.names],
        positions=joined(lambda d: d.positions)[order],
        label=(joined(lambda d: d.label) + offsets)[order],
        suggested=(joined(lambda d: d.suggested) + offsets)[order],
        p_label=joined(lambda d: d.p_label)[order],
        p_suggested=joined(lambda d: d.p_suggested)[order],
        flagged=sum(doubts.flagged for doubts in found),
        estimate=sum(doubts.estimate for doubts in found),
        by_flips=any(doubts.by_flips for doubts in found),
    )


def _doubts_of_one_softmax(run: Predictions) -> Doubts:
    labels, details = run.label_class, run.details
    fit = SoftmaxFit(run.scores, labels, run.weights)
    p_label = np.exp(-(run.losses if run.labels.ndim == 1 else fit.losses(1, None)))
    at = np.flatnonzero((details.predicted != labels) & (details.confidence > p_label + 1e-6))
    at = at[np.argsort(p_label[at] - details.confidence[at], kind="stable")]
    sure = _sure_rows(run, p_label)
    quota = sure[at] * len(run) / max(sure.sum(), 1)  # confident learning's count, row by row
    flagged = min(round(quota.sum()), len(at))
    wrong = _chances_of_a_flip(fit, len(run.classes)) if flagged else np.zeros(len(run))
    by_flips = bool(wrong.sum() >= max(_FLIPS_EXPLAIN * flagged, 1))
    if by_flips:  # as many as give the best expected F1
        found = np.cumsum(wrong[at])
        flagged = 1 + int(np.argmax(found / (np.arange(1, len(at) + 1) + wrong.sum())))
    elif flagged > _COUNT_BY_PAIR * len(run):
        chosen = _within_quota(
            labels[at] * np.intp(len(run.classes)) + details.predicted[at], quota
        )
        at, flagged = at[np.argsort(~chosen, kind="stable")], int(chosen.sum())
    columns = labels[at].astype(np.intp), details.predicted[at], p_label[at], details.confidence[at]
    return Doubts(list(run.classes), at, *columns, flagged, float(wrong.sum()), by_flips)


def _sure_rows(run: Predictions, p_label: Array) -> Array:
    """A row is sure of its top class if that reaches its mean over the rows labelled so."""
    sums, rows = (np.bincount(run.label_class, v, len(run.classes)) for v in (p_label, None))
    usual = np.nan_to_num(ratio(sums, rows), nan=0.9)
    return np.asarray(run.details.confidence >= usual[run.details.predicted] - 1e-9)


def _within_quota(pairs: Array, quota: Array) -> Array:
    """The first rows of each (label, suggested) pair, as many as the pair's rows are worth."""
    by_pair = pd.Series(quota).groupby(pairs)
    return np.asarray(by_pair.cumcount() < by_pair.transform("sum").round())


def _chances_of_a_flip(fit: SoftmaxFit, classes: int) -> Array:
    """For each row, the chance that its label was swapped at random.

    The true class is taken to follow the model's softmax at some temperature. That is set on
    evenly spaced rows, and the rate of swaps is then fitted on all.
    """
    from scipy.optimize import minimize_scalar

    def fitted(rows: SoftmaxFit, log_slope: float) -> tuple[float, float, Array]:
        losses = rows.losses(math.exp(log_slope), None).clip(0, 40)
        counts, summed = Tally.of((np.sqrt(losses) * 300).astype(np.intp), None, losses).sums
        kept = np.exp(-summed / counts)
        found = minimize_scalar(
            lambda rate: (
                -dot(counts, np.log(rate * (1 - kept) / (classes - 1) + (1 - rate) * kept))
            ),
            bounds=(0, 0.49 if classes == 2 else 0.6),
            method="bounded",
            options={"xatol": 1e-6},
        )
        return float(found.fun), float(found.x), losses

    count = len(fit.labels)
    some = fit.take(np.arange(0, count, max(count // max(2**18 // classes, 5000), 1)))
    rough = minimize_scalar(
        lambda x: fitted(some, x)[0], bounds=(-3, 3), method="bounded", options={"xatol": 0.05}
    ).x
    _, rate, losses = fitted(fit, float(rough))
    kept = np.exp(-losses)
    swapped = rate * (1 - kept) / (classes - 1)
    return np.asarray(swapped / (swapped + (1 - rate) * kept))
