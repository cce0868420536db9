"""Scores with the wrong sign, such as distances or losses that were saved as logits."""

import numpy as np

from diagnostics.checks.findings import Finding, FindingKind, Remedy
from diagnostics.checks.loss.causes.permuted import class_mapping, renaming_undone
from diagnostics.checks.loss.causes.undoing import undo
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.maths.arrays import Array

SIGN_FLIPPED = FindingKind(
    "sign-flipped", "fail", "The scores have the wrong sign", breaks_pipeline=True
)
_LEAST_PROBABILITY = 1e-300  # the likeliest class now has a probability that may underflow


def sign_flipped(evidence: Evidence) -> Finding | None:
    """With two classes that is the same as swapping them, and is reported so."""
    head = evidence.run.head
    ranking = evidence.ranking
    if head.is_binary or ranking is None or not ranking.is_reversed:
        return None
    if head.is_multiclass and evidence.totals.rows.infinite_rows:  # no finite score gives a 0
        return None
    undone = undo(evidence, (lambda p: 1 - p) if head.is_multilabel else _inverted)
    if not (undone.recovers and undone.is_borne_out):
        return None
    mapping = class_mapping(evidence)
    if mapping and renaming_undone(evidence, mapping).gain.value >= undone.gain.value:
        return None
    return SIGN_FLIPPED.found(
        f"The true class tends to get a low score, with an AUC of {ranking.auc:.2f}. Negating the "
        f"logits gives a loss of {undone.promise(evidence)}.",
        "Check whether the export holds distances, losses or the chance of the other outcome.",
        remedy=Remedy("With the sign flipped", undone.loss),
    )


def _inverted(p: Array) -> Array:
    """The softmax of the negated logits."""
    inverse = 1 / np.maximum(p, _LEAST_PROBABILITY)
    return np.asarray(inverse / inverse.sum(axis=1, keepdims=True))
