"""Is a trained model's loss what it should be?"""

import math

from diagnostics.checks.findings import Finding, FindingKind, gravest_first, skipped_rows_findings
from diagnostics.checks.loss.causes import trained_causes
from diagnostics.checks.loss.causes.echoed import labels_are_predictions
from diagnostics.checks.loss.causes.frequencies import start_not_judged
from diagnostics.checks.loss.causes.infinite import infinite_loss
from diagnostics.checks.loss.causes.permuted import CLASSES_PERMUTED, class_mapping
from diagnostics.checks.loss.evidence import Evidence
from diagnostics.checks.loss.headline import headline
from diagnostics.checks.loss.logged_result import LoggedResult
from diagnostics.checks.loss.result import LossResult
from diagnostics.checks.loss.totals import loss_totals
from diagnostics.checks.result import defined
from diagnostics.checks.several import Several
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.inference import Interval
from diagnostics.maths.information import LARGEST_EXPONENT, Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import percent

LOSS_UNKNOWN = FindingKind(
    "loss-unknown", "note", "The loss cannot be worked out", cannot_tell=True
)


@or_unscored
def check_loss(
    run: Run, *, unit: Unit = "nats", trained: bool = True, logged: float | str | None = None
) -> LossResult:
    """The mean cross entropy against its baselines, with the cause if it is bad.

    `run` holds the labels and scores, as `read` or a constructor of `Predictions` gives them.

    Keywords:
        unit: "nats" or "bits", for every loss in the result.
        trained: if False, the model is not blamed for knowing nothing, and no cause is sought.
        logged: the loss that your own code printed for these rows. The result's `logged` then
            names the variant of the loss that gives it. Text keeps its digits: "0.50" says more
            than 0.5.

    >>> import diagnostics as dx
    >>> round(check_loss(dx.Predictions.from_probabilities([1, 0], [0.9, 0.2])).loss, 4)
    0.1643
    """
    run.require_predictions()
    if logged is None:
        return _of_predictions(run, unit, trained)
    from diagnostics.checks.loss.logged import explain, joined, read_printed

    printed = read_printed(logged)
    result = _of_predictions(run, unit, trained)
    return joined(result, explain(result, printed))


def explain_logged(result: LossResult, logged: float | str) -> LoggedResult:
    """The answer about a logged loss alone, for a result that is at hand."""
    from diagnostics.checks.loss.logged import explain, read_printed

    return explain(result, read_printed(logged))


def logged_among(runs: Several, logged: float | str) -> Several:
    """The loss checks of several runs, with the one named that a logged loss came from."""
    from diagnostics.checks.loss.logged import joined_to_best, read_printed

    return joined_to_best(runs, read_printed(logged))


def _of_predictions(run: Run, unit: Unit, trained: bool) -> LossResult:
    scale = per_nat(unit)
    if trained and run.has_sequences and run.head.has_loss and not run.head.is_multilabel:
        from diagnostics.checks.token_faults import signs_of_padding

        run.total_together(loss_totals, *signs_of_padding(run.head))
    totals = run.total(loss_totals)
    evidence = Evidence(run, totals, unit)
    if not run.head.has_loss:
        return _without_loss(evidence)

    found = [labels_are_predictions(evidence), infinite_loss(evidence), *skipped_rows_findings(run)]
    if trained:
        found += trained_causes(evidence)
    elif not run.head.has_scores:
        found.append(start_not_judged())
    findings = gravest_first(found)

    label_entropy = None
    kl = None
    if totals.soft_rows:
        entropy_in_nats = totals.label_entropy / run.census.weight
        label_entropy = entropy_in_nats * scale
        kl = max(evidence.loss - entropy_in_nats, 0) * scale

    return LossResult(
        headline=headline(evidence, findings),
        findings=findings,
        unit=unit,
        run=run,
        totals=totals,
        accuracy=defined(evidence.accuracy),
        uniform_loss=defined(evidence.uniform_loss * scale),
        shows_prior=evidence.shows_prior,
        prior_loss=defined(evidence.prior_loss * scale),
        loss=evidence.loss * scale,
        interval=_interval(evidence),
        infinite_rows=totals.rows.infinite_rows,
        finite_loss=defined(totals.finite.value * scale),
        clipped_loss=evidence.clipped_loss * scale,
        own_entropy=defined(evidence.own_entropy * scale),
        d2=evidence.d2,
        perplexity=_perplexity(evidence.loss),
        brier=defined(totals.rows.brier / run.census.weight),
        label_entropy=label_entropy,
        kl=kl,
        class_mapping=_mapping_by_name(evidence, findings),
    )


def _without_loss(evidence: Evidence) -> LossResult:
    """The little that can be said of a run that scores only its top label."""
    scale = per_nat(evidence.unit)
    found = [
        LOSS_UNKNOWN.found(evidence.run.origin.why_no_loss),
        *skipped_rows_findings(evidence.run),
    ]
    return LossResult(
        headline=f"Accuracy is {percent(evidence.accuracy)}. The loss is unknown.",
        findings=gravest_first(found),
        unit=evidence.unit,
        run=evidence.run,
        totals=evidence.totals,
        accuracy=evidence.accuracy,
        uniform_loss=evidence.uniform_loss * scale,
        shows_prior=evidence.shows_prior,
        prior_loss=evidence.prior_loss * scale,
    )


def _mapping_by_name(evidence: Evidence, findings: tuple[Finding, ...]) -> dict[str, str] | None:
    if not any(finding.kind is CLASSES_PERMUTED for finding in findings):
        return None
    classes = evidence.run.classes
    return {classes[label]: classes[output] for label, output in class_mapping(evidence).items()}


def _interval(evidence: Evidence) -> Interval | None:
    if evidence.totals.rows.infinite_rows:
        return None
    in_nats = evidence.totals.finite.log_interval
    if in_nats is None:
        return None
    return in_nats.scaled(per_nat(evidence.unit))


def _perplexity(nats: float) -> float:
    if nats < LARGEST_EXPONENT:
        return math.exp(nats)
    return math.inf
