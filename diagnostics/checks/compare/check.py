"""Is one run's loss really lower than another's, on the same rows?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from diagnostics.checks.calibration import miscalibration_loss
from diagnostics.checks.compare.alignment import pair_rows
from diagnostics.checks.findings import Finding, gravest_first
from diagnostics.checks.loss import check_loss
from diagnostics.checks.result import Result, defined
from diagnostics.checks.rows import class_names, with_users_columns
from diagnostics.maths.arrays import Array, largest, ratio
from diagnostics.maths.inference import Mean
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Run
from diagnostics.text import counted, number, p_text, quoted

_LEVEL = 0.05


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result):
    """`difference` is the other run's loss minus this one's, in `unit`.

    Where a loss is infinite, `interval` and `p_value` describe `clipped_difference`.
    """

    KEYS: ClassVar[tuple[str, ...]] = (
        *("sources", "readings", "rows", "paired_by", "losses", "difference", "clipped_difference"),
        *("interval", "p_value", "winner", "calibration_difference"),
    )

    runs: tuple[Predictions, Predictions]
    order: Array  # the other run's position for each of the first one's rows
    changes: Array  # in nats
    sources: tuple[str, str]
    readings: tuple[str, str]
    rows: int
    paired_by: str
    losses: tuple[float, float]
    difference: float | None
    clipped_difference: float
    interval: tuple[float, float] | None
    p_value: float | None
    winner: str | None

    @property
    def is_worse(self) -> bool:
        """Whether the other run's loss is significantly higher, or infinite where this is not."""
        return any(finding.code == "worse" for finding in self.findings)

    @property
    def calibration_difference(self) -> float:
        """The part of the clipped difference that recalibrating both runs would remove."""
        ours, theirs = (miscalibration_loss(run) for run in self.runs)
        return float(theirs - ours) * per_nat(self.unit)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's mean change, and its part of the difference. Gains come first."""
        run = self.runs[0]
        if run.head.task == "multilabel":
            ours, theirs = (
                check_loss(r, unit=self.unit).by_class.set_index("class") for r in self.runs
            )
            change = (theirs.loss - ours.loss).replace([np.inf, -np.inf], np.nan)
            table = pd.DataFrame(
                {"rows": ours.rows, "change": change, "part": change / len(change)}
            ).reset_index()
        else:
            rows, weight, total = (
                np.bincount(run.label_class, v)
                for v in (None, run.weights, run.weights * self.changes * per_nat(self.unit))
            )
            seen = np.flatnonzero(rows)
            columns = {"rows": rows, "change": ratio(total, weight), "part": total / weight.sum()}
            table = pd.DataFrame(
                {"class": [run.classes[i] for i in seen.tolist()]}
                | {k: v[seen] for k, v in columns.items()}
            )
        return table.sort_values("part", ignore_index=True)

    def changed_rows(self, count: int = 50, *, gained: bool) -> pd.DataFrame:
        """The rows whose loss fell most from the first run to the other, or else rose most."""
        run, other = self.runs
        signed, scale = -self.changes if gained else self.changes, per_nat(self.unit)
        top = largest(signed, count)
        at = np.sort(top[signed[top] > 0])
        columns = {
            "row": run.rows[at],
            "change": self.changes[at] * scale,
            "first_loss": run.losses[at] * scale,
            "second_loss": other.losses[self.order[at]] * scale,
        }
        if run.head.task != "multilabel":
            columns["label"] = class_names(run, run.label_class[at])
        table: pd.DataFrame = with_users_columns(run, at, columns).to_pandas()
        return table.sort_values("change", ascending=gained, ignore_index=True, kind="stable")


