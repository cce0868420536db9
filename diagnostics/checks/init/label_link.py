"""The link between logits and labels: how far the true class's logit stands out."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.init.scatter import Scatter
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.blocks import BLOCK_CELLS
from diagnostics.maths.noise import z_score
from diagnostics.runs.predictions import Predictions

_MOST_CLASSES = 256  # the sums grow with its square, and rare classes add little evidence
_BLOCK_CELLS = BLOCK_CELLS // 4  # a block needs several float64 copies here
_LEAST_VARIANCE = 1e-14  # below it, the rows differ by float32 rounding alone


@dataclass(frozen=True)
class LinkTotals:
    """Sums over the rows of the commonest classes, and over those classes' logits alone."""

    scatter: Scatter
    logits_by_label: Array  # (classes, classes): [k, l] adds logit l over the rows of class k
    label_mass: Array  # (classes,)


@dataclass(frozen=True)
class LabelLink:
    """How far the true class's logit stands out, in standard errors.

    `z_row` is measured against shuffled rows. A random network often has a large one, because its
    inputs depend on the labels. `z_class` is measured against shuffled classes, which a fresh last
    layer cannot tell apart.
    """

    z_row: float = 0.0
    z_class: float = 0.0


def link_totals(part: Predictions, run_mass: Array) -> LinkTotals | None:
    """The sums for one softmax, or None if this part of the run has nothing to add.

    `run_mass` is the whole run's label mass, so that all parts measure the same classes.
    """
    common = _commonest_classes(run_mass)
    count = len(common)
    place_of_class = np.full(len(run_mass), -1)
    place_of_class[common] = np.arange(count)

    labels = place_of_class[part.label_class]
    weights = part.weights
    scores = part.scores
    chosen = np.flatnonzero(labels >= 0)
    if count < 2 or not weights[chosen].sum():
        return None
    if count < len(run_mass):
        labels = labels[chosen]
        weights = weights[chosen]
        scores = replace(scores.take(chosen), columns=common)
    shares = run_mass[common] / run_mass[common].sum()

    def block(rows: slice) -> LinkTotals:
        return _block_totals(scores.class_logits(rows), labels[rows], weights[rows], shares)

    return scores.total(block, _BLOCK_CELLS)


def _commonest_classes(mass: Array) -> Array:
    """Their indices, ascending. A class that never occurs is left out."""
    count = min(_MOST_CLASSES, np.count_nonzero(mass))
    commonest_first = np.argsort(-mass, kind="stable")
    return np.sort(commonest_first[:count])


def _block_totals(logits: Array, labels: Array, weights: Array, shares: Array) -> LinkTotals:
    count = len(shares)
    weight = float(weights.sum())
    z = logits.astype(np.float64)

    cells = labels[:, None] * count + np.arange(count)
    weighted = z * weights[:, None]
    sums = np.bincount(cells.reshape(-1), weighted.reshape(-1), count * count)
    by_label = sums.reshape(count, count)

    mean = by_label.sum(axis=0) / (weight or 1)
    z -= mean
    row_means = np.einsum("ij,j->i", z, shares)
    variances = np.einsum("ij,ij,j->i", z, z, shares) - row_means**2
    scatter = Scatter(weight=weight, mean=mean, squares=dot(weights, variances), shares=shares)
    return LinkTotals(scatter, by_label, np.bincount(labels, weights, count))


def label_link(totals: LinkTotals | None, rows: float, weight: float) -> LabelLink:
    """The link in a run that has so many effective rows, and this much weight in all."""
    if totals is None or totals.scatter.variance < _LEAST_VARIANCE:
        return LabelLink()
    scatter = totals.scatter
    if_unlinked = np.outer(totals.label_mass, scatter.mean)
    # [k, l] is the covariance of "the label is k" with logit l.
    covariances = (totals.logits_by_label - if_unlinked) / scatter.weight
    measured_rows = rows * scatter.weight / weight
    return LabelLink(
        z_row=_against_shuffled_rows(covariances, scatter.variance, measured_rows),
        z_class=_against_shuffled_classes(covariances),
    )


def _against_shuffled_rows(covariances: Array, row_variance: float, rows: float) -> float:
    if rows <= 1:
        return 0.0
    return z_score(float(covariances.trace()), row_variance / (rows - 1)) or 0.0


def _against_shuffled_classes(covariances: Array) -> float:
    centred = covariances - covariances.mean(axis=1, keepdims=True)
    variance = float((centred**2).sum()) / (len(centred) - 1)
    return z_score(float(centred.trace()), variance) or 0.0
