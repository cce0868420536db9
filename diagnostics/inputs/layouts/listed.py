"""Scores that stand beside the name of their class, and the usual columns that they become."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Option, RowError
from diagnostics.maths.arrays import Array, first
from diagnostics.runs.classes import distinct_classes, match_names
from diagnostics.tables import cells, names
from diagnostics.tables.spelling import loose, tidy
from diagnostics.text import quoted

SUM_SLACK = 0.03  # what a few scores with two printed decimals can add to a sum, or take from it
_BYTES_PER_SCORE = 8
_MOST = 0.5  # of the samples; where fewer do not fit a softmax, those are damaged

NewColumns = dict[str, pa.Array]


@dataclass(frozen=True, kw_only=True)
class Listed:
    """Entries of a sample, a class and a score. A sample need not list every class."""

    name: str  # of the scores; each new column's name starts with it
    samples: int
    classes: Sequence[str]
    rows: Array  # each entry's sample
    slots: Array  # each entry's place in `classes`
    scores: Array

    @classmethod
    def of(cls, name: str, samples: int, rows: Array, named: cells.Column, scores: Array) -> Self:
        """From each entry's class in `named`. Entries with no class and no score are padding."""
        slots, values = cells.factorize(named)
        keys = [loose(tidy(value)) for value in values]
        classes = distinct_classes(filter(tidy, values))
        place_of = {loose(own): place for place, own in enumerate(classes)}
        slots = np.array([place_of.get(key, -1) for key in keys], np.int64)[slots]
        kept = slots >= 0
        nameless = ~kept & (np.nan_to_num(scores) != 0)
        if nameless.any():
            raise RowError(int(rows[first(nameless)]), name, "a score has no class. Name it.")
        return cls(
            name=name,
            samples=samples,
            classes=classes,
            rows=rows[kept],
            slots=slots[kept],
            scores=scores[kept],
        )

    @cached_property
    def lengths(self) -> Array:
        """How many classes each sample lists."""
        return np.bincount(self.rows, minlength=self.samples)

    @cached_property
    def sums(self) -> Array:
        """Each sample's listed scores, added up."""
        return np.bincount(self.rows, self.scores, minlength=self.samples)

    @property
    def is_complete(self) -> bool:
        """Whether each sample that lists any class lists all."""
        return bool(np.isin(self.lengths, (0, len(self.classes))).all())

    @property
    def is_descending(self) -> bool:
        """Whether each sample has its best class first. Its entries must be neighbours."""
        rises = np.diff(self.scores) > 0
        return not (rises & (np.diff(self.rows) == 0)).any()

    def summing_share(self, total: float = 1) -> float:
        """The share of the scored samples whose scores add up to about this."""
        sums = self.sums[(self.lengths > 0) & ~np.isnan(self.sums)]
        return np.count_nonzero(abs(sums / total - 1) <= SUM_SLACK) / max(len(sums), 1)

    def repeats(self) -> Array:
        """For each entry, whether its sample has listed its class before."""
        _, firsts = np.unique(self.rows * len(self.classes) + self.slots, return_index=True)
        repeated = np.ones(len(self.rows), bool)
        repeated[firsts] = False
        return repeated

    def in_shared_order(self) -> Self | None:
        """With the classes in the order that all samples give them, if that is not by score."""
        if not self.is_complete or self.is_descending:
            return None
        orders = self.slots.reshape(-1, len(self.classes))
        if (orders != orders[0]).any():
            return None
        classes = [self.classes[slot] for slot in orders[0]]
        return replace(self, classes=classes, slots=np.argsort(orders[0])[self.slots])

    def column_name(self, slot: int) -> str:
        """What the scores of this class are called."""
        return f"{self.name}.{self.classes[slot]}"

    def spread(self, other_classes: Sequence[str] = ()) -> NewColumns:
        """A column for each class. Classes that a sample does not list share what is left of 1."""
        known = match_names(other_classes, self.classes)
        unseen = [own for own in other_classes if own not in known] if known else []
        listed = replace(self, classes=[*self.classes, *unseen])
        width = len(listed.classes)
        size = self.samples * width * _BYTES_PER_SCORE
        what = "With a column for each class, it"
        limits.require_size(size, limits.MAX_BYTES_AT_ONCE, what, "Pass a part of it.")

        share = np.maximum(1 - self.sums, 0) / np.maximum(width - self.lengths, 1)
        share[self.lengths == 0] = np.nan
        by_class = np.tile(share, (width, 1))
        by_class[self.slots, self.rows] = self.scores
        return {listed.column_name(slot): pa.array(by_class[slot]) for slot in range(width)}

    def top(self) -> NewColumns:
        """Two columns: each sample's best class, and its score."""
        best_first = np.lexsort((-self.scores, self.rows))
        rows, starts = np.unique(self.rows[best_first], return_index=True)
        slots = np.full(self.samples, -1)
        slots[rows] = self.slots[best_first[starts]]
        confidence = np.full(self.samples, np.nan)
        confidence[rows] = self.scores[best_first[starts]]
        confidence[np.isnan(self.sums)] = np.nan
        predicted = pa.array(self.classes, pa.string()).take(pa.array(slots, mask=slots < 0))
        return dict(zip(self.top_names, (predicted, pa.array(confidence)), strict=True))

    @property
    def top_names(self) -> tuple[str, str]:
        """The names of the columns of `top`."""
        return f"{self.name}.predicted", f"{self.name}.confidence"

    def as_probabilities(self, kind: str | None) -> Self:
        """For lists that lack classes: only a probability means anything without the others."""
        words = names.words(self.name)
        listed = self
        if kind == "log-probabilities" or words & names.LOG_PROBABILITY:
            listed = replace(self, name="probability", scores=np.exp(np.minimum(self.scores, 1)))
        elif kind == "percentages" or words & names.PERCENT:
            are_small = not (self.sums > 1 + SUM_SLACK).any()
            are_fractions = are_small and kind != "percentages"  # people name both `prob_pct`
            scores = self.scores if are_fractions else self.scores / 100
            name = "probability" if words & names.PERCENT else self.name
            listed = replace(self, name=name, scores=scores)
        elif kind == "logits" or words & names.LOGIT:
            raise InputError(
                f"{quoted(self.name)} has the logits of only some classes of a sample, and those "
                "give no probabilities. Save a score for every class."
            )
        impossible = listed.sums > 1 + SUM_SLACK
        impossible[listed.rows[listed.scores < 0]] = True
        if impossible.any():
            # Where most do not fit, they are logits, and the fault is a sample that lacks some.
            shortest = int(np.where(self.lengths > 0, self.lengths, np.inf).argmin())
            row = shortest if impossible.mean() > _MOST else first(impossible)
            other_kind = "percentages" if (self.scores > 0).any() else "log-probabilities"
            raise RowError(
                row,
                self.name,
                f"this sample has scores for {self.lengths[row]} of {len(self.classes):,} "
                "classes, and the scores are not the probabilities of one softmax. Save a score "
                f"for every class or, for {other_kind}, set ",
                Option("kind", other_kind),
                ".",
            )
        return listed


class Layout(NamedTuple):
    """A way in which rows list their classes, as seen in some rows of a table."""

    description: str
    score_columns: tuple[str, ...]
    class_columns: tuple[str, ...]
    read: Callable[[pa.Table], Listed]
