"""A run's documents as bytes, and where another run has the same text."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from diagnostics.checks.sequences import document_names
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import cells

# In bytes. A first token has no loss, and tokenizers differ in how long they make it.
_MOST_MISSING_START = 64
_LEAST_SHARED = 0.5  # of the shorter document: less could be the same by chance


@dataclass(frozen=True)
class Text:
    """All documents one after the other. Tokens that add nothing to the text are left out."""

    data: bytes
    tokens: Array  # their indices in the run, in reading order
    starts: Array  # where each token starts in `data`, and where the last one ends
    documents: Array  # the first token of each document, and the number of tokens
    names: Array  # of the documents

    @classmethod
    def of(cls, run: Predictions) -> Self:
        """The text of a run that has a vocabulary."""
        assert run.head.vocabulary is not None
        pieces = run.head.vocabulary.pieces
        lengths = np.fromiter(map(len, pieces), np.int64)
        tokens = run.places.reading_order()
        tokens = tokens[lengths[run.labels[tokens]] > 0]
        ids = run.labels[tokens]
        starts = np.concatenate([[0], np.cumsum(lengths[ids])])
        spelled = pa.array(pieces, pa.large_binary()).take(ids)

        firsts = np.flatnonzero(np.diff(run.places.documents[tokens], prepend=-1))
        ascending = np.sort(tokens[firsts])
        names = cells.to_numpy(document_names(run, ascending))
        return cls(
            data=spelled.buffers()[-1].to_pybytes()[: starts[-1]],
            tokens=tokens,
            starts=starts,
            documents=np.append(firsts, len(tokens)),
            names=names[np.searchsorted(ascending, tokens[firsts])],
        )

    def document(self, number: int) -> bytes:
        """The text of one document."""
        start, end = self.starts[self.documents[number : number + 2]]
        return self.data[start:end]


class Cuts(NamedTuple):
    """The ends of a run's tokens, each with the index of the token that follows.

    A cut's place is the byte of the first run's text, plus the number of its document there. So the
    end of one document is not the start of the next.
    """

    places: Array
    tokens: Array


def cuts_in(first: Text, text: Text) -> Cuts:
    """The cuts of `text`, wherever it reads as the first run's text does."""
    sizes = np.diff(text.documents)
    own = np.repeat(np.arange(len(sizes)), sizes + 1)  # the document of each cut
    tokens = np.arange(len(own)) - own
    within = text.starts[tokens] - text.starts[text.documents[own]]

    twins, leads = _twins(first, text)
    twin = twins[own]
    within = within + leads[own]
    bounds = first.starts[first.documents]
    is_shared = (twin >= 0) & (within >= 0) & (within <= np.diff(bounds)[twin])
    places = bounds[twin] + within + twin
    return Cuts(places[is_shared], tokens[is_shared])


def _twins(first: Text, text: Text) -> tuple[Array, Array]:
    """For each document, the first run's with that text or -1, and the bytes that it leads by."""
    twins = np.arange(len(text.names))
    leads = np.zeros(len(twins), np.int64)
    if text is first:
        return twins, leads
    if pd.Index(first.names).is_unique and pd.Index(text.names).is_unique:
        by_name = pd.Index(first.names).get_indexer(pd.Index(text.names))
        twins = by_name if by_name.max() >= 0 else twins
    twins[twins >= len(first.names)] = -1
    for own in np.flatnonzero(twins >= 0).tolist():
        lead = _lead(first.document(twins[own]), text.document(own))
        if lead is None:
            twins[own] = -1
        else:
            leads[own] = lead
    return twins, leads


def _lead(ours: bytes, theirs: bytes) -> int | None:
    """How many bytes ours has before theirs begins, if they then agree until one of them ends."""
    least = _LEAST_SHARED * min(len(ours), len(theirs))
    for skipped in range(_MOST_MISSING_START):
        for lead in (skipped, -skipped):
            one = ours[max(lead, 0) :]
            other = theirs[max(-lead, 0) :]
            if len(one) < least or len(other) < least:
                continue
            if one.startswith(other) or other.startswith(one):
                return lead
    return None
