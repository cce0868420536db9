"""The bare symptom: a loss that does not clearly beat always predicting the class frequencies."""

from dataclasses import replace

import numpy as np

from diagnostics.checks.findings import TOO_FEW_ROWS, Finding, FindingKind
from diagnostics.checks.loss.evidence import ENOUGH_ROWS, NO_ENTROPY, Evidence
from diagnostics.checks.loss.gain import gain_over_prior
from diagnostics.maths.noise import chance_gain
from diagnostics.text import counted

WORSE_THAN_PRIOR = FindingKind(
    "worse-than-prior", "fail", "Worse than the class frequencies", is_symptom=True
)
_LEAST_ROWS_FOR_WORSE = 10  # with fewer, the standard error is itself too unsure
_CLEAR_ERRORS = 2  # a gap to either side, in standard errors
_LEAST_EXCESS = 1.01  # a loss within this multiple of the prior's is level with it

NO_SKILL = FindingKind("no-skill", "warn", "No better than the class frequencies", is_symptom=True)
LEVEL_WITH_PRIOR = replace(NO_SKILL, code="level-with-prior")  # it has skill, and wastes it
_LEAST_ROWS_FOR_NO_SKILL = 40  # in fewer rows, a useful model may be unlucky
_NO_GAIN = 0.99  # a loss above this share of the prior's shows no gain, unless the test finds one
_USEFUL_AUC = 0.65  # below it, scores that may be chance leave nothing to calibrate or to slice

NO_BASELINE = FindingKind(
    "no-baseline", "note", "Nothing says what the loss should be", cannot_tell=True
)


def against_prior(evidence: Evidence, is_explained: bool) -> Finding | None:
    """A loss above the prior's, level with it, or too unsure to tell.

    If it `is_explained`, the cause says more than all but the first of these would.
    """
    if _fair_prior_loss(evidence) < NO_ENTROPY:
        return None if is_explained else all_labels_alike()
    if is_worse(evidence):
        if is_explained:
            return WORSE_THAN_PRIOR.found(comparison(evidence))
        return _symptom(WORSE_THAN_PRIOR, evidence)
    if is_explained:
        return None

    if beats_prior(evidence):
        return None
    if is_level(evidence):
        return _symptom(NO_SKILL, evidence)
    return too_few(evidence)


def all_labels_alike() -> Finding:
    """The frequencies of a single class cost nothing, so they are no baseline."""
    return NO_BASELINE.found("All labels are alike.", "Compare with another run.")


def is_level(evidence: Evidence) -> bool:
    """Whether rows enough show no gain over the prior."""
    finite = evidence.totals.finite
    has_rows_enough = finite.effective_rows >= _LEAST_ROWS_FOR_NO_SKILL
    return has_rows_enough and finite.value > _NO_GAIN * _fair_prior_loss(evidence)


def is_worse(evidence: Evidence) -> bool:
    """Whether the loss is above the prior's by more than chance and unseen classes explain."""
    finite = evidence.totals.finite
    prior = _fair_prior_loss(evidence)
    if finite.effective_rows < _LEAST_ROWS_FOR_WORSE or finite.value < _LEAST_EXCESS * prior:
        return False
    allowance = evidence.unseen_entropy + _flattery(evidence)
    return gain_over_prior(evidence.run).is_clearly_below(-allowance, _CLEAR_ERRORS)


def beats_prior(evidence: Evidence) -> bool:
    """Whether the loss is below the prior's by more than chance explains."""
    finite = evidence.totals.finite
    if finite.effective_rows < ENOUGH_ROWS:
        return False
    # Without scores, what unseen classes add is only an upper bound, which must earn no pass.
    allowance = evidence.unseen_entropy if evidence.run.head.has_scores else 0.0
    if finite.is_clearly_below(evidence.prior_loss + allowance, _CLEAR_ERRORS):
        return True  # this spares a streamed run the sharper test's pass
    return gain_over_prior(evidence.run).is_clearly_above(-allowance, _CLEAR_ERRORS)


def _symptom(kind: FindingKind, evidence: Evidence) -> Finding:
    """With what the order of the scores says: whether there is anything that calibration mends."""
    stated = comparison(evidence)
    ranking = evidence.ranking
    if ranking is None:
        return kind.found(stated, "Check the calibration.")
    auc = f"an AUC of {ranking.auc:.2f}"
    if ranking.beats_chance:
        if kind is NO_SKILL:
            kind = LEVEL_WITH_PRIOR
        return kind.found(
            f"{stated} Yet the scores rank the rows better than chance, with {auc}.",
            "The probabilities are off, and not the order: check the calibration.",
        )
    kind = replace(kind, breaks_pipeline=ranking.auc < _USEFUL_AUC)
    if ranking.is_reversed:
        return kind.found(
            f"{stated} The scores rank the rows the wrong way round, with {auc}.",
            "Check which class each score speaks for.",
        )
    return kind.found(
        f"{stated} The scores do not clearly rank the rows better than chance, with {auc}.",
        "Check that the model has learned from its inputs, and that scores and labels are in the "
        "same order of rows.",
    )


def too_few(evidence: Evidence) -> Finding | None:
    """The note on a gap to the prior that may be chance."""
    if evidence.totals.rows.infinite_rows:  # that loss is no better than any
        return None
    census = evidence.run.census
    some = counted(census.rows, "row")
    if census.groups is not None:
        some += f" in {counted(census.groups, 'group')}"
    return TOO_FEW_ROWS.found(
        f"With {some}, chance could explain the gap to the class frequencies.", "Score more rows."
    )


def _fair_prior_loss(evidence: Evidence) -> float:
    """The prior's loss in nats, with an allowance for the classes that did not occur."""
    return evidence.prior_loss + evidence.unseen_entropy


def _flattery(evidence: Evidence) -> float:
    """How much more the frequencies would cost on new rows than on those they were fitted to.

    The fit gains by chance on these rows, and loses as much again on others.
    """
    if evidence.run.head.is_multilabel:
        parameters = 1  # the loss is a mean over labels with one frequency each
    else:
        parameters = int(np.count_nonzero(evidence.totals.label_mass)) - 1
    return 2 * chance_gain(parameters, evidence.totals.finite.effective_rows)


def comparison(evidence: Evidence) -> str:
    """The loss and the prior's, in a sentence."""
    if not evidence.shows_prior:
        return (
            f"The loss is {evidence.amount(evidence.totals.finite.value)}. These few rows "
            "do not show the class frequencies, but predicting those would score at most about "
            f"{evidence.amount(_fair_prior_loss(evidence))}."
        )
    return (
        f"The loss is {evidence.amount(evidence.totals.finite.value)}, and always predicting "
        f"the class frequencies scores {evidence.amount(evidence.prior_loss)}."
    )
