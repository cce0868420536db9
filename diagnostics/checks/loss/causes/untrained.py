"""Outputs that look like a network's before its first step. That is a pointer, and no verdict."""

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.errors import Message, Option

LOOKS_UNTRAINED = FindingKind("looks-untrained", "note", "These may be the outputs of step 0")
_NEARLY_UNIFORM = 0.99  # the model's own entropy, as a share of a uniform guess's
_MOST_LUCKY_AUC = 0.65  # random features do follow the labels a little, one way or the other

# Predicting the class frequencies is the first thing that training teaches. It shows where the
# labels are this far from an even mix, and the predictions are this much nearer to them.
_LEAST_IMBALANCE = 0.1
_LEARNED_SHARE = 0.75


def looks_untrained(evidence: Evidence) -> Finding | None:
    """For a loss that does not beat the prior: scores that show no sign of any training."""
    ranking = evidence.ranking
    if ranking is None or evidence.totals.rows.infinite_rows or evidence.run.origin.has_margins:
        return None
    even_share = 1 / len(evidence.run.classes) if evidence.run.head.is_multiclass else 0.5
    from_even = abs(ranking.observed - even_share).sum()
    from_predicted = abs(ranking.observed - ranking.predicted).sum()
    knows_prior = from_even > _LEAST_IMBALANCE and from_predicted < (1 - _LEARNED_SHARE) * from_even

    is_nearly_uniform = evidence.own_entropy > _NEARLY_UNIFORM * evidence.uniform_loss
    ranks_well = ranking.beats_chance and ranking.auc > _MOST_LUCKY_AUC
    if knows_prior or (ranks_well and not is_nearly_uniform):
        return None
    return LOOKS_UNTRAINED.found(
        "They were judged as a trained model's, but show no clear sign of training.",
        Message(
            "If the network is untrained, check its loss at init, or ask for the report with ",
            Option("trained", False),
            ".",
        ),
    )
