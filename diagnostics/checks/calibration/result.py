"""The result of the calibration check. Its dearer figures are worked out when they are read."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import pandas as pd

from diagnostics.checks.calibration import measures, reliability
from diagnostics.checks.calibration.binning import Binning
from diagnostics.checks.calibration.by_class import ClassCalibration, class_entries, class_table
from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.evidence import Evidence, of_every_class
from diagnostics.checks.calibration.forecasts import ForecastSums, Target, pool_exactly
from diagnostics.checks.calibration.parameters import Parameters
from diagnostics.checks.calibration.pools import GRID, Pools
from diagnostics.checks.calibration.prior_shift import PriorShift
from diagnostics.checks.calibration.recalibration import (
    Recalibration,
    best_temperature,
    chosen_calibrator,
    out_of_fold_pools,
    recalibrate,
)
from diagnostics.checks.result import RunResult
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered


class LossByMethod(dict[str, float]):
    """The loss under "none" and under each method that applies. `.platt` reads `["platt"]`."""

    def __getattr__(self, method: str) -> float:
        if method not in self:
            raise AttributeError(method)
        return self[method]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CalibrationResult(RunResult):
    """Figures describe `target`, but for recalibration, which mends the whole run."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        *("target", "bins", "binning", "ece", "ece_floor", "smooth_ece", "brier", "cost"),
        *("verdict_p_value", "slope", "intercept", "spiegelhalter_z", "p_value", "kuiper"),
        *("decomposition", "temperature", "recalibrated_loss", "recommended", "parameters"),
        *("from_grid", "worst_class", "prior_shift", "classes"),
    )

    evidence: Evidence
    pools: Pools  # on a fine grid that has all of `edges`
    sums: ForecastSums
    edges: Array  # the upper edge of each bin
    bins: int
    binning: Binning
    lists_classes: bool  # whether the text and the JSON have the table of classes
    ece: float
    ece_floor: float  # the ECE that a calibrated model would score by chance
    brier: float
    cost: float  # the loss that miscalibration adds, net of noise
    verdict_p_value: float
    slope: float | None  # of a logistic fit on the logit, if that is finite
    intercept: float | None
    spiegelhalter_z: float | None
    p_value: float | None  # of Spiegelhalter's test

    @property
    def target_spec(self) -> Target:
        """What `target` puts in words."""
        return self.evidence.target

    @property
    def design_effect(self) -> float:
        """How many times the groups widen the variance of the target's tests: at least 1."""
        return float(self.evidence.of_target.sharing.effect[0])

    @property
    def target(self) -> str:
        """Whose probability is judged, such as "top label" or "class 'cat'"."""
        return str(self.target_spec)

    @property
    def in_memory(self) -> bool:
        """False for a run that is streamed."""
        return isinstance(self.run, Predictions)

    @property
    def from_grid(self) -> list[str]:
        """The figures that are read off a fine grid of probabilities."""
        figures = ["smooth_ece", "slope", "intercept"]
        if not self.in_memory:
            figures += ["decomposition", "kuiper"]
            if self.binning == "mass":
                figures.append("ece")
        return figures

    # Figures of the target

    @cached_property
    def smooth_ece(self) -> float:
        """The ECE under a Gaussian kernel, which needs no bins."""
        return measures.smooth_ece(self.pools.binned(GRID))

    @property
    def kuiper(self) -> measures.Kuiper:
        """Kuiper's test: its `statistic` and `p_value`."""
        if isinstance(self.run, Predictions):
            return _exact_kuiper(self.run, self.target_spec, self.design_effect)
        return measures.kuiper(self.evidence.pooled.pools.widened(self.design_effect))

    @property
    def decomposition(self) -> measures.Decomposition:
        """The `log` loss and the `brier` score, each as `mcb - dsc + unc`."""
        if isinstance(self.run, Predictions):
            steps = _exact_steps(self.run, self.target_spec)
        else:
            steps = measures.isotonic_steps(self.pools)
        return measures.decomposition(steps, self.sums, self.unit)

    def diagram(
        self,
        method: reliability.Method = "binned",
        *,
        logit_axis: bool = False,
        after: str | None = None,
    ) -> reliability.Diagram:
        """The reliability diagram, by the `method` "binned", "isotonic" or "smooth".

        Keywords:
            logit_axis: spread out the probabilities near 0 and 1, for rare events.
            after: show the run as this method recalibrates it, out of fold.
        """
        pools = self.pools
        if after is not None:
            pools = out_of_fold_pools(self._whole, self.target_spec, after)
            pools = pools.widened(self.evidence.of_target.sharing.in_bins[0])

        edges = self.edges
        if self.binning == "mass" and after is not None:
            edges = pools.quantile_edges(self.bins)
        if self.binning == "width" and logit_axis:
            edges = reliability.logit_edges(pools, self.bins)
        return reliability.diagram(pools, method, edges, logit_axis=logit_axis, rows=self.rows)

    # Classes

    @property
    def worst_class(self) -> str | None:
        """The worst of the classes or labels that a verdict on all of them finds at fault."""
        flagged = self.evidence.flagged_classes
        return self.run.classes[flagged[0]] if flagged else None

    @property
    def prior_shift(self) -> PriorShift | None:
        """The correction that goes with the finding `prior-shifted`."""
        shift = self.evidence.shift
        return None if shift is None else shift.scaled(per_nat(self.unit))

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest (each label, for multilabel), the worst calibrated first."""
        self.run.require_losses("Calibration by class")
        table = class_table(self.run, of_every_class(self.run, self.bins))
        return table.assign(cost=table.cost * per_nat(self.unit))

    @property
    def classes(self) -> list[ClassCalibration] | None:
        """The rows of `by_class`, if it was asked for."""
        if not self.lists_classes:
            return None
        return class_entries(self.by_class)

    # Recalibration

    @property
    def _whole(self) -> Predictions:
        return self.run.whole("Recalibration")

    @property
    def recalibration(self) -> Recalibration:
        """The trial of every method, in nats. It loads a streamed run into memory."""
        return recalibrate(self._whole)

    @property
    def temperature(self) -> float | None:
        """Fitted on all rows. None if no finite one is best, or if the run is streamed."""
        if not self.in_memory:
            return None
        return best_temperature(self._whole)

    @property
    def recalibrated_loss(self) -> LossByMethod | None:
        """The mean loss out of fold, by method. None if the run is streamed."""
        if not self.in_memory:
            return None
        scale = per_nat(self.unit)
        losses = LossByMethod(none=self.recalibration.before * scale)
        for method, trial in self.recalibration.trials.items():
            losses[method] = trial.loss * scale
        return losses

    @property
    def recommended(self) -> str | None:
        """The method to use. None if none is worth it, or if the run is streamed."""
        if not self.in_memory:
            return None
        return self.recalibration.recommended

    @property
    def parameters(self) -> Parameters | None:
        """Those of the recommended method, if there is one."""
        if not self.recommended:
            return None
        return self.calibrator().parameters

    def calibrator(self, method: str | None = None) -> Calibrator:
        """Fitted on all rows, by this method or the recommended one.

        If none is recommended, the default one leaves the probabilities as they are.
        """
        return chosen_calibrator(self._whole, method)


@remembered
def _exact_kuiper(run: Predictions, target: Target, design_effect: float) -> measures.Kuiper:
    return measures.kuiper(pool_exactly(run, target).pools.widened(design_effect))


@remembered
def _exact_steps(run: Predictions, target: Target) -> Pools:
    return measures.isotonic_steps(pool_exactly(run, target).pools)
