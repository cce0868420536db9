"""The label encoder: labels as they were written, to class indices or shares.

Arrays, frames and files all go through it. `meaning` builds one for them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np

from diagnostics.errors import AmbiguousInputError, Option, RowError
from diagnostics.maths.arrays import Array, first, row_sums
from diagnostics.runs.classes import match_names, numbered
from diagnostics.runs.head import Head
from diagnostics.tables.cells import Distinct
from diagnostics.tables.lists import Members
from diagnostics.tables.spelling import (
    MISSING_WORDS,
    as_index,
    is_ignored,
    loose,
    real_labels,
    tidy,
    truth_value,
)
from diagnostics.text import listing, quoted

# A row's status. Below 0, it stands in for a class index too.
LABELLED = 0
UNLABELLED = -1
IGNORED = -2
_UNKNOWN = -3

# How the labels are written: a class a row; the share of one of two classes; a value for each
# class; or a list of the labels that apply.
Form = Literal["class", "share", "matrix", "list"]


class Encoded(NamedTuple):
    """Class indices of shape (rows,) or shares of shape (rows, classes), and each row's status."""

    labels: Array
    status: Array


@dataclass(frozen=True)
class LabelEncoder:
    """Encodes any part of a run's labels. `codes` gives the class of each spelling."""

    head: Head
    form: Form
    ignore_label: str | None
    codes: Mapping[str, int] = field(default_factory=dict)
    may_be_multilabel: bool = False  # one class a row was assumed, from some of the rows
    token_ids: int | None = None  # how many there are, if the labels are those of a vocabulary

    def from_classes(self, labels: Distinct, column: str) -> Encoded:
        """For the form "class". `column` is named if a label is unknown."""
        indices = self._indices(labels, self.codes, column)
        return Encoded(indices, np.minimum(indices, LABELLED).astype(np.int8))

    def from_numbers(self, values: Array) -> Encoded:
        """For the forms "share" and "matrix", with values of shape (rows, 1 or classes).

        One-hot rows become class indices, and counts of votes become shares.
        """
        if self.form == "share":
            return self._two_classes(values)
        if self.head.is_multilabel:
            return self._flags(values)
        return self._one_class(values)

    def from_lists(self, members: Members, blank: Array, column: str) -> Encoded:
        """For the form "list". `blank` marks the rows that hold no list, not even an empty one."""
        values = members.labels.values
        codes = match_names(values, self.head.classes)
        if not codes:
            codes = match_names(values, numbered(self.head.width))
        try:
            indices = self._indices(members.labels, codes, column)
        except RowError as error:
            error.row = int(members.rows[error.row])
            raise
        named = indices >= 0
        flags = np.zeros((len(blank), self.head.width), np.int8)
        flags[members.rows[named], indices[named]] = 1
        return Encoded(flags, np.where(blank, UNLABELLED, LABELLED).astype(np.int8))

    def _indices(self, labels: Distinct, codes: Mapping[str, int], column: str) -> Array:
        by_value = np.fromiter(map(codes.get, labels.values, repeat(_UNKNOWN)), np.intp)
        for slot in np.flatnonzero(by_value == _UNKNOWN):
            if not labels.values[slot].strip():
                by_value[slot] = UNLABELLED
        indices: Array = by_value[labels.slots]
        unknown = indices == _UNKNOWN
        if not unknown.any():
            return indices
        row = first(unknown)
        label = quoted(labels.values[labels.slots[row]])
        if self.token_ids is not None:
            raise RowError(
                row,
                column,
                f"the label {label} is no token id from 0 to {self.token_ids - 1:,}. Give ",
                Option("vocabulary"),
                " the tokenizer that made the labels, or leave such rows out with ",
                Option("ignore_label"),
                ".",
            )
        raise RowError(
            row,
            column,
            f"the label {label} is none of the classes with a "
            f"score ({listing(self.head.classes)}). Correct it, name the score columns in order "
            "with ",
            Option("classes"),
            ", or leave such rows out with ",
            Option("ignore_label"),
            ".",
        )

    def _two_classes(self, values: Array) -> Encoded:
        shares, status = self._checked(values, 1, "between 0 and 1")
        both = [1 - shares, shares]
        if self._class_of_shares() == 0:
            both.reverse()
        return Encoded(np.hstack(both).astype(np.float64), status)

    def _class_of_shares(self) -> int:
        """A share of 0.9 is nearly a label of 1. Where 1 names no class, it is the positive one."""
        meanings = [truth_value(name) for name in self.head.classes]
        if set(meanings) == {False, True}:
            return meanings.index(True)
        return self.head.positive

    def _flags(self, values: Array) -> Encoded:
        values, status = self._checked(values, 1, "between 0 and 1")
        if _are_whole(values):
            return Encoded(values.astype(np.int8), status)
        return Encoded(values.astype(np.float64), status)

    def _one_class(self, values: Array) -> Encoded:
        any_number = float(np.finfo(np.float64).max)
        values, status = self._checked(values, any_number, "a share or a count of votes")
        sums = row_sums(values.astype(np.float64, copy=False))
        status[(sums == 0) & (status == LABELLED)] = UNLABELLED
        if sums.max(initial=0) <= 1 and _are_whole(values):
            return Encoded(values.argmax(axis=1), status)
        if self.may_be_multilabel and values.max() <= 1 and _are_whole(values):
            question = (
                "Most rows have one label, but some have several. Are the logits those of one "
                "softmax (multiclass), or of independent sigmoids (multilabel)?"
            )
            raise AmbiguousInputError(question, "task", ["multiclass", "multilabel"])
        return Encoded(values / np.where(sums > 0, sums, 1)[:, None], status)

    def _checked(self, values: Array, most: float, allowed: str) -> Encoded:
        """The values from 0 to `most`, with zeros in the rows that do not count."""
        status = np.full(len(values), LABELLED, np.int8)
        if not values.size or (values.min() >= 0 and float(values.max()) <= most):
            return Encoded(values, status)
        status[np.isnan(values).any(axis=1)] = UNLABELLED
        status[(values == ignored_number(self.ignore_label)).any(axis=1)] = IGNORED
        values = np.where(status[:, None] == LABELLED, values, 0)
        outside = (values < 0) | (values > np.float64(most))
        if outside.any():
            row, column = np.argwhere(outside)[0].tolist()
            value = values[row, column]
            raise RowError(row, "labels", f"the label {value:g} is not {allowed}. Correct it.")
        return Encoded(values, status)


