"""Can the probabilities be trusted, what does that cost, and what mends it?"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import measures, recalibration, reliability
from diagnostics.checks.calibration.by_class import class_table
from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.forecasts import (
    DEFAULT_BINS,
    GRID,
    Cells,
    PairSums,
    Target,
    even_edges,
    exact_cells,
    grid_cells,
)
from diagnostics.checks.calibration.verdict import assess, judge
from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.result import Record, RunResult, records
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.inference import normal_p
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.sums import merged
from diagnostics.runs.classes import class_index
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import number

T = TypeVar("T")
Binning = Literal["width", "mass"]
MOST_BINS = 1000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CalibrationResult(RunResult):
    """Figures describe `target`, but for recalibration, which mends the whole run.

    All that is not a field here is computed when it is first asked for.
    """

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        *("target", "bins", "binning", "ece", "ece_floor", "smooth_ece", "brier", "cost"),
        *("verdict_p_value", "slope", "intercept", "spiegelhalter_z", "p_value", "kuiper"),
        *("decomposition", "temperature", "recalibrated_loss", "recommended", "parameters"),
        *("from_grid", "classes"),
    )

    aim: Target
    cells: Cells
    sums: PairSums
    edges: Array
    bins: int
    binning: Binning
    lists_classes: bool
    target: str
    ece: float
    ece_floor: float
    brier: float
    cost: float
    verdict_p_value: float
    slope: float | None
    intercept: float | None
    spiegelhalter_z: float | None
    p_value: float | None  # of Spiegelhalter's test

    def _once(self, topic: Hashable, compute: Callable[[], T], *variant: Hashable) -> T:
        return self.run.remember(topic, (self.aim, *variant), compute)

    @property
    def from_grid(self) -> list[str]:
        """The figures that are read off a fine grid of probabilities."""
        streamed = ["decomposition", "kuiper"] + ["ece"] * (self.binning == "mass")
        return ["smooth_ece", "slope", "intercept", *streamed * (not self.in_memory)]

    @property
    def in_memory(self) -> bool:
        return isinstance(self.run, Predictions)

    @property
    def _finest(self) -> Cells:
        return _finest(self.run, self.aim, self.cells)

    @property
    def smooth_ece(self) -> float:
        return self._once("smooth", lambda: measures.smooth_ece(self.cells.pooled(GRID)))

    @property
    def kuiper(self) -> Record:
        return self._once("kuiper", lambda: measures.kuiper(self._finest))

    @property
    def decomposition(self) -> Record:
        return measures.decomposition(self._steps, self.sums, per_nat(self.unit))

    @property
    def _steps(self) -> Cells:
        return self._once("steps", lambda: measures.isotonic_steps(self._finest))

    def diagram(
        self,
        method: reliability.Method = "binned",
        *,
        logit_axis: bool = False,
        after: str | None = None,
    ) -> reliability.Diagram:
        """The reliability diagram: as given, or out of fold `after` a recalibration method."""
        cells = self.cells if after is None else self._recalibrated_cells(after)
        if self.binning == "mass":
            edges = self.edges if after is None else cells.quantile_edges(self.bins)
        else:
            edges = reliability.logit_edges(cells, self.bins) if logit_axis else self.edges
        return reliability.diagram(cells, method, edges, logit_axis, self.rows)

    def _recalibrated_cells(self, method: str) -> Cells:
        def pool() -> Cells:
            parts = recalibration.out_of_fold_parts(self._whole, self.recalibration.trial(method))
            return merged(grid_cells(part, self.aim, DEFAULT_BINS)[0] for part in parts)

        return self._once("after", pool, method)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest (each label, for multilabel), the worst calibrated first."""
        self.run.require_losses("Calibration by class")
        table = _class_table(self.run)
        return table.assign(cost=table.cost * per_nat(self.unit))

    @property
    def classes(self) -> list[Record] | None:
        """`by_class` as records, if it was asked for."""
        return records(self.by_class) if self.lists_classes else None

    @property
    def _whole(self) -> Predictions:
        return self.run.whole("Recalibration")

    @property
    def recalibration(self) -> recalibration.Recalibration:
        return self.run.remember(
            "recalibration", None, lambda: recalibration.recalibrate(self._whole)
        )

    @property
    def temperature(self) -> float | None:
        """Fitted on all rows. This and the next three are None for a run that is streamed."""
        return recalibration.temperature(self._whole) if self.in_memory else None

    @property
    def recalibrated_loss(self) -> Record | None:
        if not self.in_memory:
            return None
        tried = {method: trial.loss for method, trial in self.recalibration.trials.items()}
        losses = {"none": self.recalibration.before, **tried}
        return Record({method: loss * per_nat(self.unit) for method, loss in losses.items()})

    @property
    def recommended(self) -> str | None:
        return self.recalibration.recommended if self.in_memory else None

    @property
    def parameters(self) -> Record | None:
        return self.calibrator().parameters if self.recommended else None

    def calibrator(self, method: str | None = None) -> Calibrator:
        """Fitted on all rows: by this method, or the recommended one, or else a temperature."""
        return self.recalibration.trial(method).calibrator


