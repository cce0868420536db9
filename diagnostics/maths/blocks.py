"""Work on many rows, a cache-sized block at a time, on a thread pool."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Job = TypeVar("Job")

BLOCK_CELLS = 2**19  # a few megabytes, which stay in a core's cache
BLOCK_ROWS = 2**17
_MOST_THREADS = 16  # beyond this, memory is the limit


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a container may allow fewer than the machine has
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


THREADS = min(_usable_cores(), _MOST_THREADS)


def in_threads(work: Callable[[Job], T], jobs: Iterable[Job]) -> list[T]:
    """The result of `work` on each job, in order."""
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, jobs))


def map_blocks(
    work: Callable[[slice], T], rows: int, width: int, cells: int = BLOCK_CELLS
) -> Iterator[T]:
    """The result of `work` on each block of rows, in order. NumPy's warnings are off in it.

    A block holds about `cells` values of a matrix of shape (rows, width).
    """
    step = min(max(cells // width, 1), BLOCK_ROWS)

    def quietly(start: int) -> T:
        with np.errstate(all="ignore"):
            return work(slice(start, min(start + step, rows)))

    starts = range(0, rows, step)
    if len(starts) <= 1:
        yield from map(quietly, starts)
        return
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield from pool.map(quietly, starts)
    finally:
        pool.shutdown(cancel_futures=True)