def _are_whole(values: Array) -> bool:
    """For values from 0 to 1."""
    return values.dtype.kind != "f" or bool((values.astype(np.int8) == values).all())


def ignored_number(ignore_label: str | None) -> float:
    """The label to ignore as a number, or NaN, which equals nothing."""
    try:
        return float(loose(ignore_label or "nan"))
    except ValueError:
        return np.nan


def class_codes(
    values: Sequence[str], classes: Sequence[str], ignore_label: str | None
) -> dict[str, int]:
    """The class index, UNLABELLED or IGNORED for each value. An unknown one gets no entry."""
    codes = {}
    for value in values:
        if not tidy(value) and not (value and value in classes):  # a space may be a class
            codes[value] = UNLABELLED
        elif is_ignored(value, ignore_label):
            codes[value] = IGNORED
    codes |= match_names([value for value in values if value not in codes], classes)

    real = real_labels(values, ignore_label)
    none_is_a_name = bool(real) and not any(value in codes for value in real)
    if none_is_a_name and any(as_index(name) is None for name in classes):
        codes |= _by_position(real, classes)

    for value in values:  # last, because a class may be named None
        if loose(value) in MISSING_WORDS:
            codes.setdefault(value, UNLABELLED)
    return codes


def first_index(indices: set[int | None], count: int) -> int:
    """Whether labels that count `count` columns start at 0 or at 1."""
    starts_at_one = 0 not in indices and count in indices
    return 1 if starts_at_one else 0


def _by_position(values: Sequence[str], classes: Sequence[str]) -> dict[str, int]:
    """Whole-number labels beside named columns count those columns, from 0 or from 1."""
    count = len(classes)
    index_of = {value: as_index(tidy(value)) for value in values}
    seen = set(index_of.values()) - {None}
    fits_both_ways = seen <= set(range(1, count))
    if seen and fits_both_ways:
        choices = [",".join(numbered(count, start)) for start in (0, 1)]
        question = f"Do the labels count the columns {listing(classes)} from 0 or from 1?"
        raise AmbiguousInputError(question, "classes", choices)
    start = first_index(seen, count)
    codes = {}
    for value, index in index_of.items():
        if index is not None and index - start in range(count):
            codes[value] = index - start
    return codes
