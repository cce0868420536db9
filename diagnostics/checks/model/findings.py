"""A finding about one layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from diagnostics.checks.findings import Finding, FindingKind, Severity

Advice = Mapping[FindingKind, str]  # what to do about each kind, in one framework's terms


@dataclass(frozen=True)
class LayerFinding(Finding):
    """`layer` is the name of the layer to mend, and `others` are those with the same fault."""

    layer: str = ""
    others: tuple[str, ...] = field(default=(), repr=False)


def found_at(
    layer: str,
    kind: FindingKind,
    message: str,
    advice: str = "",
    *,
    severity: Severity | None = None,
    others: Sequence[str] = (),
) -> LayerFinding:
    """One case of this kind, at the layer with this name."""
    severity = severity or kind.severity
    return LayerFinding(
        kind.code, severity, kind.title, message, advice, layer, tuple(others), kind=kind
    )


def named(layer: str) -> str:
    """A layer's name as it stands in a sentence. It is never shortened: its end tells it apart."""
    return f"'{layer}'" if layer else "the model"
