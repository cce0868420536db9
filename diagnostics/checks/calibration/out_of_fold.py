"""A run as a method recalibrates it out of fold. Any check can judge that like another run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.folds import rows_in_fold
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import merged
from diagnostics.runs.labels import LABELLED
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Census, Run
from diagnostics.runs.scoring import GivenRows

T = TypeVar("T")

_PART_CELLS = 2**22  # 32 MB of probabilities at a time


@dataclass(frozen=True, eq=False, repr=False)
class OutOfFold(Run):
    """Each fold's rows, recalibrated a part at a time by the fit that never saw them."""

    original: Predictions
    held_out: Mapping[int, Calibrator]  # by the fold that each was fitted without

    @classmethod
    def of(cls, run: Predictions, held_out: Mapping[int, Calibrator]) -> Self:
        """The run under these fits. It keeps its labels, weights and groups."""
        return cls(replace(run.head, kind="probabilities"), run.origin, run, held_out)

    @property
    def census(self) -> Census:
        """That of the original, without the rows that it skipped."""
        census = self.original.census
        return Census(rows=census.rows, weight=census.weight, by_group=census.by_group)

    def parts(self) -> Iterator[Predictions]:
        """The recalibrated rows, fold by fold."""
        for fold, calibrator in self.held_out.items():
            for indices in in_parts(self.original, rows_in_fold(self.original, fold)):
                yield self._part(indices, calibrator)

    def whole(self, purpose: str) -> Predictions:
        """Refused, as it would be a second copy of all the scores."""
        raise InputError(f"{purpose} needs all rows at once. Save the recalibrated rows first.")

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        """One pass over the folds."""
        return merged(summarise(part, *arguments) for part in self.parts())

    def _part(self, indices: Array, calibrator: Calibrator) -> Predictions:
        run = self.original
        given = GivenRows(
            labels=run.labels[indices],
            status=np.full(len(indices), LABELLED, np.int8),
            scores=calibrator.apply(run.scores.take(indices)),
            weights=run.weights[indices] if run.is_weighted else None,
            groups=None if run.groups is None else run.groups[indices],
            top_class=None if run.top_class is None else run.top_class[indices],
        )
        return Predictions.score(self.head, self.origin, given)


def in_parts(run: Predictions, indices: Array) -> Iterator[Array]:
    """These indices, in parts whose probabilities take little memory."""
    step = max(_PART_CELLS // run.scores.width, 1)
    for start in range(0, len(indices), step):
        yield indices[start : start + step]
