"""Settle what labels mean beside some scores. Arrays, frames and files all ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from diagnostics.errors import AmbiguousInputError, InputError, Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import Kind
from diagnostics.runs.binary import class_in_name, classes_of_one_score, positive_index
from diagnostics.runs.classes import (
    all_among,
    class_index,
    class_list,
    distinct_classes,
    look_alike,
    match_names,
    numbered,
    order_of,
)
from diagnostics.runs.head import Head, Task
from diagnostics.runs.labels import Form, LabelEncoder, class_codes, first_index
from diagnostics.runs.multilabel import is_multilabel
from diagnostics.runs.token_ids import token_encoder
from diagnostics.runs.vocabulary import Vocabulary
from diagnostics.tables import names
from diagnostics.tables.headers import Naming, class_namings, likely_namings
from diagnostics.tables.spelling import (
    as_index,
    is_number,
    loose,
    real_labels,
    text_or_none,
    tidy,
    truth_value,
)
from diagnostics.text import listing

_LABELS_COMPARED = 200  # with the headers, to choose among their namings
# Beyond so many spellings, the labels are ids or the like, and the rest will be refused anyway.
_SPELLINGS_PER_CLASS = 10
_SPARE_SPELLINGS = 1000


@dataclass(frozen=True)
class ScoreColumns:
    """What the scores show by themselves. `headers` is empty for a bare array."""

    kind: Kind
    width: int
    headers: tuple[str, ...] = ()
    are_ordered: bool = True  # False where each row had its classes in an order of its own


@dataclass(frozen=True)
class Choices:
    """What the user said. These are the options of the same names."""

    classes: Sequence[str] = ()
    positive: str | None = None
    task: str | None = None
    ignore_label: str | None = None
    classes_have_ids: bool = False  # they were given as a dict, such as id2label
    vocabulary: Vocabulary | None = None

    @classmethod
    def of(
        cls, *, classes: Any, positive: Any, task: str | None, normalize: bool, ignore_label: Any
    ) -> Self:
        """From the options as users give them, for a file or for arrays."""
        if task is None and normalize:
            task = "multiclass"
        return cls(
            classes=class_list(classes),
            positive=text_or_none(positive),
            task=task,
            ignore_label=text_or_none(ignore_label),
            classes_have_ids=isinstance(classes, Mapping),
        )

    def require_one_naming(self) -> None:
        """Refuse classes beside a vocabulary."""
        if self.classes and self.vocabulary is not None:
            both = Message("Both ", Option("classes"), " and ", Option("vocabulary"))
            raise InputError(both, " name the classes. Give one.")


class Meaning(NamedTuple):
    """The encoder, and the order in which to take the columns. None leaves them as they are.

    What it guesses, `guesses.confirm` must check against some rows.
    """

    encoder: LabelEncoder
    score_order: list[int] | None = None
    label_order: list[int] | None = None
    guesses_order: bool = False  # that two named columns are in the order of the labels' numbers
    guesses_start: bool = False  # that the labels count the columns from 1

    @property
    def is_a_guess(self) -> bool:
        """Whether it needs confirming."""
        return self.guesses_order or self.guesses_start


def are_soft(labels: Sequence[str], scores: ScoreColumns, choices: Choices) -> bool:
    """Whether a column with these distinct values holds the share of one of two classes."""
    real = real_labels(labels, choices.ignore_label)
    if scores.width > 2 or not _are_shares(real):
        return False
    classes = choices.classes or _likeliest_naming(scores.headers, real)
    return not all_among(real, classes)


def of_label_column(
    name: str, labels: Sequence[str], scores: ScoreColumns, choices: Choices
) -> Meaning:
    """For one column. `labels` are its distinct values, commonest first; of soft labels, a few."""
    labels = labels[: _SPELLINGS_PER_CLASS * scores.width + _SPARE_SPELLINGS]
    if choices.vocabulary is not None:
        return _of_tokens(choices.vocabulary, "class", labels, scores, choices)
    form: Form = "class"
    if are_soft(labels, scores, choices):
        form = "share"
        labels = ["0", "1"] if scores.width == 1 else []

    if scores.width == 1:
        classes = _classes_of_one_score(name, labels, scores, choices)
        head = Head("binary", scores.kind, classes, one_column=True)
        score_order = None
    else:
        real = real_labels(labels, choices.ignore_label)
        classes, score_order = _classes_of_columns(name, real, scores, choices)
        head = _softmax_head(classes, scores, choices)

    if form == "share":
        return Meaning(LabelEncoder(head, form, choices.ignore_label), score_order)
    codes = class_codes(
        labels, _as_labels_name_them(classes, labels, choices), choices.ignore_label
    )
    settled = Meaning(LabelEncoder(head, form, choices.ignore_label, codes), score_order)
    if scores.width == 1:
        return settled
    return _with_guesses(settled, name, scores, choices)


def _of_tokens(
    vocabulary: Vocabulary,
    form: Form,
    labels: Sequence[str],
    scores: ScoreColumns,
    choices: Choices,
) -> Meaning:
    choices.require_one_naming()
    ignore_label = choices.ignore_label
    return Meaning(token_encoder(vocabulary, scores.kind, scores.width, form, labels, ignore_label))


def _as_labels_name_them(
    classes: Sequence[str], labels: Sequence[str], choices: Choices
) -> Sequence[str]:
    """Beside `{0: "1", 1: "2"}`, as for star ratings, a label of 1 is an id and not a name."""
    if list(classes) != list(choices.classes):
        return classes
    real = real_labels(labels, choices.ignore_label)
    if not (choices.classes_have_ids or _are_ids_of_tokens(real, classes)):
        return classes
    ids = numbered(len(classes))
    return ids if all_among(real, ids) else classes


def _are_ids_of_tokens(labels: Sequence[str], classes: Sequence[str]) -> bool:
    """Among tokens, such as " the", "the" and "5", a few ids are also names by chance."""
    return look_alike(classes) and not all_among(labels, classes)


def _with_guesses(settled: Meaning, name: str, scores: ScoreColumns, choices: Choices) -> Meaning:
    """Notes what was guessed, where the labels count the columns and do not name them."""
    classes = settled.encoder.head.classes
    index_of = {label: index for label, index in settled.encoder.codes.items() if index >= 0}
    has_names = bool(choices.classes or class_namings(scores.headers))
    if not index_of or (has_names and match_names(index_of, classes)):
        return settled
    is_told = bool(choices.classes or _flagged_class_last(name, list(index_of), tuple(classes)))
    if not (scores.are_ordered or is_told):
        question = (
            f"The labels are numbers, but each row lists its classes ({listing(classes)}) in an "
            "order of its own. Which class has which number?"
        )
        raise AmbiguousInputError(question, "classes", ())
    from_one = all(as_index(tidy(label)) == index + 1 for label, index in index_of.items())
    guesses_order = has_names and len(classes) == 2 and not is_told
    return settled._replace(guesses_order=guesses_order, guesses_start=from_one)


def of_label_matrix(
    headers: tuple[str, ...],
    some_labels: Array,
    some_scores: Array,
    scores: ScoreColumns,
    choices: Choices,
) -> Meaning:
    """For a label column a class. Both arrays are some rows, of shape (rows, width)."""
    if choices.vocabulary is not None:
        return _of_tokens(choices.vocabulary, "matrix", (), scores, choices)
    label_namings = likely_namings(headers)
    named = _named_columns(scores, choices, fallback=next(iter(label_namings), ()))
    score_namings = [named.classes]
    if named.order is None:
        score_namings += likely_namings(scores.headers)
    label_order = _pair_by_name(score_namings, label_namings)

    if is_multilabel(some_labels, some_scores, scores.kind, choices.task):
        head = Head("multilabel", scores.kind, named.classes)
    else:
        head = _softmax_head(named.classes, scores, choices)
    # Probabilities show by their sums whether they share a softmax. Logits do not.
    may_be_multilabel = choices.task is None and scores.kind == "logits"
    encoder = LabelEncoder(
        head, "matrix", choices.ignore_label, may_be_multilabel=may_be_multilabel
    )
    return Meaning(encoder, named.order, label_order)


def of_label_lists(scores: ScoreColumns, choices: Choices) -> Meaning:
    """For a column in which each cell lists the labels that apply."""
    named = _named_columns(scores, choices)
    head = Head("multilabel", scores.kind, named.classes)
    return Meaning(LabelEncoder(head, "list", choices.ignore_label), named.order)


class _Named(NamedTuple):
    """The classes, and the score column of each if that is not the one in its place."""

    classes: Sequence[str]
    order: list[int] | None = None


def _named_columns(scores: ScoreColumns, choices: Choices, fallback: Naming = ()) -> _Named:
    """By the user's classes, or else by the headers, the fallback or their numbers."""
    if choices.classes:
        return _as_given(choices.classes, scores)
    own = _likeliest_naming(scores.headers, ()) or fallback or numbered(scores.width)
    return _Named(_require_distinct(own, scores.width))


