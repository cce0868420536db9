"""Finds streaks of one token at the ends of documents, and adds up what they cost."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from diagnostics.checks.token_faults.cost import Cost
from diagnostics.checks.token_faults.order import Ends, Tokens
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

# Padding's share of the documents is at least its share of the rows. A real token stands twice at
# an end far less often.
_LEAST_DOUBLED = 0.5
_LEAST_FLAT_STREAK = 4  # rows: a shorter streak may be chance, and would hide the documents' length
_LEAST_FLAT_STREAKS = 3
_LEAST_FLAT_LENGTH = 8


@dataclass(frozen=True, eq=False)
class Streaks:
    """The rows with this `label` that no other label follows, or precedes, in their document."""

    label: int
    others: Ends  # of the rows with other labels
    at_start: bool
    at_end: bool
    keeps_first: bool = False  # of each streak at an end, as a real end token

    def mask(self, part: Predictions) -> Array:
        """Which rows of a part are among them."""
        tokens = Tokens.of(part)
        if self.keeps_first:
            tokens = replace(tokens, positions=tokens.positions - 1)
        is_before, is_after = self.others.outside(tokens)
        is_outside = (is_before & self.at_start) | (is_after & self.at_end)
        return np.asarray(is_outside & (part.labels == self.label))


class StreakTotals(NamedTuple):
    """What tells padding from a class that is common at the ends."""

    first: Cost  # the first row of each streak at an end
    later: Cost  # the other rows of the streaks
    inside: Cost  # the label's rows outside the streaks
    others: Cost
    by_document: Tally  # the rows in streaks
    inside_repeats: int
    inside_triples: int  # the repeats that another one follows
    other_pairs: int  # of neighbouring rows with other labels
    other_repeats: int

    @property
    def rows(self) -> int:
        """The rows in the streaks."""
        return self.first.rows + self.later.rows

    @property
    def share(self) -> float:
        """Their share of all rows that have any weight."""
        return self.rows / (self.rows + self.inside.rows + self.others.rows)

    @property
    def lengths(self) -> Array:
        """How many of them each document has, of those with any."""
        return np.asarray(self.by_document.sums[0])


def find_streaks(run: Run) -> Streaks | None:
    """Of the label that most often stands twice at an end, if any does."""
    ends = run.total(ends_of)
    at_starts = ends.repeated(ends.firsts)
    at_ends = ends.repeated(ends.lasts)
    if not (at_starts.size or at_ends.size):
        return None
    label = int(np.bincount(np.concatenate([at_starts, at_ends])).argmax())
    starts = np.count_nonzero(at_starts == label)
    endings = np.count_nonzero(at_ends == label)
    share = run.label_mass[label] / run.census.weight
    if max(starts, endings) < _LEAST_DOUBLED * share * len(ends.firsts):
        return None  # which spares a sound run the other passes
    others = run.total(_ends_without, label)
    if others is None:
        return None
    # A real token that shares the padding's id may stand twice at the other end now and then.
    least = max(starts, endings) / 2
    return Streaks(label, others, at_start=bool(starts >= least), at_end=bool(endings >= least))


def ends_of(part: Predictions) -> Ends:
    """The ends of the documents."""
    return Ends.of(Tokens.of(part))


def _ends_without(part: Predictions, label: int) -> Ends | None:
    is_other = part.labels != label
    return Ends.of(Tokens.of(part)[is_other]) if is_other.any() else None


def streak_totals(part: Predictions, streaks: Streaks) -> StreakTotals:
    """The totals of one part. A row of weight 0 is masked already."""
    tokens = Tokens.of(part)
    counts = part.weights > 0
    in_streak = streaks.mask(part) & counts
    is_later = replace(streaks, keeps_first=True).mask(part) & in_streak
    is_other = (part.labels != streaks.label) & counts
    is_inside = counts & ~(in_streak | is_other)

    row, following = tokens.neighbours()
    are_others = is_other[row] & is_other[following]
    is_repeat = part.labels[row] == part.labels[following]
    is_repeated = np.zeros(len(part), bool)
    is_repeated[row] = is_inside[row] & is_repeat
    return StreakTotals(
        first=Cost.of(part, in_streak & ~is_later),
        later=Cost.of(part, is_later),
        inside=Cost.of(part, is_inside),
        others=Cost.of(part, is_other),
        by_document=Tally.of(tokens.documents[in_streak], None),
        inside_repeats=int(np.count_nonzero(is_repeated)),
        inside_triples=int(np.count_nonzero(is_repeated[row] & is_repeated[following])),
        other_pairs=int(np.count_nonzero(are_others)),
        other_repeats=int(np.count_nonzero(are_others & is_repeat)),
    )


def folded(run: Run) -> Predictions | None:
    """Flat rows as (batch, time) again, if the commonest label's streaks end at regular steps."""
    if not isinstance(run, Predictions) or len(run.origin.shape) != 1:
        return None
    (rows,) = run.origin.shape
    is_commonest = np.zeros(rows + 2, np.int8)
    is_commonest[1 + run.rows[run.labels == run.label_mass.argmax()]] = 1
    starts, stops = np.flatnonzero(np.diff(is_commonest)).reshape(-1, 2).T
    is_long = stops - starts >= _LEAST_FLAT_STREAK
    if np.count_nonzero(is_long) < _LEAST_FLAT_STREAKS:
        return None
    length = max(math.gcd(rows, *edges[is_long].tolist()) for edges in (starts, stops))
    if length < _LEAST_FLAT_LENGTH:
        return None
    return replace(run, origin=replace(run.origin, shape=(rows // length, length)))
