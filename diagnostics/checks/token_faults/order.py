"""Rows in the order of their documents, however they were saved."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.sequences.places import Places

_KEPT_AT_EACH_END = 2  # enough to see a token repeat


@dataclass(frozen=True)
class Tokens:
    """Rows with their places. All three have the shape (rows,)."""

    documents: Array
    positions: Array
    labels: Array

    @classmethod
    def of(cls, part: Predictions) -> Self:
        """The rows of a part. Without sequences, they are one document."""
        if not part.has_sequences:
            return cls(np.zeros(len(part), np.int64), part.rows, part.labels)
        return cls(part.places.documents, part.places.positions, part.labels)

    def __getitem__(self, rows: Array) -> "Tokens":
        return Tokens(self.documents[rows], self.positions[rows], self.labels[rows])

    @property
    def places(self) -> Places:
        """Where they stand."""
        return Places(self.documents, self.positions)

    def neighbours(self, offset: int = 1) -> tuple[Array, Array]:
        """The rows that have another one `offset` places on in their document, and those others."""
        order = self.places.reading_order()
        earlier = order[: -abs(offset)]
        later = order[abs(offset) :]
        is_pair = self.documents[earlier] == self.documents[later]
        if offset < 0:
            return later[is_pair], earlier[is_pair]
        return earlier[is_pair], later[is_pair]


@dataclass(frozen=True)
class Ends:
    """The first two and the last two rows of each document, in order. It is a total that merges."""

    tokens: Tokens

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        """The ends among these rows."""
        order = tokens.places.reading_order()
        documents = tokens.documents[order]
        reach = _KEPT_AT_EACH_END
        is_inside = np.zeros(len(order), bool)
        is_inside[reach:-reach] = documents[: -2 * reach] == documents[2 * reach :]
        return cls(tokens[order[~is_inside]])

    def __add__(self, other: "Ends") -> "Ends":
        ours = self.tokens
        theirs = other.tokens
        both = Tokens(
            np.concatenate([ours.documents, theirs.documents]),
            np.concatenate([ours.positions, theirs.positions]),
            np.concatenate([ours.labels, theirs.labels]),
        )
        return Ends.of(both)

    @property
    def firsts(self) -> Array:
        """Where each document's first row stands in `tokens`."""
        documents = self.tokens.documents
        return np.flatnonzero(np.append(True, documents[1:] != documents[:-1]))

    @property
    def lasts(self) -> Array:
        """And its last one."""
        return np.asarray(np.append(self.firsts[1:], len(self.tokens.documents)) - 1)

    def repeated(self, outermost: Array) -> Array:
        """The labels that stand twice at these ends: `firsts` or `lasts`."""
        row, following = self.tokens.neighbours()
        labels = self.tokens.labels
        is_at_end = np.isin(row, outermost) | np.isin(following, outermost)
        return np.asarray(labels[row[is_at_end & (labels[row] == labels[following])]])

    def outside(self, tokens: Tokens) -> tuple[Array, Array]:
        """Which of some other rows stand before their document's first row, and after its last."""
        firsts = self.tokens[self.firsts]
        lasts = self.tokens[self.lasts]
        slots = pd.Index(firsts.documents).get_indexer(pd.Index(tokens.documents))
        is_unknown = slots < 0
        is_before = is_unknown | (tokens.positions < firsts.positions[slots])
        is_after = is_unknown | (tokens.positions > lasts.positions[slots])
        return is_before, is_after


def count_repeats(part: Predictions) -> Array:
    """How many rows have a next one in their document, and how many of those have its label."""
    row, following = Tokens.of(part).neighbours()
    return np.array([len(row), np.count_nonzero(part.labels[row] == part.labels[following])])
