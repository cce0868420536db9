"""Confident scores that have nothing to do with the labels, as when rows are in another order."""

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.checks.loss.ranking import Ranking
from diagnostics.maths.noise import mix_error
from diagnostics.maths.ranks import CHANCE_AUC
from diagnostics.runs.sample import sample_of

ROWS_MISALIGNED = FindingKind(
    "rows-misaligned", "fail", "The scores are unrelated to the labels", breaks_pipeline=True
)
_LEAST_ROWS = 40  # in fewer, a useful model is hard to tell from chance
_LEAST_CLAIM = 0.7  # an AUC: a model that claims less may just have found nothing to learn
_MOST_OF_CLAIM = 0.6  # of its lead over chance: the rows must rule out that so much is real

# The share of rows by which the predicted mix of classes may differ from the labels'.
_MIX_TOLERANCE = 0.12
_MIX_ERRORS = 0.6  # noise in both mixes adds about this many of their summed standard errors

# Balanced class weights are 1 / π. Trees carry only a part of them over to new rows.
_WEIGHT_POWERS = (1.0, 0.5)
_TINY = 1e-12


def rows_misaligned(evidence: Evidence) -> Finding | None:
    """A confident model that predicts the right mix of classes, and ranks no better than chance."""
    ranking = evidence.ranking
    if ranking is None or evidence.run.census.rows < _LEAST_ROWS:
        return None
    is_at_chance = not (ranking.beats_chance or ranking.is_reversed)
    claimed_lead = ranking.claimed - CHANCE_AUC
    is_refuted = ranking.at_most - CHANCE_AUC < _MOST_OF_CLAIM * claimed_lead
    is_sure = ranking.claimed > _LEAST_CLAIM
    if not (is_at_chance and is_sure and is_refuted):
        return None
    if _keeps_the_mix(evidence, ranking):
        other_cause = "memorised noise"
    elif _keeps_a_weighted_mix(evidence, ranking):  # an untrained network's mix may be as even
        other_cause = "memorised noise or is untrained"
    else:
        return None
    return ROWS_MISALIGNED.found(
        f"By its own probabilities the model should have an AUC of {ranking.claimed:.2f}. It has "
        f"{ranking.auc:.2f}, and chance gives 0.5. Either the labels belong to other rows, or the "
        f"model {other_cause}.",
        "To decide, export the training rows in the same way. If those are at chance too, look "
        "for a shuffled data loader, or a sort or join between predicting and saving.",
    )


def _keeps_the_mix(evidence: Evidence, ranking: Ranking) -> bool:
    """Shuffled rows keep the mix of classes. An untrained network favours some at random."""
    gaps = ranking.observed - ranking.predicted
    if evidence.run.head.is_multiclass:
        misplaced_share = gaps.clip(0).sum()
        shares = ranking.observed
    else:  # each sigmoid has a mix of its own
        misplaced_share = abs(gaps).mean()
        shares = ranking.observed.mean(keepdims=True)
    rows = sample_of(evidence.run).census
    allowed = _MIX_TOLERANCE + _MIX_ERRORS * mix_error(shares, rows.groups or rows.rows)
    return bool(misplaced_share < allowed)


def _keeps_a_weighted_mix(evidence: Evidence, ranking: Ranking) -> bool:
    """A model that was trained with class weights predicts the right mix once they are undone."""
    run = evidence.run
    if run.may_be_text:
        return False  # no one weights tokens
    sample = sample_of(run)
    p = sample.scores.probabilities_of(ranking.classes)
    shares = ranking.observed
    if not run.head.is_multiclass:  # each sigmoid has two classes of its own
        p = np.stack([1 - p, p], axis=-1)
        shares = np.stack([1 - shares, shares], axis=-1).clip(_TINY)

    for power in _WEIGHT_POWERS:
        undone = p * shares**power
        undone /= undone.sum(axis=-1, keepdims=True).clip(_TINY)
        # Each class counts alike here. Else any model would fit that now predicts the commonest.
        mix = np.average(undone, axis=0, weights=sample.weights) / shares
        mix /= mix.sum(axis=-1, keepdims=True).clip(_TINY)
        misplaced_share = (mix - 1 / mix.shape[-1]).clip(0).sum(axis=-1).mean()
        if misplaced_share < _MIX_TOLERANCE:
            return True
    return False
