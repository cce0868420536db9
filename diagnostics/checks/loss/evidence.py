"""A run's totals as the figures that the rules and the headline judge."""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.findings import amount
from diagnostics.checks.loss.ranking import Ranking, ranking_of
from diagnostics.checks.loss.totals import LossTotals
from diagnostics.maths.information import Unit, coin_entropy, surprise, weigh
from diagnostics.runs.run import Run

ENOUGH_ROWS = 20  # in fewer, a pattern may well be chance
NO_ENTROPY = 1e-12  # a prior's loss below this is rounding error: all labels are alike
_MOST_UNSEEN_SHARE = 0.1  # of the prior's loss: a headline would be off by as much
_FAR_ERRORS = 2  # standard errors
_MOST_CLASSES = 2**18  # where their number is unknown: about the largest vocabularies in use


@dataclass(frozen=True)
class Evidence:
    """A run with its totals. Every loss here is in nats, and `unit` is only for sentences.

    A figure is NaN if it needs scores or labels that the run lacks.
    """

    run: Run
    totals: LossTotals
    unit: Unit

    def amount(self, nats: float) -> str:
        """A loss as it stands in a sentence, with its unit."""
        return amount(nats, self.unit)

    @property
    def loss(self) -> float:
        """The mean loss, which one infinite row makes infinite."""
        if self.totals.rows.infinite_rows:
            return math.inf
        return self.totals.finite.value

    @property
    def clipped_loss(self) -> float:
        """The mean loss with no probability below 2.2e-16."""
        return self.totals.rows.clipped_loss / self.run.census.weight

    @property
    def own_entropy(self) -> float:
        """The mean loss that the model would have if its probabilities were right."""
        return self.totals.rows.own_entropy / self.run.census.weight

    @property
    def is_far_below_prior(self) -> bool:
        """Whether the loss alone shows that the scores go with the labels."""
        finite = self.totals.finite
        return self.clipped_loss + finite.margin(_FAR_ERRORS) < self.prior_loss

    @property
    def ranking(self) -> Ranking | None:
        """How well the scores rank the rows. That takes a pass, so it is only asked in doubt."""
        if self.is_far_below_prior:
            return None
        return ranking_of(self.run)

    @property
    def ranks_above_chance(self) -> bool:
        """Whether higher scores clearly go with the labels."""
        if self.is_far_below_prior:
            return True
        return self.ranking is not None and self.ranking.beats_chance

    @property
    def accuracy(self) -> float:
        """The weighted share of rows that are right or, for multilabel, of labels."""
        return self.totals.rows.hits / self.run.census.weight

    @property
    def uniform_loss(self) -> float:
        """The loss of giving every outcome the same probability."""
        if not self.run.head.has_scores:  # the classes that did not occur are unknown
            return math.nan
        if self.run.head.is_multilabel:
            return math.log(2)
        return math.log(len(self.run.classes))

    @property
    def prior_loss(self) -> float:
        """The loss of always predicting the labels' frequencies."""
        if not self.run.head.has_labels:
            return math.nan
        shares = np.clip(self.totals.label_mass / self.run.census.weight, 0, 1)
        if self.run.head.is_multilabel:
            return float(coin_entropy(shares).mean())
        return float(weigh(shares, surprise(shares)).sum())

    @property
    def shows_prior(self) -> bool:
        """False where classes so outnumber the rows that the labels' frequencies are no prior."""
        if not self.run.head.has_scores:
            return self.run.head.has_labels and not self.has_unseen_classes
        has_more_classes = len(self.run.classes) > self.run.census.rows
        return not (has_more_classes and self.has_unseen_classes)

    @property
    def has_unseen_classes(self) -> bool:
        """Whether classes that did not occur may add much to the prior's loss."""
        return self.unseen_entropy > _MOST_UNSEEN_SHARE * self.prior_loss

    @property
    def d2(self) -> float | None:
        """The share of the prior's loss that the model removes, if that is known and not 0."""
        if self.prior_loss <= NO_ENTROPY or not self.shows_prior:
            return None
        return 1 - self.loss / self.prior_loss

    @property
    def unseen_entropy(self) -> float:
        """What the prior's loss may lack, where rows are few for the number of classes.

        The share of rows whose class occurs just once estimates the share of classes not yet seen
        (Good and Turing). That share could be spread over all classes.
        """
        if self.run.head.is_multilabel:
            return 0.0
        confusions = self.totals.confusions
        class_rows = confusions.by_label(confusions.rows)
        share_seen_once = np.count_nonzero(class_rows == 1) / class_rows.sum()
        seen_classes = np.count_nonzero(class_rows)
        classes = len(self.run.classes)
        if not self.run.head.has_scores:
            classes = max(classes, _MOST_CLASSES)
        return float(share_seen_once * np.log(classes / seen_classes))
