"""Rows whose true class was given a probability of 0."""

import math

import numpy as np

from diagnostics.checks.findings import INFINITE_LOSS, Finding
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.text import counted, listing

_LEAST_CLASS_ROWS = 10  # fewer may all get a 0 by chance


def infinite_loss(evidence: Evidence) -> Finding | None:
    """Which rows have an infinite loss, and what the mean is without them or with them clipped."""
    totals = evidence.totals.rows
    if not totals.infinite_rows:
        return None
    examples = str(totals.infinite_examples)
    if totals.infinite_rows > len(totals.infinite_examples.rows):
        examples += " and more"

    sentences = [
        f"The true class has probability 0 in {counted(totals.infinite_rows, 'row')} ({examples})."
    ]
    if not math.isnan(evidence.totals.finite.value):
        sentences.append(f"The others average {evidence.amount(evidence.totals.finite.value)}.")
    sentences.append(
        "Clipped at 2.2e-16, as scikit-learn does it, the mean is "
        f"{evidence.amount(evidence.clipped_loss)}."
    )
    return INFINITE_LOSS.found(" ".join(sentences), _advice(evidence))


def _advice(evidence: Evidence) -> str:
    if not evidence.run.head.has_scores:
        return "Compute the losses from logits, in float32. Check that no true class is masked out."
    confusions = evidence.totals.confusions
    rows = confusions.by_label(confusions.rows)
    is_unknown = (rows >= _LEAST_CLASS_ROWS) & (
        confusions.by_label(confusions.infinite_rows) == rows
    )
    if is_unknown.any() and not evidence.run.head.is_multilabel:
        unknown = listing(
            evidence.run.classes[index] for index in np.flatnonzero(is_unknown).tolist()
        )
        return (
            f"That is every row of {unknown}. Check that the model was trained on those, which "
            "unshuffled folds of a sorted table prevent, and that the classes are in order."
        )
    return (
        "Export more decimals or logits. If the model itself gives exact zeros, as trees and "
        "neighbours do, recalibrate it."
    )
