"""Can the probabilities be trusted, what does that cost, and what mends it?"""

from typing import Any

from diagnostics.checks.calibration import measures
from diagnostics.checks.calibration.binning import Binning, make_bins, require_valid_bins
from diagnostics.checks.calibration.evidence import gather, on_whole_run, usual_target
from diagnostics.checks.calibration.forecasts import pool_on_grid
from diagnostics.checks.calibration.pools import DEFAULT_BINS, even_edges
from diagnostics.checks.calibration.recalibration import temperature_losses
from diagnostics.checks.calibration.result import CalibrationResult
from diagnostics.checks.calibration.verdict import caveats, judge, of_margins
from diagnostics.checks.findings import gravest_first, skipped_rows_findings
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.noise import chi_squared_p, z_score
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered


@or_unscored
def check_calibration(
    run: Run,
    *,
    target: Any = None,
    bins: int = DEFAULT_BINS,
    binning: Binning = "width",
    by_class: bool = False,
    unit: Unit = "nats",
) -> CalibrationResult:
    """Judge whether a run's probabilities match how often things happen.

    Keywords:
        target: whose probability to judge: a class, a label or "top". By default the verdict
            covers every class, and the figures describe the positive class, the top label or,
            for multilabel, the worst calibrated label. A language model is judged by its top label.
        bins: how many the diagram and the expected calibration error (ECE) have. They never change
            the verdict.
        binning: bins of equal "width", or of equal "mass", which is equally many rows.
        by_class: add the table of classes to the text and the JSON.
        unit: of every loss, "nats" or "bits".

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([1, 0], [0.92, 1.0])
    >>> round(check_calibration(run, bins=10).ece, 2)
    0.46
    """
    run.require_predictions()
    run.require_scores("Calibration")
    require_valid_bins(bins, binning)
    evidence = gather(run, target, bins)
    on_grid, sums = evidence.pooled
    assessment = evidence.of_target
    sharing = assessment.sharing

    edges, pools = make_bins(run, evidence.target, on_grid, bins, binning)
    pools = pools.widened(sharing.in_bins[0])
    ece = measures.ece(pools.binned(edges))
    ece_floor = measures.ece_floor(pools, edges)
    z = z_score(sums.spiegelhalter, sums.spiegelhalter_variance * float(sharing.effect[0]))
    has_slope = assessment.has_slope[0]

    judgement = judge(evidence, ece=ece, ece_floor=ece_floor, unit=unit)
    if run.origin.has_margins:
        judgement = of_margins(judgement)
    return CalibrationResult(
        headline=judgement.headline,
        findings=gravest_first([*judgement.findings, *skipped_rows_findings(run), *caveats(sums)]),
        unit=unit,
        run=run,
        evidence=evidence,
        pools=pools,
        sums=sums,
        edges=edges,
        bins=bins,
        binning=binning,
        lists_classes=by_class or run.head.is_multilabel,
        ece=ece,
        ece_floor=ece_floor,
        brier=max(sums.brier, 0) / run.census.weight,
        cost=float(assessment.cost[0]) * per_nat(unit),
        verdict_p_value=evidence.p_value,
        slope=float(assessment.curves.slope[0]) if has_slope else None,
        intercept=float(assessment.curves.intercept[0]) if has_slope else None,
        spiegelhalter_z=z,
        p_value=None if z is None else float(chi_squared_p(z * z, 1, sharing.degrees[0])),
    )


@remembered
def usual_ece(run: Run) -> float:
    """The `ece` that the check gives by default, without the tests and the search for a cause."""
    if run.head.is_multilabel:  # it takes the tests to know the worst label
        pools = on_whole_run(run, DEFAULT_BINS).pooled.pools
    else:
        pools = run.total(pool_on_grid, usual_target(run.head), DEFAULT_BINS).pools
    return measures.ece(pools.binned(even_edges(DEFAULT_BINS)))


@remembered
def miscalibration_loss(run: Predictions) -> float:
    """The nats that isotonic regression removes from a binary run, or a temperature from others."""
    loss = run.mean_of(run.bounded_losses()).value
    if run.head.is_binary:
        split = check_calibration(run).decomposition.log
        return loss - (split.unc - split.dsc)
    return loss - run.mean_of(temperature_losses(run)).value
