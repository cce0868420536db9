"""The losses that a model expects. If it is right, a row costs -log p with probability p."""

from dataclasses import dataclass

import numpy as np

from diagnostics.checks.loss.grid import LossGrid
from diagnostics.maths.arrays import some_indices
from diagnostics.maths.information import Unit, per_nat, surprise
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.runs.sample import sample_of

_ROUND_LOSSES = np.array([1.0, 2, 3, 5, 10, 20])  # in the user's unit
# Expected counts have no noise of their own, so a smaller sample gives them to a few percent.
_ENOUGH_CELLS = 2**18
_ENOUGH_ROWS = 1000


@dataclass(frozen=True)
class Tail:
    """The `rows` that cost more than `loss`, infinite ones included, and the number `expected`."""

    loss: float
    rows: int
    expected: float


@remembered
def expected_grid(run: Run) -> LossGrid | None:
    """How many rows would have each loss. For a large run, it is scaled up from a sample."""
    if run.head.is_multilabel or not run.head.has_all_scores:
        return None
    sample = sample_of(run)
    if sample.is_weighted or sample.has_soft_labels:
        return None
    wanted = max(_ENOUGH_CELLS // len(run.classes), _ENOUGH_ROWS)
    scores = sample.scores.take(some_indices(len(sample), wanted))
    rows_for_each = run.census.rows / len(scores)

    def add_up(rows: slice) -> LossGrid:
        p = scores.class_probabilities(rows).reshape(-1)
        return LossGrid.of_possible(surprise(p), p * rows_for_each)

    return scores.total(add_up)


def tail(run: Run, unit: Unit) -> Tail | None:
    """Above the highest round loss that the model expects of at least one row, or else above 1."""
    grid = expected_grid(run)
    if grid is None:
        return None
    in_nats = _ROUND_LOSSES / per_nat(unit)
    expected = grid.rows_above(in_nats)
    chosen = max(int(np.count_nonzero(expected >= 1)) - 1, 0)
    rows = run.total(_count_above, float(in_nats[chosen]))
    return Tail(float(_ROUND_LOSSES[chosen]), rows, float(expected[chosen]))


def _count_above(part: Predictions, loss: float) -> int:
    return int(np.count_nonzero(part.losses > loss))
