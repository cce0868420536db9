"""Labels and scores beside a vocabulary. A label is then an id: the token "5" is not id 5."""

from collections.abc import Sequence

from diagnostics.errors import InputError, Option
from diagnostics.maths.scores import Kind
from diagnostics.runs.head import Head, Task
from diagnostics.runs.labels import IGNORED, UNLABELLED, Form, LabelEncoder
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables.spelling import MISSING_WORDS, as_index, loose, tidy
from diagnostics.text import counted


def fits(vocabulary: Vocabulary, width: int) -> bool:
    """Whether each token has a score, but for special ones that were added, as padding often is."""
    return width > 1 and not any(vocabulary.pieces[width:])


def misfit(vocabulary: Vocabulary, width: int) -> InputError:
    """The error for a vocabulary that does not fit."""
    return InputError(
        f"The vocabulary has {len(vocabulary.names):,} tokens, but a row has "
        f"{counted(width, 'score')}. Give ",
        Option("vocabulary"),
        " the tokenizer of the model that made the scores.",
    )


def token_encoder(
    vocabulary: Vocabulary,
    kind: Kind,
    width: int,
    form: Form,
    labels: Sequence[str],
    ignore_label: str | None,
) -> LabelEncoder:
    """For `width` scores a row. `labels` are the distinct values of a column of ids."""
    if not fits(vocabulary, width):
        raise misfit(vocabulary, width)
    scored = vocabulary.of_width(width)
    task: Task = "binary" if width == 2 else "multiclass"
    head = Head(task, kind, scored.names, vocabulary=scored)
    count = min(len(vocabulary.names), width)
    codes = id_codes(labels, count, ignore_label)
    return LabelEncoder(head, form, ignore_label, codes, token_ids=count)


def id_codes(labels: Sequence[str], count: int, ignore_label: str | None) -> dict[str, int]:
    """The id, UNLABELLED or IGNORED for each label. Any but the first `count` ids gets no entry."""
    ignored = None if ignore_label is None else loose(ignore_label)
    codes = {}
    for label in labels:
        text = loose(tidy(label))
        index = as_index(text)
        if text == ignored:
            codes[label] = IGNORED
        elif not text or text in MISSING_WORDS:
            codes[label] = UNLABELLED
        elif index is not None and index in range(count):
            codes[label] = index
    return codes
