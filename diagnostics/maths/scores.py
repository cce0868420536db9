"""A matrix of scores, handed out in cache-sized blocks of rows on a thread pool."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from diagnostics.maths.arrays import Array, row_sums
from diagnostics.maths.sums import merged

T = TypeVar("T")
Job = TypeVar("Job")
Kind = Literal["logits", "probabilities"]

CLIP = float(np.finfo(np.float64).eps)
CLIPPED_LOSS = float(-np.log(CLIP))
MASKED_BELOW = -6e4  # masks are written as -inf, -1e9 or the least float16
BLOCK_CELLS = 2**19
BLOCK_ROWS = 2**17
THREADS = min(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16
)


def in_threads(work: Callable[[Job], T], jobs: Iterable[Job]) -> list[T]:
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, jobs))


def map_blocks(
    work: Callable[[slice], T], rows: int, width: int, cells: int = BLOCK_CELLS
) -> Iterator[T]:
    """The results of `work` on each block of rows, in order. NumPy's warnings are off in it."""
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


def sigmoid(logits: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-logits)))


def softplus(logits: Array) -> Array:
    """log(1 + e^z), keeping the digits of tiny results. Much faster than np.logaddexp."""
    result: Array = np.copysign(logits, -1)
    np.log1p(np.exp(result, out=result), out=result)
    result += np.maximum(logits, 0)
    return result


def log_odds(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities) - np.log1p(-probabilities))


def row_max(block: Array) -> Array:
    if block.shape[1] > 24:
        return np.asarray(block.max(axis=1))
    return np.asarray(np.ascontiguousarray(block.T).max(axis=0))  # NumPy is slow along short rows


def softmax(logits: Array) -> Array:
    shares: Array = logits - row_max(logits)[:, None]
    np.exp(shares, out=shares)
    shares /= row_sums(shares)[:, None]
    return shares


def log_sum_exp(logits: Array) -> Array:
    top = row_max(logits)
    top[top == -np.inf] = 0
    shares = logits - top[:, None]
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(row_sums(np.exp(shares, out=shares)), dtype=np.float64))


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of shape (..., columns) that go through one softmax or through a sigmoid each.

    `kept` lists the rows that count, so that padding is left out without a copy of the rest.
    `columns` narrows it to some classes in the same way.
    """

    values: Array
    kind: Kind
    sigmoids: bool
    kept: Array | None = None
    columns: Array | None = None

    def __len__(self) -> int:
        return self.values[..., 0].size if self.kept is None else len(self.kept)

    @property
    def width(self) -> int:
        return int(self.values.shape[-1]) if self.columns is None else len(self.columns)

    def map(self, work: Callable[[slice], T], cells: int = BLOCK_CELLS) -> Iterator[T]:
        return map_blocks(work, len(self), self.width, cells)

    def total(self, work: Callable[[slice], T], cells: int = BLOCK_CELLS) -> T:
        return merged(self.map(work, cells))

    def given(self, rows: slice) -> Array:
        """These rows as they were given, in at least float32. Callers must not write to it."""
        if self.kept is None and self.columns is None and self.values.ndim == 2:
            block = self.values[rows]
        else:
            at = np.arange(*rows.indices(len(self))) if self.kept is None else self.kept[rows]
            *outer, inner = np.unravel_index(at, self.values.shape[:-1])
            if self.columns is not None:
                block = self.values[(*(axis[:, None] for axis in (*outer, inner)), self.columns)]
            elif at[-1] - at[0] == inner[-1] - inner[0] == len(at) - 1:  # neighbours: no copy
                block = self.values[(*(axis[0] for axis in outer), slice(inner[0], inner[-1] + 1))]
            else:
                block = self.values[(*outer, inner)]
        return np.ascontiguousarray(block, dtype=np.promote_types(block.dtype, np.float32))

    def probabilities(self, rows: slice) -> Array:
        """Float64 probabilities, a column for each score column."""
        block = self.given(rows).astype(np.float64)
        if self.kind == "probabilities":
            return np.clip(block, 0, 1, out=block)
        return sigmoid(block) if self.sigmoids else softmax(block)

    def class_probabilities(self, rows: slice) -> Array:
        """As `probabilities`, with a single column spelled out as two classes."""
        p = self.probabilities(rows)
        return np.hstack([1 - p, p]) if self.width == 1 else p

    def logits(self, rows: slice) -> Array:
        """Finite logits, a column for each score column. What was ruled out gets CLIP."""
        block = self.given(rows)
        if self.kind == "probabilities" and self.sigmoids:
            return log_odds(block.clip(0, 1)).clip(-CLIPPED_LOSS, CLIPPED_LOSS)
        if self.kind == "probabilities":
            floored = np.maximum(block, CLIP)
            return np.asarray(np.log(floored, out=floored))
        if self.sigmoids:
            return np.nan_to_num(block, posinf=CLIPPED_LOSS, neginf=-CLIPPED_LOSS)
        return block if block.min() > MASKED_BELOW else unmasked(block)

    def class_logits(self, rows: slice) -> Array:
        """As `logits`, with a single neuron z spelled out as (0, z)."""
        z = self.logits(rows)
        return np.hstack([np.zeros_like(z), z]) if self.width == 1 else z


def unmasked(logits: Array) -> Array:
    """Logits in which a masked class stands just far enough below the top to count for nothing."""
    top = row_max(logits)[:, None]
    masked = (logits == -np.inf) | ((logits <= MASKED_BELOW) & (abs(top) < 1e3))
    return np.where(masked, top - logits.dtype.type(CLIPPED_LOSS), logits)
