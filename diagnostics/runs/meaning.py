"""Settle what labels mean beside some scores. Arrays, frames and files all ask here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from diagnostics.errors import AmbiguousInputError
from diagnostics.maths.arrays import Array
from diagnostics.runs.binary import positive_index
from diagnostics.runs.choices import Choices, ScoreColumns
from diagnostics.runs.classes import (
    all_among,
    look_alike,
    match_names,
    numbered,
)
from diagnostics.runs.column_classes import (
    classes_of_columns,
    classes_of_one_column,
    flagged_class_last,
    likeliest_naming,
    named_columns,
    pair_by_name,
)
from diagnostics.runs.head import Head, Task
from diagnostics.runs.labels import Form, LabelEncoder, class_codes
from diagnostics.runs.multilabel import is_multilabel
from diagnostics.runs.tokens.ids import token_encoder
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables.headers import class_namings, likely_namings
from diagnostics.tables.spelling import (
    as_index,
    is_number,
    loose,
    real_labels,
    tidy,
)
from diagnostics.text import listing

# Beyond so many spellings, the labels are ids or the like, and the rest will be refused anyway.
_SPELLINGS_PER_CLASS = 10
_SPARE_SPELLINGS = 1000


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
    classes = choices.classes or likeliest_naming(scores.headers, real)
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
        classes = classes_of_one_column(name, labels, scores, choices)
        head = Head("binary", scores.kind, classes, one_column=True)
        score_order = None
    else:
        real = real_labels(labels, choices.ignore_label)
        classes, score_order = classes_of_columns(name, real, scores, choices)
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
    is_told = bool(choices.classes or flagged_class_last(name, list(index_of), tuple(classes)))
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
    named = named_columns(scores, choices, fallback=next(iter(label_namings), ()))
    score_namings = [named.classes]
    if named.order is None:
        score_namings += likely_namings(scores.headers)
    label_order = pair_by_name(score_namings, label_namings)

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
    named = named_columns(scores, choices)
    head = Head("multilabel", scores.kind, named.classes)
    return Meaning(LabelEncoder(head, "list", choices.ignore_label), named.order)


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
