"""Conditions on a feature, such as "region = north" or "age > 65". A slice has one or a pair."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.slices.features import Feature
from diagnostics.maths.arrays import Array
from diagnostics.text import shorten, visible


@dataclass(frozen=True)
class HasCode:
    """The feature has one level, or is empty."""

    feature: Feature
    code: int

    def holds(self) -> Array:
        """Whether each row meets it."""
        return np.asarray(self.feature.codes == self.code)

    def __str__(self) -> str:
        name = shorten(self.feature.name)
        if self.code == self.feature.empty_code:
            return f"{name} is empty"
        return f"{name} = {shorten(visible(self.feature.levels[self.code]))}"


@dataclass(frozen=True)
class InRange:
    """The feature's number or date is above `low`, and at most `high`. Either may be infinite."""

    feature: Feature
    low: float
    high: float

    @property
    def is_band(self) -> bool:
        """Whether it has two bounds."""
        return math.isfinite(self.low) and math.isfinite(self.high)

    def holds(self) -> Array:
        """Whether each row meets it. An empty cell never does."""
        values = self.feature.values
        return np.asarray((values > self.low) & (values <= self.high))

    def __str__(self) -> str:
        name = shorten(self.feature.name)
        text = self.feature.value_text
        has_low = math.isfinite(self.low)
        has_high = math.isfinite(self.high)
        if self.is_band:
            return f"{text(self.low)} < {name} ≤ {text(self.high)}"
        if has_low:
            return f"{name} > {text(self.low)}"
        if has_high:
            return f"{name} ≤ {text(self.high)}"
        return f"{name} is not empty"


SliceCondition = HasCode | InRange


def all_hold(conditions: Iterable[SliceCondition]) -> Array:
    """Whether each row meets all of one or more conditions."""
    return np.asarray(np.logical_and.reduce([condition.holds() for condition in conditions]))
