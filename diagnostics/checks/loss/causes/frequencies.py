"""A run without scores, against the one baseline that it can have: its labels' frequencies.

No fixed guess costs less on these rows than their own frequencies do, so a loss clearly below that
passes. The frequencies that a model could have known cost more, by an amount that can only be
bounded, as the classes that did not occur are unknown. A loss between the two gets no verdict.
"""

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.loss.causes.prior import (
    NO_BASELINE,
    NO_SKILL,
    WORSE_THAN_PRIOR,
    all_labels_alike,
    beats_prior,
    comparison,
    is_level,
    is_worse,
    too_few,
)
from diagnostics.checks.loss.evidence import ENOUGH_ROWS, NO_ENTROPY, Evidence
from diagnostics.errors import Message, Option

# Tokens at large cost about 7.5 nats by their frequencies. One text's own tokens may cost far less,
# but a language model cannot know them in advance.
_LOSS_OF_WORDS_AT_LARGE = 7.5
_MOST_CHARACTERS = 256  # sequences with more classes, or higher ids, are taken for words
_CLEAR_ERRORS = 2  # standard errors

_CHECK_THE_ROWS = (
    "Check that the model is trained, and that its outputs and the labels were in the same order "
    "of rows and classes. With the scores, the cause can be named."
)
_CHECK_THE_SHIFT = (
    "Either the model is untrained, or the labels are shifted wrongly: the output at position t "
    "must be scored against token t + 1. To decide, compute the loss again with the labels moved "
    "one place either way. A wrong shift then falls by several nats, and an untrained model stays "
    "near the log of its vocabulary's size."
)


def against_frequencies(evidence: Evidence) -> Finding | None:
    """A loss that is worse than the frequencies, level with them, or not to be judged."""
    if not evidence.run.head.has_labels:
        return NO_BASELINE.found(
            "The labels' frequencies would give a baseline.",
            Message("Name the labels with ", Option("label"), ", or compare with another run."),
        )
    if evidence.prior_loss <= NO_ENTROPY:
        return all_labels_alike()
    if beats_prior(evidence):
        return None

    if _may_be_words(evidence):
        return _against_upper_bound(evidence)
    if is_worse(evidence):
        return _symptom(WORSE_THAN_PRIOR, evidence)
    if is_level(evidence):
        return _symptom(NO_SKILL, evidence)
    return too_few(evidence)


def start_not_judged() -> Finding:
    """For an untrained model, whose loss should be near the log of the number of classes."""
    return NO_BASELINE.found(
        "A first loss is judged by the number of classes, which losses do not show.",
        "Give this loss and that number to the calculator of the loss at init.",
    )


def _may_be_words(evidence: Evidence) -> bool:
    """Whether the model may know far more classes than these rows show. Characters are few."""
    run = evidence.run
    if evidence.has_unseen_classes:
        return True
    if run.head.vocabulary is not None:
        return any(len(piece.decode(errors="ignore")) > 1 for piece in run.head.vocabulary.pieces)
    if not run.has_sequences:
        return False
    ids = [float(name) for name in run.classes if name.isdecimal()]
    return max([len(run.classes), *ids]) > _MOST_CHARACTERS


def _against_upper_bound(evidence: Evidence) -> Finding | None:
    finite = evidence.totals.finite
    most = max(evidence.prior_loss + evidence.unseen_entropy, _LOSS_OF_WORDS_AT_LARGE)
    if finite.effective_rows >= ENOUGH_ROWS and finite.is_clearly_above(most, _CLEAR_ERRORS):
        return _symptom(WORSE_THAN_PRIOR, evidence)
    if not finite.value > evidence.prior_loss:
        return too_few(evidence)
    return NO_BASELINE.found(
        f"The labels' own frequencies score {evidence.amount(evidence.prior_loss)}, but no model "
        f"could have known them in advance. A fair baseline may be up to {evidence.amount(most)}.",
        "Compare with another run, or score more rows.",
    )


def _symptom(kind: FindingKind, evidence: Evidence) -> Finding:
    is_text = evidence.run.head.vocabulary is not None
    return kind.found(comparison(evidence), _CHECK_THE_SHIFT if is_text else _CHECK_THE_ROWS)
