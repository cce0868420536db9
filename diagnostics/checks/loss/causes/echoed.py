"""Labels that are the model's own predictions: they agree with it even where it is torn."""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array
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
_MOST_LOG_ODDS = 40.0  # stands for a probability of exactly 0 or 1


class _Sides(NamedTuple):
    """The range of the log odds of class 1, among the rows of each class."""

    negative: Extent
    positive: Extent


def labels_are_predictions(evidence: Evidence) -> Finding | None:
    """The extra passes are only made for a run whose mistakes, if any, all go one way."""
    run = evidence.run
    if evidence.totals.soft_rows:
        return None
    confusions = evidence.totals.confusions
    kinds_of_mistake = np.count_nonzero(~np.isclose(confusions.hits, confusions.weight, 1e-12, 0))
    if kinds_of_mistake == 0:
        close_calls = _close_calls(run)
        rule = "is the class that the model prefers"
    elif kinds_of_mistake == 1 and run.head.is_binary:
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


@remembered
def _close_calls(run: Run) -> int:
    usual = run.add_up(_summed_margins) / run.census.rows
    return run.add_up(_count_margins_below, _CLOSE * usual)


def _margins(part: Predictions) -> Array:
    """How far the preferred class is ahead of the next, as a share of both: (rows, softmaxes)."""

    def of_block(rows: slice) -> Array:
        p = part.scores.probabilities(rows)
        if part.head.sigmoids:
            return np.asarray(2 * abs(p - THRESHOLD))
        second, top = np.partition(p, -2, axis=1)[:, -2:].T
        return np.asarray((top - second) / (top + second))[:, None]

    return np.concatenate(list(part.scores.map(of_block)))


def _summed_margins(part: Predictions) -> float:
    return float(_margins(part).mean(axis=1).sum())


def _count_margins_below(part: Predictions, bar: float) -> int:
    return int(np.count_nonzero(_margins(part) < bar))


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
    if negative.high < positive.low and np.isfinite(threshold):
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
    is_close = _margins_around(part, threshold) < bar
    return np.bincount(part.labels[is_close], minlength=2)
