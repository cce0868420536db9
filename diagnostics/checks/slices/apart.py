"""A slice with probabilities all its own, such as a fallback of 0.

It has no rows to be compared with, so the search finds it by its high loss alone. It is biased if
that loss is far above what the model expects, while the other rows' loss is as expected.
"""

import numpy as np

from diagnostics.checks.slices.rates import own_entropies, usual_event
from diagnostics.checks.slices.targets import loss_cap, some_positions, strata_of
from diagnostics.maths.arrays import Array
from diagnostics.maths.links import log_odds
from diagnostics.maths.subsets import overlap
from diagnostics.runs.predictions import Predictions

_MOST_OVERLAP = 0.15  # with more, the search has compared the slice, and that stands
# The loss, as a multiple of the model's own entropy.
_LEAST_FACTOR_IN_SLICE = 2.0
_MOST_FACTOR_ELSEWHERE = 1.25  # up or down: beyond it, the whole model is at fault
_STANDARD_ERRORS = 3
_OTHER_CELLS = 2**22  # enough scores to tell what is expected elsewhere
_LEAST_OTHER_ROWS = 500


def is_biased_apart(run: Predictions, in_slice: Array, entropies: Array) -> bool:
    """`in_slice` marks the slice's rows, and `entropies` has the model's own on each of them."""
    losses = np.minimum(run.losses, loss_cap(run))
    beyond = losses.copy()
    beyond[in_slice] -= _LEAST_FACTOR_IN_SLICE * entropies
    if not run.mean_of(beyond, in_slice).is_clearly_above(0, _STANDARD_ERRORS):
        return False
    strata = strata_of(log_odds(usual_event(run).rates(run).predicted))
    if overlap(strata, in_slice) > _MOST_OVERLAP:
        return False

    others = np.flatnonzero(~in_slice & (run.weights > 0))
    wanted = max(_OTHER_CELLS // len(run.classes), _LEAST_OTHER_ROWS)
    others = others[some_positions(len(others), wanted)]
    loss = np.average(losses[others], weights=run.weights[others])
    expected = np.average(own_entropies(run, others), weights=run.weights[others])
    return bool(max(loss, expected) <= _MOST_FACTOR_ELSEWHERE * min(loss, expected))
