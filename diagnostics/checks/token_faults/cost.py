"""What some rows cost, as a total that merges."""

import math
from typing import NamedTuple

from diagnostics.maths.arrays import Array, dot
from diagnostics.runs.predictions import Predictions


class Cost(NamedTuple):
    """Some rows, with their weight and their weighted sum of losses in nats."""

    rows: int
    weight: float
    summed: float

    @classmethod
    def of(cls, part: Predictions, chosen: Array) -> "Cost":
        """Of the rows in a mask."""
        weights = part.weights[chosen]
        return cls(len(weights), float(weights.sum()), dot(weights, part.bounded_losses()[chosen]))

    @property
    def loss(self) -> float:
        """Their mean loss."""
        return self.summed / self.weight if self.weight else math.nan


def loss_of(*costs: Cost) -> float:
    """The mean loss of several sets of rows together."""
    return sum(cost.summed for cost in costs) / sum(cost.weight for cost in costs)
