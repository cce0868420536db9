"""The verdict on a fresh scikit-learn MLP.

Its first weights and biases are scikit-learn's own, which a user cannot change, and it cannot know
the labels. So of all that its outputs show, only what a scaler or another activation mends counts.
"""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.checks.findings import CONSTANT_OUTPUT, MISSING_SCORES, Finding, FindingKind
from diagnostics.checks.init import BIAS_MISMATCH, TOO_CONFIDENT, Fix, InitResult
from diagnostics.checks.model.depth import VANISHING
from diagnostics.checks.model.findings import LayerFinding, found_at
from diagnostics.checks.model.input_scale import UNSCALED_INPUTS
from diagnostics.checks.model.result import ModelResult, model_result
from diagnostics.checks.model.rules import layer_findings
from diagnostics.checks.model.units import DEAD_UNITS, SATURATED
from diagnostics.checks.unscored import Unscored
from diagnostics.maths.information import per_nat
from diagnostics.maths.losses import row_losses
from diagnostics.runs.fresh.start import ForwardPass, NetworkStart, Trial
from diagnostics.text import number, span

OWN_WEIGHTS = FindingKind("own-weights", "note", "That is how scikit-learn draws the first weights")
_COSTLY_LOGITS = (TOO_CONFIDENT, BIAS_MISMATCH)
_LEAST_SHRINKING = 2.0  # a scaler changes the logits of inputs that are scaled already by less
_LEAST_SIGNAL = 1e-6  # logits that differ less between rows count as constant

_ADVICE = {
    UNSCALED_INPUTS: "An MLP does not scale its inputs, so put a scaler before it.",
    SATURATED: "Scale the inputs.",
    DEAD_UNITS: "Scale the inputs, and use wider layers or another activation.",
    VANISHING: (
        "The fit may stop early, with only the class frequencies learned. Use fewer or wider "
        "hidden layers, or another activation."
    ),
}


@dataclass(frozen=True, kw_only=True)
class SklearnFix(Fix):
    """`sklearn` is code that changes the estimator named `model`."""

    sklearn: str

    @property
    def snippets(self) -> dict[str, str]:
        """The code, by the name of its framework."""
        return {"scikit-learn": self.sklearn}


def network_result(outputs: InitResult, network: NetworkStart) -> ModelResult:
    """Join `outputs`, the init check of the MLP's first logits, with what its layers show."""
    found = _findings(network.forward)
    if isinstance(outputs, Unscored):
        return model_result(outputs, network.forward.layers, found)
    found = _with_cost_of_inputs(found, outputs, network)
    found = _with_inputs_as_grave_as_their_effects(found)
    if found and outputs.band.holds(outputs.loss):
        advice = f"{found[0].advice} The first loss alone does not show this fault."
        found[0] = replace(found[0], advice=advice)
    kept = [finding for finding in outputs.findings if finding.kind is MISSING_SCORES]
    if not found:
        kept += _constant_output(outputs)
    fixes = _fixes(found, outputs, network)
    result = model_result(
        replace(outputs, findings=tuple(kept)), network.forward.layers, found, fixes
    )
    if result.findings or result.band.holds(result.loss):
        return result
    return _off_by_own_weights(result)


def _findings(forward: ForwardPass) -> list[LayerFinding]:
    found = layer_findings([forward.inputs], forward.layers[:-1], _ADVICE)
    if forward.layers[-1].signal < _LEAST_SIGNAL:
        return found
    # Adam, the default solver, often recovers from a signal that is only faint.
    return [replace(one, severity="warn") if one.kind is VANISHING else one for one in found]


def _with_cost_of_inputs(
    found: list[LayerFinding], outputs: InitResult, network: NetworkStart
) -> list[LayerFinding]:
    """Costly logits that a scaler shrinks show unscaled inputs, and how grave they are."""
    problems = [finding for finding in outputs.findings if finding.is_problem]
    costly = [finding for finding in problems if finding.kind in _COSTLY_LOGITS]
    shrinking = _size(network.forward) / _size(network.scaled.forward)
    if not costly or shrinking < _LEAST_SHRINKING:
        return found
    inputs = network.forward.inputs
    seen = f"They run from {number(inputs.lowest, 3)} to {number(inputs.highest, 3)}."
    others = []
    for finding in found:
        if finding.kind is UNSCALED_INPUTS:
            seen = finding.message
        else:
            others.append(finding)
    message = f"{seen} That makes the logits {number(shrinking, 2)} times as large as they need be."
    advice = _ADVICE[UNSCALED_INPUTS]
    unscaled = found_at(inputs.layer, UNSCALED_INPUTS, message, advice, severity=costly[0].severity)
    return [unscaled, *others]


def _with_inputs_as_grave_as_their_effects(found: list[LayerFinding]) -> list[LayerFinding]:
    """So the cause stays in first place."""
    if all(finding.severity != "fail" for finding in found):
        return found
    return [replace(one, severity="fail") if one.kind is UNSCALED_INPUTS else one for one in found]


def _size(forward: ForwardPass) -> float:
    return float(np.abs(forward.logits).mean())


def _constant_output(outputs: InitResult) -> list[Finding]:
    if all(finding.kind is not CONSTANT_OUTPUT for finding in outputs.findings):
        return []
    finding = CONSTANT_OUTPUT.found(
        "Every row gets the same logits.",
        "Check that the features differ between rows when they reach the MLP, and that no hidden "
        "layer has just a few units.",
        title="The output ignores the input",
    )
    return [finding]


def _fixes(found: list[LayerFinding], outputs: InitResult, network: NetworkStart) -> list[Fix]:
    """Each change that rids the network of a fault, under the first fault that it mends."""
    fixes: list[Fix] = []
    left = found
    for trial in (network.scaled, network.with_tanh):
        if trial is None:
            continue
        remaining = {finding.kind for finding in _findings(trial.forward)}
        if trial is not network.scaled:
            remaining.add(UNSCALED_INPUTS)
        mended = [finding for finding in left if finding.kind not in remaining]
        left = [finding for finding in left if finding.kind in remaining]
        if mended and trial.code:
            loss = _loss_after(trial, outputs)
            fixes.append(
                SklearnFix(
                    code=mended[0].code,
                    action=trial.action,
                    predicted_loss=loss,
                    sklearn=trial.code,
                )
            )
    return fixes


def _loss_after(trial: Trial, outputs: InitResult) -> float:
    run = outputs.run.whole("A fix")
    scores = replace(run.scores, values=trial.forward.logits, seal=None)
    return run.mean_of(row_losses(scores, run.labels)).value * per_nat(outputs.unit)


def _off_by_own_weights(result: ModelResult) -> ModelResult:
    side = "above" if result.loss > result.band.high else "below"
    note = OWN_WEIGHTS.found(
        f"Most networks start at {span(result.band)} {result.unit}. An MLPClassifier has a random "
        "output bias, and larger logits the more features it has.",
        "That is no fault, and training soon undoes it.",
    )
    headline = (
        f"No fault in the inputs or layers: the first loss is {number(result.loss)} {result.unit}, "
        f"{side} the usual range through random weights alone."
    )
    return replace(result, headline=headline, findings=(note,))
