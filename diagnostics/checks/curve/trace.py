"""A series as the rules see it: its finite points, their level by stretches, and their noise."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.noise import standard_error
from diagnostics.runs.curve import WORD_OF_ROLE, Series

CLEAR_ERRORS = 3.0  # standard errors beyond which a gap is taken to be real
CONFIRMING_ERRORS = 1.5  # enough for a rise that the other series has shown already
_STRETCHES = 25  # fine enough to place a turn, and coarse enough to average batches out
_END_SHARE = 0.15  # of the points: they give the level at which a series ends
_LEAST_END_POINTS = 2
_BLOCKS = 6
_FIFTHS = 5
_LEAST_BATCHES = 100  # a shorter series is usually one of means already
_BATCH_NOISE = 0.05  # of the loss
_MOST_DECIMALS = 6  # finer rounding matters to no rule
_MOST_NOISE_POINTS = 5000  # more would not sharpen an estimate of the noise
_SD_PER_MEDIAN_BEND = 0.605  # for normal noise: 1 / (0.6745 sqrt 6)
_LARGEST_LOSS = 1e100  # larger ones are held to this, so that their squares stay finite


class Height(NamedTuple):
    """The mean loss of some points, and its standard error."""

    loss: float
    error: float

    def errors_above(self, other: "Height") -> float:
        """By how many standard errors it is the higher one. Negative if it is lower."""
        gap = self.loss - other.loss
        error = math.hypot(self.error, other.error)
        if error == 0:
            return math.copysign(math.inf, gap) if gap else 0.0
        return gap / error


def noise_of(values: Array) -> float:
    """The standard deviation of values about their trend. A few outliers do not move it.

    >>> noise_of(np.array([5.0, 4.0, 3.0, 2.0]))
    0.0
    """
    bends = np.diff(values[-_MOST_NOISE_POINTS:], n=2)
    if not len(bends):
        return 0.0
    return float(np.median(abs(bends))) * _SD_PER_MEDIAN_BEND


def height_of(losses: Array) -> Height:
    """The mean of these losses. Its error counts any trend among them as noise."""
    error = _error_of_mean(losses)
    size = len(losses) // _BLOCKS
    if size > 1:
        # Neighbours in a smoothed log are alike, and only the means of blocks show its noise.
        blocks = losses[: size * _BLOCKS].reshape(_BLOCKS, size)
        error = max(error, _error_of_mean(blocks.mean(axis=1)))
    return Height(float(losses.mean()), error)


def _error_of_mean(values: Array) -> float:
    variance = float(values.var(ddof=1)) if len(values) > 1 else 0.0
    return standard_error(variance, len(values))


@dataclass(frozen=True, eq=False)
class Trace:
    """The finite points of the "train" or the "validation" series. It has at least one."""

    role: str
    steps: Array
    losses: Array

    @classmethod
    def of(cls, role: str, series: Series | None) -> "Trace | None":
        """The trace of a series, or None if that has no finite point."""
        if series is None:
            return None
        finite = series.finite()
        if not len(finite):
            return None
        return cls(role, finite.steps, finite.losses.clip(-_LARGEST_LOSS, _LARGEST_LOSS))

    def __len__(self) -> int:
        return len(self.losses)

    @property
    def name(self) -> str:
        """What a sentence calls it."""
        return loss_name(self.role)

    @property
    def first(self) -> float:
        """Its first loss."""
        return float(self.losses[0])

    @cached_property
    def least(self) -> float:
        """Its lowest single loss."""
        return float(self.losses.min())

    @cached_property
    def rounding(self) -> float:
        """The most that printing may have moved a loss: half of its last decimal."""
        sample = self.losses[:_MOST_NOISE_POINTS]
        for decimals in range(2, _MOST_DECIMALS):
            if np.allclose(sample, sample.round(decimals), rtol=1e-7, atol=0):
                return 0.5 / 10.0**decimals
        return 0.5 / 10.0**_MOST_DECIMALS

    @cached_property
    def spacing(self) -> float:
        """The usual number of steps from one point to the next."""
        gaps = np.diff(self.steps[:_MOST_NOISE_POINTS])
        return float(np.median(gaps)) if len(gaps) else 1.0

    @cached_property
    def stretch_starts(self) -> Array:
        """Where each of a few equal stretches begins. In a short series, each point is one."""
        count = min(_STRETCHES, len(self))
        return np.arange(count) * len(self) // count

    @cached_property
    def stretches(self) -> list[Height]:
        """The height of each stretch."""
        parts = np.split(self.losses, self.stretch_starts[1:])
        if len(self) >= _STRETCHES * _STRETCHES:
            return [height_of(part) for part in parts]
        # So few points do not show their own noise.
        variance = self.noise**2
        return [Height(float(part.mean()), standard_error(variance, len(part))) for part in parts]

    @cached_property
    def lowest_stretch(self) -> int:
        """The number of the stretch with the lowest mean."""
        return int(np.argmin([stretch.loss for stretch in self.stretches]))

    @property
    def lowest(self) -> Height:
        """The height of the lowest stretch."""
        return self.stretches[self.lowest_stretch]

    @property
    def end_points(self) -> Array:
        """The last few losses."""
        count = max(round(_END_SHARE * len(self)), _LEAST_END_POINTS)
        return self.losses[-count:]

    @cached_property
    def end(self) -> Height:
        """The height at which it ends."""
        return height_of(self.end_points)

    @cached_property
    def is_of_batches(self) -> bool:
        """Whether it is so long and so noisy that one point says little of the model."""
        is_long = len(self) >= _LEAST_BATCHES
        return is_long and self.noise > _BATCH_NOISE * abs(self.stretches[-1].loss)

    @property
    def last_level(self) -> float:
        """Its last loss, or the mean of its last stretch if the points are single batches."""
        return self.stretches[-1].loss if self.is_of_batches else float(self.losses[-1])

    @cached_property
    def noise(self) -> float:
        """The noise of one point, once the first steep fall is over."""
        return noise_of(self.losses[len(self) // 4 :])

    def part(self, start: float, stop: float) -> Height:
        """The height between two shares of its length, such as 0.5 and 1 for the second half."""
        first = min(int(start * len(self)), len(self) - 1)
        last = max(int(stop * len(self)), first + 1)
        return height_of(self.losses[first:last])

    @cached_property
    def thirds(self) -> tuple[Height, Height, Height]:
        """The heights of its first, middle and last third."""
        return self.part(0, 1 / 3), self.part(1 / 3, 2 / 3), self.part(2 / 3, 1)

    @cached_property
    def last_fifths(self) -> tuple[Height, Height]:
        """The heights of the fifth before its last, and of the last."""
        return self.part(0.6, 0.8), self.part(0.8, 1)

    @cached_property
    def late_fall(self) -> float:
        """By how much its last fifth is below the fifth before, or 0 if that may be noise."""
        before, last = self.last_fifths
        return before.loss - last.loss if before.errors_above(last) > CLEAR_ERRORS else 0.0

    def may_get_below(self, loss: float) -> bool:
        """Whether it would, if it fell at its latest pace for as long again."""
        before, last = self.last_fifths
        return last.loss - _FIFTHS * (before.loss - last.loss) < loss

    def is_halfway_back(self, loss: float) -> bool:
        """Whether this loss is nearer to the lowest stretch than to the highest one after that."""
        highest = max(stretch.loss for stretch in self.stretches[self.lowest_stretch :])
        return loss < (self.lowest.loss + highest) / 2

    def step_reaching(self, loss: float) -> float:
        """The step from which a stretch is first this low, or else the last step."""
        for start, stretch in zip(self.stretch_starts, self.stretches, strict=True):
            if stretch.loss <= loss:
                return float(self.steps[start])
        return float(self.steps[-1])


def loss_name(role: str) -> str:
    """What a sentence calls the series of this role."""
    return f"{WORD_OF_ROLE[role]} loss"
