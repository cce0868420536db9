"""Gates for a CI job: each holds or fails, with one line that says why."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.compare import compare_paired
from diagnostics.checks.curve import CurveResult, Trace, check_curve
from diagnostics.checks.findings import MISSING_SCORES, Finding, FindingKind, skipped_rows_findings
from diagnostics.checks.init import check_init
from diagnostics.checks.loss import LABELS_ARE_PREDICTIONS, check_loss
from diagnostics.checks.model import UntestedStart
from diagnostics.checks.result import Result, RunResult
from diagnostics.checks.unscored import unscored
from diagnostics.errors import InputError, Option
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.curve import Curve
from diagnostics.runs.run import Run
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


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GateResult(Gates, RunResult):
    """The gates of a run."""

    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "gates")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CurveGateResult(Gates, CurveResult):
    """The gates of a training curve, with the figures of its check."""

    KEYS: ClassVar[tuple[str, ...]] = (*CurveResult.KEYS, "gates")


def check_gates(
    run: Run | Curve | CurveResult,
    *,
    max_loss: float | None = None,
    init: bool = False,
    calibrated: bool = False,
    no_worse_than: Run | None = None,
    unit: Unit = "nats",
) -> Gates:
    """Decide whether a run may ship. With no gate given, the loss check is the gate.

    A training log is given as its curve, or as the result of `check_curve`, which can know the
    classes. Its gate is that check, or else `max_loss` on the last validation loss.

    Keywords:
        max_loss: the mean loss, in `unit`, must be finite and at most this.
        init: the run must be the outputs of a healthy untrained network.
        calibrated: the calibration check must neither warn nor fail.
        no_worse_than: the loss must not be significantly above this run's, on the same rows.
    """
    if max_loss is not None and math.isnan(max_loss):
        raise InputError(Option("max_loss"), " must be a number.")
    if isinstance(run, Curve | CurveResult):
        _refuse_for_a_log(init=init, calibrated=calibrated, no_worse_than=no_worse_than is not None)
        return _curve_gates(run, max_loss, unit)

    gates = []
    if max_loss is not None:
        gates.append(_max_loss(run, max_loss, unit))
    if init:
        gates.append(_init(run, unit))
    if calibrated:
        gates.append(_by_verdict("calibrated", check_calibration(run, unit=unit)))
    if no_worse_than is not None:
        gates.append(_no_worse(run, no_worse_than, unit))
    if not gates:
        run.require_losses("The loss")
        gates.append(_by_verdict("loss", check_loss(run, unit=unit)))
    # A model must not pass by giving NaN for the rows that it finds hard.
    for finding in skipped_rows_findings(run):
        if finding.is_problem:
            gates.append(Gate(finding.code, False, finding.message))
    return GateResult(**_outcome(gates), unit=unit, run=run)


def _outcome(gates: list[Gate]) -> dict[str, Any]:
    failed = [gate for gate in gates if not gate.passed]
    return {
        "headline": f"{len(gates) - len(failed)} of {counted(len(gates), 'gate')} passed.",
        "findings": tuple(map(_failure, failed)),
        "gates": gates,
    }


def _refuse_for_a_log(**is_asked: bool) -> None:
    for gate in is_asked:
        if is_asked[gate]:
            raise InputError(Option(gate), " needs predictions, and this is a training log.")


def _curve_gates(given: Curve | CurveResult, max_loss: float | None, unit: Unit) -> Gates:
    result = check_curve(given, unit=unit) if isinstance(given, Curve) else given
    if max_loss is None:
        gate = _by_verdict("curve", result)
    else:
        gate = _max_last_loss(result.curve, max_loss, unit)
    return CurveGateResult(**vars(result) | _outcome([gate]))


def _max_last_loss(curve: Curve, limit: float, unit: Unit) -> Gate:
    """An earlier validation loss says nothing of a model whose training then ended in NaN."""
    ends_well = all(math.isfinite(series.losses[-1]) for series in curve.series.values())
    if not ends_well:
        return Gate("max-loss", False, "The log ends with a loss that is NaN or infinite.")
    *_, (role, series) = curve.series.items()
    finite = series.finite()
    trace = Trace(role, finite.steps, finite.losses)
    what = f"mean {trace.name} of the last steps" if trace.is_of_batches else f"last {trace.name}"
    return _within(what, trace.last_level * per_nat(unit), limit, unit)


def _max_loss(run: Run, limit: float, unit: Unit) -> Gate:
    run.require_losses("The loss")
    result = check_loss(run, unit=unit, trained=False)
    is_meaningless = any(finding.kind is LABELS_ARE_PREDICTIONS for finding in result.findings)
    if result.loss is None or is_meaningless:
        return Gate("max-loss", False, result.headline)
    return _within("loss", result.loss, limit, unit)


def _within(what: str, loss: float, limit: float, unit: Unit) -> Gate:
    passed = math.isfinite(loss) and loss <= limit
    side = "within" if passed else "over"
    message = f"The {what} is {loss:.6g} {unit}, {side} the limit of {limit:g}."
    return Gate("max-loss", passed, message)


def _init(run: Run, unit: Unit) -> Gate:
    result = check_init(run, unit=unit)
    if isinstance(result, UntestedStart) and result.loss is None:
        raise InputError(f"{result.headline} So leave out the gate ", Option("init", True), ".")
    return _by_verdict("init", result)


def _no_worse(run: Run, baseline: Run, unit: Unit) -> Gate:
    if run.census.has_no_scores:
        return Gate("no-worse-than", False, unscored(run, unit).headline)
    comparison = compare_paired(baseline, run, unit=unit)
    return Gate("no-worse-than", not comparison.is_worse, comparison.headline)


def _by_verdict(name: str, result: Result) -> Gate:
    """Missing scores do not count here, because they get a gate of their own."""
    own = [finding for finding in result.findings if finding.kind is not MISSING_SCORES]
    return Gate(name, not any(finding.is_problem for finding in own), result.headline)


def _failure(gate: Gate) -> Finding:
    return FindingKind(gate.gate, "fail", f"The {gate.gate} gate fails").found(gate.message)
