"""The loss by position and by stretch of a document, as sums that merge. Losses are in nats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diagnostics.checks.sequences.places import document_names
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.tables import cells

STRETCH = 256  # positions: about a paragraph, which is what one reads at a time

SUMS = ["rows", "weight", "loss", "infinite_rows"]  # the weight and the loss are of finite rows
_BINS_A_DOUBLING = 8  # of the position: so the first 16 positions have a bin each


@dataclass(frozen=True)
class SequenceTotals:
    """`stretches` has the columns key, stretch, document, row, last_row and those of `SUMS`.

    A stretch that is cut by the end of a part is listed once for each part.
    """

    stretches: pd.DataFrame
    by_position: Tally  # `SUMS`, by the least position of a bin

    def __add__(self, other: "SequenceTotals") -> "SequenceTotals":
        stretches = pd.concat([self.stretches, other.stretches], ignore_index=True)
        return SequenceTotals(stretches, self.by_position + other.by_position)


def sequence_totals(part: Predictions) -> SequenceTotals:
    """The totals of one part of a run."""
    is_finite = np.isfinite(part.losses)
    weights = np.where(is_finite, part.weights, 0)
    losses = weights * np.where(is_finite, part.losses, 0)
    is_infinite = ~is_finite & (part.weights > 0)
    amounts = (None, weights, losses, is_infinite)
    by_position = Tally.of(_bin_starts(part.places.positions), *amounts)
    return SequenceTotals(_stretches(part, amounts), by_position)


def _stretches(part: Predictions, amounts: tuple[Array | None, ...]) -> pd.DataFrame:
    places = part.places
    stretch = places.positions // STRETCH
    documents, _ = pd.factorize(places.documents)
    slots, _ = pd.factorize(documents * (stretch.max() + 1) + stretch)
    # Slots are numbered as they come, so each one's first row is where their maximum rises.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(slots), prepend=-1))
    last_rows = np.zeros(len(firsts), np.int64)
    np.maximum.at(last_rows, slots, part.rows)
    columns = {
        "key": places.documents[firsts],
        "stretch": stretch[firsts],
        "document": cells.to_numpy(document_names(part, firsts)),
        "row": part.rows[firsts],
        "last_row": last_rows,
    }
    sums = [np.bincount(slots, amount) for amount in amounts]
    return pd.DataFrame(columns | dict(zip(SUMS, sums, strict=True)))


def bin_widths(positions: Array) -> Array:
    """How many positions share a bin with each of these. Late positions have fewer rows each."""
    _, doublings = np.frexp(positions // (2 * _BINS_A_DOUBLING))
    return np.asarray(np.left_shift(1, doublings, dtype=np.int64))


def _bin_starts(positions: Array) -> Array:
    return np.asarray(positions - positions % bin_widths(positions))
