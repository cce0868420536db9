"""The layer that gives the logits, and what it adds to the findings about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import nn

from diagnostics.checks.activations import SIGMOID_ON_LOGITS
from diagnostics.checks.findings import CONSTANT_OUTPUT, Finding, FindingKind
from diagnostics.checks.init import BIAS_MISMATCH, TOO_CONFIDENT, ZERO_LAST_LAYER, InitResult
from diagnostics.checks.model.findings import LayerFinding, found_at, named
from diagnostics.checks.model.pytorch.flow import Origin
from diagnostics.checks.model.pytorch.recording import Recorder, closed_gates
from diagnostics.text import number

TIED_EMBEDDING = FindingKind("tied-embedding", "warn", "A tied embedding makes the logits large")
_PLAIN = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)


@dataclass(frozen=True)
class Head:
    """The last layer with weights on the way to the logits. Its name is "" if there is none."""

    name: str = ""
    is_plain: bool = False  # the logits are its output, and its weights serve nothing else
    is_closed: bool = False  # it, or a branch before it, starts at zero
    ends_in_sigmoid: bool = False
    tied_to: str | None = None  # the embedding that has the same matrix
    norm_before: str | None = None


def head_of(model: nn.Module, recorder: Recorder, scores: Origin) -> Head:
    """The head behind scores of this origin."""
    step = scores.step
    if step is None:
        return Head()
    uses = recorder.uses[step.weights]
    embeddings = [layer for layer, operation in uses if operation == "embedding"]
    is_tied = bool(embeddings) and step.operation != "embedding"
    module = dict(model.named_modules()).get(step.layer)
    return Head(
        name=step.layer,
        is_plain=type(module) in _PLAIN and len(uses) == 1 and not scores.since - {"sigmoid"},
        is_closed=bool(closed_gates(model)),
        ends_in_sigmoid=scores.since == {"sigmoid"},
        tied_to=embeddings[0] if is_tied else None,
        norm_before=step.norm_before,
    )


def findings_at(head: Head, start: InitResult, has_cause: bool) -> list[Finding]:
    """The init check's findings with the head's name. `has_cause` says that a layer is at fault."""
    findings = list(start.findings)
    if not head.name:
        return findings
    too_large = [finding for finding in findings if finding.kind is TOO_CONFIDENT]
    if head.tied_to is not None and too_large and not has_cause:
        others = [f for f in findings if f.kind not in (TOO_CONFIDENT, BIAS_MISMATCH)]
        return [_tied(head, head.tied_to, start, too_large[0]), *_with_name(others, head)]
    if head.is_closed and not has_cause:
        findings = [_closed_note() if f.kind is CONSTANT_OUTPUT else f for f in findings]
    if start.run.head.kind == "probabilities":
        findings.append(_sigmoid_note())
    return _with_name(findings, head)


def _with_name(findings: Sequence[Finding], head: Head) -> list[Finding]:
    return [
        LayerFinding(
            finding.code,
            finding.severity,
            finding.title,
            f"{finding.message} The last layer is {named(head.name)}.",
            finding.advice,
            head.name,
            kind=finding.kind,
        )
        for finding in findings
    ]


def _tied(head: Head, embedding: str, start: InitResult, too_large: Finding) -> Finding:
    user = "The head" if head.name == embedding else f"The head, {named(head.name)},"
    return found_at(
        head.name,
        TIED_EMBEDDING,
        f"{user} uses the matrix of {named(embedding)}, whose size suits an input and not an "
        f"output: the logits have a spread of {number(start.logit_std, 3)}.",
        "Scale down what enters the head, or start all embeddings alike at a spread of 0.02. "
        "Scaling the shared matrix alone would let the position embeddings drown the tokens.",
        severity="fail" if too_large.severity == "fail" else None,
    )


def _closed_note() -> Finding:
    return ZERO_LAST_LAYER.found(
        "Every row gets the same logits, as weights on the way start at zero. That is a sound "
        "start.",
        title="The output starts as a constant",
    )


def _sigmoid_note() -> Finding:
    return SIGMOID_ON_LOGITS.found(
        "Its outputs were read as probabilities.",
        "That suits BCELoss. If you train with BCEWithLogitsLoss, remove the sigmoid.",
        severity="note",
        title="The model ends in a sigmoid",
    )
