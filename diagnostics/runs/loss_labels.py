"""The labels beside given losses. No scores name the classes, so they are the labels that occur."""

import re
from collections.abc import Sequence

import numpy as np

from diagnostics.runs.classes import distinct_classes, match_names
from diagnostics.runs.head import Head
from diagnostics.runs.labels import IGNORED, LABELLED, Encoded, LabelEncoder, class_codes
from diagnostics.runs.vocabulary import vocabulary_of
from diagnostics.tables.spelling import loose, real_labels, tidy, with_class_none

NO_LABELS = LabelEncoder(Head("losses", "logits", ()), "class", None)
_NO_LABEL = "(no label)"  # the class of a row that has a loss all the same
_ID = re.compile(r"0|-?[1-9]\d{0,17}")


def without_labels(rows: int) -> Encoded:
    """What stands in for the labels where none are given. Every row counts."""
    return Encoded(np.zeros(rows, np.intp), np.full(rows, LABELLED, np.int8))


def encoder_for(
    values: Sequence[str], *, are_tokens: bool, classes: Sequence[str], ignore_label: str | None
) -> LabelEncoder:
    """For these distinct labels, commonest first. Tokens that are all whole numbers are ids."""
    if are_tokens and not _are_ids(values):
        return of_tokens(values)
    return of_labels(values, classes, ignore_label)


def _are_ids(values: Sequence[str]) -> bool:
    """Whether all are whole numbers, as a program writes them. In a text, some token is not."""
    filled = [value for value in values if value]
    return bool(filled) and all(map(_ID.fullmatch, filled))


def of_tokens(tokens: Sequence[str]) -> LabelEncoder:
    """For these distinct tokens, each of which is exact text and none of which is left out."""
    tokens = sorted(tokens)
    vocabulary = vocabulary_of(tokens)
    head = Head("losses", "logits", vocabulary.names, vocabulary=vocabulary)
    return LabelEncoder(head, "class", None, {token: index for index, token in enumerate(tokens)})


def of_labels(
    values: Sequence[str], classes: Sequence[str], ignore_label: str | None
) -> LabelEncoder:
    """For these distinct labels. Given `classes` name them, or are what they count."""
    if not classes:
        classes = distinct_classes(with_class_none(real_labels(values, ignore_label), values))
        codes = match_names(values, classes)
    else:
        codes = {v: i for v, i in class_codes(values, classes, ignore_label).items() if i >= 0}
    others = [value for value in values if value not in codes]
    codes |= {value: IGNORED for value in others if _is_ignored(value, ignore_label)}
    blank = [value for value in others if value not in codes and not real_labels([value], None)]
    if blank:
        codes |= dict.fromkeys(blank, len(classes))
        classes = [*classes, _NO_LABEL]
    return LabelEncoder(Head("losses", "logits", classes), "class", ignore_label, codes)


def _is_ignored(value: str, ignore_label: str | None) -> bool:
    return ignore_label is not None and loose(tidy(value)) == loose(ignore_label)
