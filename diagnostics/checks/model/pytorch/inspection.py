"""The pass that measures a model's layers, and what follows from it alone."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from torch import Tensor, nn

from diagnostics.checks.findings import Finding
from diagnostics.checks.model.depth import EXPLODING, VANISHING
from diagnostics.checks.model.findings import Advice, found_at, named
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS
from diagnostics.checks.model.pytorch.batch import Batch, tensors_in
from diagnostics.checks.model.pytorch.borrowing import (
    borrowed,
    switch_off_noise,
    use_batch_statistics,
)
from diagnostics.checks.model.pytorch.gradients import (
    NOT_FINITE,
    Gradients,
    gradient_not_finite,
    gradients_of,
    no_gradient,
    unregistered,
    with_gradients,
)
from diagnostics.checks.model.pytorch.head import Head, head_of
from diagnostics.checks.model.pytorch.outputs import Scoring
from diagnostics.checks.model.pytorch.recording import Recorder, closed_gates
from diagnostics.checks.model.pytorch.symmetry import same_units
from diagnostics.checks.model.rules import layer_findings
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED
from diagnostics.runs.layers import InputScale, Layer

ADVICE: Advice = {
    UNSCALED_INPUTS: (
        "Standardise each feature, or divide pixels by 255. A normalisation in the model hides "
        "this from the loss, but the first layer still trains badly."
    ),
    SATURATED: "Scale down the weights that feed it, and check the size of their bias and inputs.",
    DEAD_UNITS: "Start the layer that feeds them with no bias, and weights whose mean is 0.",
    VANISHING: (
        "SGD stalls on this, and Adam slows down once under 0.0001 is left. Use Kaiming "
        "initialisation, normalisation layers or residual connections."
    ),
    EXPLODING: (
        "Use Kaiming initialisation or normalisation layers, and start residual branches small."
    ),
}


@dataclass(frozen=True)
class Inspection:
    """What one forward and backward pass shows."""

    layers: list[Layer]
    inputs: list[InputScale]
    head: Head | None
    scoring: Scoring  # which now knows whether the model ends in a sigmoid
    findings: list[Finding]


def inspect_layers(
    model: nn.Module, batch: Batch, scoring: Scoring, scores: Tensor, used: Collection[str]
) -> Inspection:
    """Measure each layer without dropout, and apply the rules.

    That takes eval mode, in which a model may add a softmax or skip a layer. So the `scores` and
    the `used` parameters of the pass in its own mode have the last word.
    """
    with borrowed(model):
        switch_off_noise(model)
        use_batch_statistics(model, batch.samples)
        recorder = Recorder(model, batch)
        output = recorder.run()
        returned = scoring.returned_scores(output)
        origin = recorder.flow.origin(returned)
        head = head_of(model, recorder, origin)
        if head is not None and _rule_out(scores, head.activation):
            head = replace(head, since=head.since[:-1])
        inputs = list(recorder.inputs.values())
        layers = [seen.layer for seen in recorder.seen]
        findings: list[Finding] = [*layer_findings(inputs, recorder.hidden(origin), ADVICE)]
        findings += same_units(model, head)
        scoring = replace(scoring, ends_in_sigmoid=bool(head and head.activation == "sigmoid"))
        if returned.isnan().any() or returned.isposinf().any():
            findings += _not_finite(inputs, layers)
            return Inspection(layers, inputs, head, scoring, findings)

        loss = scoring.loss_of(scoring.scores_of(output))
        findings += unregistered(model, loss)
        gradients = gradients_of(loss, recorder.flow.parameters)
        is_faulty = any(finding.is_problem for finding in findings)
        may_be_0 = is_faulty or _hides_gradients(model, layers, loss, gradients)
        if not is_faulty and loss.isfinite():
            findings += gradient_not_finite(recorder.flow, gradients)
        outputs = [returned, *tensors_in(output)]
        findings += no_gradient(model, recorder.flow, gradients, outputs, used, may_be_0)
        layers = with_gradients(layers, gradients, model)
        return Inspection(layers, inputs, head, scoring, findings)


def _rule_out(scores: Tensor, activation: str) -> bool:
    """Whether these scores cannot have come out of the activation. Only a tanh has both signs."""
    has_both_signs = bool(scores.min() < 0 < scores.max())
    return has_both_signs and activation not in ("", "tanh")


def _hides_gradients(
    model: nn.Module, layers: list[Layer], loss: Tensor, gradients: Gradients
) -> bool:
    """Behind a few units that are off, or zero weights that will grow, a gradient is 0 for now."""
    is_off = any(layer.dead == 1 for layer in layers)
    will_open = any(gradients[name] for name in closed_gates(model))
    return is_off or will_open or float(loss.detach()) == 0


def _not_finite(inputs: list[InputScale], layers: list[Layer]) -> list[Finding]:
    for scale in inputs:
        if not math.isfinite(scale.highest - scale.lowest):
            message = f"The values that enter {named(scale.layer)} hold NaN or infinity."
            kind = replace(NOT_FINITE, title="The inputs are not finite")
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
