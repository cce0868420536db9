"""Every task as (probability, outcome) pairs, pooled into cells, so calibration is written once."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import surprise, weigh
from diagnostics.maths.links import sigmoid
from diagnostics.runs.predictions import Predictions

DEFAULT_BINS = 15
LOGIT_RANGE = 20.0


def even_edges(bins: int) -> Array:
    """The upper edges of equal-width bins (a, b]."""
    return np.arange(1, bins + 1) / bins


GRID = np.unique(
    np.concatenate(
        [[0], even_edges(DEFAULT_BINS * 140), sigmoid(np.linspace(-LOGIT_RANGE, LOGIT_RANGE, 2001))]
    )
)


@dataclass(frozen=True)
class Target:
    """Whose probability is judged: the top label's, or that of the class or label at `index`."""

    kind: Literal["top label", "positive class", "class", "label"]
    index: int = 0
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'" if self.name else self.kind


@dataclass(frozen=True)
class Cells:
    """Pairs pooled in order of probability. `at` is a cell's probability or its upper edge."""

    at: Array
    weight: Array
    predicted: Array  # the sum of weight * probability
    observed: Array  # the sum of weight * outcome
    squared_weight: Array

    @classmethod
    def of(cls, p: Array, outcomes: Array, weights: Array | None) -> Self:
        """One cell for each distinct probability."""
        if weights is None and outcomes.dtype.kind != "f":
            # Probabilities sort as their bits do, so the outcome can ride in a spare bit.
            packed = np.sort(((p + 0.0).view(np.uint64) << 1) | outcomes.astype(np.uint64))
            p, observed, weights = (
                (packed >> 1).view(np.float64),
                (packed & 1).astype(float),
                np.ones(len(p)),
            )
            squares = weights
        else:
            order = np.argsort(p)
            if weights is not None and not weights.all():
                order = order[weights[order] > 0]
            p, weights = p[order], np.ones(len(p)) if weights is None else weights[order]
            observed, squares = weights * outcomes[order], weights * weights
        cells = cls(p, weights, p * weights, observed, squares)
        distinct = p[1:] != p[:-1]
        if distinct.all():
            return cells
        starts = np.flatnonzero(np.append(True, distinct))
        return cells.joined(starts, p[starts])

    def joined(self, starts: Array, at: Array) -> Self:
        sums = (self.weight, self.predicted, self.observed, self.squared_weight)
        return type(self)(at, *(np.add.reduceat(values, starts) for values in sums))

    def pooled(self, edges: Array) -> Self:
        """The non-empty bins with these upper edges, of which the last is 1."""
        ends = np.searchsorted(self.at, edges, "right")
        starts = np.append(0, ends[:-1])
        return self.joined(starts[ends > starts], edges[ends > starts])

    def __add__(self, other: "Cells") -> "Cells":
        at, slots = np.unique(np.append(self.at, other.at), return_inverse=True)
        names = ("weight", "predicted", "observed", "squared_weight")
        return Cells(
            at, *(np.bincount(slots, np.append(getattr(self, n), getattr(other, n))) for n in names)
        )

    @property
    def p(self) -> Array:
        return np.asarray((self.predicted / self.weight).clip(0, 1))

    @property
    def frequency(self) -> Array:
        return np.asarray((self.observed / self.weight).clip(0, 1))

    @property
    def rows(self) -> Array:
        """How many equally weighted rows each cell is worth."""
        return np.asarray(self.weight**2 / self.squared_weight)

    @property
    def variance(self) -> Array:
        """Of `observed`, if the probabilities are right."""
        return np.asarray(self.squared_weight * self.p * (1 - self.p))

    def quantile_edges(self, bins: int, by: Array | None = None) -> Array:
        """The edges of bins with equal weight, or equal sums of `by`. Ties are never split."""
        reach = np.cumsum(self.weight if by is None else by)
        marks = reach[-1] * (even_edges(bins)[:-1] - 1e-12)
        return np.unique(np.append(self.at[np.searchsorted(reach, marks)], 1.0))

    def log_loss(self, p: Array) -> float:
        """The summed loss of predicting these probabilities for the cells."""
        misses = np.maximum(self.weight - self.observed, 0)
        return float(weigh(self.observed, surprise(p)).sum() + weigh(misses, surprise(1 - p)).sum())


@dataclass(frozen=True)
class PairSums:
    """Weighted sums over the pairs themselves, which pooling would blur."""

    log_loss: float
    brier: float
    squared_outcomes: float
    spiegelhalter: float
    spiegelhalter_variance: float
    soft_rows: int


def pairs(part: Predictions, target: Target) -> tuple[Array, Array]:
    scores = part.scores
    if target.kind == "top label":
        p, outcomes = part.details.confidence, part.hits
    else:
        if target.kind == "label":
            part, target = part.one_label(target.index), Target("class", 1)
            scores = part.scores

        def column(rows: slice) -> Array:
            if scores.width == 1:
                p = scores.probabilities(rows)[:, 0]
                return p if target.index else 1 - p
            return scores.probabilities(rows)[:, target.index].copy()

        p, outcomes = np.concatenate(list(scores.map(column))), part.label_share(target.index)
    # A finite logit is never quite sure, even where its probability rounds to 0 or 1.
    return (p.clip(1e-300, 1 - 2**-53) if scores.kind == "logits" else p), outcomes


def exact_cells(part: Predictions, target: Target) -> tuple[Cells, PairSums]:
    def pool() -> tuple[Cells, PairSums]:
        p, outcomes = pairs(part, target)
        cells = Cells.of(p, outcomes, part.weights if part.is_weighted else None)
        soft = outcomes.dtype.kind == "f"
        squares = dot(part.weights, outcomes * outcomes) if soft else float(cells.observed.sum())
        lean = 1 - 2 * cells.at
        is_the_loss = part.head.task == "binary" and target.kind != "top label"
        return cells, PairSums(
            float(weigh(part.weights, part.losses).sum())
            if is_the_loss
            else cells.log_loss(cells.at),
            dot(cells.predicted, cells.at) - 2 * dot(cells.observed, cells.at) + squares,
            squares,
            dot(cells.observed - cells.predicted, lean),
            dot(lean * lean * cells.squared_weight, cells.at * (1 - cells.at)),
            len(part) * soft,
        )

    return part.remember("cells", target, pool)


def grid_cells(part: Predictions, target: Target, bins: int) -> tuple[Cells, PairSums]:
    """Cells on a fine grid that has an edge at every bin's, so that parts merge."""
    cells, sums = exact_cells(part, target)
    return cells.pooled(np.union1d(GRID, even_edges(bins))), sums
