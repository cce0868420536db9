"""The bare symptom: a loss that does not beat always predicting the class frequencies."""

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.evidence import NO_ENTROPY, Evidence
from diagnostics.maths.inference import chance_gain

WORSE_THAN_PRIOR = FindingKind("worse-than-prior", "fail", "Worse than the class frequencies")
_LEAST_ROWS_FOR_WORSE = 10  # with fewer, the standard error is itself too unsure
_WORSE_ERRORS = 2  # the gap, in standard errors
_ROUNDING = 1e-3  # a model that predicts the frequencies, rounded, is not worse than they are

NO_SKILL = FindingKind("no-skill", "warn", "No better than the class frequencies")
_LEAST_ROWS_FOR_NO_SKILL = 40  # it has no test, and in fewer rows a useful model may be unlucky
_NO_GAIN = 0.99  # a loss above this share of the prior's is no gain worth having


def worse_than_prior(evidence: Evidence, is_explained: bool) -> Finding | None:
    """A loss clearly above the prior's. If it `is_explained`, the cause gives the advice."""
    finite = evidence.totals.rows.finite
    prior = _fair_prior_loss(evidence)
    if finite.effective_rows < _LEAST_ROWS_FOR_WORSE or prior < NO_ENTROPY:
        return None
    bar = prior * (1 + _ROUNDING) + _flattery(evidence)
    if not finite.is_clearly_above(bar, _WORSE_ERRORS):
        return None
    if is_explained:
        return WORSE_THAN_PRIOR.found(_comparison(evidence))
    return WORSE_THAN_PRIOR.found(
        _comparison(evidence),
        "If accuracy is fair, the probabilities are off: check the calibration. If the model is "
        "untrained, check the loss at init instead.",
    )


def no_skill(evidence: Evidence) -> Finding | None:
    """A loss that is hardly below the prior's, if at all."""
    finite = evidence.totals.rows.finite
    prior = _fair_prior_loss(evidence)
    if finite.effective_rows < _LEAST_ROWS_FOR_NO_SKILL or prior < NO_ENTROPY:
        return None
    if finite.value <= _NO_GAIN * prior:
        return None
    return NO_SKILL.found(
        _comparison(evidence),
        "Check the calibration, or, for an untrained model, the loss at init.",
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
    return 2 * chance_gain(parameters, evidence.totals.rows.finite.effective_rows)


def _comparison(evidence: Evidence) -> str:
    return (
        f"The loss is {evidence.amount(evidence.totals.rows.finite.value)}, and always predicting "
        f"the class frequencies scores {evidence.amount(evidence.prior_loss)}."
    )
