"""Sums that merge: the totals of two sets of rows add up to the totals of both."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import reduce
from typing import Any, Self, TypeVar, cast

import numpy as np

from diagnostics.maths.arrays import Array, dot

T = TypeVar("T")


def merge(left: T, right: T) -> T:
    """Add two totals: tuples and plain dataclasses part by part, anything else with `+`."""
    a: Any = left
    if a is None or right is None:
        return right if a is None else left
    if isinstance(a, tuple):
        return cast(T, tuple(map(merge, a, cast(Any, right))))
    if is_dataclass(a) and not isinstance(a, type) and not hasattr(a, "__add__"):
        parts = {f.name: merge(getattr(a, f.name), getattr(right, f.name)) for f in fields(a)}
        return cast(T, replace(a, **parts))
    return cast(T, a + right)


def merged(totals: Iterable[T]) -> T:
    return reduce(merge, totals)


@dataclass(frozen=True)
class Moments:
    """A weighted mean and the squares about it. Raw squares would lose a tiny spread."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        weight = float(weights.sum())
        if weight == 0:
            return cls()
        mean = dot(weights, values) / weight
        gaps = values - mean
        with np.errstate(over="ignore"):
            return cls(weight, mean, dot(weights * gaps, gaps))

    def __add__(self, other: "Moments") -> "Moments":
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        between = gap * gap * self.weight * other.weight / weight
        mean = self.mean + gap * other.weight / weight
        return Moments(weight, mean, self.squares + other.squares + between)


@dataclass(frozen=True)
class Mean:
    """A weighted mean with its sampling error."""

    by_weight: Moments
    by_squared_weight: Moments

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        return cls(Moments.of(values, weights), Moments.of(values, weights * weights))

    @property
    def value(self) -> float:
        return self.by_weight.mean if self.by_weight.weight else np.nan

    @property
    def effective_rows(self) -> float:
        return self.by_weight.weight**2 / (self.by_squared_weight.weight or 1.0)

    @property
    def error(self) -> float:
        rows, heavy = self.effective_rows, self.by_squared_weight
        if rows <= 1 + 1e-9:
            return np.nan
        gap = heavy.mean - self.value
        squares = heavy.squares + heavy.weight * gap * gap
        return float(np.sqrt(squares * rows / (rows - 1)) / self.by_weight.weight)


@dataclass(frozen=True)
class Extent:
    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Array) -> Self:
        return cls(float(values.min()), float(values.max())) if values.size else cls()

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Tally:
    """Sums for the keys that occur, out of very many that could. `sums` has a row a quantity."""

    keys: Array
    sums: Array

    @classmethod
    def of(cls, keys: Array, *quantities: Array | None) -> Self:
        """A quantity of None counts the rows."""
        if keys.size and keys.max() < max(16 * len(keys), 2**12):
            distinct = found = np.flatnonzero(np.bincount(keys))
        else:
            distinct, keys = np.unique(keys, return_inverse=True)
            found = np.arange(len(distinct))
        return cls(distinct, np.array([np.bincount(keys, q)[found] for q in quantities], float))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.of(
            np.concatenate([self.keys, other.keys]), *np.hstack([self.sums, other.sums])
        )
