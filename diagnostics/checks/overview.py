"""All checks that apply to a run, and the few findings among them that matter most."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.calibration import CalibrationResult, check_calibration
from diagnostics.checks.findings import Finding, FindingKind, Severity, gravest_first
from diagnostics.checks.init import check_init
from diagnostics.checks.labels import find_suspect_labels
from diagnostics.checks.ladder import Rung, ladder
from diagnostics.checks.loss import LOOKS_UNTRAINED, check_loss
from diagnostics.checks.result import RunResult, Verdict
from diagnostics.checks.slices import find_slices
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import lower_first

OFF_IN_SLICES = FindingKind(
    "miscalibrated", "warn", "That upsets the calibration of the whole", is_symptom=True
)
_LEAST_OUTSIDE = 0.5  # of the rows: fewer could hide a fault that the whole has


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Overview(RunResult):
    """`results` holds each check's result by name, and `found_by` the name behind each finding."""

    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "trained", "verdicts")

    trained: bool
    results: dict[str, RunResult]
    found_by: dict[Finding, str]
    pending: tuple[str, ...] = ()  # the checks that a first look has left for later

    @property
    def tone(self) -> Verdict | Severity:
        """A pass is a note if checks are pending, or the one behind the headline cannot tell."""
        if self.verdict != "pass":
            return self.verdict
        if self.pending:
            return "note"
        return next(iter(self.results.values())).tone

    @property
    def verdicts(self) -> dict[str, str]:
        """The verdict of each check that was run."""
        return {name: result.verdict for name, result in self.results.items()}

    @property
    def ladder(self) -> list[Rung]:
        """The baselines, the loss, and what each remedy would leave. Empty if there is no loss."""
        blames_slices = any(finding.kind is OFF_IN_SLICES for finding in self.findings)
        return ladder({"loss": self.results["loss"]} if blames_slices else self.results)


def diagnose(run: Run, *, trained: bool = True, unit: Unit = "nats") -> Overview:
    """One verdict from every check that applies, with the cause first.

    `run` holds the labels and scores, as `read` or a constructor of `Predictions` gives them.

    Keywords:
        trained: if False, the run is judged as an untrained network's, by its loss at init alone.
        unit: "nats" or "bits", for every loss.

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([0, 1] * 50, [0.5] * 100)
    >>> diagnose(run).findings[0].code
    'constant-output'
    """
    return completed(first_look(run, trained=trained, unit=unit))


def first_look(run: Run, *, trained: bool, unit: Unit) -> Overview:
    """The overview after its first check, which is quick. It names the others as `pending`."""
    trained = trained or not run.head.has_loss
    trained = trained and run.origin.start is None
    if not trained and run.head.has_scores:
        return _summed_up(run, {"init": check_init(run, unit=unit)}, trained)
    loss = check_loss(run, unit=unit, trained=trained)
    is_broken = any(finding.kind.breaks_pipeline for finding in loss.findings)
    pending = _later_checks(run) if trained and not is_broken else {}
    return _summed_up(run, {"loss": loss}, trained, tuple(pending))


def completed(first: Overview) -> Overview:
    """The overview with its pending checks done."""
    checks = _later_checks(first.run)
    later = {name: checks[name](first.run, unit=first.unit) for name in first.pending}
    return _summed_up(first.run, first.results | later, first.trained)


def _later_checks(run: Run) -> dict[str, Callable[..., RunResult]]:
    checks: dict[str, Callable[..., RunResult]] = {}
    if run.head.has_scores:
        checks["calibration"] = check_calibration
    if isinstance(run, Predictions) and run.head.has_loss:
        checks["slices"] = find_slices
    if isinstance(run, Predictions) and run.head.has_all_scores:
        checks["labels"] = find_suspect_labels
    return checks


def _summed_up(
    run: Run, results: dict[str, RunResult], trained: bool, pending: tuple[str, ...] = ()
) -> Overview:
    lead = next(iter(results.values()))
    found_by = _what_matters(results)
    if _slices_explain_calibration(results):
        found_by = _with_calibration_as_symptom(found_by, results["calibration"].verdict)
    findings = _causes_first(list(found_by))
    return Overview(
        headline=_headline(lead, findings),
        findings=findings,
        unit=lead.unit,
        run=run,
        trained=trained,
        results=results,
        found_by=found_by,
        pending=pending,
    )


def _what_matters(results: dict[str, RunResult]) -> dict[Finding, str]:
    """The first warning or failure with each code, and the check that says more about it."""
    found_by = {}
    codes = set()
    for name, result in results.items():
        for finding in result.findings:
            if finding.kind is LOOKS_UNTRAINED:
                found_by[finding] = "init"
            elif not result.run.head.has_scores and name == "loss" and not finding.is_problem:
                found_by[finding] = name  # such a run's notes say what its verdict is worth
            elif finding.is_problem and finding.code not in codes:
                found_by[finding] = name
                codes.add(finding.code)
    return found_by


def _slices_explain_calibration(results: dict[str, RunResult]) -> bool:
    """A biased slice also moves the mean of all rows, which looks like a fault of the whole."""
    slices = results.get("slices")
    calibration = results.get("calibration")
    if slices is None or not isinstance(calibration, CalibrationResult):
        return False
    return calibration.evidence.finds_fault and _is_calibrated_outside_slices(slices.run)


@remembered
def _is_calibrated_outside_slices(run: Run) -> bool:
    slices = find_slices(run)
    is_outside = ~slices.in_a_biased_slice
    if is_outside.all() or is_outside.mean() < _LEAST_OUTSIDE:
        return False
    return not check_calibration(slices.run.weighing_only(is_outside)).evidence.finds_fault


def _with_calibration_as_symptom(
    found_by: dict[Finding, str], verdict: Verdict
) -> dict[Finding, str]:
    others = {finding: name for finding, name in found_by.items() if name != "calibration"}
    symptom = OFF_IN_SLICES.found(
        "Outside the biased slices, no fault of calibration shows.",
        "Mend the model for those rows. Recalibrating all of them would spoil the others.",
        severity="fail" if verdict == "fail" else "warn",
    )
    return others | {symptom: "calibration"}


def _causes_first(findings: list[Finding]) -> tuple[Finding, ...]:
    """The gravest first, but a bare symptom after the problems that may explain it."""
    causes = [found for found in findings if found.is_problem and not found.kind.is_symptom]
    others = [found for found in findings if found not in causes]
    return gravest_first(causes) + gravest_first(others)


def _headline(lead: RunResult, findings: tuple[Finding, ...]) -> str:
    """The first check's answer, and what another one adds to it."""
    if not findings or findings[0] in lead.findings:
        return lead.headline
    title = findings[0].kind.title
    if lead.verdict == "pass":
        return f"{lead.headline} But {lower_first(title)}."
    return f"{lead.headline} {title}."
