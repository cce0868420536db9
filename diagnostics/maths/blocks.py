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
_BLOCKS_AT_ONCE = 64  # their results are held until the last of them is done
_MOST_THREADS = 16  # beyond this, memory is the limit

# glibc gives a block's temporaries back to the system, and pays to get them again for the next,
# until it has once seen a larger array freed. This one is never written to, so it costs nothing.
np.empty(8 * BLOCK_CELLS, np.float32)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # a container may allow fewer than the machine has
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


THREADS = min(_usable_cores(), _MOST_THREADS)


def in_threads(work: Callable[[Job], T], jobs: Iterable[Job]) -> list[T]:
    """The result of `work` on each job, in order. Of several errors, the earliest job's is raised.

    The calling thread takes jobs too. If it only waited, each result would wake it, and it would
    push a working thread off its core.
    """
    numbered = list(enumerate(jobs))
    waiting = iter(numbered)  # shared, so that each job is taken once
    results: dict[int, T] = {}
    errors: dict[int, BaseException] = {}

    def work_through() -> None:
        for place, job in waiting:
            try:
                results[place] = work(job)
            except BaseException as error:  # Ctrl-C too, which must stop the other threads
                errors[place] = error
            if errors:
                return

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(min(THREADS, len(numbered)) - 1):
            pool.submit(work_through)
        work_through()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(numbered))]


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
    for first in range(0, len(starts), _BLOCKS_AT_ONCE):
        yield from in_threads(quietly, starts[first : first + _BLOCKS_AT_ONCE])
