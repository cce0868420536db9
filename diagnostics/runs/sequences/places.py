"""Rows that stand in sequences: the document that each belongs to, and its position there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.maths.arrays import Array
from diagnostics.tables.groups import group_hashes
from diagnostics.tables.numbers import numbers


@dataclass(frozen=True)
class SequenceColumns:
    """The user's columns that put a table's rows in sequences.

    Without `document` the table is one document, and without `position` its rows are in order.
    `token` holds the text where the labels do not, as in tagging.
    `expected` holds the model's best guess at each token, as exact text.
    """

    document: str | None = None
    position: str | None = None
    token: str | None = None
    expected: str | None = None


class Places(NamedTuple):
    """Whole numbers of shape (rows,). A document has one number in every part of its run."""

    documents: Array
    positions: Array

    def reading_order(self) -> Array:
        """The rows' indices by document, as each first comes, and then by their position in it."""
        goes_on = self.documents[1:] == self.documents[:-1]
        ascends = self.positions[1:] > self.positions[:-1]
        beginnings = np.append(self.documents[:1], self.documents[1:][~goes_on])
        if ascends[goes_on].all() and pd.Index(beginnings).is_unique:  # as usual
            return np.arange(len(self.documents))
        documents, _ = pd.factorize(self.documents)
        return np.argsort(documents * (self.positions.max() + 1) + self.positions, kind="stable")


def are_sequences(row_shape: tuple[int, ...]) -> bool:
    """Whether an array's rows have the shape (batch, time)."""
    return len(row_shape) == 2 and row_shape[1] > 1


def places_in_array(rows: Array, row_shape: tuple[int, ...]) -> Places:
    """The places of the rows with these numbers."""
    return Places(*np.divmod(rows, row_shape[1]))


def places_in_table(table: pa.Table, rows: Array, columns: SequenceColumns) -> Places:
    """The places of a table's rows, which have these numbers."""
    documents = np.zeros(len(rows), np.int64)
    if columns.document is not None:
        documents = group_hashes(table[columns.document], rows)
    if columns.position is None:
        counted = pd.Series(documents).groupby(documents, sort=False).cumcount()
        return Places(documents, counted.to_numpy())
    positions = numbers(table[columns.position], columns.position)
    return Places(documents, positions.astype(np.int64))
