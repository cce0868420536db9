"""Where a loss stands: below which baselines, and above what each remedy would leave."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from diagnostics.checks.calibration import CalibrationResult, recalibrate
from diagnostics.checks.init import InitResult
from diagnostics.checks.loss import LossResult
from diagnostics.checks.model import UntestedStart
from diagnostics.checks.result import RunResult
from diagnostics.maths.information import per_nat
from diagnostics.runs.sample import sample_of

_WORTH_SHOWING = 0.99  # a remedy must leave less than this share of the loss, or of a simpler one's


class Rung(NamedTuple):
    """One loss to compare, in the results' unit."""

    name: str
    loss: float
    role: Literal["baseline", "model", "remedy"]


def ladder(results: Mapping[str, RunResult]) -> list[Rung]:
    """From a uniform guess down to the remedies, for the checks' results by name."""
    lead = next(iter(results.values()))
    if not isinstance(lead, LossResult | InitResult | UntestedStart) or lead.loss is None:
        return []
    rungs = []
    if lead.uniform_loss is not None:
        rungs.append(Rung("A uniform guess", lead.uniform_loss, "baseline"))
    has_prior = not isinstance(lead, LossResult) or lead.shows_prior
    if has_prior and lead.prior_loss is not None:
        rungs.append(Rung("The class prior", lead.prior_loss, "baseline"))
    rungs.append(Rung("This model", lead.loss, "model"))
    if isinstance(lead, UntestedStart):
        return rungs

    remedies = _fixes(lead) if isinstance(lead, InitResult) else _remedies(results)
    helpful = [rung for rung in remedies if rung.loss < _WORTH_SHOWING * lead.loss]
    rungs += sorted(helpful, key=lambda rung: -rung.loss)
    return rungs if len(rungs) > 1 else []  # one bar alone compares nothing


def _fixes(result: InitResult) -> list[Rung]:
    title_of = {finding.code: finding.kind.title for finding in result.findings}
    rungs = []
    for fix in result.fixes:
        name = "With the fix" if len(result.fixes) == 1 else f"Fixed: {title_of[fix.code].lower()}"
        rungs.append(Rung(name, fix.predicted_loss, "remedy"))
    return rungs


def _remedies(results: Mapping[str, RunResult]) -> list[Rung]:
    rungs = []
    for result in results.values():
        for finding in result.findings:
            if finding.remedy is not None:
                loss = finding.remedy.loss * per_nat(result.unit)
                rungs.append(Rung(finding.remedy.name, loss, "remedy"))

    loss_result = results["loss"]
    calibration = results.get("calibration")
    if isinstance(calibration, CalibrationResult) and isinstance(loss_result, LossResult):
        best = min((rung.loss for rung in rungs), default=math.inf)
        recalibrated = _recalibrated(loss_result, calibration)
        rungs += [rung for rung in recalibrated if rung.loss < _WORTH_SHOWING * best]
    return rungs


def _recalibrated(loss: LossResult, calibration: CalibrationResult) -> list[Rung]:
    """Out of fold. A large run's gain is taken from a sample, so that the overview stays quick."""
    if calibration.verdict == "pass" and not loss.infinite_rows:
        return []
    sample = sample_of(loss.run)
    found = recalibrate(sample)
    if found.recommended is None:
        return []
    after = found.trials[found.recommended].loss * per_nat(loss.unit)
    if sample is loss.run:
        return [Rung("Recalibrated", after, "remedy")]
    if loss.loss is not None and math.isfinite(loss.loss):
        after *= loss.loss / (found.before * per_nat(loss.unit))  # the sample's luck cancels out
    return [Rung("Recalibrated, roughly", after, "remedy")]
