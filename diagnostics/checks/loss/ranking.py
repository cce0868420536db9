"""Do the scores go with the labels at all? Ranks tell, however badly the scores are calibrated."""

from dataclasses import dataclass

import numpy as np

from diagnostics.maths.arrays import Array, column_sums, row_dots
from diagnostics.maths.noise import standard_error
from diagnostics.maths.ranks import CHANCE_AUC, centred_ranks
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.runs.sample import sample_of

_RANK_VARIANCE = 1 / 12  # of ranks that are spread evenly over a range of 1
_CLEAR_ERRORS = 2.5  # chance passes it on one side once in 160 times
_NEAR_CHANCE = 0.02  # so small a lead is no use, however many rows bear it out
_LEAST_REVERSAL = 0.1  # pooled folds of a model that has learned nothing fall a little below chance


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The AUC of each class against the rest, averaged with the weights π(1 - π)."""

    auc: float
    margin: float  # by which chance may move it
    claimed: float  # what it would be if the probabilities were right
    classes: Array  # those that occur; of two, the positive one
    predicted: Array  # the mean probability of each
    observed: Array  # and its share of the labels

    @property
    def beats_chance(self) -> bool:
        """Whether higher scores clearly go with the labels."""
        return self.auc - CHANCE_AUC > max(self.margin, _NEAR_CHANCE)

    @property
    def is_reversed(self) -> bool:
        """Whether lower scores clearly do."""
        return CHANCE_AUC - self.auc > max(self.margin, _LEAST_REVERSAL)

    @property
    def at_most(self) -> float:
        """The highest AUC that these rows leave likely."""
        return self.auc + self.margin


@remembered
def ranking_of(run: Run) -> Ranking | None:
    """From a sample of the rows. It is None where their labels are all alike."""
    sample = sample_of(run)
    classes = _ranked_classes(sample)
    labels = sample.label_shares(slice(None), classes)
    p = sample.scores.probabilities_of(classes)
    shares = sample.weights / sample.census.weight
    observed = column_sums(shares, labels)
    predicted = column_sums(shares, p)
    if not (_spread(observed) > 0 and _spread(predicted) > 0):
        return None

    ranks = np.column_stack([centred_ranks(column, shares) for column in p.T])
    lead = sample.mean_of(row_dots(labels - observed, ranks) / _spread(observed))
    claimed_lead = sample.mean_of(row_dots(p - predicted, ranks) / _spread(predicted))
    # A few positive rows may happen to rank alike, and so seem to leave no room for chance.
    least_error = standard_error(_RANK_VARIANCE / _spread(observed), lead.effective_rows)
    return Ranking(
        auc=max(CHANCE_AUC + lead.value, 0.0),
        margin=max(lead.margin(_CLEAR_ERRORS), _CLEAR_ERRORS * least_error),
        claimed=CHANCE_AUC + claimed_lead.value,
        classes=classes,
        predicted=predicted,
        observed=observed,
    )


def _ranked_classes(sample: Predictions) -> Array:
    if sample.head.is_binary:  # the other class has the same AUC
        return np.array([1])
    return np.flatnonzero(sample.label_mass)


def _spread(shares: Array) -> float:
    return float((shares * (1 - shares)).clip(0).sum())
