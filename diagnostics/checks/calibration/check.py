"""Can the probabilities be trusted, what does that cost, and what mends it?"""

from typing import Any

from diagnostics.checks.calibration import measures
from diagnostics.checks.calibration.assessment import assess
from diagnostics.checks.calibration.binning import Binning, make_bins, require_valid_bins
from diagnostics.checks.calibration.by_class import class_table
from diagnostics.checks.calibration.forecasts import Target, pool_on_grid
from diagnostics.checks.calibration.pools import DEFAULT_BINS, GRID
from diagnostics.checks.calibration.recalibration import temperature_losses
from diagnostics.checks.calibration.result import CalibrationResult
from diagnostics.checks.calibration.verdict import caveats, judge
from diagnostics.checks.findings import gravest_first, skipped_rows_findings
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.inference import normal_p, z_score
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.classes import class_index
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
        target: whose probability to judge: a class, a label or "top". By default it is the
            positive class, the top label or, for multilabel, the worst calibrated label.
        bins: how many the ECE and the diagram have. They never change the verdict.
        binning: bins of equal "width", or of equal "mass".
        by_class: add the table of classes to the text and the JSON.
        unit: of every loss, "nats" or "bits".

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([1, 0], [0.92, 1.0])
    >>> round(check_calibration(run, bins=10).ece, 2)
    0.46
    """
    require_valid_bins(bins, binning)
    comparisons = 1
    if run.head.is_multilabel and target is None:
        comparisons = len(run.classes)  # the worst of them is judged
    target = _resolved(run, target)

    on_grid, sums = run.total(pool_on_grid, target, bins)
    assessment = assess(
        on_grid.binned(GRID), top_label=target.is_top_label, comparisons=comparisons
    )
    edges, pools = make_bins(run, target, on_grid, bins, binning)
    ece = measures.ece(pools.binned(edges))
    ece_floor = measures.ece_floor(pools, edges)
    z = z_score(sums.spiegelhalter, sums.spiegelhalter_variance)

    judgement = judge(assessment, target, ece=ece, ece_floor=ece_floor, unit=unit)
    return CalibrationResult(
        headline=judgement.headline,
        findings=gravest_first([judgement.finding, *skipped_rows_findings(run), *caveats(sums)]),
        unit=unit,
        run=run,
        target_spec=target,
        pools=pools,
        sums=sums,
        edges=edges,
        bins=bins,
        binning=binning,
        lists_classes=by_class or run.head.is_multilabel,
        ece=ece,
        ece_floor=ece_floor,
        brier=max(sums.brier, 0) / run.census.weight,
        cost=assessment.cost * per_nat(unit),
        verdict_p_value=assessment.p_value,
        slope=assessment.slope,
        intercept=assessment.intercept,
        spiegelhalter_z=z,
        p_value=None if z is None else normal_p(z),
    )


@remembered
def miscalibration_loss(run: Predictions) -> float:
    """The nats that isotonic regression removes from a binary run, or a temperature from others."""
    loss = run.mean_of(run.bounded_losses()).value
    if run.head.is_binary:
        split = check_calibration(run).decomposition.log
        return loss - (split.unc - split.dsc)
    return loss - run.mean_of(temperature_losses(run)).value


def _resolved(run: Run, target: Any) -> Target:
    """The target that the user means."""
    if isinstance(target, Target):
        return target
    head = run.head
    if head.is_multilabel:
        return _label_target(run, target)

    asks_for_top = target == "top" and "top" not in head.classes
    top_is_default = target is None and not head.is_binary
    if asks_for_top or top_is_default:
        return Target("top label")

    run.require_losses("One class's calibration")
    index = head.positive if target is None else class_index(head.classes, target)
    if head.is_binary and index == head.positive:
        return Target("positive class", index, head.classes[index])
    return Target("class", index, head.classes[index])


def _label_target(run: Run, label: Any) -> Target:
    if label is None:
        worst_first = class_table(run).index
        index = int(worst_first[0])
    else:
        index = class_index(run.classes, label)
    return Target("label", index, run.classes[index])
