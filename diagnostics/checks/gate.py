"""Gates for a CI job: each holds or fails, with one line that says why."""

import math
from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.calibration.check import check_calibration
from diagnostics.checks.compare.check import compare
from diagnostics.checks.init.check import check_init
from diagnostics.checks.loss.check import check_loss
from diagnostics.checks.result import Finding, Record, Result, RunResult, skipped_rows_findings
from diagnostics.errors import InputError, counted
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GateResult(RunResult):
    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "gates")

    gates: list[Record]


def check_gates(
    run: Run,
    *,
    max_loss: float | None = None,
    init: bool = False,
    calibrated: bool = False,
    no_worse_than: Run | None = None,
    unit: Unit = "nats",
) -> GateResult:
    """The verdict is "fail" if a gate fails. With no gate given, the loss check is the gate."""
    gates: dict[str, tuple[bool, str]] = {}
    if max_loss is not None:
        if math.isnan(max_loss):
            raise InputError("--max-loss must be a number.")
        run.require_losses("The loss")
        loss = check_loss(run, unit=unit, trained=False).loss or 0.0
        holds = math.isfinite(loss) and loss <= max_loss
        gates["max-loss"] = (
            holds,
            f"The loss is {loss:.6g} {unit}, {'within' if holds else 'over'} the limit of "
            f"{max_loss:g}.",
        )
    if init:
        gates["init"] = _by_verdict(check_init(run, unit=unit))
    if calibrated:
        gates["calibrated"] = _by_verdict(check_calibration(run, unit=unit))
    if no_worse_than is not None:
        comparison = compare(no_worse_than, run, unit=unit)
        gates["no-worse-than"] = (
            all(f.code != "worse" for f in comparison.findings),
            comparison.headline,
        )
    if not gates:
        run.require_losses("The loss")
        gates["loss"] = _by_verdict(check_loss(run, unit=unit))
    # A model must not pass by giving NaN for the rows that it finds hard.
    gates |= {
        f.code: (False, f.message) for f in skipped_rows_findings(run) if f.severity == "fail"
    }
    failed = {name: line for name, (holds, line) in gates.items() if not holds}
    return GateResult(
        headline=f"{len(gates) - len(failed)} of {counted(len(gates), 'gate')} passed.",
        findings=tuple(
            Finding(name, "fail", f"The {name} gate fails", line) for name, line in failed.items()
        ),
        unit=unit,
        run=run,
        gates=[
            Record(gate=name, passed=holds, message=line) for name, (holds, line) in gates.items()
        ],
    )


def _by_verdict(result: Result) -> tuple[bool, str]:
    problems = [f for f in result.findings if f.severity != "note" and f.code != "missing-scores"]
    return not problems, result.headline
