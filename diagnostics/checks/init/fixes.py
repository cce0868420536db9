"""Fixes for an untrained network, each with the loss that the user's own logits would then give."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.activations import SIGMOID_ON_LOGITS, SOFTMAX_TWICE
from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.init import keras_code, pytorch_code
from diagnostics.checks.init.logit_cost import (
    BIAS_MISMATCH,
    PRIOR_UNUSED,
    TOO_CONFIDENT,
    bias_recovers,
)
from diagnostics.checks.init.loss_setup import Activation
from diagnostics.checks.init.spare_outputs import UNUSED_OUTPUTS, used_outputs
from diagnostics.checks.init.statistics import SoftmaxStatistics
from diagnostics.checks.init.trial import Change, losses_after, right_bias
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run

_HEALTHY_SPREAD = 0.1  # costs about 0.005 nats, and still lets the input through
_LONGEST_CODE = 3000  # characters: a bias of about 300 numbers
_LIST_WIDTH = 88  # characters a line


@dataclass(frozen=True, kw_only=True)
class Fix:
    """What to do about the finding with this `code`: in words, and as code for each framework.

    The code changes the network named `model`, and needs no other name. `predicted_loss` is the
    loss that the same rows would then have, in the result's unit.
    """

    code: str
    action: str
    predicted_loss: float
    pytorch: str = ""
    keras: str = ""

    @property
    def snippets(self) -> dict[str, str]:
        """The code, by the name of each framework that it was written for."""
        by_framework = {"PyTorch": self.pytorch, "Keras": self.keras}
        return {framework: code for framework, code in by_framework.items() if code}

    @property
    def is_short(self) -> bool:
        """Whether the code is short enough to print. A bias for a whole vocabulary is not."""
        return all(len(code) <= _LONGEST_CODE for code in self.snippets.values())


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


def fix_for(
    finding: Finding, run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit
) -> Fix | None:
    """The fix for this finding, if there is one. It takes a pass over the scores."""
    kind = finding.kind
    if kind is TOO_CONFIDENT:
        return _scale_down(run, softmaxes, unit)
    if kind in (BIAS_MISMATCH, PRIOR_UNUSED):
        return _move_bias(kind, run, softmaxes, unit)
    if kind is UNUSED_OUTPUTS and finding.is_problem:
        return _drop_outputs(run, softmaxes[0], unit)
    if kind is SOFTMAX_TWICE:
        return _remove_activation(kind, run, "softmax", unit)
    if kind is SIGMOID_ON_LOGITS:
        return _remove_activation(kind, run, "sigmoid", unit)
    return None


def with_named_head(fix: Fix, name: str) -> Fix:
    """The fix for a PyTorch model whose last layer is known to have this name."""
    head = pytorch_code.named_head(name)
    code = fix.pytorch
    if isinstance(fix, ScaleFix):
        code = pytorch_code.scale_down(head, fix.scale)
    if isinstance(fix, BiasFix):
        code = pytorch_code.move_bias(head, listed_in_code(fix.bias_shift))
    if isinstance(fix, OutputsFix):
        code = pytorch_code.drop_outputs(head, fix.outputs)
    return replace(fix, pytorch=code, keras="")


def listed_in_code(values: Sequence[float | str]) -> str:
    """A list as Python code, over several lines if it is long."""
    return textwrap.fill(
        repr(list(values)),
        _LIST_WIDTH,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _scale_down(run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit) -> ScaleFix:
    spread = max(softmax.logit_std for softmax in softmaxes)
    if run.head.sigmoids:  # a neuron z was measured as (0, z), which has half its spread
        spread *= 2
    scale = float(f"{_HEALTHY_SPREAD / spread:.1g}")
    return ScaleFix(
        code=TOO_CONFIDENT.code,
        action=f"Multiply the last layer by {scale:g}",
        predicted_loss=_loss_after(Change(scale=scale), run, unit),
        pytorch=pytorch_code.scale_down(pytorch_code.guessed_head(run.head.width), scale),
        keras=keras_code.scale_down(run.head.width, scale),
        scale=scale,
    )


def _move_bias(
    kind: FindingKind, run: Run, softmaxes: Sequence[SoftmaxStatistics], unit: Unit
) -> BiasFix | None:
    change = right_bias(run, softmaxes)
    recovered = map(bias_recovers, softmaxes, losses_after(change, run))
    if kind is BIAS_MISMATCH and not all(recovered):  # scaling down then mends the bias too
        return None
    action = "Move the output bias so that no class is favoured"
    if any(softmax.calls_for_prior_bias for softmax in softmaxes):
        action = "Move the output bias to the class frequencies"
    shift = list(change.shift)
    listed = listed_in_code(shift)
    return BiasFix(
        code=kind.code,
        action=action,
        predicted_loss=_loss_after(change, run, unit),
        pytorch=pytorch_code.move_bias(pytorch_code.guessed_head(run.head.width), listed),
        keras=keras_code.move_bias(run.head.width, listed),
        bias_shift=shift,
    )


def _drop_outputs(run: Run, softmax: SoftmaxStatistics, unit: Unit) -> OutputsFix:
    used = used_outputs(softmax)
    mask = np.zeros(run.head.width)
    mask[used:] = -np.inf
    head = pytorch_code.guessed_head(run.head.width, may_be_norm=False)
    return OutputsFix(
        code=UNUSED_OUTPUTS.code,
        action=f"Give the last layer {used:,} outputs",
        predicted_loss=_loss_after(Change(shift=tuple(mask.tolist())), run, unit),
        pytorch=pytorch_code.drop_outputs(head, used),
        keras=keras_code.drop_outputs(run.head.width, used),
        outputs=used,
    )


def _remove_activation(kind: FindingKind, run: Run, activation: Activation, unit: Unit) -> Fix:
    return Fix(
        code=kind.code,
        action=f"Remove the {activation}",
        predicted_loss=_loss_after(Change(undo=activation), run, unit),
        pytorch=pytorch_code.remove_activation(activation),
        keras=keras_code.remove_activation(),
    )


def _loss_after(change: Change, run: Run, unit: Unit) -> float:
    return float(losses_after(change, run).mean()) * per_nat(unit)
