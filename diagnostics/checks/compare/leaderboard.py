"""Several runs on the same rows, ranked by loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.compare.check import compare, distinct_names
from diagnostics.checks.findings import Finding
from diagnostics.checks.loss import check_loss
from diagnostics.checks.result import Record, Result
from diagnostics.errors import InputError
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.text import counted, listing, quoted


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Leaderboard(Result):
    """`runs` and `ranking` are in the same order, best first."""

    KEYS: ClassVar[tuple[str, ...]] = ("rows", "ranking")

    runs: tuple[Run, ...]
    rows: int
    ranking: list[Record]


def rank_runs(runs: Sequence[Run], *, unit: Unit = "nats") -> Leaderboard:
    """Rank runs by loss. Each p-value is against the best run, times the number of pairs."""
    if len(runs) < 2:
        raise InputError("A comparison needs two runs: pass another file, or --other-scores.")
    for run in runs:
        run.require_losses("A comparison of losses")
    results = [check_loss(run, unit=unit, trained=False) for run in runs]
    entries = sorted(
        zip(distinct_names(runs), results, strict=True),
        key=lambda e: (e[1].loss, e[1].clipped_loss),
    )
    best, pairs, ranking = entries[0][1].run, len(runs) * (len(runs) - 1) / 2, []
    for name, result in entries:
        p_value = None if result.run is best else compare(best, result.run).p_value
        ranking.append(
            Record(
                run=name,
                loss=result.loss,
                clipped_loss=result.clipped_loss,
                infinite_rows=result.infinite_rows,
                accuracy=result.accuracy,
                ece=check_calibration(result.run).ece,
                p_value=None if p_value is None else min(p_value * pairs, 1.0),
                reading=result.reading,
            )
        )
    infinite = [entry.run for entry in ranking if entry.infinite_rows]
    title = f"{counted(len(infinite), 'run')} with an infinite loss"
    message = f"{listing(infinite)} gave the truth probability 0 somewhere, and so rank last."
    return Leaderboard(
        headline=_headline(ranking),
        findings=(Finding("infinite-loss", "note", title, message),) if infinite else (),
        unit=unit,
        runs=tuple(result.run for _, result in entries),
        rows=best.census.rows,
        ranking=ranking,
    )


def _headline(ranking: list[Record]) -> str:
    best = ranking[0]

    def may_tie(entry: Record) -> bool:
        if entry.infinite_rows and not best.infinite_rows:
            return bool(entry.clipped_loss < best.clipped_loss)
        return entry.p_value is None or entry.p_value >= 0.05

    tied = list(filter(may_tie, ranking[1:]))
    clipped = " when clipped" * any(entry.infinite_rows for entry in tied)
    rivals = f"but {listing((entry.run for entry in tied), 3)} may be as good{clipped}"
    return f"{quoted(best.run)} has the lowest loss, {rivals if tied else 'beyond noise'}."
