"""The labels beside given losses. No scores name the classes, so they are the labels that occur."""

import re
from collections.abc import Sequence

import numpy as np

from diagnostics.errors import InputError, Option
from diagnostics.runs.choices import Choices
from diagnostics.runs.classes import distinct_classes, look_alike, match_names
from diagnostics.runs.head import Head
from diagnostics.runs.labels import (
    IGNORED,
    LABELLED,
    UNLABELLED,
    Encoded,
    LabelEncoder,
    class_codes,
)
from diagnostics.runs.tokens.ids import id_codes
from diagnostics.runs.tokens.vocabulary import Vocabulary, vocabulary_of
from diagnostics.tables.spelling import (
    as_index,
    is_ignored,
    real_labels,
    tidy,
    with_class_none,
)
from diagnostics.text import quoted

NO_LABELS = LabelEncoder(Head("losses", "logits", ()), "class", None)
_NO_LABEL = "(no label)"  # the class of a row that has a loss all the same
_ID = re.compile(r"0|-?[1-9]\d{0,17}")


def without_labels(rows: int) -> Encoded:
    """What stands in for the labels where none are given. Every row counts."""
    return Encoded(np.zeros(rows, np.intp), np.full(rows, LABELLED, np.int8))


def require_none_named(choices: Choices) -> None:
    """For losses without labels: refuse names for them."""
    if choices.classes or choices.vocabulary is not None:
        option = Option("classes" if choices.classes else "vocabulary")
        raise InputError(option, " names the labels, but the losses have none. Give them too.")


def encoder_for(
    values: Sequence[str], choices: Choices, *, are_tokens: bool, in_sequences: bool
) -> LabelEncoder:
    """For these distinct labels, commonest first. Tokens that are all whole numbers are ids."""
    choices.require_one_naming()
    are_ids = _are_ids(values)
    if choices.vocabulary is not None and (are_ids or _are_whole(values)):
        return _of_ids(values, choices.vocabulary, choices.ignore_label)
    # Whatever their column is called, " the" beside "the" in a text are no slips of the pen.
    are_tokens = are_tokens or (in_sequences and look_alike(values) and _mark_spaces(values))
    if choices.vocabulary is not None or (are_tokens and not are_ids):
        return of_tokens(values, choices.vocabulary)
    return _of_labels(values, choices.classes, choices.ignore_label)


def _are_ids(values: Sequence[str]) -> bool:
    """Whether all are whole numbers, as a program writes them. In a text, some token is not."""
    filled = [value for value in values if value]
    return bool(filled) and all(map(_ID.fullmatch, filled))


def _are_whole(values: Sequence[str]) -> bool:
    """However they are written: pandas saves ids beside gaps as 464.0."""
    return all(as_index(tidy(value)) is not None for value in real_labels(values, None))


def _mark_spaces(values: Sequence[str]) -> bool:
    return sum(value.startswith((" ", "Ġ", "▁")) for value in values) > 1


def of_tokens(tokens: Sequence[str], whole: Vocabulary | None) -> LabelEncoder:
    """For these distinct tokens, each of which is exact text and none of which is left out."""
    tokens = sorted(tokens)
    vocabulary = vocabulary_of(tokens) if whole is None else whole.of_ids(_ids_of(tokens, whole))
    head = Head("losses", "logits", vocabulary.names, vocabulary=vocabulary)
    return LabelEncoder(head, "class", None, {token: index for index, token in enumerate(tokens)})


def _ids_of(tokens: Sequence[str], whole: Vocabulary) -> list[int]:
    id_of = {name: index for index, name in enumerate(whole.names)}
    for spell in (whole.name_of, str):  # as the tokenizer spells them, or decoded
        ids = [id_of.get(spell(token), -1) for token in tokens]
        if min(ids) >= 0 and len(set(ids)) == len(ids):
            return ids
    stray = tokens[ids.index(min(ids))]
    raise InputError(
        f"The token {quoted(stray)} is not in the vocabulary. Tokens that are text need no ",
        Option("vocabulary"),
        ", so leave it out.",
    )


def _of_ids(values: Sequence[str], whole: Vocabulary, ignore_label: str | None) -> LabelEncoder:
    codes = id_codes(values, len(whole.names), ignore_label)
    ids = sorted({index for index in codes.values() if index >= 0})
    place_of = {index: place for place, index in enumerate(ids)}
    codes = {value: place_of.get(index, index) for value, index in codes.items()}
    vocabulary = whole.of_ids(ids)
    head = Head("losses", "logits", vocabulary.names, vocabulary=vocabulary)
    return LabelEncoder(head, "class", ignore_label, codes, token_ids=len(whole.names))


def _of_labels(
    values: Sequence[str], classes: Sequence[str], ignore_label: str | None
) -> LabelEncoder:
    """Given `classes` name the labels, or are what they count."""
    if classes:
        codes = class_codes(values, classes, ignore_label)
    else:
        real = with_class_none(real_labels(values, ignore_label), values)
        classes = distinct_classes(real)
        codes = match_names(real, classes)
        for value in set(values) - codes.keys():
            codes[value] = IGNORED if is_ignored(value, ignore_label) else UNLABELLED
    blank = [value for value, code in codes.items() if code == UNLABELLED]
    if blank:
        codes |= dict.fromkeys(blank, len(classes))
        classes = [*classes, _NO_LABEL]
    return LabelEncoder(Head("losses", "logits", classes), "class", ignore_label, codes)
