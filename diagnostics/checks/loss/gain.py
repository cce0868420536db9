"""What a model gains over the class frequencies, row by row.

A rare label costs both of them dearly. The difference leaves that noise out, so it tells a weak
model from a useless one where the loss alone could not.
"""

import numpy as np

from diagnostics.checks.loss.totals import loss_totals
from diagnostics.maths.arrays import Array, row_sums
from diagnostics.maths.blocks import map_blocks
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import surprise, weigh
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered


@remembered
def gain_over_prior(run: Run) -> Mean:
    """The prior's loss less the model's, in nats, on the rows where the model's is finite."""
    shares = run.total(loss_totals).label_mass / run.census.weight
    return run.add_up(_gain, shares.clip(0, 1))


def _gain(part: Predictions, shares: Array) -> Mean:
    with np.errstate(invalid="ignore"):
        gains = _prior_losses(part, shares) - part.losses
    return part.mean_of(gains, np.flatnonzero(np.isfinite(gains)))


def _prior_losses(part: Predictions, shares: Array) -> Array:
    if part.labels.ndim == 1:
        return np.asarray(surprise(shares)[part.labels])

    def losses(rows: slice) -> Array:
        labels = part.labels[rows].astype(float)
        of_present = row_sums(weigh(labels, surprise(shares)))
        if not part.head.is_multilabel:
            return of_present
        of_absent = row_sums(weigh(1 - labels, surprise(1 - shares)))
        return np.asarray((of_present + of_absent) / len(shares))

    return np.concatenate(list(map_blocks(losses, *part.labels.shape)))
