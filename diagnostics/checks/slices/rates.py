"""What happened on each row, beside what the model said would happen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.runs.details import THRESHOLD
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.text import quoted


class Rates(NamedTuple):
    """For each row, how far an event came true, from 0 to 1, and its predicted probability."""

    observed: Array
    predicted: Array


@dataclass(frozen=True)
class Event:
    """That a row has the class or label in `column` or, if `is_hit`, that the model is right.

    A hit is that of the top label, or for multilabel that of the one label in `column`.
    """

    column: int = 0
    is_hit: bool = False

    def name(self, run: Predictions) -> str:
        """The event in a few words, such as "class 'cat'"."""
        if run.head.is_multilabel:
            label = f"label {quoted(run.classes[self.column])}"
            return f"right on {label}" if self.is_hit else label
        if self.is_hit:
            return "top label right"
        return f"class {quoted(run.classes[self.column])}"

    def rates(self, run: Predictions) -> Rates:
        """Both have shape (rows,)."""
        if self.is_hit and not run.head.is_multilabel:
            return Rates(run.hits.astype(float), run.details.confidence)
        if run.head.is_multilabel:
            predicted = run.scores.one_sigmoid(self.column).probabilities_of(1)
        else:
            predicted = run.scores.probabilities_of(self.column)
        observed = run.label_share(self.column).astype(float)
        if not self.is_hit:
            return Rates(observed, predicted)
        says_yes = predicted > THRESHOLD
        hits = np.where(says_yes, observed, 1 - observed)
        return Rates(hits, np.maximum(predicted, 1 - predicted))


TOP_LABEL = Event(is_hit=True)


def usual_event(run: Predictions) -> Event:
    """The positive class of two, the top label of more, or the commonest label of a multilabel."""
    if run.head.is_multilabel:
        return Event(int(run.label_mass.argmax()))
    if run.head.is_binary:
        return Event(run.head.positive)
    return TOP_LABEL


def errors_of(run: Predictions) -> Array:
    """By how much each row is off: observed less predicted or, without scores, by its loss."""
    if not run.head.has_scores:
        losses = run.bounded_losses()
        return np.asarray(losses - run.mean_of(losses).value)
    observed, predicted = usual_event(run).rates(run)
    return np.asarray(observed - predicted)


@remembered
def independent_rows(run: Predictions) -> float:
    """How many independent, equally weighted rows the run is worth, by the model's errors."""
    if run.groups is None and not run.is_weighted:
        return len(run)
    return run.mean_of(errors_of(run)).effective_rows
