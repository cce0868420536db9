"""Where a series rises above its recent level. Whether a rise is a spike is for `causes.spike`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diagnostics.checks.curve.trace import noise_of
from diagnostics.maths.arrays import Array, largest

REACH = 300  # points to either side of a rise, which show how far the loss usually swings
_NOISES_IN_A_SWING = 2.0  # standard deviations, where few points show the largest swing
_MOST_CANDIDATES = 20  # of each kind: enough to find a spike, and to mark the worst
_RAISED = 0.25  # a point belongs to a spike while it keeps this share of the rise


class Rise(NamedTuple):
    """The positions of its first, highest and last point, and how it compares with the rest."""

    start: int
    peak: int
    stop: int
    level: float  # of the loss before it
    size: float  # above that level
    is_record: bool  # no single point before it has strayed as far
    swing_before: float  # the furthest that the loss strays from its trend on that side
    swing_after: float


def candidate_peaks(losses: Array, window: int, least_rise: float) -> list[int]:
    """In order, the peaks of the windows whose top or median most exceeds the windows before."""
    padded = np.pad(losses, (0, -len(losses) % window), mode="reflect")
    blocks = np.sort(padded.reshape(-1, window), axis=1)
    medians = blocks[:, window // 2]
    before = np.pad(medians, (2, 0), mode="edge")
    levels = np.minimum(before[:-2], before[1:-1])
    peaks = set()
    for rises in (blocks[:, -1] - levels, medians - levels):
        for block in largest(rises, _MOST_CANDIDATES):
            if blocks[block, -1] - levels[block] > least_rise:
                start = int(block) * window
                peaks.add(start + int(losses[start : start + window].argmax()))
    return sorted(peaks)


class Surroundings:
    """The losses within reach of a peak. Earlier `spikes` do not count among their swings."""

    def __init__(self, losses: Array, peak: int, window: int, spikes: Sequence[Rise]) -> None:
        self._offset = max(peak - REACH, 0)
        self._losses = losses[self._offset : peak + REACH]
        self._peak = peak - self._offset
        self._window = window
        self._trend = _running_median(self._losses, 2 * window + 1, "edge")
        positions = self._offset + np.arange(len(self._losses))
        self._is_calm = np.ones(len(positions), bool)
        for spike in spikes:
            self._is_calm &= (positions < spike.start) | (positions > spike.stop)

    def rise(self, width: int) -> Rise:
        """The rise at the peak, as a running median of this width shows it."""
        losses = self._losses
        smooth = _running_median(losses, width, "reflect")
        summit = _highest_near(smooth, self._peak, self._window)
        start, stop = _raised_points(smooth, summit, self._window)
        raised = slice(start, stop + 1)
        level = float(np.median(smooth[max(start - self._window, 0) : max(start, 1)]))

        swings = self._swings(smooth)
        noise = noise_of(np.delete(losses, raised)) / width**0.5
        blur = width // 2  # so far does the rise move the medians beside it
        return Rise(
            start=self._offset + start,
            peak=self._offset + start + int(losses[raised].argmax()),
            stop=self._offset + stop,
            level=level,
            size=float(smooth[summit]) - level,
            is_record=losses[raised].max() - level > self._swings(losses)[:start].max(initial=0),
            swing_before=swings[: max(start - blur, 0)].max(initial=_NOISES_IN_A_SWING * noise),
            swing_after=swings[stop + 1 + blur :].max(initial=0),
        )

    def _swings(self, losses: Array) -> Array:
        return np.asarray(abs(losses - self._trend) * self._is_calm)


def _highest_near(losses: Array, position: int, window: int) -> int:
    first = max(position - window // 2, 0)
    return first + int(losses[first : position + window // 2 + 1].argmax())


def _raised_points(losses: Array, peak: int, window: int) -> tuple[int, int]:
    """The first and last of the points around a peak that stay well above those before."""
    lately = losses[max(peak - 3 * window, 0) : max(peak, 1)]
    base = float(np.median(lately))
    is_low = losses <= base + _RAISED * (losses[peak] - base)
    # argmax gives 0 where no point is low, and the rise then reaches that end.
    start = peak + 1 - (int(is_low[peak::-1].argmax()) or peak + 1)
    stop = peak - 1 + (int(is_low[peak:].argmax()) or len(losses) - peak)
    return start, stop


def _running_median(values: Array, width: int, ends: Literal["edge", "reflect"]) -> Array:
    """Centred on each value. `ends` says what stands in for the values beyond the two ends."""
    windows = sliding_window_view(np.pad(values, width // 2, mode=ends), width)
    return np.asarray(np.sort(windows, axis=1)[:, width // 2])
