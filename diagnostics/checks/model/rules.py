"""The rules that hold for a network of any framework."""

from collections.abc import Sequence

from diagnostics.checks.model.depth import EXPLODING, VANISHING, exploding_depth, vanishing_depth
from diagnostics.checks.model.findings import Advice, LayerFinding
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS, unscaled_inputs
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED, dead_units, saturated_units
from diagnostics.runs.layers import InputScale, Layer


def layer_findings(
    inputs: Sequence[InputScale], hidden: Sequence[Layer], advice: Advice
) -> list[LayerFinding]:
    """What is wrong with the inputs and the layers, causes before their effects.

    `hidden` holds the layers before the head, in the order in which they ran. The last is what the
    head takes in. `advice` may have a sentence for each of UNSCALED_INPUTS, SATURATED, DEAD_UNITS,
    VANISHING and EXPLODING.
    """
    found = [unscaled_inputs(scale, advice.get(UNSCALED_INPUTS, "")) for scale in inputs]
    found.append(exploding_depth(inputs, hidden, advice.get(EXPLODING, "")))
    stuck = [
        saturated_units(hidden, advice.get(SATURATED, "")),
        dead_units(hidden, advice.get(DEAD_UNITS, "")),
    ]
    found += stuck
    if not any(stuck):  # stuck units stop the signal too
        found.append(vanishing_depth(inputs, hidden, advice.get(VANISHING, "")))
    return [finding for finding in found if finding is not None]
