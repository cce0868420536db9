"""What the init check needs from the logits, as sums that merge. It takes no exponentials."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.activations import LogitSigns, logit_signs
from diagnostics.maths.arrays import Array, dot, row_dots, row_sums
from diagnostics.maths.blocks import BLOCK_CELLS
from diagnostics.maths.inference import Mean
from diagnostics.maths.scores import CLIPPED_LOSS, Scores
from diagnostics.runs.predictions import Predictions

MOST_PAIRED = 256  # classes on which the link between logits and labels is measured


@dataclass(frozen=True)
class Scatter:
    """The mean logits, and the summed variance across classes of each row's gap from them.

    The variance weighs the classes by `shares`, or evenly.
    """

    weight: float
    mean: Array
    squares: float
    shares: Array | None = None

    def variance_of(self, logits: Array) -> float:
        if self.shares is None:
            return float(logits.var())
        return dot(self.shares, (logits - dot(self.shares, logits)) ** 2)

    def __add__(self, other: "Scatter") -> "Scatter":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1)
        squares = self.squares + other.squares + self.variance_of(gap) * self.weight * share
        return Scatter(weight, self.mean + gap * share, squares, self.shares)


@dataclass(frozen=True)
class HeadTotals:
    """Sums for one softmax. `class_sums[k, l]` adds logit l over the rows of class k."""

    loss: Mean
    infinite_rows: int
    label_mass: Array
    own_logit: float
    scatter: Scatter
    paired: Scatter | None
    class_sums: Array | None
    paired_mass: Array | None


@dataclass(frozen=True)
class InitTotals:
    heads: tuple[HeadTotals, ...]
    signs: LogitSigns


def init_totals(part: Predictions, mass: Array, weight: float) -> InitTotals:
    """`mass` is the whole run's label mass, so that all parts measure the same classes."""
    masses = [np.array([weight - m, m]) for m in mass] if part.head.task == "multilabel" else [mass]
    totals = tuple(_head_totals(head, m) for head, m in zip(part.softmaxes(), masses, strict=True))
    return InitTotals(totals, logit_signs(part))


def _head_totals(head: Predictions, mass: Array) -> HeadTotals:
    infinite = np.isinf(head.losses)
    scatter, own_logit = _scatter(head.scores, head.weights, head.labels)
    return HeadTotals(
        Mean.of(np.where(infinite, CLIPPED_LOSS, head.losses), head.weights),
        int(np.count_nonzero(infinite & (head.weights > 0))),
        head.label_mass,
        own_logit,
        scatter,
        *_pairing(head, mass),
    )


def _scatter(scores: Scores, weights: Array, labels: Array) -> tuple[Scatter, float]:
    """Also the weighted sum of each row's logit on its label."""
    with np.errstate(divide="ignore"):
        reference = scores.class_logits(slice(0, 1))[0]
    if len(reference) <= MOST_PAIRED:  # float32 sums down many short rows would drift
        reference = reference.astype(np.float64)

    def block(rows: slice) -> tuple[Array, float, float]:
        z, w, truth = scores.class_logits(rows), weights[rows], labels[rows]
        own = z[np.arange(len(z)), truth] if truth.ndim == 1 else row_dots(z, truth)
        gaps = z - reference  # a dead network's tiny spread would not survive squaring z itself
        means = row_sums(gaps) / len(reference)
        variances = row_dots(gaps, gaps) / len(reference) - means * means
        return np.einsum("i,ij->j", w.astype(gaps.dtype), gaps), dot(w, variances), dot(w, own)

    sums, squares, own_logit = scores.total(block)
    weight = float(weights.sum())
    shift = sums.astype(np.float64) / (weight or 1)
    return Scatter(
        weight, reference + shift, max(squares - weight * float(shift.var()), 0)
    ), own_logit


def _pairing(head: Predictions, mass: Array) -> tuple[Scatter | None, Array | None, Array | None]:
    """The same on the commonest classes and their rows, with the logits summed by label."""
    common = np.sort(np.argsort(-mass, kind="stable")[: min(MOST_PAIRED, np.count_nonzero(mass))])
    count, shares = len(common), mass[common] / mass[common].sum()
    slot = np.full(len(mass), -1)
    slot[common] = np.arange(count)
    labels, weights, scores = slot[head.label_class], head.weights, head.scores
    chosen = np.flatnonzero(labels >= 0)
    if count < 2 or not weights[chosen].sum():
        return None, None, None
    if count < len(mass):
        labels, weights = labels[chosen], weights[chosen]
        scores = replace(scores.take(chosen), columns=common)

    def block(rows: slice) -> tuple[Scatter, Array]:
        z, w = scores.class_logits(rows).astype(np.float64), weights[rows]
        cells = (labels[rows, None] * count + np.arange(count)).reshape(-1)
        sums = np.bincount(cells, (z * w[:, None]).reshape(-1), count * count).reshape(count, count)
        mean = sums.sum(axis=0) / (w.sum() or 1)
        z -= mean
        variances = np.einsum("ij,ij,j->i", z, z, shares) - np.einsum("ij,j->i", z, shares) ** 2
        return Scatter(float(w.sum()), mean, dot(w, variances), shares), sums

    return *scores.total(block, BLOCK_CELLS // 4), np.bincount(labels, weights, count)
