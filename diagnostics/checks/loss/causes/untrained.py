"""Outputs that look like a network's before its first step. That is a pointer, and no verdict."""

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import ENOUGH_ROWS, Evidence
from diagnostics.checks.loss.ranking import Ranking, ranking_of
from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import dot
from diagnostics.maths.ranks import CHANCE_AUC

LOOKS_UNTRAINED = FindingKind("looks-untrained", "note", "These may be the outputs of step 0")
_NEARLY_UNIFORM = 0.998  # its own entropy, as a share of a uniform guess's: a weak model has less
_AS_TIMID_AS_A_START = 0.98  # the same share, for one neuron's logits of about 0.3
_MOST_LUCK = 0.15  # in AUC: random features do follow the labels a little, one way or the other

# Training teaches the class frequencies first. That shows if they are this far from an even mix,
# and the mean prediction is nearer to them, by this factor in the squared distance.
_LEAST_IMBALANCE = 0.1
_NEAR_PRIOR = 0.4


def looks_untrained(evidence: Evidence, is_bad: bool) -> Finding | None:
    """Scores with no sign of training, which are all but uniform or have a loss that `is_bad`."""
    run = evidence.run
    is_no_network = evidence.totals.rows.infinite_rows or run.origin.has_margins
    if run.census.rows < ENOUGH_ROWS or is_no_network:
        return None
    is_nearly_uniform = evidence.own_entropy > _NEARLY_UNIFORM * evidence.uniform_loss
    if not (is_nearly_uniform or is_bad):
        return None
    if not may_rank_by_luck(evidence) and _shows_training(evidence):
        return None
    return LOOKS_UNTRAINED.found(
        "They were judged as a trained model's, but show no clear sign of training.",
        Message(
            "If the network is untrained, check its loss at init, or ask for the report with ",
            Option("trained", False),
            ".",
        ),
    )


def may_rank_by_luck(evidence: Evidence) -> bool:
    """With two classes, a random network's small logits may follow the labels well, either way."""
    is_timid = evidence.own_entropy > _AS_TIMID_AS_A_START * evidence.uniform_loss
    return evidence.run.head.is_binary and is_timid


def _shows_training(evidence: Evidence) -> bool:
    ranking = ranking_of(evidence.run)
    if ranking is None:
        return True
    follows_labels = abs(ranking.auc - CHANCE_AUC) > max(ranking.margin, _MOST_LUCK)
    return follows_labels or _knows_prior(evidence, ranking)


def _knows_prior(evidence: Evidence, ranking: Ranking) -> bool:
    even_share = 1 / len(evidence.run.classes) if evidence.run.head.is_multiclass else 0.5
    imbalance = ranking.observed - even_share
    if abs(imbalance).sum() < _LEAST_IMBALANCE:
        return False
    gaps = ranking.observed - ranking.predicted
    return dot(gaps, gaps) < _NEAR_PRIOR * dot(imbalance, imbalance)
