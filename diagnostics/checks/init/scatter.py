"""How logits scatter about their mean, as a sum that merges."""

from dataclasses import dataclass

from diagnostics.maths.arrays import Array, dot


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """The mean logits of some rows, and how far the rows lie from them.

    A row's distance is the variance, across classes, of its gap from the mean. So adding a constant
    to a whole row, which a softmax ignores, does not count.
    """

    weight: float  # of all the rows
    mean: Array  # (classes,)
    squares: float  # the weighted sum of the rows' distances
    shares: Array | None = None  # (classes,): how the variance weighs them, if not evenly

    @property
    def variance(self) -> float:
        """The mean distance of a row, in squared logits."""
        return self.squares / self.weight

    def __add__(self, other: "Scatter") -> "Scatter":
        weight = self.weight + other.weight
        gap = other.mean - self.mean
        others_share = other.weight / (weight or 1)
        between = self._distance(gap) * self.weight * others_share
        return Scatter(
            weight=weight,
            mean=self.mean + gap * others_share,
            squares=self.squares + other.squares + between,
            shares=self.shares,
        )

    def _distance(self, gap: Array) -> float:
        if self.shares is None:
            return float(gap.var())
        centred = gap - dot(self.shares, gap)
        return dot(self.shares, centred**2)
