"""Where is the loss high? By a column that the user picks, or by a search."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.arrays import Array, dot, ratio
from diagnostics.checks.inference import Z95
from diagnostics.checks.loss_totals import bounded_losses
from diagnostics.checks.rows import worst_among
from diagnostics.checks.slice_candidates import candidate_features, users_columns
from diagnostics.checks.slice_features import (
    Condition,
    Feature,
    build_feature,
)
from diagnostics.checks.slice_search import Found, search
from diagnostics.errors import counted
from diagnostics.findings import (
    Finding,
    Record,
    RunResult,
    gravest_first,
    number,
    p_text,
    skipped_rows_findings,
)
from diagnostics.information import Unit, per_nat
from diagnostics.inputs.sample import Sample, resolve
from diagnostics.predictions import Predictions
from diagnostics.run import Run

_MOST_GROUPS = 30


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SliceResult(RunResult):
    """Losses are in `unit`, with infinite ones clipped."""

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "loss",
        "slices",
        "searched",
        "passed_over",
        "groups",
    )

    run: Predictions
    found: tuple[Found, ...]
    loss: float
    slices: list[Record]
    searched: list[str]
    passed_over: dict[str, str]
    by: str | None

    @property
    def groups(self) -> list[Record] | None:
        """The loss by the column `by`, if one was given."""
        if self.by is None:
            return None
        table = self.by_column(self.by)
        return [Record(zip(table.columns, row, strict=True)) for row in table.to_numpy(object)]

    def by_column(self, column: str) -> pd.DataFrame:
        """The mean loss with its 95% interval, for each value or range of a column."""
        table, scale = self._grouped(column)[0], per_nat(self.unit)
        return table.assign(**{name: table[name] * scale for name in ("loss", "low", "high")})

    def _grouped(self, column: str) -> tuple[pd.DataFrame, list[Condition]]:
        return self.run.remember("groups", column, lambda: _groups(self.run, column))

    def rows_of(self, index: int, column: str | None = None, count: int = 100) -> pd.DataFrame:
        """The worst rows of a slice or, given a column, of one of its groups."""
        rule = self.found[index] if column is None else self._grouped(column)[1][index]
        return worst_among(self.run, np.flatnonzero(rule.holds()), count, self.unit)


def find_slices(run: Run, *, by: str | None = None, unit: Unit = "nats") -> SliceResult:
    """Find groups of rows, by one or two of the other columns, that carry excess loss.

    >>> import diagnostics as dx
    >>> site = pd.DataFrame({"site": ["a", "b", "c", "d"] * 50})
    >>> run = dx.Predictions.from_probabilities([1] * 200, [0.2, 0.9, 0.8, 0.9] * 50, extra=site)
    >>> find_slices(run).slices[0].rule
    'site = a'
    """
    run.require_losses("The loss by slice")
    whole, scale = run.whole("The search for slices"), per_nat(unit)
    found, records, searched, passed_over, loss = whole.remember(
        "slices", None, lambda: _search(whole)
    )
    slices = [Record(r, loss=r.loss * scale, others_loss=r.others_loss * scale) for r in records]
    findings = [_finding(record, unit) for record in slices]
    if slices:
        groups = counted(len(slices), "group of rows carries", "groups of rows carry")
        headline = f"{groups} more loss than chance explains."
    elif searched:
        headline = f"No group of rows stands out, over {counted(len(searched), 'column')}."
    else:
        headline = "There are no columns to slice by."
        message = "Slices are made from the columns beside the labels and the scores."
        advice = "Save features such as a region, an age or a date in the predictions file."
        findings.append(Finding("no-features", "note", "Nothing to search", message, advice))
    result = SliceResult(
        headline=headline,
        findings=gravest_first([*findings, *skipped_rows_findings(run), _clip_note(whole)]),
        unit=unit,
        run=whole,
        found=found,
        loss=loss * scale,
        slices=slices,
        searched=searched,
        passed_over=passed_over,
        by=by,
    )
    if by is not None:
        result.by_column(by)  # a wrong name fails here, not when the result is shown
    return result


def _search(
    run: Predictions,
) -> tuple[tuple[Found, ...], list[Record], list[str], dict[str, str], float]:
    features, passed_over = candidate_features(run)
    costs, weight = run.weights * bounded_losses(run), run.census.weight
    total = float(costs.sum())

    def describe(found: Found) -> Record:
        rows = found.holds()
        own_weight, own_cost = dot(run.weights, rows), dot(costs, rows)
        return Record(
            rule=" and ".join(
                map(
                    str,
                    sorted(
                        found.conditions, key=lambda c: (c.code is None, features.index(c.feature))
                    ),
                )
            ),
            rows=int(rows.sum()),
            loss=own_cost / (own_weight or math.nan),
            p_value=found.p_value,
            others_loss=(total - own_cost) / ((weight - own_weight) or math.nan),
            row_share=own_weight / weight,
            loss_share=own_cost / total,
        )

    pairs = [(found, describe(found)) for found in search(features, run.losses)]
    pairs = sorted(
        (p for p in pairs if p[1].loss > p[1].others_loss),
        key=lambda p: p[1].row_share - p[1].loss_share,
    )
    return (
        tuple(p[0] for p in pairs),
        [p[1] for p in pairs],
        [f.name for f in features],
        passed_over,
        total / weight,
    )


def _finding(found: Record, unit: Unit) -> Finding:
    def share(value: float) -> str:
        return f"{value:.0%}" if value >= 0.02 else f"{value:.1%}"

    title = f"{found.rule}: {share(found.row_share)} of rows, {share(found.loss_share)} of the loss"
    message = (
        f"Its {found.rows:,} rows average {number(found.loss, 3)} {unit}, and the others "
        f"{number(found.others_loss, 3)} ({p_text(found.p_value)}, corrected for the search)."
    )
    return Finding("weak-slice", "warn", title, message)


def _clip_note(run: Predictions) -> Finding | None:
    count = run.remember("infinite", None, lambda: int(np.isinf(run.losses).sum()))
    message = (
        f"The loss of {counted(count, 'row')} is infinite, and counts here as if p were 2.2e-16."
    )
    return Finding("clipped", "note", "Infinite losses are clipped", message) if count else None


def _groups(run: Predictions, column: str) -> tuple[pd.DataFrame, list[Condition]]:
    columns = users_columns(run)
    name = resolve(columns.column_names, column, "by")[0]
    feature = build_feature(name, columns[name], Sample(columns.select([name]), None))
    conditions, group_of_code = _conditions(feature)
    groups, losses, weights = group_of_code[feature.codes], bounded_losses(run), run.weights

    def summed(values: Array | None) -> Array:
        return np.bincount(groups, values, len(conditions) + 1)[: len(conditions)]

    rows, weight = summed(None), summed(weights)
    mean = ratio(summed(weights * losses), weight)
    squares = summed((weights * (losses - np.append(mean, 0)[groups])) ** 2)
    error = ratio(np.sqrt(squares * ratio(rows, rows - 1)), weight * mean)
    factor = np.exp(np.minimum(Z95 * (1 + ratio(1.3, rows - 1)) * error, 50))
    table = pd.DataFrame(
        {
            "group": [str(c) for c in conditions],
            "rows": rows,
            "loss": mean,
            "low": mean / factor,
            "high": mean * factor,
        }
    )[rows > 0]
    return (
        table if feature.kind != "category" else table.sort_values("loss", ascending=False)
    ), conditions


def _conditions(feature: Feature) -> tuple[list[Condition], Array]:
    """The groups to show, and the group of each code. One past the last is not shown."""
    empty = Condition(feature, feature.size - 1)
    if feature.kind == "category":
        shown = min(feature.size - 1, _MOST_GROUPS)
        groups = np.append(
            np.where(np.arange(feature.size - 1) < shown, np.arange(feature.size - 1), shown + 1),
            shown,
        )
        return [*(Condition(feature, code) for code in range(shown)), empty], groups
    cuts = feature.cuts[3:-3] if len(feature.cuts) > 12 else feature.cuts
    bounds = [-math.inf, *cuts.tolist(), math.inf]
    ranges = [Condition(feature, None, low, high) for low, high in pairwise(bounds)]
    return [*ranges, empty], np.append(
        np.searchsorted(cuts, np.append(feature.cuts, np.inf)), len(ranges)
    )
