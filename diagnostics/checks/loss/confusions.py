"""Sums for each pair of a label and a predicted class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally


@dataclass(frozen=True, kw_only=True)
class Confusions:
    """A confusion matrix with only the pairs that occur, right ones included.

    Every array has shape (pairs,). A multilabel run pairs each label with itself, and its `rows`
    are the rows that have that label.
    """

    classes: int
    keys: Array  # ascending, and as `confusion_keys` makes them: label * classes + predicted
    rows: Array
    weight: Array
    loss: Array  # the weighted sum of the finite losses, in nats
    hits: Array  # the weight of what was right
    infinite_rows: Array

    @classmethod
    def of(
        cls,
        classes: int,
        keys: Array,
        *,
        weight: Array,
        loss: Array,
        hits: Array,
        infinite_rows: Array,
        rows: Array | None = None,
    ) -> Self:
        """Sum entries by key. Without `rows`, each entry is one row."""
        tally = Tally.of(keys, rows, weight, loss, hits, infinite_rows)
        row_sums, weight_sums, loss_sums, hit_sums, infinite_sums = tally.sums
        return cls(
            classes=classes,
            keys=tally.keys,
            rows=row_sums,
            weight=weight_sums,
            loss=loss_sums,
            hits=hit_sums,
            infinite_rows=infinite_sums,
        )

    def __add__(self, other: "Confusions") -> "Confusions":
        return Confusions.of(
            self.classes,
            np.concatenate([self.keys, other.keys]),
            rows=np.concatenate([self.rows, other.rows]),
            weight=np.concatenate([self.weight, other.weight]),
            loss=np.concatenate([self.loss, other.loss]),
            hits=np.concatenate([self.hits, other.hits]),
            infinite_rows=np.concatenate([self.infinite_rows, other.infinite_rows]),
        )

    @property
    def labels(self) -> Array:
        """The true class of each pair."""
        return self.keys // self.classes

    @property
    def predicted(self) -> Array:
        """The predicted class of each pair."""
        return self.keys % self.classes

    @property
    def are_mistakes(self) -> Array:
        """Whether each pair's predicted class is not its label."""
        return np.asarray(self.labels != self.predicted)

    def by_label(self, values: Array) -> Array:
        """A value of each pair, summed for each true class: (pairs,) to (classes,)."""
        return np.bincount(self.labels, values, self.classes)

    def share_of_rows(self, among: Array) -> float:
        """The unweighted share of all rows that lie in the pairs where `among` is true."""
        return float(self.rows[among].sum() / self.rows.sum())
