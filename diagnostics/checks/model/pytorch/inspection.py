"""The pass that measures a model's layers, and what follows from it alone."""

import math
from dataclasses import dataclass, replace

from torch import Tensor, nn

from diagnostics.checks.findings import Finding, FindingKind
from diagnostics.checks.model.depth import EXPLODING, VANISHING
from diagnostics.checks.model.findings import Advice, found_at, named
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS
from diagnostics.checks.model.pytorch.batch import Batch, tensors_in
from diagnostics.checks.model.pytorch.borrowing import (
    borrowed,
    switch_off_noise,
    use_batch_statistics,
)
from diagnostics.checks.model.pytorch.gradients import gradients_of, no_gradient, with_gradients
from diagnostics.checks.model.pytorch.head import Head, head_of
from diagnostics.checks.model.pytorch.outputs import Scoring
from diagnostics.checks.model.pytorch.recording import Recorder, closed_gates
from diagnostics.checks.model.rules import layer_findings
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED
from diagnostics.runs.layers import InputScale, Layer

NOT_FINITE = FindingKind("not-finite", "fail", "A layer gives NaN or infinity")

ADVICE: Advice = {
    UNSCALED_INPUTS: (
        "Standardise each feature, or divide pixels by 255. A normalisation in the model hides "
        "this from the loss, but the first layer still trains badly."
    ),
    SATURATED: "Scale that layer's weights down, and check the size of its bias and its inputs.",
    DEAD_UNITS: "Set that layer's bias to 0, and give it random weights with a mean of 0.",
    VANISHING: "Use Kaiming initialisation, normalisation layers or residual connections.",
    EXPLODING: (
        "Use Kaiming initialisation or normalisation layers, and start residual branches small."
    ),
}


@dataclass(frozen=True)
class Inspection:
    """What one forward and backward pass shows."""

    layers: list[Layer]
    inputs: list[InputScale]
    head: Head
    findings: list[Finding]


def inspect_layers(model: nn.Module, batch: Batch, scoring: Scoring) -> Inspection:
    """Measure each layer without dropout, and apply the rules."""
    with borrowed(model):
        switch_off_noise(model)
        use_batch_statistics(model, batch.samples)
        recorder = Recorder(model, batch)
        output = recorder.run()
        returned = scoring.returned_scores(output)
        origin = recorder.flow.origin(returned)
        head = head_of(model, recorder, origin)
        inputs = list(recorder.inputs.values())
        layers = [seen.layer for seen in recorder.seen]
        findings: list[Finding] = [*layer_findings(inputs, recorder.hidden(origin), ADVICE)]
        if returned.isnan().any() or returned.isposinf().any():
            return Inspection(layers, inputs, head, [*findings, *_not_finite(inputs, layers)])

        scoring = replace(scoring, ends_in_sigmoid=head.ends_in_sigmoid)
        loss = scoring.loss_of(scoring.scores_of(output))
        gradients = gradients_of(loss, recorder.flow.parameters)
        may_be_0 = bool(findings) or _hides_gradients(model, layers, loss)
        outputs = [returned, *tensors_in(output)]
        findings += no_gradient(model, recorder.flow, gradients, outputs, may_be_0)
        return Inspection(with_gradients(layers, gradients, model), inputs, head, findings)


def _hides_gradients(model: nn.Module, layers: list[Layer], loss: Tensor) -> bool:
    """Behind weights that start at zero, or a few units that are off, a gradient is 0 for now."""
    is_off = any(layer.dead == 1 for layer in layers)
    return is_off or bool(closed_gates(model)) or float(loss.detach()) == 0


def _not_finite(inputs: list[InputScale], layers: list[Layer]) -> list[Finding]:
    for scale in inputs:
        if not math.isfinite(scale.highest - scale.lowest):
            message = f"The values that enter {named(scale.layer)} hold NaN or infinity."
            kind = FindingKind(NOT_FINITE.code, "fail", "The inputs are not finite")
            return [found_at(scale.layer, kind, message, "Fill in or drop the missing values.")]
    for layer in layers:
        if math.isinf(layer.spread):
            advice = (
                "In it and just before it, look for an overflow, a division by 0, a logarithm, or "
                "a mask that hides a whole row."
            )
            message = f"The first is {named(layer.name)}."
            return [found_at(layer.name, NOT_FINITE, message, advice)]
    return []
