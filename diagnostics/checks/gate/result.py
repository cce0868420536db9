"""What gates give, for predictions and for a training log alike."""

import math
from dataclasses import dataclass, field
from typing import Any

from diagnostics.checks.findings import MISSING_SCORES, Finding, FindingKind
from diagnostics.checks.result import Result
from diagnostics.maths.information import Unit
from diagnostics.text import counted


@dataclass(frozen=True)
class Gate:
    """One gate's name, whether the run passed it, and why. `doubts` say what was not tested."""

    gate: str
    passed: bool
    message: str
    doubts: tuple[Finding, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Gates(Result):
    """The verdict is "fail" if any gate fails, and else "pass"."""

    gates: list[Gate]


def outcome(gates: list[Gate]) -> dict[str, Any]:
    """The fields of `Gates` that follow from these."""
    failed = [gate for gate in gates if not gate.passed]
    doubts = [finding for gate in gates for finding in gate.doubts]
    return {
        "headline": f"{len(gates) - len(failed)} of {counted(len(gates), 'gate')} passed.",
        "findings": (*map(_failure, failed), *doubts),
        "gates": gates,
    }


def within(what: str, loss: float, limit: float, unit: Unit) -> Gate:
    """The gate of `max_loss`. `what` names the loss in its message."""
    passed = math.isfinite(loss) and loss <= limit
    side = "within" if passed else "over"
    message = f"The {what} is {loss:.6g} {unit}, {side} the limit of {limit:g}."
    return Gate("max-loss", passed, message)


def by_verdict(name: str, result: Result) -> Gate:
    """Missing scores do not count here, because they get a gate of their own."""
    own = [finding for finding in result.findings if finding.kind is not MISSING_SCORES]
    if any(finding.is_problem for finding in own):
        return Gate(name, False, result.headline)
    doubts = tuple(finding for finding in own if finding.kind.cannot_tell)
    return Gate(name, True, result.headline, doubts)


def _failure(gate: Gate) -> Finding:
    return FindingKind(gate.gate, "fail", f"The {gate.gate} gate fails").found(gate.message)
