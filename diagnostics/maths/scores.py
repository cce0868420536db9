"""A matrix of scores, handed out in blocks of rows as logits or as probabilities."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, at_least, row_max
from diagnostics.maths.blocks import BLOCK_CELLS, map_blocks
from diagnostics.maths.links import log_odds, sigmoid, softmax
from diagnostics.maths.sums import merged

T = TypeVar("T")
Kind = Literal["logits", "probabilities"]

CLIP = float(np.finfo(np.float64).eps)  # scikit-learn's least probability
CLIPPED_LOSS = float(-np.log(CLIP))
MASKED_BELOW = -6e4  # masks are written as -inf, -1e9 or the least float16
_LARGEST_SANE_LOGIT = 1e3  # in a row that goes beyond it, a very low logit is no mask
_SEALED_CELLS = 1021  # a prime, so that they do not all fall in one column


class Seal:
    """Some cells from all over a caller's array, to notice when it has been written to."""

    def __init__(self, values: Array) -> None:
        self._values = values
        self._indices = np.arange(_SEALED_CELLS) * values.size // _SEALED_CELLS
        self._imprint = self._read()

    def _read(self) -> bytes:
        return self._values.flat[self._indices].tobytes()

    def require_unbroken(self) -> None:
        """Refuse to go on with scores that are no longer those that the run was built from."""
        if self._read() != self._imprint:
            raise InputError(
                "The array of scores was changed after this run was built from it. An array of "
                "this size is not copied, so it must not be reused: pass a copy of it."
            )


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of shape (..., columns) that go through one softmax, or through a sigmoid each.

    `kept` lists the rows that count, so that padding is left out without a copy of the rest.
    `columns` narrows it to some classes in the same way. Methods that take `rows` count the kept
    rows, and give an array of shape (rows, columns).
    """

    values: Array
    kind: Kind
    sigmoids: bool
    kept: Array | None = None
    columns: Array | None = None
    seal: Seal | None = None

    def __len__(self) -> int:
        if self.kept is None:
            return math.prod(self.values.shape[:-1])
        return len(self.kept)

    @property
    def width(self) -> int:
        """The number of score columns."""
        if self.columns is None:
            return int(self.values.shape[-1])
        return len(self.columns)

    def offsets(self, indices: Array) -> Array:
        """Where these kept rows stand among all the rows that were given."""
        if self.kept is None:
            return indices
        return np.asarray(self.kept[indices])

    def take(self, ascending: Array) -> Self:
        """The scores of the rows at these indices, without a copy."""
        return replace(self, kept=self.offsets(ascending))

    def one_sigmoid(self, column: int) -> Self:
        """One column of several sigmoids, without a copy."""
        return replace(self, values=self.values[..., column : column + 1])

    def map(self, work: Callable[[slice], T], cells: int = BLOCK_CELLS) -> Iterator[T]:
        """The result of `work` on each block of about `cells` scores, in order."""
        self.require_unchanged()
        return map_blocks(work, len(self), self.width, cells)

    def total(self, work: Callable[[slice], T], cells: int = BLOCK_CELLS) -> T:
        """As `map`, with the results added up."""
        return merged(self.map(work, cells))

    def require_unchanged(self) -> None:
        """Refuse scores that the caller has written over."""
        if self.seal is not None:
            self.seal.require_unbroken()

    def given(self, rows: slice) -> Array:
        """These rows as they were given, in at least float32. Callers must not write to it."""
        is_whole = self.kept is None and self.columns is None
        block = self.values[rows] if is_whole and self.values.ndim == 2 else self._gather(rows)
        return np.ascontiguousarray(block, dtype=np.promote_types(block.dtype, np.float32))

    def _gather(self, rows: slice) -> Array:
        offsets = np.arange(*rows.indices(len(self))) if self.kept is None else self.kept[rows]
        is_matrix = self.values.ndim == 2
        coordinates = [offsets] if is_matrix else np.unravel_index(offsets, self.values.shape[:-1])
        if self.columns is not None:
            as_rows = [axis[:, None] for axis in coordinates]
            return np.asarray(self.values[(*as_rows, self.columns)])
        *outer, inner = coordinates
        steps = len(offsets) - 1
        are_neighbours = offsets[-1] - offsets[0] == steps and inner[-1] - inner[0] == steps
        if are_neighbours:  # a slice spares the copy
            sequence = self.values[tuple(axis[0] for axis in outer)]
            return np.asarray(sequence[inner[0] : inner[-1] + 1])
        if is_matrix and self.values.flags.c_contiguous:  # several times faster than an index
            return self.values.take(inner, axis=0)
        return np.asarray(self.values[tuple(coordinates)])

    def probabilities(self, rows: slice) -> Array:
        """Float64 probabilities, a column for each score column."""
        block = self.given(rows).astype(np.float64)
        if self.kind == "probabilities":
            return np.clip(block, 0, 1, out=block)
        if self.sigmoids:
            return sigmoid(block)
        return softmax(block)

    def class_probabilities(self, rows: slice) -> Array:
        """As `probabilities`, with a single column spelled out as two classes."""
        p = self.probabilities(rows)
        if self.width == 1:
            return np.hstack([1 - p, p])
        return p

    def probabilities_of(self, classes: int | list[int] | Array) -> Array:
        """Every row's `class_probabilities`: of one class (rows,), or of some (rows, classes)."""
        blocks = self.map(lambda rows: self.class_probabilities(rows).take(classes, axis=1))
        return np.concatenate(list(blocks))

    def logits(self, rows: slice) -> Array:
        """Finite logits, a column for each score column. What was ruled out gets CLIP."""
        block = self.given(rows)
        if self.kind == "probabilities" and self.sigmoids:
            return log_odds(block.clip(0, 1)).clip(-CLIPPED_LOSS, CLIPPED_LOSS)
        if self.kind == "probabilities":
            floored = at_least(block, CLIP)
            return np.asarray(np.log(floored, out=floored))
        if self.sigmoids:
            return _without_infinities(block)
        if block.min() > MASKED_BELOW:
            return block
        return _unmasked(block)

    def class_logits(self, rows: slice) -> Array:
        """As `logits`, with a single neuron z spelled out as (0, z)."""
        z = self.logits(rows)
        if self.width == 1:
            return np.hstack([np.zeros_like(z), z])
        return z


def _without_infinities(logits: Array) -> Array:
    if np.isfinite(logits).all():
        return logits
    return np.nan_to_num(logits, posinf=CLIPPED_LOSS, neginf=-CLIPPED_LOSS)


def _unmasked(logits: Array) -> Array:
    """Logits in which a masked class stands just far enough below the top to count for nothing."""
    top = row_max(logits)[:, None]
    is_sane = abs(top) < _LARGEST_SANE_LOGIT
    masked = (logits == -np.inf) | (is_sane & (logits <= MASKED_BELOW))
    return np.where(masked, top - logits.dtype.type(CLIPPED_LOSS), logits)


def log_odds_apart(one: Array | float, other: Array | float) -> Array:
    """How far two rates are from each other in log odds. Rates of 0 and 1 are clipped."""
    rates = np.stack([np.asarray(one), np.asarray(other)]).clip(CLIP, 1 - CLIP)
    return np.asarray(np.ptp(log_odds(rates), axis=0))
