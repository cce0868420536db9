"""The forecasts of every class against the rest, pooled in one pass over the scores.

Most cells of a wide run are tiny probabilities. Those share each class's lowest pool, which a
column sum fills. Only the few larger ones are sorted into pools one by one.
"""

from typing import NamedTuple

import numpy as np

from diagnostics.checks.calibration.pool_table import PoolTable
from diagnostics.checks.calibration.pools import DEFAULT_BINS, even_edges
from diagnostics.maths.arrays import Array, column_sums, dot, flat_indices
from diagnostics.maths.sums import Tally
from diagnostics.runs.head import Head
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered

# Every edge is a whole number of these steps, so that a pool is looked up and not searched for.
_STEPS = DEFAULT_BINS * 2**11
# The default bins, with the outer two cut up: most of a rare class's forecasts lie near 0.
_TAIL = np.array([1, 3, 8, 20, 55, 150, 340, 680, 1200]) / _STEPS
_EDGES = np.unique(np.concatenate([_TAIL, even_edges(DEFAULT_BINS), 1 - _TAIL]))
_POOL_OF_STEP = np.searchsorted((_EDGES * _STEPS).round(), np.arange(_STEPS + 1)).astype(np.uint8)

# Of one softmax, under a hundred cells a row can be larger. Nor does rounding to 0.00 matter then.
_LOWEST_POOL_OF_SOFTMAX = 0.01
_ROUNDING_ERROR = 1e-11  # as a share of the total, when the lowest pool is found as the remainder


class ClassSums(NamedTuple):
    """What is kept of the forecasts of all classes. That of two sets of rows can be merged."""

    weight: float
    squared_weight: float
    predicted_lowest: Array  # the sum in each class's lowest pool
    higher: Tally  # by slot: weight, predicted and squared weight, in the other pools
    observed: Tally  # by slot


def class_edges(head: Head) -> Array:
    """The upper edges of each class's pools."""
    return _EDGES[_lowest_pool(head) :]


def _lowest_pool(head: Head) -> int:
    if head.is_multiclass:
        return int(np.searchsorted(_EDGES, _LOWEST_POOL_OF_SOFTMAX))
    return 0


@remembered
def class_sums(part: Predictions) -> ClassSums:
    """The sums over a part's rows. A slot is one pool of one class."""
    return part.scores.total(lambda rows: _block_sums(part, rows))


def _block_sums(part: Predictions, rows: slice) -> ClassSums:
    p = part.scores.class_probabilities(rows)
    weights = part.weights[rows]
    observed = _observed(p, part.labels[rows], weights)

    cells = np.flatnonzero(p > class_edges(part.head)[0])
    higher_p = p.take(cells)
    slots = _slots(cells, higher_p, p.shape[1])
    if part.is_weighted:
        own_weights = weights[cells // p.shape[1]]
        higher = Tally.of(slots, own_weights, own_weights * higher_p, own_weights**2)
    else:
        counted = Tally.of(slots, None, higher_p)
        higher = Tally(counted.keys, counted.sums[[0, 1, 0]])

    p.reshape(-1)[cells] = 0
    return ClassSums(
        weight=float(weights.sum()),
        squared_weight=dot(weights, weights),
        predicted_lowest=column_sums(weights, p),
        higher=higher,
        observed=observed,
    )


def _observed(p: Array, labels: Array, weights: Array) -> Tally:
    if labels.ndim == 1:
        cells = flat_indices(p, labels)
        mass = weights
    else:
        cells = np.flatnonzero(labels > 0)  # far faster on a mask than on the labels
        mass = labels.take(cells) * weights[cells // p.shape[1]]
    return Tally.of(_slots(cells, p.take(cells), p.shape[1]), mass)


def _slots(cells: Array, p: Array, classes: int) -> Array:
    """For cells of a flattened block, with their probabilities."""
    columns = cells - cells // classes * classes  # much faster than %
    pools = _POOL_OF_STEP.take(np.ceil(p * _STEPS).astype(np.intp))
    return np.asarray(columns * len(_EDGES) + pools)


def class_pools(sums: ClassSums, head: Head) -> PoolTable:
    """The sums as a table with a row for each class, on the `class_edges`."""
    lowest = _lowest_pool(head)
    shape = (len(head.classes), len(_EDGES) - lowest)

    def spread(tally: Tally, quantity: int) -> Array:
        classes, pools = np.divmod(tally.keys, len(_EDGES))
        table = np.zeros(shape)
        np.add.at(table, (classes, np.maximum(pools - lowest, 0)), tally.sums[quantity])
        return table

    weight = spread(sums.higher, 0)
    weight[:, 0] = _remainder(sums.weight, weight)
    predicted = spread(sums.higher, 1)
    predicted[:, 0] = sums.predicted_lowest
    squared_weight = spread(sums.higher, 2)
    squared_weight[:, 0] = _remainder(sums.squared_weight, squared_weight)
    return PoolTable(
        weight=weight,
        predicted=predicted,
        observed=spread(sums.observed, 0),
        squared_weight=squared_weight,
    )


def _remainder(total: float, table: Array) -> Array:
    left = total - table.sum(axis=1)
    return np.where(left > _ROUNDING_ERROR * total, left, 0)
