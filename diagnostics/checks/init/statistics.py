"""The statistics by which an untrained softmax is judged. docs/methods.md defines them."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from diagnostics.checks.init.label_link import LabelLink, label_link
from diagnostics.checks.init.shared_labels import independent_labels
from diagnostics.checks.init.totals import SoftmaxTotals
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.chance_kl import chance_kl, shows_frequencies
from diagnostics.maths.information import Unit, per_nat, surprise, weigh
from diagnostics.maths.links import log_sum_exp
from diagnostics.text import number

# No class may be ruled out. One that is unseen counts as half a row, but all such classes together
# get a tenth of the probability at most.
_UNSEEN_ROWS = 0.5
_MOST_UNSEEN_SHARE = 0.1
_LEAST_MASKED_GAP = 30  # `Scores.logits` puts a masked class 36 below each row's top
_MOST_MASKED_GAP = 37


@dataclass(frozen=True)
class Split:
    """Four terms that add up to the loss, with infinite losses clipped. They are not causes."""

    prior: float  # the entropy of the class frequencies
    mismatch: float  # the KL divergence of the mean logits' softmax from those frequencies
    spread: float  # the cost of logits that vary between rows
    alignment: float  # negative if they vary towards the labels

    def starting_at(self, start: float) -> "Split":
        """The same loss with another first term. The second makes up the difference."""
        return replace(self, prior=start, mismatch=self.prior + self.mismatch - start)

    def scaled(self, factor: float) -> "Split":
        """The split in another unit."""
        return Split(*(term * factor for term in astuple(self)))


@dataclass(frozen=True, kw_only=True)
class SoftmaxStatistics:
    """What is known of one softmax. Losses are in nats."""

    rows: float  # independent ones, which allows for weights and groups
    ungrouped_rows: float  # which allows for weights alone
    shares: Array  # (classes,): the batch's class frequencies
    shows_prior: bool  # whether they can stand for those of the data
    mean_logits: Array  # (classes,)
    loss: float  # with infinite losses clipped
    split: Split
    logit_std: float  # σ: the standard deviation of a row's logits
    row_std: float  # σx: the part of it that changes from row to row
    link: LabelLink
    real_mismatch: float  # KL*: beyond what labels drawn from the mean output would show
    excess: float  # X: what the size of the logits costs, leaving out a prior bias
    is_imbalanced: bool  # beyond what chance makes of equally likely classes

    @property
    def classes(self) -> int:
        """The number of classes: 2 for a single neuron."""
        return len(self.shares)

    @property
    def calls_for_prior_bias(self) -> bool:
        """Whether the batch shows that the classes are imbalanced, and by how much."""
        return self.shows_prior and self.is_imbalanced

    @property
    def sound_output(self) -> Array:
        """The mean probabilities that a bias should give: the prior, or else a uniform guess."""
        if not self.calls_for_prior_bias:
            return np.full(self.classes, 1 / self.classes)
        unseen_share = min(_UNSEEN_ROWS / self.rows, _MOST_UNSEEN_SHARE / self.classes)
        return np.where(self.shares > 0, self.shares, unseen_share)

    @property
    def sound_loss(self) -> float:
        """The loss of that output."""
        return self.split.prior if self.calls_for_prior_bias else math.log(self.classes)


def softmax_statistics(totals: SoftmaxTotals) -> SoftmaxStatistics:
    """The statistics of one softmax, from its sums over the whole run."""
    scatter = totals.scatter
    mean_logits = scatter.mean
    loss = totals.loss.value
    rows = independent_labels(totals.labels_by_group, totals.loss.effective_rows)
    shares = totals.label_mass / scatter.weight

    # A row's loss is its log-sum-exp less its true logit, so their means need no exponentials.
    true_logit = totals.true_logit / scatter.weight
    mean_of_lse = loss + true_logit
    lse_of_mean = float(log_sum_exp(mean_logits[None])[0])
    true_logit_if_unlinked = dot(shares, mean_logits)
    prior = float(weigh(shares, surprise(shares)).sum())
    split = Split(
        prior=prior,
        mismatch=lse_of_mean - true_logit_if_unlinked - prior,
        spread=mean_of_lse - lse_of_mean,
        alignment=true_logit_if_unlinked - true_logit,
    )

    mean_output = np.exp(mean_logits - lse_of_mean)
    real_mismatch = max(0, split.mismatch - chance_kl(mean_output, rows))
    open_logits = mean_logits[~_masked_classes(mean_logits, shares)]
    # Both equal logits and a prior bias are sound starts, so the nearer of the two counts.
    above_uniform = mean_of_lse - float(open_logits.mean()) - math.log(len(open_logits))
    above_prior = real_mismatch + split.spread
    return SoftmaxStatistics(
        rows=rows,
        ungrouped_rows=totals.loss.effective_rows,
        shares=shares,
        shows_prior=shows_frequencies(shares, rows),
        mean_logits=mean_logits,
        loss=loss,
        split=split,
        logit_std=math.sqrt(scatter.variance + open_logits.var()),
        row_std=math.sqrt(scatter.variance),
        link=label_link(totals.link, rows, scatter.weight),
        real_mismatch=real_mismatch,
        excess=min(above_uniform, above_prior),
        is_imbalanced=is_imbalanced(prior, len(shares), rows),
    )


def _masked_classes(mean_logits: Array, shares: Array) -> Array:
    """Which outputs are ruled out in every row, as the padding of a vocabulary is."""
    gaps = mean_logits.max() - mean_logits
    return np.asarray((shares == 0) & (gaps > _LEAST_MASKED_GAP) & (gaps < _MOST_MASKED_GAP))


def is_imbalanced(prior: float, classes: int, rows: float) -> bool:
    """Whether labels of this entropy are further from even than so many rows are by chance."""
    kl_from_even = math.log(classes) - prior
    return kl_from_even > chance_kl(np.array([1 / classes]), rows, copies=classes)


def mean_split(softmaxes: Sequence[SoftmaxStatistics]) -> Split:
    """The split of the mean loss of these softmaxes."""
    terms = np.array([astuple(softmax.split) for softmax in softmaxes])
    return Split(*terms.mean(axis=0).tolist())


def loss_text(nats: float, unit: Unit) -> str:
    """A loss as a finding quotes it, such as "0.350 nats"."""
    return f"{number(nats * per_nat(unit), 3)} {unit}"