def compare(run: Run, other: Run, *, unit: Unit = "nats") -> Comparison:
    """The paired difference in loss, `other` minus `run`. Rows pair by id, or else by position.

    >>> import diagnostics as dx
    >>> before = dx.Predictions.from_probabilities([1, 0, 1], [0.9, 0.2, 0.6])
    >>> after = dx.Predictions.from_probabilities([1, 0, 1], [0.8, 0.4, 0.5])
    >>> round(compare(before, after).difference, 4)
    0.1959
    """

    for each in (run, other):
        each.require_losses("A comparison of losses")
    ours, theirs, scale = run.whole("A comparison"), other.whole("A comparison"), per_nat(unit)
    order, paired_by, changes, mean = ours.remember("pair", theirs.id, lambda: _pair(ours, theirs))
    results = [check_loss(each, unit=unit, trained=False) for each in (ours, theirs)]
    losses = (results[0].loss or 0.0, results[1].loss or 0.0)
    interval, p_value = mean.interval and mean.interval.scaled(scale), mean.p_value
    names = distinct_names([ours, theirs])
    infinite = [result.infinite_rows for result in results]
    clear = int(mean.value < 0) if p_value is not None and p_value < _LEVEL else None
    gap = f"{number(abs(mean.value) * scale, 3)} {unit}{' when clipped' * any(infinite)}"
    winner, headline = _decide(names, infinite, clear, gap, p_text(p_value))
    worse = clear == 0 or (bool(infinite[1]) and not infinite[0])
    return Comparison(
        headline=headline,
        findings=gravest_first([_worse(names) if worse else None, _infinite(names, infinite)]),
        unit=unit,
        runs=(ours, theirs),
        order=order,
        changes=changes,
        sources=(names[0], names[1]),
        readings=(ours.origin.reading, theirs.origin.reading),
        rows=len(ours),
        paired_by=paired_by,
        losses=losses,
        difference=defined(losses[1] - losses[0]),
        clipped_difference=mean.value * scale,
        interval=interval,
        p_value=p_value,
        winner=None if winner is None else names[winner],
    )


def _decide(
    names: Sequence[str], infinite: Sequence[int], clear: int | None, gap: str, p: str
) -> tuple[int | None, str]:
    """The winner and the headline. `clear` is the run that the test favours, if it does."""
    finite = int(bool(infinite[0])) if bool(infinite[0]) != bool(infinite[1]) else None
    if finite is not None and clear not in (None, finite):
        lower = quoted(names[1 - finite])
        return (
            None,
            f"Neither run wins: {lower} is better by {gap} ({p}), but its loss is infinite.",
        )
    if clear is not None:
        return clear, f"{quoted(names[clear])} is better, by {gap} ({p})."
    if finite is not None:
        return finite, f"{quoted(names[finite])} is better: the other run's loss is infinite."
    return None, f"Neither run is better: the difference is within noise ({p})."


def distinct_names(runs: Sequence[Run]) -> list[str]:
    names = [run.origin.name for run in runs]
    return [f"{name} ({i + 1})" if names.count(name) > 1 else name for i, name in enumerate(names)]


def _worse(names: Sequence[str]) -> Finding:
    message = f"{quoted(names[1])} has a higher loss than {quoted(names[0])} on the same rows."
    return Finding("worse", "warn", "The second run is worse", message)


def _infinite(names: Sequence[str], counts: Sequence[int]) -> Finding | None:
    cases = [
        f"{counted(count, 'row')} of {quoted(name)}"
        for name, count in zip(names, counts, strict=True)
        if count
    ]
    message = (
        f"The true class has probability 0 in {' and '.join(cases)}. The interval and the p-value "
        "count those as if it were 2.2e-16."
    )
    return Finding("infinite-loss", "warn", "Some losses are infinite", message) if cases else None


def _pair(run: Predictions, other: Predictions) -> tuple[Array, str, Array, Mean]:
    order, paired_by = pair_rows(run, other, distinct_names([run, other]))
    changes = other.bounded_losses()[order] - run.bounded_losses()
    return order, paired_by, changes, Mean.of(changes, run.weights)
