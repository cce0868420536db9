"""How many independent labels a batch is worth, if its rows come in groups.

The check asks what labels could show by chance: their frequencies, their gaps, and their link to
the logits. So only the labels' likeness within a group matters. Ten scans of one patient count as
one label, and the tokens of a sentence as nearly one each.
"""

import numpy as np

from diagnostics.maths.arrays import dot
from diagnostics.maths.noise import effective_rows
from diagnostics.maths.sums import Tally
from diagnostics.runs.predictions import Predictions

_CLASS_POOLS = 8  # enough to judge by two groups, without a sum for each group and class
_NO_VARIANCE = 1e-12


def labels_by_group(part: Predictions) -> Tally | None:
    """For each group: its squared weights, then its weight in each pool of classes."""
    if part.groups is None:
        return None
    pool_of_row = part.label_class % _CLASS_POOLS
    pools = range(min(_CLASS_POOLS, len(part.classes)))
    in_pools = [part.weights * (pool_of_row == pool) for pool in pools]
    return Tally.of(part.groups, part.weights**2, *in_pools)


def independent_labels(by_group: Tally | None, rows: float) -> float:
    """From `rows`, if groups share nothing, down to the groups, if each has a single label."""
    if by_group is None:
        return rows
    weights = by_group.sums[1:].sum(axis=0)
    groups = effective_rows(float(weights.sum()), dot(weights, weights))
    rows_per_group = max(rows / groups, 1)
    design_effect = 1 + _likeness(by_group) * (rows_per_group - 1)
    return rows / design_effect


def _likeness(by_group: Tally) -> float:
    """The correlation of two labels of one group, from 0 to 1."""
    has_weight = by_group.sums[0] > 0
    squared_weights = by_group.sums[0, has_weight]
    in_pools = by_group.sums[1:, has_weight]
    weights = in_pools.sum(axis=0)
    weight = float(weights.sum())

    # The chance that two rows differ in their label, within a group and over the whole batch.
    pairs_within = float((weights - squared_weights / weights).sum())
    differing_within = weight - float((in_pools**2 / weights).sum())
    pairs_overall = weight - float(squared_weights.sum()) / weight
    differing_overall = weight - float((in_pools.sum(axis=1) ** 2).sum()) / weight
    if min(pairs_within, differing_overall) < _NO_VARIANCE * weight:
        return 1.0
    within = differing_within / pairs_within
    overall = differing_overall / pairs_overall
    return float(np.clip(1 - within / overall, 0, 1))
