"""Judge a training curve."""

from diagnostics.checks.curve import notes
from diagnostics.checks.curve.baselines import baselines_of
from diagnostics.checks.curve.causes import causes
from diagnostics.checks.curve.causes.not_finite import ends_empty
from diagnostics.checks.curve.evidence import Evidence, Sighting
from diagnostics.checks.curve.headline import headline
from diagnostics.checks.curve.result import CurveResult, Level
from diagnostics.checks.findings import gravest_first
from diagnostics.checks.init import Counts
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.curve import Curve


def check_curve(
    curve: Curve,
    *,
    n_classes: int | None = None,
    class_counts: Counts | None = None,
    unit: Unit = "nats",
) -> CurveResult:
    """Whether training went as it should, and the cause of each plateau, rise or spike.

    `curve` comes from `read_curve`, and is taken to hold a mean cross entropy in nats.

    Keywords:
        n_classes: the number of classes, or the size of the vocabulary. 1 and 2 both mean a binary
            task. Without it or `class_counts`, only the curve's shape is judged.
        class_counts: the training rows of each class, negatives first in a binary task. They give
            the prior. Both keywords default to what the curve knows.
        unit: "nats" or "bits", for every loss in the result.
    """
    _require_curve(curve)
    scale = per_nat(unit)
    evidence = Evidence(curve, baselines_of(curve, n_classes, class_counts), unit)
    sightings = _sightings(evidence)
    findings = gravest_first(sighting.finding for sighting in sightings)

    losses = curve.lead.losses
    best_step = None
    best_loss = None
    if evidence.validation is not None:
        best_step = float(evidence.validation.steps[evidence.validation.losses.argmin()])
        best_loss = evidence.validation.least * scale
    return CurveResult(
        headline=headline(evidence, findings),
        findings=findings,
        unit=unit,
        curve=curve,
        n_classes=evidence.baselines.n_classes if evidence.baselines else None,
        first_loss=float(losses[0]) * scale,
        last_loss=float(losses[-1]) * scale,
        best_step=best_step,
        best_loss=best_loss,
        levels=_levels(evidence, sightings),
        marks=tuple(mark for sighting in sightings for mark in sighting.marks),
    )


def _require_curve(curve: object) -> None:
    if not isinstance(curve, Curve):
        raise InputError(
            f"check_curve takes a Curve, not a {type(curve).__name__}. Make one from a log, a "
            "list of losses or a fitted model with read_curve."
        )
    if not curve.series:
        raise InputError("The curve has neither a training nor a validation loss.")


def _sightings(evidence: Evidence) -> list[Sighting]:
    found = [notes.with_assumption(evidence, own) for own in causes(evidence) if own]
    remarks = [ends_empty(evidence), notes.restarted(evidence)]
    if evidence.traces:
        remarks.append(notes.classes_unknown(evidence))
    if not any(sighting.finding.is_problem for sighting in found):
        remarks.append(notes.too_few_points(evidence))
        if not any(sighting.level or sighting.finding.kind.cannot_tell for sighting in found):
            remarks.append(notes.prior_unknown(evidence))
            remarks.append(notes.near_softmax_floor(evidence))
        remarks.append(notes.still_falling(evidence))
    return [*found, *filter(None, remarks)]


def _levels(evidence: Evidence, sightings: list[Sighting]) -> tuple[Level, ...]:
    baselines = evidence.baselines
    if baselines is None:
        return ()
    levels = [evidence.level("ln K", baselines.uniform)]
    if baselines.is_imbalanced:
        levels.append(evidence.level("class prior", baselines.guess))
    floors = [sighting.level for sighting in sightings if sighting.level]
    return (*levels, *floors)