def check_calibration(
    run: Run,
    *,
    target: Any = None,
    bins: int = DEFAULT_BINS,
    binning: Binning = "width",
    by_class: bool = False,
    unit: Unit = "nats",
) -> CalibrationResult:
    """Judge whether probabilities match how often things happen.

    `target` is a class, a label or "top". By default it is the positive class, the top label or,
    for multilabel, the worst calibrated label. Bins change the ECE, never the verdict.
    `by_class` adds the table of classes to the text and the JSON.

    >>> import diagnostics as dx
    >>> run = dx.Predictions.from_probabilities([1, 0], [0.92, 1.0])
    >>> round(check_calibration(run, bins=10).ece, 2)
    0.46
    """
    if binning not in ("width", "mass") or bins not in range(1, MOST_BINS + 1):
        raise InputError(f"Use from 1 to {MOST_BINS:,} bins, of equal 'width' or equal 'mass'.")
    aim = _aim(run, target)
    cells, sums = run.total(grid_cells, aim, bins)
    shown, edges = (
        (cells, even_edges(bins)) if binning == "width" else _by_mass(run, aim, cells, bins)
    )
    comparisons = len(run.classes) if aim.kind == "label" and target is None else 1
    found = assess(cells.pooled(GRID), aim.kind == "top label", comparisons)
    ece, floor = measures.ece(shown.pooled(edges)), measures.ece_floor(shown, edges)
    cost, z = found.cost * per_nat(unit), measures.spiegelhalter_z(sums)
    ece_text = f"ECE is {number(ece, 2)}, where a calibrated model would score {number(floor, 2)}"
    headline, finding = judge(found, aim, ece_text, f"{number(cost, 2)} {unit}")
    return CalibrationResult(
        headline=headline,
        findings=gravest_first([finding, *skipped_rows_findings(run), *_notes(sums)]),
        unit=unit,
        run=run,
        aim=aim,
        cells=shown,
        sums=sums,
        edges=edges,
        bins=bins,
        binning=binning,
        lists_classes=by_class or run.head.task == "multilabel",
        target=str(aim),
        ece=ece,
        ece_floor=floor,
        brier=max(sums.brier, 0) / run.census.weight,
        cost=cost,
        verdict_p_value=found.p_value,
        slope=found.slope,
        intercept=found.intercept,
        spiegelhalter_z=z,
        p_value=None if z is None else normal_p(z),
    )


@remembered
def miscalibration_loss(run: Predictions) -> float:
    """The nats that isotonic regression removes from a binary run, or a temperature from others."""
    loss = run.mean_of(run.bounded_losses()).value
    if not run.head.is_binary:
        return loss - run.mean_of(recalibration.temperature_losses(run)).value
    split = check_calibration(run).decomposition.log
    return loss - float(split.unc - split.dsc)


def _by_mass(run: Run, aim: Target, cells: Cells, bins: int) -> tuple[Cells, Array]:
    """Cells that keep the edges of equal-mass bins, and those edges."""
    finest = _finest(run, aim, cells)
    edges = run.remember("mass", (aim, bins), lambda: finest.quantile_edges(bins))
    return finest.pooled(np.union1d(GRID, edges)), edges


def _finest(run: Run, aim: Target, pooled: Cells) -> Cells:
    return exact_cells(run, aim)[0] if isinstance(run, Predictions) else pooled


def _class_table(run: Run) -> pd.DataFrame:
    return run.remember("by class", None, lambda: class_table(run))


def _aim(run: Run, target: Any) -> Target:
    head = run.head
    if isinstance(target, Target):
        return target
    wants_top = target == "top" and "top" not in head.classes
    if head.task == "multilabel":
        index = (
            int(_class_table(run).index[0]) if target is None else class_index(head.classes, target)
        )
        return Target("label", index, head.classes[index])
    if wants_top or (target is None and head.task != "binary"):
        return Target("top label")
    run.require_losses("One class's calibration")
    index = head.positive if target is None else class_index(head.classes, target)
    positive = head.task == "binary" and index == head.positive
    return Target("positive class" if positive else "class", index, head.classes[index])


def _notes(sums: PairSums) -> Iterator[Finding]:
    if sums.soft_rows:
        message = "Soft labels vary less than the 0 or 1 that the noise floor and the tests assume."
        yield Finding("soft-labels", "note", "The tests are cautious here", message)
    if sums.log_loss == np.inf:
        message = "That makes the log loss infinite. The verdict takes it as 2e-9 short of sure."
        yield Finding("certain-and-wrong", "note", "A probability of 0 or 1 was wrong", message)