def _as_given(classes: Sequence[str], scores: ScoreColumns) -> _Named:
    """The user's classes rename the columns. If those have the same names, they reorder them."""
    classes = _require_distinct(classes, scores.width)
    return _Named(classes, order_of(classes, _likeliest_naming(scores.headers, classes)))


def _classes_of_columns(
    name: str, labels: Sequence[str], scores: ScoreColumns, choices: Choices
) -> _Named:
    own = _likeliest_naming(scores.headers, labels)
    given = choices.classes or _flagged_class_last(name, labels, own)
    if given:
        return _as_given(given, scores)
    if own:
        return _Named(_require_distinct(_as_labels_spell_them(own, labels), scores.width))
    return _Named(_classes_of_unnamed_columns(labels, scores.width))


def _classes_of_one_score(
    name: str, labels: Sequence[str], scores: ScoreColumns, choices: Choices
) -> Sequence[str]:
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


def _likeliest_naming(headers: tuple[str, ...], labels: Sequence[str]) -> Naming:
    """The class names in the headers that match most labels. Empty if they have none."""
    some = labels[:_LABELS_COMPARED]
    return max(class_namings(headers), key=lambda own: len(match_names(some, own)), default=())


def _flagged_class_last(column: str, labels: Sequence[str], classes: Naming) -> list[str]:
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


def _pair_by_name(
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


def _softmax_head(classes: Sequence[str], scores: ScoreColumns, choices: Choices) -> Head:
    task: Task = "binary" if len(classes) == 2 else "multiclass"
    head = Head(task, scores.kind, classes)
    if head.is_binary:
        return replace(head, positive=positive_index(classes, choices.positive))
    return head


def _are_shares(labels: Sequence[str]) -> bool:
    """Whether all are numbers, and one of them is between 0 and 1."""
    texts = [loose(tidy(label)) for label in labels]
    if not all(map(is_number, texts)):
        return False
    values = [float(text.replace(",", ".")) for text in texts]
    return any(value > 0 and value < 1 for value in values)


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
