"""Runs of one text that differ in their tokens. Each is cut anew, into pieces that all share.

A piece is a token of every run, or else the fewest tokens that spell the same bytes in each. Its
loss is the sum of theirs, so the new runs pair row by row.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.checks.compare.alignment import in_memory
from diagnostics.checks.compare.texts import Cuts, Text, cuts_in
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.sequences import has_exact_text
from diagnostics.maths.arrays import Array
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LABELLED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.runs.scoring import GivenRows, no_scores
from diagnostics.runs.sequences.places import SequenceColumns
from diagnostics.runs.tokens.vocabulary import Vocabulary
from diagnostics.tables import cells
from diagnostics.tables.stages import stage_of
from diagnostics.text import counted, percent

OTHER_TOKENS = FindingKind("other-tokens", "note", "The runs differ in their tokens")

# Shares of a run's text.
_LEAST_SHARED = 0.5  # of the shortest: with less in common, they are separate samples
_NEARLY_ALL = 0.9  # of the longest: with less, the comparison may not speak for that run


class Shared(NamedTuple):
    """The runs to compare and, if they were cut anew, a finding that says so."""

    runs: Sequence[Run]
    finding: Finding | None = None
    bytes_a_piece: float | None = None  # on average


def on_shared_pieces(runs: Sequence[Run]) -> Shared:
    """The runs as pieces of their one text, if they need that to pair. Others stay as they are."""
    stages = {stage_of(run.origin.name) for run in runs} - {None}
    if len(stages) > 1 or not all(map(_can_be_cut, runs)):
        return Shared(runs)
    first, *others = map(in_memory, runs)
    return _shared(first, *others) or Shared(runs)


def _can_be_cut(run: Run) -> bool:
    """A lost score or a weight would belong to a part of a piece."""
    if not run.has_sequences or run.census.missing_scores or not has_exact_text(run):
        return False
    rows = in_memory(run)
    return not rows.is_weighted and rows.labels.ndim == 1


@remembered
def _shared(first: Predictions, *others: Predictions) -> Shared | None:
    if all(_has_same_tokens(first, other) for other in others):
        return None
    runs = (first, *others)
    texts = [Text.of(run) for run in runs]
    if not all(text.data for text in texts):
        return None
    cuts = [cuts_in(texts[0], text) for text in texts]
    places = reduce(_common, (own.places for own in cuts))
    tokens = [_tokens_at(own, places) for own in cuts]

    documents = places - texts[0].starts[tokens[0]]
    is_a_piece = documents[:-1] == documents[1:]  # the others reach across two documents
    size = int(np.diff(places)[is_a_piece].sum())
    sizes = [len(text.data) for text in texts]
    if size < _LEAST_SHARED * min(sizes):
        return None

    head, given = _pieces(first, texts[0], tokens[0], documents, is_a_piece)
    columns = SequenceColumns("document", "position")
    cut_anew = []
    for run, text, own in zip(runs, texts, tokens, strict=True):
        losses = np.add.reduceat(np.append(run.losses[text.tokens], 0), own)[:-1][is_a_piece]
        origin = replace(run.origin, sequences=columns, shape=(), id=None)
        cut_anew.append(Predictions.score(head, origin, replace(given, losses=losses)))
    count = len(given.labels)
    return Shared(cut_anew, _finding(count, size / max(sizes)), size / count)


def _has_same_tokens(first: Predictions, other: Predictions) -> bool:
    """In any order of the documents."""
    if len(first) != len(other):
        return False
    counts = []
    for run in (first, other):
        seen = np.flatnonzero(run.label_mass)
        counts.append({run.classes[index]: run.label_mass[index] for index in seen.tolist()})
    return counts[0] == counts[1]


def _common(ours: Array, theirs: Array) -> Array:
    return np.intersect1d(ours, theirs, assume_unique=True)


def _tokens_at(cuts: Cuts, places: Array) -> Array:
    order = np.argsort(cuts.places, kind="stable")
    return np.asarray(cuts.tokens[order[np.searchsorted(cuts.places, places, sorter=order)]])


def _pieces(
    run: Predictions, text: Text, tokens: Array, documents: Array, is_a_piece: Array
) -> tuple[Head, GivenRows]:
    """The pieces as rows without losses. They take their groups from this run."""
    buffers = [None, pa.py_buffer(text.starts[tokens]), pa.py_buffer(text.data)]
    between_cuts = pa.Array.from_buffers(pa.large_binary(), len(tokens) - 1, buffers)
    encoded = between_cuts.filter(is_a_piece).dictionary_encode()
    pieces = encoded.dictionary.to_pylist()
    vocabulary = Vocabulary.of_pieces(pieces)
    head = Head("losses", "logits", vocabulary.names, vocabulary=vocabulary)

    document = documents[:-1][is_a_piece]
    count = len(document)
    position = np.arange(count) - np.searchsorted(document, document)
    firsts = text.tokens[tokens[:-1][is_a_piece]]
    given = GivenRows(
        labels=cells.to_numpy(encoded.indices).astype(np.intp),
        status=np.full(count, LABELLED, np.int8),
        scores=no_scores(count),
        groups=None if run.groups is None else run.groups[firsts],
        extra=pa.table({"document": pa.array(text.names).take(document), "position": position}),
    )
    return head, given


def _finding(pieces: int, share: float) -> Finding:
    message = (
        "They cut the text in other ways, or score other parts of it. So the measure is bits per "
        f"byte, on {counted(pieces, 'piece')} of text that begin and end with a token in each run."
    )
    if share < 1:
        message += f" The pieces hold {percent(share)} of the longest run's text."
    if share >= _NEARLY_ALL:
        return OTHER_TOKENS.found(message)
    advice = "Score the same documents in each run, and cut none of them short."
    return OTHER_TOKENS.found(message, advice, severity="warn")
