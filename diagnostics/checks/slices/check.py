"""Where is the loss high? By a column that the user picks, or by a search."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.findings import (
    TOO_FEW_ROWS,
    Finding,
    FindingKind,
    gravest_first,
    skipped_rows_findings,
)
from diagnostics.checks.result import RunResult
from diagnostics.checks.rows import WORST, worst_among
from diagnostics.checks.slices.conditions import SliceCondition, all_hold
from diagnostics.checks.slices.groups import Group, break_down
from diagnostics.checks.slices.weak import Slice, WeakSlices, weak_slices
from diagnostics.checks.unscored import or_unscored
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run, remembered
from diagnostics.text import counted, number, p_text

WEAK_SLICE = FindingKind("weak-slice", "warn", "Some groups do much worse")
_SMALL_SHARE = 0.02  # below it, whole percents would be too coarse for a title

NO_FEATURES = FindingKind("no-features", "note", "Nothing to search", cannot_tell=True)
_ENOUGH_ROWS = 200  # with fewer, only a gross difference survives the correction for the search

CLIPPED = FindingKind("clipped", "note", "Infinite losses are clipped")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SliceResult(RunResult):
    """The weak slices, the worst first. Losses are in `unit`, with infinite ones clipped.

    `loss` is the mean of all rows. Each of the user's columns is either in `searched`, or in
    `passed_over` with the reason.
    """

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "loss",
        "slices",
        "searched",
        "passed_over",
        "by_value",
    )

    run: Predictions
    loss: float
    slices: list[Slice]
    conditions: list[tuple[SliceCondition, ...]]  # of each slice
    searched: list[str]
    passed_over: dict[str, str]
    by: str | None

    @property
    def by_value(self) -> list[Group] | None:
        """The loss by the column `by`, if one was given."""
        if self.by is None:
            return None
        return [Group(*row) for row in self.by_column(self.by).itertuples(index=False)]

    def by_column(self, column: str) -> pd.DataFrame:
        """The mean loss with its 95% interval, for each value or range of a column.

        The table's columns are group, rows, loss, low and high. `rows_of` takes its index.
        """
        table = break_down(self.run, column).table.copy()
        table[["loss", "low", "high"]] *= per_nat(self.unit)
        return table

    def rows_of(self, index: int, column: str | None = None, count: int = WORST) -> pd.DataFrame:
        """The `count` worst rows of `slices[index]` or, given a column, of one of its groups."""
        if column is None:
            is_member = all_hold(self.conditions[index])
        else:
            is_member = break_down(self.run, column).group_of_row == index
        return worst_among(self.run, np.flatnonzero(is_member), count, self.unit)


@or_unscored
def find_slices(run: Run, *, by: str | None = None, unit: Unit = "nats") -> SliceResult:
    """Find groups of rows, by one or two of the other columns, that carry excess loss.

    `run` needs columns beside its labels and scores (for arrays, `extra`), and must fit in memory.

    Keywords:
        by: a column whose values or ranges each get their loss, in the result's `by_value`.
        unit: "nats" or "bits".

    >>> import diagnostics as dx
    >>> site = pd.DataFrame({"site": ["a", "b", "c", "d"] * 50})
    >>> run = dx.Predictions.from_probabilities([1] * 200, [0.2, 0.9, 0.8, 0.9] * 50, extra=site)
    >>> find_slices(run).slices[0].rule
    'site = a'
    """
    run.require_losses("The loss by slice")
    whole = run.whole("The search for slices")
    scale = per_nat(unit)
    found = weak_slices(whole)
    if by is not None:
        break_down(whole, by)  # a wrong name fails here, not when the result is shown

    slices = [in_nats.scaled(scale) for in_nats in found.slices]
    findings = [
        *(_weak_slice(each, unit) for each in slices),
        _cannot_tell(found, len(whole)),
        *skipped_rows_findings(run),
        _clipped(whole),
    ]
    return SliceResult(
        headline=_headline(found, len(whole)),
        findings=gravest_first(findings),
        unit=unit,
        run=whole,
        loss=found.loss * scale,
        slices=slices,
        conditions=found.conditions,
        searched=found.searched,
        passed_over=found.passed_over,
        by=by,
    )


def _headline(found: WeakSlices, rows: int) -> str:
    if found.slices:
        groups = counted(len(found.slices), "group of rows carries", "groups of rows carry")
        return f"{groups} more loss than chance explains."
    if not found.searched:
        return "There are no columns to slice by."
    if rows < _ENOUGH_ROWS:
        return "No group of rows stands out, but there are too few to tell."
    return f"No group of rows stands out, over {counted(len(found.searched), 'column')}."


def _weak_slice(weak: Slice, unit: Unit) -> Finding:
    shares = f"{_share_text(weak.row_share)} of rows, {_share_text(weak.loss_share)} of the loss"
    return WEAK_SLICE.found(
        f"Its {weak.rows:,} rows average {number(weak.loss, 3)} {unit}, and the others "
        f"{number(weak.others_loss, 3)} ({p_text(weak.p_value)}, corrected for the search).",
        title=f"{weak.rule}: {shares}",
    )


def _share_text(share: float) -> str:
    if share < _SMALL_SHARE:
        return f"{share:.1%}"
    return f"{share:.0%}"


def _cannot_tell(found: WeakSlices, rows: int) -> Finding | None:
    """Why finding no slice says little, if it does."""
    if not found.searched:
        return NO_FEATURES.found(
            "Slices are made from the columns beside the labels and the scores.",
            "Save features such as a region, an age or a date in the predictions file.",
        )
    if not found.slices and rows < _ENOUGH_ROWS:
        return TOO_FEW_ROWS.found(
            f"With under {_ENOUGH_ROWS} rows, only a gross difference survives the test."
        )
    return None


@remembered
def _clipped(run: Predictions) -> Finding | None:
    count = int(np.isinf(run.losses).sum())
    if not count:
        return None
    return CLIPPED.found(
        f"The loss of {counted(count, 'row')} is infinite, and counts here as if p were 2.2e-16."
    )
