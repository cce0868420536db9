"""The layer that gives the logits, and what it settles that the logits alone leave open."""

import math
from dataclasses import dataclass, replace

from torch import nn

from diagnostics.checks.activations import RELU_ON_LOGITS, SIGMOID_ON_LOGITS, SOFTMAX_TWICE
from diagnostics.checks.findings import (
    CONSTANT_OUTPUT,
    MISSING_LABELS,
    MISSING_SCORES,
    Finding,
    FindingKind,
)
from diagnostics.checks.init import BIAS_MISMATCH, TOO_CONFIDENT, ZERO_LAST_LAYER, InitResult
from diagnostics.checks.model.findings import found_at, named
from diagnostics.checks.model.pytorch.flow import Origin
from diagnostics.checks.model.pytorch.recording import Recorder, closed_gates
from diagnostics.checks.model.pytorch.values import size_of
from diagnostics.checks.token_faults import LABELS_SHIFTED, MAYBE_PADDING, PADDING
from diagnostics.text import number

TIED_EMBEDDING = FindingKind("tied-embedding", "warn", "A tied embedding makes the logits large")
TANH_ON_LOGITS = FindingKind("tanh-on-logits", "warn", "A tanh follows the last layer")
ACTIVATIONS = {
    "softmax": SOFTMAX_TWICE,
    "sigmoid": SIGMOID_ON_LOGITS,
    "relu": RELU_ON_LOGITS,
    "tanh": TANH_ON_LOGITS,
}
_PLAIN = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
_SMALL_BIAS = 0.5  # no bias under this size makes a start costly
_USUAL_GAIN = 1.5  # Kaiming weights enlarge their input by 1.41, and the default ones by 0.58
_LARGE_FEATURES = 2.0  # a normalisation leaves them at 1
_OF_THE_BATCH = (MISSING_SCORES, MISSING_LABELS, PADDING, MAYBE_PADDING, LABELS_SHIFTED)


@dataclass(frozen=True)
class Head:
    """The last layer with weights on the way to the logits."""

    name: str
    since: tuple[str, ...]  # the operations between it and the logits, as in an `Origin`
    is_plain: bool  # the logits are its output, and its weights serve nothing else
    is_closed: bool  # it, or a branch before it, starts at zero
    has_small_bias: bool
    has_usual_weights: bool
    input_size: float  # the root mean square of what it takes in
    tied_to: str | None  # the embedding that has the same matrix
    norm_before: str | None
    activation_layer: str | None  # the module that applies `activation`, if it does nothing else

    @property
    def activation(self) -> str:
        """The one of `ACTIVATIONS` that the model ends in, or ""."""
        return self.since[-1] if self.since and self.since[-1] in ACTIVATIONS else ""


def head_of(model: nn.Module, recorder: Recorder, scores: Origin) -> Head | None:
    """The head behind scores of this origin. Of several that are added up, it is the largest."""
    step = scores.largest
    if step is None:
        return None
    uses = recorder.uses[step.weights]
    embeddings = [layer for layer, operation in uses if operation == "embedding"]
    is_tied = bool(embeddings) and step.operation != "embedding"
    module = dict(model.named_modules()).get(step.layer)
    is_usual = type(module) in _PLAIN
    bias = getattr(module, "bias", None)
    return Head(
        name=step.layer,
        since=scores.since,
        is_plain=is_usual and len(uses) == 1 and scores.since in ((), ("sigmoid",)),
        is_closed=bool(closed_gates(model)),
        has_small_bias=is_usual and (bias is None or bool(bias.abs().max() < _SMALL_BIAS)),
        has_usual_weights=is_usual and _gain(module) < _USUAL_GAIN,
        input_size=size_of(step.incoming),
        tied_to=embeddings[0] if is_tied else None,
        norm_before=step.norm_before,
        activation_layer=_activation_layer(model, recorder, step.layer),
    )


def _gain(layer: nn.Module) -> float:
    """The factor by which its weights enlarge an input that is unrelated to them."""
    return size_of(layer.weight) * math.sqrt(layer.weight[0].numel())


def _activation_layer(model: nn.Module, recorder: Recorder, head: str) -> str | None:
    modules = dict(model.named_modules())  # a function such as F.relu cannot be swapped out
    layers = [seen.layer for seen in recorder.seen if seen.layer.name in modules]
    for layer in layers:
        runs_once = sum(other.name == layer.name for other in layers) == 1
        if layer.fed_by == head and layer.type.lower() in ACTIVATIONS and runs_once:
            return layer.name
    return None


