"""Stretches of documents as text, with each token's loss."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.checks.sequences.totals import STRETCH
from diagnostics.maths.arrays import Array
from diagnostics.runs.details import row_details
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.runs.tokens.vocabulary import vocabulary_of
from diagnostics.tables import cells

_NO_TEXT = "\N{BLACK SMALL SQUARE}"  # stands for a token of which just the loss is known


class Token(NamedTuple):
    """One row of a text. `piece` is what it adds to the text, and `loss` is in nats."""

    position: int
    row: int
    name: str
    piece: bytes
    loss: float
    label: str | None  # where that is not the token itself, as in tagging
    expected: str | None  # the model's best guess
    confidence: float | None  # in that guess


class Excerpt(NamedTuple):
    """Some stretches of the document with this key."""

    key: int
    stretches: range


@dataclass(frozen=True)
class Passage:
    """An excerpt's tokens in order, with the `rows` and the mean `loss` of its whole document."""

    key: int
    document: str
    rows: int
    loss: float  # in nats
    tokens: Sequence[Token]

    @property
    def is_whole(self) -> bool:
        """Whether the document has no other tokens."""
        return len(self.tokens) == self.rows


@remembered
def tokens_of(
    run: Run, excerpts: tuple[Excerpt, ...], spans: tuple[range, ...]
) -> dict[int, list[Token]]:
    """The tokens of each excerpt by its key, in order. All are in these `spans` of rows."""
    found = defaultdict(list)
    for part in run.parts_holding(spans):
        places = part.places
        chosen = np.flatnonzero(np.isin(places.documents, [key for key, _ in excerpts]))
        chosen = chosen[_are_inside(places.documents[chosen], places.positions[chosen], excerpts)]
        tokens = _tokens(part, chosen, places.positions[chosen]) if len(chosen) else ()
        for key, token in zip(places.documents[chosen].tolist(), tokens, strict=True):
            found[key].append(token)
    return {key: sorted(tokens) for key, tokens in found.items()}


def _are_inside(documents: Array, positions: Array, excerpts: Sequence[Excerpt]) -> Array:
    is_inside = np.zeros(len(documents), bool)
    stretch = positions // STRETCH
    for key, stretches in excerpts:
        is_inside |= (documents == key) & (stretch >= stretches.start) & (stretch < stretches.stop)
    return is_inside


def _tokens(part: Predictions, chosen: Array, positions: Array) -> Iterator[Token]:
    names, pieces = _texts(part, chosen)
    expected, confidence = _guesses(part, chosen)
    rows = part.rows[chosen].tolist()
    losses = part.losses[chosen].tolist()
    labels = _labels_beside_text(part, chosen)
    columns = (positions.tolist(), rows, names, pieces, losses, labels, expected, confidence)
    return map(Token._make, zip(*columns, strict=True))


def _texts(part: Predictions, chosen: Array) -> tuple[list[str], list[bytes]]:
    """Each row's name, and its piece of the text."""
    columns = part.origin.sequences
    vocabulary = part.head.vocabulary
    if vocabulary is not None:
        ids = part.label_class[chosen]
    elif columns is not None and columns.token is not None:
        ids, distinct = cells.factorize(part.users_columns(chosen)[columns.token])
        vocabulary = vocabulary_of(distinct)
    else:
        names = _label_names(part, chosen) or [_NO_TEXT] * len(chosen)
        return names, [f" {name}".encode(errors="replace") for name in names]
    return [vocabulary.names[at] for at in ids], [vocabulary.pieces[at] for at in ids]


def _label_names(part: Predictions, chosen: Array) -> list[str]:
    if part.head.is_multilabel or not part.head.has_labels:
        return []
    return [part.classes[index] for index in part.label_class[chosen]]


def _labels_beside_text(part: Predictions, chosen: Array) -> Sequence[str | None]:
    columns = part.origin.sequences
    has_own_text = columns is not None and columns.token is not None
    names = _label_names(part, chosen) if has_own_text and part.head.vocabulary is None else []
    return names or [None] * len(chosen)


def _guesses(
    part: Predictions, chosen: Array
) -> tuple[Sequence[str | None], Sequence[float | None]]:
    """What the model expected in each row, and how surely, as far as the run tells."""
    unknown = [None] * len(chosen)
    columns = part.origin.sequences
    if part.head.has_scores and not part.head.is_multilabel:
        details = row_details(part.head, part.scores.take(chosen), part.labels[chosen])
        return [part.classes[index] for index in details.predicted], details.confidence.tolist()
    if columns is None or columns.expected is None:
        return unknown, unknown
    ids, distinct = cells.factorize(part.users_columns(chosen)[columns.expected])
    vocabulary = part.head.vocabulary
    names = list(map(vocabulary.name_of, distinct)) if vocabulary else distinct
    return [names[at] or None for at in ids], unknown
