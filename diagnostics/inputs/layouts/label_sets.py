"""Several true labels in one cell, such as cat|dog, as a list of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.runs.classes import match_names, numbered
from diagnostics.tables import cells, names
from diagnostics.tables.headers import remainders
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import MISSING_WORDS, loose
from diagnostics.text import counted, listing, quoted

_SEPARATORS = ("|", ";", ",", " ")
_NEARLY_ALL = 0.9  # of the parts; the others are refused with their line
_NO_LABEL = re.compile(r"none|\[\]|no[ _-]\w+")  # as in No Finding
_LEAST_ROWS_OF_A_BLOCK = 5  # fewer empty cells are neighbours by chance


class LabelSets(NamedTuple):
    """A column whose cells join some of these classes with this separator."""

    column: str
    separator: str
    classes: Sequence[str]


def find_label_sets(table: pa.Table, among: Sequence[str], given: Sequence[str]) -> list[LabelSets]:
    """The columns `among` these that join classes: the `given` ones, or else the scores'."""
    sample = Sample(table.select(among), None)
    texts = [name for name in among if _joins_anything(sample, name)]
    if not texts:
        return []
    classes = given or _classes_with_scores(Sample(table, None))
    wholes = set(map(_as_words, classes))
    found = []
    for name in texts:
        values = [value for value in sample.labels(name) if _as_words(value) not in wholes]
        values = [value for value in values if not _NO_LABEL.fullmatch(loose(value))]
        for separator in _SEPARATORS:
            joined = [_parts(value, separator) for value in values if separator in value]
            if _are_classes([part for parts in joined for part in parts], classes):
                found.append(LabelSets(name, separator, classes))
                break
    return found


def _joins_anything(sample: Sample, name: str) -> bool:
    column = sample.columns[name]
    if not (cells.is_text(column) or pa.types.is_dictionary(column.type)):
        return False
    return bool(cells.matches(cells.as_text(column), r"^[^\[({]+[|;, ]\s*\S").any())


def _classes_with_scores(sample: Sample) -> list[str]:
    classes: list[str] = []
    for name in filter(sample.has_fractions, sample.columns):
        if sample.is_list(name):
            classes += numbered(sample.matrix([name]).shape[1])
        else:
            classes += [rest.strip("_.-") for rest in remainders(name)]
    return list({loose(name): name for name in classes if not names.is_unnamed(name)}.values())


def _as_words(text: str) -> str:
    """Exporters rewrite the punctuation of a class in its header."""
    return re.sub(r"[\W_]+", " ", text).casefold()


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _are_classes(parts: Sequence[str], classes: Sequence[str]) -> bool:
    matched = match_names(set(parts), classes)
    return bool(parts) and sum(part in matched for part in parts) >= _NEARLY_ALL * len(parts)


def as_label_lists(
    column: cells.Column, sets: LabelSets, ignore_label: str | None
) -> tuple[pa.Array, Message]:
    """The column as lists, with null for a row that nobody labelled, and what was assumed."""
    slots, values = cells.factorize(column)
    is_empty = np.array([not value.strip() for value in values])[slots]
    words = [value for value in values if _says_no_label(value, sets.classes)]
    empty_is_no_label = ignore_label != "" and not words and _is_clearly_no_label(column, is_empty)

    def as_list(value: str) -> list[str] | None:
        text = loose(value)
        if not text:
            return [] if empty_is_no_label else None
        if text == loose(ignore_label or ""):
            return None
        if value in words:
            return []
        if text in MISSING_WORDS and not match_names([value], sets.classes):
            return None
        return _parts(value, sets.separator)

    note = Message(f"labels in {quoted(sets.column)} split at {sets.separator!r}")
    if words:
        note = Message(note, f", with {listing(words)} taken as no label")
    if empty_is_no_label and is_empty.any():
        empty = counted(int(is_empty.sum()), "empty cell")
        switch = Option("ignore_label", "")
        note = Message(note, f", with {empty} taken as no label (to skip those, set ", switch, ")")
    distinct = pa.array(map(as_list, values), pa.list_(pa.string()))
    return distinct.take(slots), note


def _says_no_label(value: str, classes: Sequence[str]) -> bool:
    if not _NO_LABEL.fullmatch(loose(value)):
        return False
    return _as_words(value) not in map(_as_words, classes)


def _is_clearly_no_label(column: cells.Column, is_empty: Array) -> bool:
    """Not if the column has two kinds of gap, or its gaps are one block, as a test set is."""
    rows = np.flatnonzero(is_empty)
    has_two_kinds = column.null_count not in (0, len(rows))
    is_a_block = len(rows) >= _LEAST_ROWS_OF_A_BLOCK and (np.diff(rows) == 1).all()
    return not (has_two_kinds or is_a_block)