def findings_at(head: Head, start: InitResult, has_cause: bool) -> list[Finding]:
    """The init check's findings, at the head. `has_cause` says that another layer is at fault."""
    findings = [_activation(head, start)] if head.activation else []
    is_activation_known = bool(head.activation) or not head.since
    is_too_large = any(one.kind is TOO_CONFIDENT and one.is_problem for one in start.findings)
    is_tied = head.tied_to is not None and not has_cause
    weights_suffice = is_too_large and (head.has_small_bias or is_tied)
    for finding in start.findings:
        kind = finding.kind
        if kind in ACTIVATIONS.values() and is_activation_known:
            continue
        if (kind is BIAS_MISMATCH and weights_suffice) or (kind is ZERO_LAST_LAYER and has_cause):
            continue
        if kind is TOO_CONFIDENT and finding.is_problem:
            findings.append(_large_logits(head, finding, start, is_tied))
        elif kind is BIAS_MISMATCH and head.has_small_bias:
            advice = f"The bias of {named(head.name)} is small, so the cause is in its weights."
            findings.append(_at(head, finding, finding.message, advice))
        elif kind is ZERO_LAST_LAYER and not head.is_closed:
            findings.append(_constant(head, CONSTANT_OUTPUT.found(""), has_cause))
        elif kind is CONSTANT_OUTPUT:
            findings.append(_constant(head, finding, has_cause))
        elif kind in _OF_THE_BATCH:
            findings.append(finding)
        else:
            message = f"{finding.message} The last layer is {named(head.name)}."
            findings.append(_at(head, finding, message, finding.advice))
    return findings


def _at(head: Head, finding: Finding, message: str, advice: str) -> Finding:
    placed = found_at(head.name, finding.kind, message, advice, severity=finding.severity)
    return replace(placed, title=finding.title)


def _activation(head: Head, start: InitResult) -> Finding:
    kind = ACTIVATIONS[head.activation]
    message = f"The output of {named(head.name)} goes through a {head.activation}."
    if start.run.head.kind == "probabilities":
        return found_at(
            head.name,
            replace(kind, severity="note", title="The model ends in a sigmoid"),
            f"{message} So it was read as probabilities.",
            "That suits BCELoss. If you train with BCEWithLogitsLoss, remove the sigmoid.",
        )
    advice = "Remove it: a cross-entropy loss takes raw logits."
    if kind is SOFTMAX_TWICE:
        advice += " If your loss takes the log of these probabilities, return log_softmax instead."
    return found_at(head.name, kind, message, advice)


def _large_logits(head: Head, finding: Finding, start: InitResult, is_tied: bool) -> Finding:
    spread = number(start.logit_std, 3)
    if not is_tied:
        message = f"Those from {named(head.name)} have a spread of {spread}."
        advice = "Scale that layer's weights down."
        if head.has_usual_weights and head.input_size > _LARGE_FEATURES:
            size = number(head.input_size, 3)
            message += f" Its weights are as usual, but its inputs have a size of {size}."
            advice = "Mend the earlier layer at which the spread grows, or scale this one down."
        return _at(head, finding, message, advice)
    user = "The head" if head.name == head.tied_to else f"The head, {named(head.name)},"
    return found_at(
        head.name,
        TIED_EMBEDDING,
        f"{user} uses the matrix of {named(head.tied_to or '')}, whose size suits an input and "
        f"not an output: the logits have a spread of {spread}.",
        "Scale down what enters the head, or start all embeddings alike at a spread of 0.02. "
        "Scaling the shared matrix alone would let the position embeddings drown the tokens.",
        severity=finding.severity,
    )


def _constant(head: Head, finding: Finding, has_cause: bool) -> Finding:
    message = f"Every row gets the same logits from {named(head.name)}."
    if head.is_closed and not has_cause:
        kind = replace(ZERO_LAST_LAYER, title="The output starts as a constant")
        reason = "Weights on the way start at zero, which is a sound start."
        return found_at(head.name, kind, f"{message} {reason}")
    advice = "Check that the samples differ, and find the layer whose signal drops to 0."
    return _at(head, finding, message, advice)
