"""Runs that do not pair: are they separate samples, or the same rows shuffled or partly lost?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from diagnostics.checks.compare.agreement import (
    Agreement,
    could_be_thinned,
    is_thinned_in_order,
    label_codes,
)
from diagnostics.checks.compare.alignment import have_labels
from diagnostics.checks.compare.shared_ids import BY_LOSS, SharedIds, shared_ids
from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.tables.stages import is_irregular, stage_of
from diagnostics.text import counted, quoted

_MOST_ROWS = 0.5  # of the smaller run: sharing fewer is a leak, and not one set of rows


@dataclass(frozen=True)
class Overlap:
    """What was `seen` of two runs' rows, in a sentence, and whether it says that they share any.

    `indices` are those of the shared rows in each run, where they are known.
    """

    seen: str
    extent: Literal["none", "some", "most"] = "none"
    indices: tuple[Array, Array] | None = None


def are_stages(names: Sequence[str]) -> bool:
    """Whether each name is that of another stage, such as train and test."""
    stages = [stage_of(name) for name in names]
    return None not in stages and len(set(stages)) == len(stages)


def named_as_stages(*runs: Run) -> bool:
    """As `are_stages`, by the runs' names."""
    return are_stages([run.origin.name for run in runs])


def pairs_by_accident(first: Predictions, second: Predictions) -> bool:
    """Whether they are named as train and test, and only sorted or cycling labels line them up."""
    if not named_as_stages(first, second) or len(first) != len(second):
        return False
    ours, theirs = label_codes(first, second)
    return np.array_equal(ours, theirs) and not is_irregular(ours)


@remembered
def overlap(second: Predictions, first: Predictions) -> Overlap:
    """The strongest sign that two runs of one task share rows. The second one remembers it."""
    ours, theirs = label_codes(first, second)
    ids = shared_ids(first, second)
    evidence = _Evidence(first, second, ours, theirs, ids)
    if not have_labels(first, second):
        return evidence.without_labels()
    sign = evidence.of_ids() or evidence.of_order() or evidence.of_class_counts()
    return sign or Overlap(evidence.why_separate())


@dataclass(frozen=True)
class _Evidence:
    first: Predictions
    second: Predictions
    ours: Array  # the first run's label codes
    theirs: Array
    ids: SharedIds | None

    @property
    def _sizes(self) -> str:
        return f"{len(self.first):,} and {len(self.second):,} rows"

    def _agreement(self, indices: tuple[Array, Array]) -> Agreement:
        return Agreement(self.ours[indices[0]], self.theirs[indices[1]])

    def _is_telling(self, agreement: Agreement) -> bool:
        """Train and test are often both sorted by label, and then agree for no other reason."""
        if named_as_stages(self.first, self.second) and not is_irregular(agreement.ours):
            return False
        return agreement.is_beyond_chance

    def _shared(self, how: str, indices: tuple[Array, Array]) -> Overlap:
        shared = len(indices[0])
        differing = self._agreement(indices).differing
        seen = f"They have {self._sizes}, of which {shared:,} match by {how}"
        if differing:
            seen += f", {differing:,} of those with another label"
        is_most = shared > _MOST_ROWS * min(len(self.first), len(self.second))
        return Overlap(f"{seen}.", "most" if is_most else "some", indices)

    def without_labels(self) -> Overlap:
        """No labels confirm a match, so only the rows' names count, or their very losses."""
        ids = self.ids
        if ids is not None and ids.count and (ids.are_names or ids.by == BY_LOSS):
            return self._shared(ids.by, ids.indices)
        return Overlap(f"They have {self._sizes}.")

    def of_ids(self) -> Overlap | None:
        if self.ids is None or not self.ids.count:
            return None
        agreement = self._agreement(self.ids.indices)
        is_confirmed = self.ids.are_names and agreement.is_close
        if is_confirmed or self._is_telling(agreement):
            return self._shared(self.ids.by, self.ids.indices)
        if self.ids.are_names and self.ids.count == len(self.first) == len(self.second):
            seen = f"All rows match by {self.ids.by}, but {agreement.differing:,} labels differ."
            return Overlap(seen, "none" if named_as_stages(self.first, self.second) else "most")
        return None

    def of_order(self) -> Overlap | None:
        indices = _same_places(self.first, self.second)
        agreement = self._agreement(indices)
        if not is_irregular(agreement.ours):
            return None
        are_as_long = _rows_given(self.first) == _rows_given(self.second)
        if agreement.is_beyond_chance and (are_as_long or not agreement.differing):
            return self._shared("position", indices)
        if agreement.is_a_renaming:
            return Overlap("Row by row, their labels are the same but for their names.", "most")
        if is_thinned_in_order(self.ours, self.theirs):
            seen = f"They have {self._sizes}. The shorter has the other's labels, with gaps."
            return Overlap(seen, "most")
        return None

    def of_class_counts(self) -> Overlap | None:
        """A stratified split gives such counts too, so ids or the runs' names overrule them."""
        have_other_ids = self.ids is not None and self.ids.are_mostly_apart
        if (
            named_as_stages(self.first, self.second)
            or have_other_ids
            or not could_be_thinned(self.ours, self.theirs)
        ):
            return None
        how_close = "the same" if len(self.first) == len(self.second) else "nearly the same"
        seen = f"They have {self._sizes} with {how_close} number in each class."
        return Overlap(seen, "most")

    def why_separate(self) -> str:
        seen = f"They have {self._sizes}"
        if self.ids is not None and not self.ids.count:
            return f"{seen}, and no {self.ids.by} in common."
        indices = self.ids.indices if self.ids else _same_places(self.first, self.second)
        if self.ids is None and len(self.first) != len(self.second):
            return f"{seen}."
        how = self.ids.by if self.ids else "position"
        agreement = self._agreement(indices)
        if agreement.is_close and named_as_stages(self.first, self.second):
            names = " and ".join(quoted(run.origin.name) for run in (self.first, self.second))
            return f"{seen}. Their labels agree by {how}, but so may those of {names} by design."
        matched = counted(len(indices[0]), "row")
        return (
            f"{seen}. Matched by {how}, the labels differ in {agreement.differing:,} of {matched}."
        )


def _rows_given(run: Predictions) -> int:
    return len(run) + run.census.skipped


def _same_places(first: Predictions, second: Predictions) -> tuple[Array, Array]:
    """The indices of the rows that stand in the same place of both tables, and count in both."""
    places = [run.scores.offsets(np.arange(len(run))) for run in (first, second)]
    _, ours, theirs = np.intersect1d(places[0], places[1], assume_unique=True, return_indices=True)
    return ours, theirs
