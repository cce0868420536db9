"""Where is the model biased, or its loss high? By a column that the user picks, or by a search."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.result import RunResult
from diagnostics.checks.rows import WORST, worst_among
from diagnostics.checks.slices import verdict
from diagnostics.checks.slices.by_value import ValueFigures, column_named, figures_by_value, split
from diagnostics.checks.slices.conditions import all_hold
from diagnostics.checks.slices.figures import Slice, search_outcome
from diagnostics.checks.slices.rates import Event, usual_event
from diagnostics.checks.unscored import or_unscored
from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.text import listing, quoted

_CLASSES_OFFERED = 100  # the commonest ones, for the rates by a column


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SliceResult(RunResult):
    """The biased slices, and then the hard ones. Losses are in `unit`, with infinite ones clipped.

    `loss` is the mean of all rows. `has_more` says that the list stops at its limit. Each of the
    user's columns is either in `searched`, or in `passed_over` with the reason.
    """

    KEYS: ClassVar[tuple[str, ...]] = (
        *RunResult.KEYS,
        "loss",
        "slices",
        "has_more",
        "searched",
        "passed_over",
        "target",
        "by_value",
    )

    run: Predictions
    loss: float
    slices: list[Slice]
    has_more: bool
    searched: list[str]
    dates: list[str]  # those of the searched columns that hold dates
    passed_over: dict[str, str]
    by: str | None

    @property
    def targets(self) -> list[str]:
        """What `by_column` can give the rates of. Those of the biased slices come first."""
        return list(self._events())

    @property
    def target(self) -> str | None:
        """What the rates in `by_value` are of, such as "class 'cat'". It takes scores."""
        return next(iter(self.targets), None)

    @property
    def by_value(self) -> list[ValueFigures] | None:
        """The figures by the column `by`, if one was given."""
        if self.by is None:
            return None
        return [ValueFigures(*row) for row in self.by_column(self.by).itertuples(index=False)]

    def by_column(self, column: str, target: str | None = None) -> pd.DataFrame:
        """The loss, and the observed and predicted rate, for each value or range of a column.

        The table's columns are value, rows, loss, low, high, observed, predicted, observed_low and
        observed_high, with 95% intervals. `rows_of` takes its index. `target` is one of `targets`.
        Without scores, the table ends at high.
        """
        events = self._events()
        if target and target not in events:
            self.run.require_scores("Rates by a column")
            raise InputError(f"The target is one of {listing(events)}, not {quoted(target)}.")
        event = events[target] if target else next(iter(events.values()), None)
        table = figures_by_value(self.run, column, event).copy()
        table[["loss", "low", "high"]] *= per_nat(self.unit)
        return table

    def periods_of(self, column: str) -> dict[int, str]:
        """For a column of dates, the first day of each row of `by_column`, by its index."""
        return split(self.run, column).first_days

    def caveat_of(self, column: str) -> Finding | None:
        """A note if the column gives the label away, or is a model's output."""
        return verdict.not_a_feature(search_outcome(self.run), self.run, column)

    def rows_of(self, index: int, column: str | None = None, count: int = WORST) -> pd.DataFrame:
        """The `count` worst rows of `slices[index]` or, given a column, of one of its values."""
        if column is None:
            is_member = all_hold(self.slices[index].conditions)
        else:
            is_member = split(self.run, column).value_of_row == index
        return worst_among(self.run, np.flatnonzero(is_member), count, self.unit)

    @property
    def in_a_biased_slice(self) -> Array:
        """For each row that counts, whether it is in one."""
        is_member = np.zeros(len(self.run), bool)
        for each in self.slices:
            if each.is_biased:
                is_member |= all_hold(each.conditions)
        return is_member

    def _events(self) -> dict[str, Event]:
        run = self.run
        if not run.head.has_scores:
            return {}
        events = [each.event for each in self.slices if each.is_biased and each.event]
        events.append(usual_event(run))
        if not run.head.is_binary:
            commonest = np.argsort(-run.label_mass, kind="stable")[:_CLASSES_OFFERED]
            events += map(Event, commonest.tolist())
        return {event.name(run): event for event in events}


@or_unscored
def find_slices(run: Run, *, by: str | None = None, unit: Unit = "nats") -> SliceResult:
    """Find slices of the rows, by one or two of the other columns, in which the model is off.

    In a biased slice, what happens is not what the model predicts, and that is a warning. A slice
    whose loss is merely high is a note. `run` needs columns beside its labels and scores (for
    arrays, `extra`), and must fit in memory. Without scores, only a high loss can be found.

    Keywords:
        by: a column whose values or ranges each get their figures, in the result's `by_value`.
        unit: "nats" or "bits".

    >>> import diagnostics as dx
    >>> site = pd.DataFrame({"site": ["a", "b", "c", "d", "e"] * 80})
    >>> labels = np.where(site.site == "a", 1, np.arange(400) // 5 % 2)
    >>> run = dx.Predictions.from_probabilities(labels, [0.5] * 400, extra=site)
    >>> found = find_slices(run).slices[0]
    >>> found.rule, found.observed, found.predicted
    ('site = a', 1.0, 0.5)
    """
    run.require_losses("The loss by slice")
    whole = run.whole("The search for slices")
    scale = per_nat(unit)
    if by is not None:  # a wrong column fails here, not when the result is shown
        by = column_named(whole, by)
        split(whole, by)
    found = search_outcome(whole)

    slices = [in_nats.scaled(scale) for in_nats in found.slices]
    findings = [
        *(verdict.slice_finding(each, unit) for each in slices),
        verdict.more_slices(found),
        verdict.not_a_feature(found, whole, by),
        verdict.cannot_tell(found, whole),
        verdict.bias_unknown(found, whole),
        *skipped_rows_findings(run),
        verdict.clipped(whole),
    ]
    return SliceResult(
        headline=verdict.headline(found, whole),
        findings=gravest_first(findings),
        unit=unit,
        run=whole,
        loss=found.loss * scale,
        slices=slices,
        has_more=found.has_more,
        searched=found.searched,
        dates=found.dates,
        passed_over=found.passed_over,
        by=by,
    )
