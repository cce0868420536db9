"""Is a trained model's loss what it should be?"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.loss.causes import Evidence, class_mapping, infinite_loss, trained_causes
from diagnostics.checks.loss.totals import LossTotals, loss_totals
from diagnostics.checks.result import Record, RunResult, defined
from diagnostics.checks.rows import WORST, RowFilter, WorstRows, find_worst
from diagnostics.maths.arrays import ratio
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import Unit, coin_entropy, per_nat
from diagnostics.runs.run import NO_LOSS, Run
from diagnostics.text import number, percent


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LossResult(RunResult):
    """Losses are in `unit`. A figure that is undefined for this run is None."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        *("loss", "interval", "infinite_rows", "finite_loss", "clipped_loss", "uniform_loss"),
        *("prior_loss", "d2", "perplexity", "accuracy", "brier", "label_entropy", "kl"),
        *("class_mapping", "from_grid"),
    )

    totals: LossTotals
    accuracy: float
    uniform_loss: float
    prior_loss: float
    loss: float | None = None
    interval: tuple[float, float] | None = None
    infinite_rows: int = 0
    finite_loss: float | None = None
    clipped_loss: float | None = None
    d2: float | None = None
    perplexity: float | None = None
    brier: float | None = None
    label_entropy: float | None = None
    kl: float | None = None
    class_mapping: dict[str, str] | None = None

    @property
    def from_grid(self) -> Record | None:
        """Figures of the finite losses that are read off a grid with steps of 0.1%."""
        if self.finite_loss is None:
            return None
        grid = self.totals.rows.grid
        one, ten = grid.share_of_worst(np.array([0.01, 0.1]))
        median = grid.quantile(0.5) * per_nat(self.unit)
        return Record(median=median, worst_1_percent_share=one, worst_10_percent_share=ten)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """A row for each class that occurs (each label, for multilabel), costliest first."""
        pairs, classes = self.totals.pairs, self.run.classes
        seen, slots = np.unique(pairs.keys // len(classes), return_inverse=True)
        rows, weight, cost, hits, infinite = (np.bincount(slots, sums) for sums in pairs.sums)
        table = pd.DataFrame(
            {
                "class": [classes[index] for index in seen],
                "rows": rows.astype(int),
                "loss": np.where(infinite > 0, np.inf, ratio(cost, weight) * per_nat(self.unit)),
                "share": ratio(cost, cost.sum()),
                "accuracy": ratio(hits, weight),
            },
            index=seen,
        )
        if self.task == "multilabel":
            shares = np.clip(self.totals.label_mass / weight, 0, 1)
            table = table.assign(prior_loss=coin_entropy(shares) * per_nat(self.unit))
        return table.sort_values("share", ascending=False, kind="stable")

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The 100 mistakes that carry the largest shares of the finite loss."""
        pairs, classes = self.totals.pairs, self.run.classes
        labels, predicted = np.divmod(pairs.keys, len(classes))
        rows, _, cost, _, _ = pairs.sums
        order = np.argsort(-cost, kind="stable")
        top = order[labels[order] != predicted[order]][:100]
        columns = {
            "label": [classes[index] for index in labels[top]],
            "predicted": [classes[index] for index in predicted[top]],
            "rows": rows[top].astype(int),
            "share": ratio(cost[top], cost.sum()),
        }
        return pd.DataFrame(columns, index=pairs.keys[top])

    def histogram(self, *, log: bool = True) -> pd.DataFrame:
        bars = self.totals.rows.grid.histogram(log)
        return bars.assign(low=bars.low * per_nat(self.unit), high=bars.high * per_nat(self.unit))

    def worst_rows(self, count: int = 10) -> pd.DataFrame:
        return self.select(RowFilter(), max(count, WORST)).table.head(count)

    def select(self, chosen: RowFilter, count: int = WORST) -> WorstRows:
        """The worst of the chosen rows, and how many were chosen."""
        self.run.require_losses("The worst rows")
        known = (chosen, count) == (RowFilter(), WORST)
        worst = self.totals.worst if known else self.run.total(find_worst, chosen, count)
        return replace(
            worst, table=worst.table.assign(loss=worst.table["loss"] * per_nat(self.unit))
        )


def check_loss(run: Run, *, unit: Unit = "nats", trained: bool = True) -> LossResult:
    """The mean cross entropy against its baselines, with the cause if it is bad.

    With `trained=False`, a model is not blamed for knowing nothing.

    >>> import diagnostics as dx
    >>> round(check_loss(dx.Predictions.from_probabilities([1, 0], [0.9, 0.2])).loss, 4)
    0.1643
    """
    totals, scale = run.total(loss_totals), per_nat(unit)
    evidence, weight, rows = Evidence(run, totals, unit), run.census.weight, totals.rows
    uniform = math.log(2 if run.head.task == "multilabel" else len(run.classes))
    known = Record(run=run, totals=totals, unit=unit, accuracy=rows.hits / weight)
    known |= Record(uniform_loss=uniform * scale, prior_loss=evidence.prior * scale)
    if run.head.task == "top-label":
        unknown = Finding("loss-unknown", "note", "The loss cannot be worked out", NO_LOSS)
        headline = f"Accuracy is {percent(rows.hits / weight)}. The loss is unknown."
        findings = gravest_first([unknown, *skipped_rows_findings(run)])
        return LossResult(headline=headline, findings=findings, **known)
    mapping = run.remember("mapping", None, lambda: class_mapping(evidence)) if trained else {}
    causes = trained_causes(evidence, mapping) if trained else []
    findings = gravest_first([infinite_loss(evidence), *skipped_rows_findings(run), *causes])
    loss = math.inf if rows.infinite_rows else rows.finite.value
    d2 = 1 - loss / evidence.prior if evidence.prior > 1e-12 else None
    entropy = totals.label_entropy / weight if totals.soft_rows else None
    return LossResult(
        headline=_headline(evidence, loss, d2, findings),
        findings=findings,
        loss=loss * scale,
        interval=None if rows.infinite_rows else loss_interval(rows.finite, scale),
        infinite_rows=rows.infinite_rows,
        finite_loss=defined(rows.finite.value * scale),
        clipped_loss=rows.clipped / weight * scale,
        d2=d2,
        perplexity=math.exp(loss) if loss < 700 else math.inf,
        brier=rows.brier / weight,
        label_entropy=None if entropy is None else entropy * scale,
        kl=None if entropy is None else max(loss - entropy, 0) * scale,
        class_mapping={run.classes[a]: run.classes[b] for a, b in mapping.items()} or None,
        **known,
    )


def loss_interval(mean: Mean, scale: float) -> tuple[float, float] | None:
    return mean.log_interval and mean.log_interval.scaled(scale)


def _headline(
    evidence: Evidence, loss: float, d2: float | None, findings: tuple[Finding, ...]
) -> str:
    if math.isinf(loss):
        return "The loss is infinite: the model ruled out a class that then occurred."
    stated = f"The loss is {evidence.amount(loss)}"
    if findings and findings[0].severity == "fail" and findings[0].code != "worse-than-prior":
        return f"{stated}, and {findings[0].title[0].lower()}{findings[0].title[1:]}."
    if d2 is None:
        return f"{stated}. All labels are alike, so there is no baseline to beat."
    baseline = "guessing from the class frequencies"
    if evidence.unseen_entropy > 0.1 * evidence.prior:  # too few rows to know the frequencies
        baseline, d2 = "a uniform guess", 1 - loss / math.log(len(evidence.run.classes))
    if abs(d2) < 0.01:
        compared = "about the same as"
    elif d2 < -1:
        compared = f"{number(1 - d2, 3)} times that of"
    elif d2 > 0.99:
        compared = "over 99% lower than"
    else:
        compared = f"{abs(d2):.0%} {'lower' if d2 > 0 else 'higher'} than"
    few = " There are too few rows to be sure." * (evidence.totals.rows.finite.effective_rows < 20)
    return f"{stated}, {compared} {baseline}.{few}"
