"""Tries a change to the last layer on the user's own logits, to see the loss that it gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.init.loss_setup import Activation
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import weigh
from diagnostics.maths.links import log_odds
from diagnostics.maths.losses import cell_losses, row_losses
from diagnostics.maths.scores import CLIP, Scores
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_BIAS_DECIMALS = 3


@dataclass(frozen=True)
class Change:
    """Undo an activation, multiply the logits, and add to them."""

    undo: Activation | None = None
    scale: float = 1.0
    shift: tuple[float, ...] = (0.0,)


def right_bias(run: Run, softmaxes: Sequence[SoftmaxStatistics]) -> Change:
    """The shift that takes the mean logits to those of a sound start."""
    shifts = np.array([_shift_to_sound_bias(softmax) for softmax in softmaxes])
    # A neuron z was measured as (0, z).
    exact = shifts[:, 1] - shifts[:, 0] if run.head.sigmoids else shifts[0]
    rounded = exact.round(_BIAS_DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0
    return Change(shift=tuple(rounded.tolist()))


def _shift_to_sound_bias(softmax: SoftmaxStatistics) -> Array:
    """Of shape (classes,), with a mean of 0."""
    gaps = np.log(softmax.sound_output) - softmax.mean_logits
    return np.asarray(gaps - gaps.mean())


def losses_after(change: Change, run: Run, if_masked: float = math.inf) -> Array:
    """The mean loss in nats after the change: of the one softmax, or of each label.

    A row whose label is masked costs `if_masked`.
    """
    return np.asarray(run.total(_summed_losses_after, change, if_masked) / run.census.weight)


def _summed_losses_after(part: Predictions, change: Change, if_masked: float) -> Array:
    scores = part.scores
    shift = np.array(change.shift, np.float32)

    def block(rows: slice) -> Array:
        z = scores.logits(rows)
        raw = _before_activation(z, change.undo) if change.undo else z
        changed = raw * change.scale + shift
        labels = part.labels[rows]
        weights = part.weights[rows]
        if part.head.is_multilabel:
            return np.asarray(weights @ cell_losses(changed, labels, "logits", sigmoids=True))
        if scores.kind == "logits" and not scores.sigmoids:
            is_masked = z != scores.given(rows)
            changed[is_masked] = -np.inf  # a mask comes after the last layer, so it stays
        losses = row_losses(Scores(changed, "logits", scores.sigmoids), labels)
        losses[np.isinf(losses)] = if_masked
        return np.array([weigh(weights, losses).sum()])

    return scores.total(block)


def _before_activation(outputs: Array, activation: Activation) -> Array:
    p = np.clip(outputs.astype(np.float64), CLIP, 1 - CLIP)
    if activation == "softmax":
        return np.asarray(np.log(p))
    return log_odds(p)
