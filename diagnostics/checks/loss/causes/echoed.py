"""Labels that are the model's own predictions: they agree with it even where it is torn."""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array, ratio
from diagnostics.maths.links import log_odds, sigmoid
from diagnostics.maths.sums import Extent
from diagnostics.runs.details import THRESHOLD
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import number

LABELS_ARE_PREDICTIONS = FindingKind(
    "labels-are-predictions", "fail", "The labels repeat the predictions", breaks_pipeline=True
)
# A model that really makes no mistake leaves a gap between its classes. So a close call is a row
# with under this share of the usual margin, which also spares a perfect but timid model.
_CLOSE = 0.25
_LEAST_CLOSE_CALLS = 12  # each is about a coin toss, so all come up right once in 1,000 runs
_LEAST_ON_EACH_SIDE = 3  # of a threshold that was fitted to the labels
_ROUNDING_ALLOWANCE = 1.05
_MOST_LOG_ODDS = 40.0  # stands for a probability of exactly 0 or 1


class _Sides(NamedTuple):
    """The range of the log odds of class 1, among the rows of each class."""

    negative: Extent
    positive: Extent


def labels_are_predictions(evidence: Evidence) -> Finding | None:
    """The extra passes are only made for a run that has no costly mistake, or all of one kind."""
    run = evidence.run
    if evidence.totals.soft_rows or not run.head.has_scores:
        return None
    if _has_no_costly_row(evidence) and not run.total(_count_mistakes):
        close_calls = _close_calls(run)
        rule = "is the class that the model prefers"
    elif run.head.is_binary and _mistakes_go_one_way(evidence):
        threshold = _separating_threshold(run)
        if threshold is None:
            return None
        close_calls = _close_calls_around(run, threshold)
        probability = float(sigmoid(np.array(threshold)))
        rule = f"is the model's score cut at {number(probability, 3)}"
    else:
        return None
    if close_calls < _LEAST_CLOSE_CALLS:
        return None
    return LABELS_ARE_PREDICTIONS.found(
        f"Every label {rule}, even in {close_calls:,} close calls, of which true labels would "
        "contradict about half. So the loss only says how sure the model is. Labels that follow "
        "an exact rule, which the model has learned, would look the same.",
        Message(
            "Check where this column came from. Name the true labels with ",
            Option("label"),
            ", or add them with ",
            Option("labels_file"),
            ".",
        ),
    )


def _has_no_costly_row(evidence: Evidence) -> bool:
    """The preferred class never costs more than a uniform guess, but for rounding."""
    rows = evidence.totals.rows
    most = _ROUNDING_ALLOWANCE * evidence.uniform_loss
    return not rows.infinite_rows and rows.grid.largest <= most


def _mistakes_go_one_way(evidence: Evidence) -> bool:
    confusions = evidence.totals.confusions
    are_mistakes = ~np.isclose(confusions.hits, confusions.weight, rtol=1e-12, atol=0)
    return bool(np.count_nonzero(are_mistakes) == 1)


@remembered
def _close_calls(run: Run) -> int:
    usual = run.add_up(_summed_margins) / run.census.rows
    return run.add_up(_count_margins_below, _CLOSE * usual)


def _margins(part: Predictions) -> Array:
    """How far the label is ahead of the best other class, as a share of both: (rows, softmaxes).

    A mistake is below 0. A tie, as rounding makes them, is 0, and says nothing either way.
    """

    def of_block(rows: slice) -> Array:
        p = part.scores.probabilities(rows)
        labels = part.labels[rows].reshape(len(p), -1)
        if part.head.sigmoids:
            return np.asarray(np.where(labels > 0, 2 * p - 1, 1 - 2 * p))
        if part.labels.ndim > 1:  # one-hot
            labels = labels.argmax(axis=1, keepdims=True)
        own = np.take_along_axis(p, labels, axis=1)
        is_other = np.arange(p.shape[1]) != labels
        other = p.max(axis=1, keepdims=True, where=is_other, initial=0)
        return ratio(own - other, own + other)

    return np.concatenate(list(part.scores.map(of_block)))


def _count_mistakes(part: Predictions) -> int:
    return int(np.count_nonzero(_margins(part) < 0))


def _summed_margins(part: Predictions) -> float:
    return float(_margins(part).mean(axis=1).sum())


def _count_margins_below(part: Predictions, bar: float) -> int:
    return int(np.count_nonzero(_are_close(_margins(part), bar)))


def _are_close(margins: Array, bar: float) -> Array:
    return (margins > 0) & (margins < bar)


def _log_odds(part: Predictions) -> Array:
    """Of class 1. Probabilities would crowd together near 0 and 1, and all look close."""
    details = part.details
    preferred = np.minimum(log_odds(details.confidence.astype(float)), _MOST_LOG_ODDS)
    return np.where(details.predicted == 1, preferred, -preferred)


def _sides(part: Predictions) -> _Sides:
    z = _log_odds(part)
    return _Sides(Extent.of(z[part.labels == 0]), Extent.of(z[part.labels == 1]))


def _separating_threshold(run: Run) -> float | None:
    """In log odds."""
    negative, positive = run.total(_sides)
    threshold = (negative.high + positive.low) / 2
    if negative.high <= positive.low and np.isfinite(threshold):
        return threshold
    return None


@remembered
def _close_calls_around(run: Run, threshold: float) -> int:
    usual = run.add_up(_summed_margins_around, threshold) / run.census.rows
    by_class = run.add_up(_count_close_to, threshold, _CLOSE * usual)
    if by_class.min() < _LEAST_ON_EACH_SIDE:
        return 0
    return int(by_class.sum())


def _margins_around(part: Predictions, threshold: float) -> Array:
    """As `_margins`, once the scores are shifted to bring the threshold to one half."""
    return np.asarray(2 * abs(sigmoid(_log_odds(part) - threshold) - THRESHOLD))


def _summed_margins_around(part: Predictions, threshold: float) -> float:
    return float(_margins_around(part, threshold).sum())


def _count_close_to(part: Predictions, threshold: float, bar: float) -> Array:
    is_close = _are_close(_margins_around(part, threshold), bar)
    return np.bincount(part.labels[is_close], minlength=2)
