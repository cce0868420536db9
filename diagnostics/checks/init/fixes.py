"""Fixes for an untrained network, each with the loss that the user's own logits would then give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.checks.init.rules import used_outputs
from diagnostics.checks.init.statistics import HeadStatistics
from diagnostics.checks.result import Record
from diagnostics.maths.arrays import Array, dot
from diagnostics.maths.links import log_odds
from diagnostics.maths.losses import row_losses
from diagnostics.maths.scores import CLIP, Scores
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_HEALTHY_SPREAD = 0.1
_LONGEST_LIST = 20


@dataclass(frozen=True)
class Change:
    """Undo an activation, multiply the logits, and add to them."""

    undo: str | None = None
    scale: float = 1.0
    shift: tuple[float, ...] = (0.0,)


def fix_for(code: str, run: Run, heads: Sequence[HeadStatistics], width: int) -> Record | None:
    """`width` is the number of score columns. The predicted loss is in nats."""
    if code == "too-confident":
        spread = max(head.sigma for head in heads) * (2 if width == 1 or len(heads) > 1 else 1)
        factor = float(f"{_HEALTHY_SPREAD / spread:.1g}")
        change, extra = Change(scale=factor), {"scale": factor}
        action = f"Multiply the last layer by {factor:g}"
        torch = f"for p in head.parameters(): p.data.mul_({factor:g})"
        keras = f"head.set_weights([w * {factor:g} for w in head.get_weights()])"
    elif code in ("bias-mismatch", "prior-unused"):
        shift = _shift_to_prior(heads, width).round(3) + 0.0
        change, extra = Change(shift=tuple(shift.tolist())), {"bias_shift": shift.tolist()}
        action = "Move the output bias to the class frequencies"
        values = str(shift.tolist()) if width <= _LONGEST_LIST else "check.fixes[0].bias_shift"
        first = "" if width <= _LONGEST_LIST else "check = dx.check_init(run)\n"
        torch = f"{first}head.bias.data += head.bias.new_tensor({values})"
        keras = f"{first}head.bias.assign_add({values})"
    elif code == "unused-outputs":
        used = used_outputs(heads[0])
        change, extra = Change(shift=(0.0,) * used + (-np.inf,) * (width - used)), {"outputs": used}
        action = f"Give the last layer {used:,} outputs"
        torch, keras = (
            f"head = nn.Linear(head.in_features, {used})",
            f"head = keras.layers.Dense({used})",
        )
    elif code in ("softmax-twice", "sigmoid-on-logits"):
        change, extra = Change(undo=code.partition("-")[0]), {}
        action = f"Remove the {change.undo}"
        torch, keras = (
            f"logits = head(features)  # no {change.undo}",
            "head.activation = keras.activations.linear",
        )
    else:
        return None
    loss = run.total(_changed_loss, change) / run.census.weight
    return Record(
        code=code, action=action, predicted_loss=loss, pytorch=torch, keras=keras, **extra
    )


def _shift_to_prior(heads: Sequence[HeadStatistics], width: int) -> Array:
    def shift(head: HeadStatistics) -> Array:
        unseen = min(0.5 / head.rows, 0.1 / head.classes)  # no class may be ruled out
        gaps: Array = np.log(np.where(head.shares > 0, head.shares, unseen)) - head.mean_logits
        return np.asarray(gaps - gaps.mean())

    if width == heads[0].classes and len(heads) == 1:
        return shift(heads[0])
    return np.array([np.diff(shift(head))[0] for head in heads])


def _changed_loss(part: Predictions, change: Change) -> float:
    scores, shift = part.scores, np.array(change.shift, np.float32)

    def block(rows: slice) -> float:
        z = scores.logits(rows)
        if change.undo:
            p = np.clip(z.astype(np.float64), CLIP, 1 - CLIP)
            z = np.log(p) if change.undo == "softmax" else log_odds(p)
        changed = Scores(z * change.scale + shift, "logits", scores.sigmoids)
        return dot(part.weights[rows], row_losses(changed, part.labels[rows]))

    return scores.total(block)
