"""Apply the gates. A check that few jobs need is imported when it is asked for."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.findings import skipped_rows_findings
from diagnostics.checks.gate.result import Gate, Gates, by_verdict, outcome, within
from diagnostics.checks.init import check_init
from diagnostics.checks.loss import LABELS_ARE_PREDICTIONS, check_loss
from diagnostics.checks.result import Result, RunResult
from diagnostics.checks.unscored import unscored
from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.information import Unit
from diagnostics.runs.curve import Curve
from diagnostics.runs.run import Run
from diagnostics.text import quoted

if TYPE_CHECKING:
    from diagnostics.checks.curve import CurveResult


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GateResult(Gates, RunResult):
    """The gates of a run."""

    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "gates")


def check_gates(
    run: "Run | Curve | CurveResult",
    *,
    max_loss: float | None = None,
    init: bool = False,
    calibrated: bool = False,
    no_worse_than: Run | None = None,
    unit: Unit = "nats",
) -> Gates:
    """Decide whether a run may ship. With no gate given, the loss check is the gate.

    If that check cannot tell, as on a handful of rows, an `InputError` asks for another gate.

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
    if isinstance(run, Curve | Result):
        from diagnostics.checks.gate.of_curve import curve_gates

        _refuse_for_a_log(init=init, calibrated=calibrated, no_worse_than=no_worse_than is not None)
        return curve_gates(run, max_loss, unit)

    gates = []
    if max_loss is not None:
        gates.append(_max_loss(run, max_loss, unit))
    if init:
        gates.append(_init(run, unit))
    if calibrated:
        gates.append(by_verdict("calibrated", check_calibration(run, unit=unit)))
    if no_worse_than is not None:
        gates.append(_no_worse(run, no_worse_than, unit))
    if not gates:
        gates.append(_loss(run, unit))
    # A model must not pass by giving NaN for the rows that it finds hard.
    for finding in skipped_rows_findings(run):
        if finding.is_problem:
            gates.append(Gate(finding.code, False, finding.message))
    return GateResult(**outcome(gates), unit=unit, run=run)


def _refuse_for_a_log(**gates: bool) -> None:
    for gate, is_asked in gates.items():
        if is_asked:
            raise InputError(Option(gate), " needs predictions, and this is a training log.")


def _loss(run: Run, unit: Unit) -> Gate:
    """A job that stayed green where nothing can be told would let any model through."""
    run.require_losses("The loss")
    result = check_loss(run, unit=unit)
    if result.tone == "note":
        raise InputError(
            f"The loss check cannot tell whether {quoted(result.source)} may pass. "
            f"{result.headline} Set a limit with ",
            Option("max_loss"),
            ", or name a baseline with ",
            Option("no_worse_than"),
            ".",
        )
    return by_verdict("loss", result)


def _max_loss(run: Run, limit: float, unit: Unit) -> Gate:
    run.require_losses("The loss")
    result = check_loss(run, unit=unit, trained=False)
    is_meaningless = any(finding.kind is LABELS_ARE_PREDICTIONS for finding in result.findings)
    if result.loss is None or is_meaningless:
        return Gate("max-loss", False, result.headline)
    return within("loss", result.loss, limit, unit)


def _init(run: Run, unit: Unit) -> Gate:
    from diagnostics.checks.model import UntestedStart

    run.require_scores("The init gate", Message(" Or set a limit with ", Option("max_loss"), "."))
    result = check_init(run, unit=unit)
    if isinstance(result, UntestedStart) and result.loss is None:
        raise InputError(f"{result.headline} So leave out the gate ", Option("init", True), ".")
    return by_verdict("init", result)


def _no_worse(run: Run, baseline: Run, unit: Unit) -> Gate:
    from diagnostics.checks.compare import compare_paired

    if run.census.has_no_scores:
        return Gate("no-worse-than", False, unscored(run, unit).headline)
    comparison = compare_paired(baseline, run, unit=unit)
    return Gate("no-worse-than", not comparison.is_worse, comparison.headline)
