"""Fixes for an untrained network, each with the loss that the user's own logits would then give.

In the lines of code, `head` is the user's last layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.activations import SIGMOID_ON_LOGITS, SOFTMAX_TWICE
from diagnostics.checks.findings import FindingKind
from diagnostics.checks.init.logit_cost import BIAS_MISMATCH, PRIOR_UNUSED, TOO_CONFIDENT
from diagnostics.checks.init.loss_setup import Activation
from diagnostics.checks.init.spare_outputs import UNUSED_OUTPUTS, used_outputs
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.links import log_odds
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import CLIP, Scores
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_HEALTHY_SPREAD = 0.1  # costs about 0.005 nats, and still lets the input through
_LONGEST_LIST = 20  # more numbers than this are no line to paste
_BIAS_DECIMALS = 3
# No class may be ruled out. One that is unseen counts as half a row, but all such classes together
# get a tenth of the probability at most.
_UNSEEN_ROWS = 0.5
_MOST_UNSEEN_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class Fix:
    """What to do about the finding with this `code`: in words, and as a line for each framework.

    `predicted_loss` is the loss that the same rows would then have, in the result's unit.
    """

    code: str
    action: str
    predicted_loss: float
    pytorch: str
    keras: str


@dataclass(frozen=True, kw_only=True)
class ScaleFix(Fix):
    """Multiply the logits by `scale`."""

    scale: float


@dataclass(frozen=True, kw_only=True)
class BiasFix(Fix):
    """Add `bias_shift` to the logits. It has a number for each score column."""

    bias_shift: list[float]


@dataclass(frozen=True, kw_only=True)
class OutputsFix(Fix):
    """Keep only the first `outputs` logits."""

    outputs: int


@dataclass(frozen=True)
class _Change:
    """Undo an activation, multiply the logits, and add to them."""

    undo: Activation | None = None
    scale: float = 1.0
    shift: tuple[float, ...] = (0.0,)


def fix_for(
    kind: FindingKind, run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit
) -> Fix | None:
    """The fix for a finding of this kind, if there is one. It takes a pass over the scores."""
    if kind is TOO_CONFIDENT:
        return _scale_down(run, softmaxes, unit)
    if kind in (BIAS_MISMATCH, PRIOR_UNUSED):
        return _move_bias(kind, run, softmaxes, unit)
    if kind is UNUSED_OUTPUTS:
        return _drop_outputs(run, softmaxes[0], unit)
    if kind is SOFTMAX_TWICE:
        return _remove_activation(kind, run, "softmax", unit)
    if kind is SIGMOID_ON_LOGITS:
        return _remove_activation(kind, run, "sigmoid", unit)
    return None


def _scale_down(run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit) -> ScaleFix:
    spread = max(softmax.logit_std for softmax in softmaxes)
    if run.head.sigmoids:  # a neuron z was measured as (0, z), which has half its spread
        spread *= 2
    scale = float(f"{_HEALTHY_SPREAD / spread:.1g}")
    return ScaleFix(
        code=TOO_CONFIDENT.code,
        action=f"Multiply the last layer by {scale:g}",
        predicted_loss=_loss_after(_Change(scale=scale), run, unit),
        pytorch=f"for p in head.parameters(): p.data.mul_({scale:g})",
        keras=f"head.set_weights([w * {scale:g} for w in head.get_weights()])",
        scale=scale,
    )


def _move_bias(
    kind: FindingKind, run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit
) -> BiasFix:
    if run.head.sigmoids:
        pairs = np.array([_shift_to_prior(softmax) for softmax in softmaxes])
        exact = pairs[:, 1] - pairs[:, 0]
    else:
        exact = _shift_to_prior(softmaxes[0])
    rounded = exact.round(_BIAS_DECIMALS) + 0.0  # adding 0 turns -0.0 into 0.0
    shift = rounded.tolist()

    preamble = ""
    values = str(shift)
    if len(shift) > _LONGEST_LIST:
        preamble = "check = dx.check_init(run)\n"
        values = "check.fixes[0].bias_shift"
    return BiasFix(
        code=kind.code,
        action="Move the output bias to the class frequencies",
        predicted_loss=_loss_after(_Change(shift=tuple(shift)), run, unit),
        pytorch=f"{preamble}head.bias.data += head.bias.new_tensor({values})",
        keras=f"{preamble}head.bias.assign_add({values})",
        bias_shift=shift,
    )


def _shift_to_prior(softmax: SoftmaxStatistics) -> Array:
    """What takes the mean logits to the log frequencies: of shape (classes,), with a mean of 0."""
    unseen_share = min(_UNSEEN_ROWS / softmax.rows, _MOST_UNSEEN_SHARE / softmax.classes)
    shares = np.where(softmax.shares > 0, softmax.shares, unseen_share)
    gaps = np.log(shares) - softmax.mean_logits
    return np.asarray(gaps - gaps.mean())


def _drop_outputs(run: Run, softmax: SoftmaxStatistics, unit: Unit) -> OutputsFix:
    used = used_outputs(softmax)
    mask = np.zeros(run.head.width)
    mask[used:] = -np.inf
    return OutputsFix(
        code=UNUSED_OUTPUTS.code,
        action=f"Give the last layer {used:,} outputs",
        predicted_loss=_loss_after(_Change(shift=tuple(mask.tolist())), run, unit),
        pytorch=f"head = nn.Linear(head.in_features, {used})",
        keras=f"head = keras.layers.Dense({used})",
        outputs=used,
    )


def _remove_activation(kind: FindingKind, run: Run, activation: Activation, unit: Unit) -> Fix:
    return Fix(
        code=kind.code,
        action=f"Remove the {activation}",
        predicted_loss=_loss_after(_Change(undo=activation), run, unit),
        pytorch=f"logits = head(features)  # no {activation}",
        keras="head.activation = keras.activations.linear",
    )


def _loss_after(change: _Change, run: Run, unit: Unit) -> float:
    nats = run.total(_summed_loss_after, change) / run.census.weight
    return nats * per_nat(unit)


def _summed_loss_after(part: Predictions, change: _Change) -> float:
    scores = part.scores
    shift = np.array(change.shift, np.float32)

    def block(rows: slice) -> float:
        z = scores.logits(rows)
        if change.undo:
            z = _before_activation(z, change.undo)
        changed = Scores(z * change.scale + shift, "logits", scores.sigmoids)
        return dot(part.weights[rows], row_losses(changed, part.labels[rows]))

    return scores.total(block)


def _before_activation(outputs: Array, activation: Activation) -> Array:
    p = np.clip(outputs.astype(np.float64), CLIP, 1 - CLIP)
    if activation == "softmax":
        return np.asarray(np.log(p))
    return log_odds(p)
