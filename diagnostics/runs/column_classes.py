"""The class of each score column: from the user, the headers or the labels."""

from collections.abc import Sequence
from typing import NamedTuple

from diagnostics.errors import AmbiguousInputError, InputError, Option
from diagnostics.runs.binary import class_in_name, classes_of_one_score
from diagnostics.runs.choices import Choices, ScoreColumns
from diagnostics.runs.classes import (
    class_index,
    distinct_classes,
    match_names,
    numbered,
    order_of,
)
from diagnostics.runs.labels import first_index
from diagnostics.tables import names
from diagnostics.tables.headers import Naming, class_namings
from diagnostics.tables.spelling import (
    as_index,
    real_labels,
    tidy,
    truth_value,
)
from diagnostics.text import listing

_LABELS_COMPARED = 200  # with the headers, to choose among their namings


class Named(NamedTuple):
    """The classes, and the score column of each if that is not the one in its place."""

    classes: Sequence[str]
    order: list[int] | None = None


def named_columns(scores: ScoreColumns, choices: Choices, fallback: Naming = ()) -> Named:
    """By the user's classes, or else by the headers, the fallback or their numbers."""
    if choices.classes:
        return _as_given(choices.classes, scores)
    own = likeliest_naming(scores.headers, ()) or fallback or numbered(scores.width)
    return Named(_require_distinct(own, scores.width))


def classes_of_columns(
    name: str, labels: Sequence[str], scores: ScoreColumns, choices: Choices
) -> Named:
    """For several scores, beside the column `name` with these distinct labels."""
    own = likeliest_naming(scores.headers, labels)
    given = choices.classes or flagged_class_last(name, labels, own)
    if given:
        return _as_given(given, scores)
    if own:
        return Named(_require_distinct(_as_labels_spell_them(own, labels), scores.width))
    return Named(_classes_of_unnamed_columns(labels, scores.width))


def classes_of_one_column(
    name: str, labels: Sequence[str], scores: ScoreColumns, choices: Choices
) -> Sequence[str]:
    """The negative class and the positive one, for a single score."""
    positive = choices.positive
    if positive is None and scores.headers:
        seen = distinct_classes(real_labels(labels, choices.ignore_label))
        positive = class_in_name(scores.headers[0], name, seen)
    if not choices.classes:
        return classes_of_one_score(labels, positive, choices.ignore_label)
    classes = _require_distinct(choices.classes, 2)
    if positive is None:
        return classes
    is_an_index = positive in numbered(2) and not match_names([positive], classes)
    index = int(positive) if is_an_index else class_index(classes, positive)
    return classes if index == 1 else classes[::-1]


def _as_given(classes: Sequence[str], scores: ScoreColumns) -> Named:
    """The user's classes rename the columns. If those have the same names, they reorder them."""
    classes = _require_distinct(classes, scores.width)
    return Named(classes, order_of(classes, likeliest_naming(scores.headers, classes)))


def _classes_of_unnamed_columns(labels: Sequence[str], count: int) -> Sequence[str]:
    are_yes_and_no = all(truth_value(tidy(label)) is not None for label in labels)
    if count == 2 and are_yes_and_no:
        return classes_of_one_score(labels, None, None)
    indices = {as_index(tidy(label)) for label in labels}
    if indices != {None}:
        return numbered(count, first_index(indices, count))
    seen = sorted({tidy(label) for label in labels})
    question = f"The {count} score columns have no class names. In which order are the classes?"
    choices = [",".join(seen)] if len(seen) == count else []
    raise AmbiguousInputError(question, "classes", choices)


def likeliest_naming(headers: tuple[str, ...], labels: Sequence[str]) -> Naming:
    """The class names in the headers that match most labels. Empty if they have none."""
    some = labels[:_LABELS_COMPARED]
    return max(class_namings(headers), key=lambda own: len(match_names(some, own)), default=())


def flagged_class_last(column: str, labels: Sequence[str], classes: Naming) -> list[str]:
    """In a 0/1 column such as `is_fraud`, 1 means the class in its name, wherever its score is."""
    if len(classes) != 2 or match_names(labels, classes):
        return []

    def is_flagged(name: str) -> bool:
        words = names.words(name)
        same_sense = words & names.NEGATIONS == names.words(column) & names.NEGATIONS
        return bool(words) and words <= names.words(column) and same_sense

    if sum(map(is_flagged, classes)) != 1:
        return []
    return sorted(classes, key=is_flagged)


def _as_labels_spell_them(classes: Naming, labels: Sequence[str]) -> list[str]:
    """Undoes what a header did to a class's case or punctuation. The commonest spelling wins."""
    respelled = list(classes)
    for label, index in match_names(labels[::-1], classes).items():
        text = tidy(label)
        is_a_code = as_index(text) is not None or truth_value(text) is not None
        respelled[index] = classes[index] if is_a_code else text
    return respelled


def pair_by_name(
    score_namings: Sequence[Sequence[str]], label_namings: Sequence[Naming]
) -> list[int] | None:
    """The label column of each score column. Columns that share no name are paired in order."""
    for classes in score_namings:
        for own in label_namings:
            if order := order_of(classes, own):
                return order
    classes = score_namings[0]
    own = next(iter(label_namings), ())
    are_numbered = all(as_index(name) is not None for name in own)  # perhaps from 0 and from 1
    moved = [name for name, index in match_names(own, classes).items() if own[index] != name]
    if moved and not are_numbered:
        raise InputError(
            f"The label columns are for {listing(own)}, and the scores for {listing(classes)}. "
            "Give both the same class names."
        )
    return None


def _require_distinct(classes: Sequence[str], count: int) -> tuple[str, ...]:
    if len(classes) != count:
        raise InputError(
            f"{len(classes):,} classes are named ({listing(classes)}), but the scores are for "
            f"{count:,}. Correct ",
            Option("classes"),
            ".",
        )
    if len(set(classes)) != count:
        raise InputError(
            f"Two score columns have the same class name: {listing(classes)}. Rename one or, if "
            "they are tokens, give them as ",
            Option("vocabulary"),
            ".",
        )
    return tuple(classes)
