"""Sums that merge: the totals of two sets of rows add up to the totals of both."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from diagnostics.maths.arrays import Array, dot

T = TypeVar("T")

# Counting keys in an array beats sorting them, while that array stays this small.
_DENSE_SLOTS_PER_KEY = 16
_ALWAYS_DENSE_SLOTS = 2**12


def merged(totals: Iterable[T]) -> T:
    """Add totals up: with their own `+`, or part by part for tuples and plain dataclasses."""
    # Like is merged with like, as in counting in twos. A total that grows with the rows, such as a
    # sum for each group, is then copied a few times, and not once for every part.
    waiting: list[T] = []
    for count, total in enumerate(totals, start=1):
        waiting.append(total)
        while count % 2 == 0:
            last = waiting.pop()
            waiting[-1] = _merge(waiting[-1], last)
            count //= 2
    return reduce(_merge, waiting)


def _merge(left: Any, right: Any) -> Any:
    if left is None:
        return right
    if right is None:
        return left
    if isinstance(left, tuple):
        rebuild = getattr(left, "_make", tuple)  # a named tuple keeps its type
        return rebuild(map(_merge, left, right))
    if hasattr(left, "__add__"):
        return left + right
    parts = {}
    for field in fields(left):
        parts[field.name] = _merge(getattr(left, field.name), getattr(right, field.name))
    return replace(left, **parts)


@dataclass(frozen=True)
class Moments:
    """A weighted mean and the squares about it. Raw squares would lose a tiny spread."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Self:
        """The moments of values and weights of shape (rows,). By default, each row weighs 1."""
        weight = float(len(values) if weights is None else weights.sum())
        if weight == 0:
            return cls()
        with np.errstate(over="ignore", invalid="ignore"):
            total = values.sum(dtype=np.float64) if weights is None else dot(weights, values)
            mean = float(total) / weight
            gaps = np.subtract(values, mean, dtype=np.float64)
            weighted_gaps = gaps if weights is None else weights * gaps
            return cls(weight, mean, dot(weighted_gaps, gaps))

    def __add__(self, other: "Moments") -> "Moments":
        if not other.weight:
            return self
        if not self.weight:
            return other
        weight = self.weight + other.weight
        gap = other.mean - self.mean
        mean = self.mean + gap * other.weight / weight
        between = gap * gap * self.weight * other.weight / weight
        return Moments(weight, mean, self.squares + other.squares + between)


@dataclass(frozen=True)
class Extent:
    """The least and the greatest value."""

    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Array) -> Self:
        """The extent of an array of any shape."""
        if not values.size:
            return cls()
        return cls(float(values.min()), float(values.max()))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Tally:
    """Sums for the keys that occur, out of very many that could.

    `keys` is sorted. `sums` has shape (quantities, keys).
    """

    keys: Array
    sums: Array

    @classmethod
    def of(cls, keys: Array, *quantities: Array | None) -> Self:
        """Each quantity summed by key, all of shape (rows,). A quantity of None counts the rows."""
        most_slots = max(_DENSE_SLOTS_PER_KEY * len(keys), _ALWAYS_DENSE_SLOTS)
        if keys.size and keys.max() < most_slots:
            slots = keys
            counts = np.bincount(slots)
            distinct = np.flatnonzero(counts > 0)  # far faster on a mask than on the counts
            used = distinct
        else:
            distinct, slots, counts = np.unique(keys, return_inverse=True, return_counts=True)
            used = np.arange(len(distinct))
        sums = np.empty((len(quantities), len(distinct)))
        for place, quantity in enumerate(quantities):
            by_slot = counts if quantity is None else np.bincount(slots, quantity)
            sums[place] = by_slot[used]
        return cls(distinct, sums)

    def __add__(self, other: "Tally") -> "Tally":
        keys = np.concatenate([self.keys, other.keys])
        return Tally.of(keys, *np.hstack([self.sums, other.sums]))
