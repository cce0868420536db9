"""Where is the loss high? By a column that the user picks, or by a search."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.result import Record, RunResult, records
from diagnostics.checks.rows import worst_among
from diagnostics.checks.slices.candidates import candidate_features
from diagnostics.checks.slices.features import (
    Condition,
    Feature,
    build_feature,
)
from diagnostics.checks.slices.search import Found, search
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array, dot, largest
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.tables.sample import Sample
from diagnostics.tables.selection import resolve
from diagnostics.text import counted, listing, number, p_text, quoted

_MOST_GROUPS, _ENOUGH_ROWS = 25, 200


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
        return None if self.by is None else records(self.by_column(self.by))

    def by_column(self, column: str) -> pd.DataFrame:
        """The mean loss with its 95% interval, for each value or range of a column."""
        table, scale = self._grouped(column)[0], per_nat(self.unit)
        return table.assign(**{name: table[name] * scale for name in ("loss", "low", "high")})

    def _grouped(self, column: str) -> tuple[pd.DataFrame, Array]:
        return self.run.remember("groups", column, lambda: _groups(self.run, column))

    def rows_of(self, index: int, column: str | None = None, count: int = 100) -> pd.DataFrame:
        """The worst rows of a slice or, given a column, of one of its groups."""
        rows = self.found[index].holds() if column is None else self._grouped(column)[1] == index
        return worst_among(self.run, np.flatnonzero(rows), count, self.unit)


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
    found, in_nats, searched, passed_over, loss = whole.remember(
        "slices", None, lambda: _search(whole)
    )
    slices = [Record(r, loss=r.loss * scale, others_loss=r.others_loss * scale) for r in in_nats]
    findings = [_finding(record, unit) for record in slices]
    if slices:
        groups = counted(len(slices), "group of rows carries", "groups of rows carry")
        headline = f"{groups} more loss than chance explains."
    elif searched and len(whole) < _ENOUGH_ROWS:
        headline = "No group of rows stands out, but there are too few to tell."
        message = f"With under {_ENOUGH_ROWS} rows, only a gross difference survives the test."
        findings.append(Finding("too-few-rows", "note", "Too few to tell", message))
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
    costs, weight = run.weights * run.bounded_losses(), run.census.weight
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


def _groups(run: Predictions, column: str) -> tuple[pd.DataFrame, Array]:
    """The table, and each row's group."""
    columns = run.users_columns()
    try:
        name = resolve(columns.column_names, column, "by")[0]
    except InputError:
        raise InputError(
            f"--by takes a column other than the labels and scores, and {quoted(column)} is none "
            f"of them: {listing(columns.column_names, 20) or 'there are none'}. The loss check "
            "gives the loss by class."
        ) from None
    feature = build_feature(name, columns[name], Sample(columns.select([name]), None))
    losses, weights = run.bounded_losses(), run.weights
    excess = np.bincount(
        feature.codes, weights * (losses - np.average(losses, weights=weights)), feature.size
    )
    names, group_of_code = (
        _ranges(feature) if feature.kind != "category" else _levels(feature, excess)
    )
    groups = group_of_code.astype(np.uint8)[feature.codes]
    entries = []
    for index, group in enumerate(names):
        positions = np.flatnonzero(groups == index)
        mean = run.mean_of(losses, positions)
        low, high = mean.log_interval or (math.nan, math.nan)
        entries.append((group, len(positions), mean.value, low, high))
    table = pd.DataFrame(entries, columns=["group", "rows", "loss", "low", "high"])
    table = table[table.rows > 0]
    return table.sort_values(
        "loss", ascending=False
    ) if feature.kind == "category" else table, groups


def _levels(feature: Feature, excess: Array) -> tuple[list[str], Array]:
    """The levels with the most excess loss, and the rest as one group."""
    shown = np.sort(largest(excess, _MOST_GROUPS)).tolist()
    group_of_code = np.full(feature.size, len(shown))
    group_of_code[shown] = np.arange(len(shown))
    return [*(str(Condition(feature, code)) for code in shown), "all other values"], group_of_code


def _ranges(feature: Feature) -> tuple[list[str], Array]:
    cuts = feature.cuts[3:-3] if len(feature.cuts) > 12 else feature.cuts
    ranges = [Condition(feature, None, a, b) for a, b in pairwise([-math.inf, *cuts, math.inf])]
    group_of_code = np.append(np.searchsorted(cuts, [*feature.cuts, np.inf]), len(ranges))
    return [str(c) for c in (*ranges, Condition(feature, feature.size - 1))], group_of_code
