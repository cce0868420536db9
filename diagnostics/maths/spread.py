"""How far the groups of some rows scatter about their mean, for that mean's standard error."""

from typing import NamedTuple

import numpy as np

from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.sums import Tally

# Groups are lopsided if they are worth fewer equal ones than this, and under this share of them.
_FEW_GROUPS = 10
_LOPSIDED_SHARE = 0.5
_SHARING_LEVEL = 0.05


class Spread(NamedTuple):
    """The summed squares of some weighted gaps from a mean, and their degrees of freedom."""

    squares: float
    degrees: float


def of_groups(by_group: Tally, of_rows: Spread) -> Spread:
    """From each group's weight, weighted sum and squared weight, and the spread of single rows."""
    weights, sums, squared_weights = by_group.sums[:, by_group.sums[2] > 0]
    worth = _worth(weights)
    if worth < min(_FEW_GROUPS, _LOPSIDED_SHARE * len(weights)) and of_rows.squares > 0:
        return _of_lopsided_groups(weights, sums / weights, squared_weights, of_rows)
    gaps = sums - weights * sums.sum() / weights.sum()
    return Spread(dot(gaps, gaps), worth - 1)


def _of_lopsided_groups(
    weights: Array, means: Array, squared_weights: Array, of_rows: Spread
) -> Spread:
    """One huge group is the mean itself, so the small ones must show how much groups differ."""
    from scipy.special import chdtrc

    row_variance = of_rows.squares / squared_weights.sum()
    rows = weights * weights / squared_weights
    says = np.minimum(rows, np.median(rows))
    says /= says.sum()
    gaps = means - dot(says, means)
    seen = dot(says, gaps * gaps)
    by_chance = dot(says * (1 - says), row_variance / rows)

    degrees = _worth(says) - 1
    if not chdtrc(degrees, degrees * seen / by_chance) < _SHARING_LEVEL:
        return of_rows
    between_groups = (seen - by_chance) / (1 - dot(says, says))
    return Spread(of_rows.squares + between_groups * dot(weights, weights), degrees)


def _worth(weights: Array) -> float:
    """How many equal weights these are worth."""
    return float(weights.sum()) ** 2 / dot(weights, weights) if len(weights) else 0.0
