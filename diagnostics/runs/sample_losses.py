"""Each row's loss as an array, for callers who need no run."""

from typing import Any, Unpack

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.from_arrays import ArrayOptions, interpret, one_kind
from diagnostics.runs.scoring import score_labelled_rows


def sample_losses(
    labels: Any,
    *,
    logits: Any = None,
    probabilities: Any = None,
    unit: Unit = "nats",
    **options: Unpack[ArrayOptions],
) -> Array:
    """The cross entropy of each row in `unit`, as float64. An ignored or incomplete row gets NaN.

    Scores of shape (N,) or (N, K) give losses of shape (N,), and (batch, time, K) gives
    (batch, time). The labels and the other keywords are those of `Predictions.from_logits`.

    >>> sample_losses([1], logits=[[3.1, 2.2, 1.0, -1.5]]).round(4).tolist()
    [1.3312]
    """
    scores, kind = one_kind(logits, probabilities)
    head, origin, given, _ = interpret(labels, scores, kind, options | {"group": "none"})
    scored = score_labelled_rows(head, given)
    losses = scored.losses
    if scored.scores.kept is not None:
        losses = np.full(len(given.status), np.nan)
        losses[scored.scores.kept] = scored.losses
    if unit != "nats":
        losses *= per_nat(unit)
    return losses.reshape(origin.shape)
