"""What gates give, for predictions and for a training log alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from diagnostics.checks.findings import MISSING_SCORES, Finding, FindingKind
from diagnostics.checks.result import Result
from diagnostics.maths.information import Unit
from diagnostics.text import counted


@dataclass(frozen=True)
class Gate:
    """One gate's name, whether the run passed it, and why."""

    gate: str
    passed: bool
    message: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Gates(Result):
    """The verdict is "fail" if any gate fails, and else "pass"."""

    gates: list[Gate]


def outcome(gates: list[Gate], doubts: Sequence[Finding] = ()) -> dict[str, Any]:
    """The fields of `Gates` that follow from these. `doubts` say what a pass leaves untested."""
    failed = [gate for gate in gates if not gate.passed]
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
    return Gate(name, not any(finding.is_problem for finding in own), result.headline)


def _failure(gate: Gate) -> Finding:
    return FindingKind(gate.gate, "fail", f"The {gate.gate} gate fails").found(gate.message)
