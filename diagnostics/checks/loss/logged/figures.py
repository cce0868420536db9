"""A run's totals as the figures from which each variant is worked out."""

import math
from dataclasses import dataclass

from diagnostics.checks.loss.logged.totals import VariantTotals
from diagnostics.runs.run import Run


@dataclass(frozen=True)
class Figures:
    """A run with its totals. Every loss here is in nats."""

    run: Run
    totals: VariantTotals

    @property
    def loss(self) -> float:
        """The mean loss, clipped if it is infinite, as code that prints a number must do."""
        return self.totals.summed / self.run.census.weight

    @property
    def rounding_share(self) -> float:
        """The share of the loss by which the rounding of the scores may have moved it."""
        if not self.totals.summed:
            return 0.0
        return self.totals.scores.rounding.error / self.totals.summed

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have weights that make a difference."""
        return not math.isclose(self.totals.summed, self.totals.unweighted)

    @property
    def outcomes(self) -> int:
        """The classes of one softmax, or 2 for sigmoids. Without scores, those that occur."""
        return int(self.totals.scores.class_loss.shape[1])

    def mean(self, formula: str) -> float:
        """The weighted mean of one of the `formulas`, or NaN if this head does not allow it."""
        total = self.totals.scores.formulas.get(formula, math.nan)
        return float(total) / self.run.census.weight
