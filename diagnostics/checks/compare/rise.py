"""A rise of the loss after the best checkpoint: what recalibration removes, and what is real."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from diagnostics.checks.calibration import has_cut_zeros, held_out_losses
from diagnostics.checks.compare.alignment import have_scores
from diagnostics.checks.compare.check import row_changes
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import Interval, Mean
from diagnostics.maths.noise import errors_for_tests
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions

_MATTERS = 0.02  # of the best loss: less is the jitter from one checkpoint to the next
_OUT_OF_THE_RACE = 3  # standard errors above the best: chance could not have made it the best


class Part(NamedTuple):
    """A change of the loss in nats, with an interval that allows for the choice of the best."""

    value: float
    interval: Interval | None

    @classmethod
    def of(cls, change: Mean, errors: float) -> Self:
        """With an interval as wide as so many known standard errors."""
        margin = change.margin(errors)
        if np.isnan(margin):
            return cls(change.value, None)
        return cls(change.value, Interval(change.value - margin, change.value + margin))

    @property
    def is_clear(self) -> bool:
        """Whether it is above 0 beyond noise."""
        return self.interval is not None and self.interval.low > 0


@dataclass(frozen=True, kw_only=True)
class Course:
    """The losses of runs in training order, in nats and clipped, and the rise after the best.

    If a run has no scores, nothing is `fitted`, and every figure that takes recalibration is NaN.
    """

    losses: list[float]
    recalibrated: list[float]  # out of fold
    fitted: list[str]  # "temperature", and perhaps "bias" and "floor"
    best: int
    total: Part  # the last loss minus the best
    calibration: Part
    decline: Part  # the same, once both are recalibrated

    @property
    def rises(self) -> bool:
        """Whether the last loss is above the best, beyond noise and by enough to matter."""
        return self.total.is_clear and self.would_matter

    @property
    def would_matter(self) -> bool:
        """Whether the last loss is well above the best, be that noise or not."""
        return self.total.value > _MATTERS * self.losses[self.best]

    @property
    def declines(self) -> bool:
        """Whether it rises, and enough of that is left after recalibration."""
        least = min(_MATTERS * self.losses[self.best], self.total.value / 2)
        return self.rises and self.decline.is_clear and self.decline.value > least

    @property
    def best_recalibrated(self) -> int | None:
        """The run to recalibrate, if that beats the best one as it is by enough to matter."""
        place = int(np.argmin(self.recalibrated))
        return place if self.recalibrated[place] < (1 - _MATTERS) * self.losses[self.best] else None

    @property
    def is_mostly_calibration(self) -> bool:
        """Whether recalibration surely removes over half of the rise."""
        interval = self.decline.interval
        return interval is not None and interval.high < self.total.value / 2


def follow(runs: Sequence[Predictions], leader: Predictions) -> Course:
    """The course of runs in training order, each of which pairs with the `leader`."""
    rows = _Rows.of(runs, leader)
    course = rows.course(with_bias=False)
    # A drifting bias is calibration too. It is slow to fit, so it is tried only where it may tell.
    if course.declines:
        ends = replace(rows, runs=[runs[course.best], runs[-1]])
        if not ends.declines_with_bias(course):
            return rows.course(with_bias=True)
    return course


@dataclass(frozen=True)
class _Rows:
    """Runs whose rows are all taken in the leader's order."""

    runs: Sequence[Predictions]
    leader: Predictions
    groups: Array | None
    # For all runs or none: one that got these alone would seem to gain.
    with_temperature: bool
    with_floor: bool

    @classmethod
    def of(cls, runs: Sequence[Predictions], leader: Predictions) -> Self:
        """Rows belong together in every run, even if just one run's file says so."""
        can_recalibrate = have_scores(*runs)
        with_floor = can_recalibrate and any(map(has_cut_zeros, runs))
        rows = cls(runs, leader, None, can_recalibrate, with_floor)
        for run in runs:
            if run.groups is not None:
                return replace(rows, groups=rows._aligned(run, run.groups))
        return rows

    def _aligned(self, run: Predictions, values: Array) -> Array:
        return np.asarray(values[row_changes(self.leader, run).alignment.order])

    def _mean(self, values: Array) -> Mean:
        return Mean.of(values, self.leader.weights, self.groups)

    def _rise(self, start: Predictions, end: Predictions) -> Array:
        before = self._aligned(start, start.bounded_losses())
        return np.asarray(self._aligned(end, end.bounded_losses()) - before)

    def _recalibrated(self, run: Predictions, with_bias: bool) -> Array:
        if not self.with_temperature:
            return np.full(len(run), np.nan)
        return held_out_losses(run, with_bias, self.with_floor)

    def _decline(self, start: Predictions, with_bias: bool) -> Array:
        end = self.runs[-1]
        before = self._aligned(start, self._recalibrated(start, with_bias))
        return np.asarray(self._aligned(end, self._recalibrated(end, with_bias)) - before)

    def _errors(self, best: Predictions) -> float:
        """The lowest of several equal losses is low by luck, which would pass for a later rise."""
        contenders = 0
        for run in self.runs[:-1]:
            behind = self._mean(self._rise(best, run))
            contenders += not behind.is_clearly_above(0, _OUT_OF_THE_RACE)
        return errors_for_tests(max(contenders, 1))

    def course(self, *, with_bias: bool) -> Course:
        losses = []
        recalibrated = []
        for done, run in enumerate(self.runs):
            report("Recalibrating each checkpoint", done / len(self.runs))
            losses.append(_average(run, run.bounded_losses()))
            recalibrated.append(_average(run, self._recalibrated(run, with_bias)))

        best = len(losses) - 1 - int(np.argmin(losses[::-1]))  # of equal ones, the latest
        rise = self._rise(self.runs[best], self.runs[-1])
        decline = self._decline(self.runs[best], with_bias)
        errors = self._errors(self.runs[best])
        parts = {"temperature": self.with_temperature, "bias": with_bias, "floor": self.with_floor}
        return Course(
            losses=losses,
            recalibrated=recalibrated,
            fitted=[name for name, is_fitted in parts.items() if is_fitted],
            best=best,
            total=Part.of(self._mean(rise), errors),
            calibration=Part.of(self._mean(rise - decline), errors),
            decline=Part.of(self._mean(decline), errors),
        )

    def declines_with_bias(self, course: Course) -> bool:
        """Whether a bias for each class leaves most of the decline from the first run here."""
        left = self._mean(self._decline(self.runs[0], with_bias=True))
        return left.value > course.decline.value / 2


def _average(run: Predictions, losses: Array) -> float:
    return float(np.average(losses, weights=run.weights))
