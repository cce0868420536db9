"""Where a series rises above its recent level. Whether a rise is a spike is for `causes.spike`."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diagnostics.maths.arrays import Array, largest

_MOST_CANDIDATES = 20  # of each kind: enough to find a spike, and to mark the worst
_RAISED = 0.25  # a point belongs to a spike while it keeps this share of the rise


class Rise(NamedTuple):
    """The positions of its first, highest and last point, and the level before it."""

    start: int
    peak: int
    stop: int
    level: float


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


def rise_around(losses: Array, near: int, window: int) -> Rise:
    """The points around the highest one near this position that stay well above those before."""
    first = max(near - window // 2, 0)
    peak = first + int(losses[first : near + window // 2 + 1].argmax())
    lately = losses[max(peak - 3 * window, 0) : max(peak, 1)]
    base = float(np.median(lately))
    is_low = losses <= base + _RAISED * (losses[peak] - base)
    # argmax gives 0 where no point is low, and the rise then reaches that end.
    start = peak + 1 - (int(is_low[peak::-1].argmax()) or peak + 1)
    stop = peak - 1 + (int(is_low[peak:].argmax()) or len(losses) - peak)
    level = np.median(losses[max(start - window, 0) : max(start, 1)])
    return Rise(start, peak, stop, float(level))


def running_median(values: Array, width: int, ends: Literal["edge", "reflect"]) -> Array:
    """Centred on each value. `ends` says what stands in for the values beyond the two ends."""
    windows = sliding_window_view(np.pad(values, width // 2, mode=ends), width)
    return np.asarray(np.sort(windows, axis=1)[:, width // 2])
