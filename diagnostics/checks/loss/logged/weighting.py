"""Variants with class weights. Those that follow from class counts take the counts of this run."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.loss.logged.figures import Figures
from diagnostics.checks.variants import Variant
from diagnostics.maths.arrays import Array

CLASS_WEIGHTS = FindingKind("class-weights", "note", "The classes are weighted")
_EXPERIMENT = "Take the weights out of the loss: it should then print the loss that is shown here."


def weights_from_counts(figures: Figures) -> list[Variant]:
    """The usual ways to make rare classes count more, in nats."""
    counts = figures.totals.scores.class_weight
    is_seen = counts > 0
    if np.ptp(counts[is_seen]) == 0:  # all weights are alike, which makes them a mere factor
        return []
    shares = counts / counts.sum(axis=1, keepdims=True)
    inverse = np.divide(1, shares, out=np.zeros_like(shares), where=is_seen)

    variants = []
    if figures.outcomes == 2:
        ratios = np.ones_like(shares)
        ratios[:, 1] = shares[:, 0] * inverse[:, 1]
        variants.append(_plain_mean(figures, ratios, "a positive weight of negatives / positives"))
    if figures.run.head.is_multilabel:
        return variants

    # A weighted mean is the same for weights at any scale, and a plain mean is not.
    variants += [
        _weighted_mean(figures, inverse, "balanced class weights"),
        _weighted_mean(figures, np.sqrt(inverse), "class weights of 1 / √frequency"),
        _plain_mean(figures, inverse, "class weights of 1 / frequency"),
    ]
    if figures.outcomes > 2:  # with two classes, these are the balanced weights
        variants.append(_weighted_mean(figures, 1 - shares, "class weights of 1 − frequency"))
    return variants


def weights_on_one_class(figures: Figures, amounts: Iterable[int]) -> list[Variant]:
    """For two classes or sigmoids, the loss in nats with each of these weights on one side.

    That side is the positives, and also the negatives if they are the rarer of two classes.
    """
    head = figures.run.head
    if figures.outcomes != 2:
        return []
    positive = 1 if head.sigmoids else head.positive
    sides = {"positive": positive}
    if not head.is_multilabel and figures.totals.scores.class_weight.argmin() != positive:
        sides["negative"] = 1 - positive

    variants = []
    for amount, (side, index) in product(amounts, sides.items()):
        weights = np.where(np.arange(2) == index, amount, 1)
        name = f"a weight of {amount:,} on the {side}s"
        variants.append(_plain_mean(figures, weights, name))
        if not head.is_multilabel:
            variants.append(_weighted_mean(figures, weights, name))
    return variants


def _plain_mean(figures: Figures, weights: Array, name: str) -> Variant:
    """As Keras's class_weight and PyTorch's pos_weight give it."""
    total = float((weights * figures.totals.scores.class_loss).sum())
    value = total / figures.run.census.weight
    return Variant(
        CLASS_WEIGHTS, f"the loss with {name}, averaged over the rows", value, _EXPERIMENT
    )


def _weighted_mean(figures: Figures, weights: Array, name: str) -> Variant:
    """As PyTorch's CrossEntropyLoss gives it."""
    totals = figures.totals.scores
    value = float((weights * totals.class_loss).sum() / (weights * totals.class_weight).sum())
    return Variant(CLASS_WEIGHTS, f"the loss with {name}", value, _EXPERIMENT)
