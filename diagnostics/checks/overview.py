"""All checks that apply to a run, and the few findings among them that matter most."""

from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.calibration.check import check_calibration
from diagnostics.checks.init.check import check_init
from diagnostics.checks.labels.check import find_suspect_labels
from diagnostics.checks.loss.check import check_loss
from diagnostics.checks.result import Finding, RunResult, gravest_first
from diagnostics.checks.slices.check import find_slices
from diagnostics.maths.information import Unit
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run

_BROKEN_PIPELINE = {
    "classes-permuted",
    "rows-misaligned",
    "constant-output",
    "softmax-twice",
    "sigmoid-twice",
}
_MOST_FINDINGS = 4


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Overview(RunResult):
    """`found_by` names the check behind each finding."""

    KEYS: ClassVar[tuple[str, ...]] = (*RunResult.KEYS, "trained", "verdicts")

    trained: bool
    results: dict[str, RunResult]
    found_by: dict[Finding, str]

    @property
    def verdicts(self) -> dict[str, str]:
        return {name: result.verdict for name, result in self.results.items()}


def looks_trained(run: Run) -> bool:
    """A default for the user to correct: whether the outputs show clear signs of training."""
    loss = check_loss(run)
    if loss.loss is None or not loss.prior_loss:
        return True
    codes = {finding.code for finding in loss.findings}
    if codes & {"classes-permuted", "rows-misaligned", "sigmoid-twice"}:
        return True
    if (loss.finite_loss or 0) < 0.93 * loss.prior_loss:
        return True
    if run.head.task == "multilabel":
        return bool(
            loss.accuracy > 0.85
            and "constant-output" not in codes
            and (loss.finite_loss or 0) > 1.05 * loss.prior_loss
        )
    recalls = loss.by_class.accuracy
    if recalls.mean() - 1 / len(recalls) > (0.4 if len(recalls) == 2 else 0.3) * (
        1 - 1 / len(recalls)
    ):
        return True
    return run.head.kind == "probabilities" and "worse-than-prior" not in codes


def overview(run: Run, *, trained: bool | None = None, unit: Unit = "nats") -> Overview:
    """Run every check that applies. An untrained network is judged by its start alone."""
    trained = looks_trained(run) if trained is None or run.head.task == "top-label" else trained
    results: dict[str, RunResult] = {}
    if trained:
        results["loss"] = check_loss(run, unit=unit)
        # Past a broken pipeline, the other checks would only find its symptoms.
        if not _BROKEN_PIPELINE & {finding.code for finding in results["loss"].findings}:
            results["calibration"] = check_calibration(run, unit=unit)
            if isinstance(run, Predictions) and run.head.task != "top-label":
                results["slices"] = find_slices(run, unit=unit)
                results["labels"] = find_suspect_labels(run, unit=unit)
    else:
        results["init"] = check_init(run, unit=unit)
    by_code: dict[str, tuple[Finding, str]] = {}
    for name, result in results.items():
        for finding in result.findings:
            if finding.severity != "note":
                by_code.setdefault(finding.code, (finding, name))
    findings = gravest_first(finding for finding, _ in by_code.values())[:_MOST_FINDINGS]
    lead = next(iter(results.values()))
    headline = lead.headline
    if lead.verdict == "pass" and findings:
        gravest = findings[0]
        short = (
            "some groups do much worse" if gravest.code == "weak-slice" else gravest.title.lower()
        )
        headline += f" But {short}."
    return Overview(
        headline=headline,
        findings=findings,
        unit=unit,
        run=run,
        trained=trained,
        results=results,
        found_by=dict(by_code.values()),
    )
