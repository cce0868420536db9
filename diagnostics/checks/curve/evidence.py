"""What the rules look at, and what they give."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnostics.checks.curve.baselines import Baselines
from diagnostics.checks.curve.result import Level, Mark
from diagnostics.checks.curve.trace import Trace
from diagnostics.checks.findings import Finding
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.curve import Curve
from diagnostics.text import number

ENOUGH_POINTS = 5  # fewer show neither a plateau nor their own noise
_LATE_START = 3  # a log that begins more than this many of its intervals in was resumed
_ABOVE_ANY_START = math.log(1e6) + 1  # the largest vocabularies have under a million tokens
_SETBACK_SHARE = 0.25  # of ln K: most warm restarts and hard batches cost less than this
_LARGE_SETBACK = 0.5  # nats that are a setback however many classes there are


class Sighting(NamedTuple):
    """A finding, where it shows, and the height that it names."""

    finding: Finding
    marks: tuple[Mark, ...] = ()
    level: Level | None = None


def sighted(
    finding: Finding,
    role: str,
    step: float,
    until: float | None = None,
    *,
    level: Level | None = None,
) -> Sighting:
    """A finding that shows at one step of a series, or from there `until` another."""
    last = None if until is None else float(until)
    return Sighting(finding, (Mark(finding.code, role, float(step), last),), level)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A curve and its classes. Losses are in nats, and only sentences and levels are in `unit`."""

    curve: Curve
    baselines: Baselines | None
    unit: Unit

    @cached_property
    def train(self) -> Trace | None:
        """The training loss, if it has a finite point."""
        return Trace.of("train", self.curve.train)

    @cached_property
    def validation(self) -> Trace | None:
        """The validation loss, if it has a finite point."""
        return Trace.of("validation", self.curve.validation)

    @property
    def traces(self) -> list[Trace]:
        """Those that there are, with the training loss first."""
        return [trace for trace in (self.train, self.validation) if trace is not None]

    @property
    def main(self) -> Trace:
        """The training loss, or else the validation loss."""
        return self.traces[0]

    @property
    def begins_late(self) -> bool:
        """Whether the log lacks the beginning of training."""
        return bool(self.main.steps[0] > _LATE_START * self.main.spacing)

    @property
    def is_by_epoch(self) -> bool:
        """Whether a point of the training loss stands for a whole epoch."""
        starts = self.curve.epoch_starts
        if starts is not None:
            return len(starts) >= len(self.main)
        return self.curve.step_word == "epoch" and self.main.spacing >= 1

    @cached_property
    def epoch_starts(self) -> Array:
        """The steps at which epochs begin, as far as the log shows them.

        Where it does not, each validation is taken to end one.
        """
        if self.curve.epoch_starts is not None:
            return self.curve.epoch_starts
        if self.curve.step_word == "epoch":
            steps = self.main.steps
            _, firsts = np.unique(np.floor(steps), return_index=True)
            return np.asarray(steps[firsts])
        if self.validation is None:
            return np.empty(0)
        return np.union1d(self.main.steps[:1], self.validation.steps)

    @property
    def guess(self) -> float:
        """The loss of a model that knows nothing. Without the classes, the first loss stands in."""
        if self.baselines is not None:
            return self.baselines.guess
        if self.curve.other_loss and self.main.first > 0:
            return self.main.first
        return max(self.main.first, math.log(2))

    @property
    def untrained(self) -> float:
        """The loss of an untrained network: ln K, or else what stands in for a guess."""
        return self.baselines.uniform if self.baselines else self.guess

    @property
    def highest_start(self) -> float:
        """The loss that a healthy untrained network seldom starts above."""
        return self.baselines.highest_start if self.baselines else _ABOVE_ANY_START

    @property
    def setback(self) -> float:
        """The least rise of the training loss that is worth a warning."""
        return min(_SETBACK_SHARE * self.untrained, _LARGE_SETBACK)

    def figure(self, nats: float) -> str:
        """A loss as it stands in a sentence, without its unit."""
        return number(nats * per_nat(self.unit))

    def amount(self, nats: float) -> str:
        """A loss as it stands in a sentence, with its unit."""
        return f"{self.figure(nats)} {self.unit}"

    def at(self, step: float) -> str:
        """A place on the curve, such as "epoch 12"."""
        return self.curve.at(step)

    def level(self, name: str, nats: float) -> Level:
        """A height to draw."""
        return Level(name, nats * per_nat(self.unit))
