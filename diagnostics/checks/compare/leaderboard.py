"""Several runs on the same rows, ranked by loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.calibration import check_calibration
from diagnostics.checks.compare.alignment import distinct_names
from diagnostics.checks.compare.check import compare
from diagnostics.checks.findings import INFINITE_LOSS, Finding, gravest_first
from diagnostics.checks.loss import LossResult, check_loss
from diagnostics.checks.result import Result
from diagnostics.errors import InputError
from diagnostics.maths.inference import LEVEL, corrected
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.text import counted, listing, quoted

_RIVALS_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One run's name and figures. `p_value` is against the best run, which itself has None."""

    run: str
    loss: float
    clipped_loss: float
    infinite_rows: int
    accuracy: float
    ece: float
    p_value: float | None
    reading: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Leaderboard(Result):
    """`runs` and `ranking` are in the same order, best first."""

    KEYS: ClassVar[tuple[str, ...]] = ("rows", "groups", "ranking")

    runs: tuple[Run, ...]
    rows: int
    groups: int | None
    ranking: list[Entry]


def rank_runs(runs: Sequence[Run], *, unit: Unit = "nats") -> Leaderboard:
    """Rank runs by loss. Infinite losses come last, in the order of their clipped ones.

    `runs` are two or more on the same rows, as for `compare`. Each is tested against the best.
    Any of them could have come first, so the p-values allow for every choice of two runs.

    Keywords:
        unit: "nats" or "bits".
    """
    if len(runs) < 2:
        raise InputError("A comparison needs two runs or more.")
    for run in runs:
        run.require_losses("A comparison of losses")

    names = distinct_names(runs)
    results = [check_loss(run, unit=unit, trained=False) for run in runs]
    order = sorted(range(len(runs)), key=lambda index: _losses(results[index]))
    best = runs[order[0]]
    tests = math.comb(len(runs), 2)
    ranking = []
    for index in order:
        p_value = _p_value(best, runs[index], tests)
        ranking.append(_entry(names[index], results[index], p_value))

    return Leaderboard(
        headline=_headline(ranking),
        findings=gravest_first([_infinite_losses(ranking)]),
        unit=unit,
        runs=tuple(runs[index] for index in order),
        rows=best.census.rows,
        groups=next(filter(None, (run.census.groups for run in runs)), None),
        ranking=ranking,
    )


def _losses(result: LossResult) -> tuple[float, float]:
    """The loss and the clipped loss, which every run that gets here has."""
    return result.loss or 0.0, result.clipped_loss or 0.0


def _p_value(best: Run, run: Run, tests: int) -> float | None:
    if run is best:
        return None
    p_value = compare(best, run).p_value
    if p_value is None:
        return None
    return corrected(p_value, tests)


def _entry(name: str, result: LossResult, p_value: float | None) -> Entry:
    loss, clipped_loss = _losses(result)
    return Entry(
        run=name,
        loss=loss,
        clipped_loss=clipped_loss,
        infinite_rows=result.infinite_rows,
        accuracy=result.accuracy,
        ece=check_calibration(result.run).ece,
        p_value=p_value,
        reading=result.reading,
    )


def _headline(ranking: Sequence[Entry]) -> str:
    best, *others = ranking
    lead = f"{quoted(best.run)} has the lowest loss"
    rivals = [entry for entry in others if _may_be_as_good(entry, best)]
    if not rivals:
        return f"{lead}, beyond noise."
    named = listing([rival.run for rival in rivals], _RIVALS_NAMED)
    if any(rival.infinite_rows for rival in rivals):
        return f"{lead}, but {named} may be as good when clipped."
    return f"{lead}, but {named} may be as good."


def _may_be_as_good(entry: Entry, best: Entry) -> bool:
    if entry.infinite_rows and not best.infinite_rows:
        return entry.clipped_loss < best.clipped_loss
    return entry.p_value is None or entry.p_value >= LEVEL


def _infinite_losses(ranking: Sequence[Entry]) -> Finding | None:
    names = [entry.run for entry in ranking if entry.infinite_rows]
    if not names:
        return None
    return INFINITE_LOSS.found(
        f"{listing(names)} gave the truth probability 0 somewhere, and so rank last.",
        severity="note",
        title=f"{counted(len(names), 'run')} with an infinite loss",
    )
