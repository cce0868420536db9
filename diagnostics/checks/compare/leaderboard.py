"""Several runs on the same rows, ranked by loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from diagnostics.checks.calibration import usual_ece
from diagnostics.checks.compare.alignment import distinct_names, in_memory, short_names
from diagnostics.checks.compare.check import compare_paired, row_changes
from diagnostics.checks.compare.field import largest_field, require_several
from diagnostics.checks.compare.pieces import on_shared_pieces
from diagnostics.checks.findings import INFINITE_LOSS, Finding, FindingKind, gravest_first
from diagnostics.checks.loss import LossResult, check_loss
from diagnostics.checks.result import Result
from diagnostics.errors import InputError, Message
from diagnostics.maths.information import Unit
from diagnostics.maths.noise import LEVEL, corrected
from diagnostics.runs.run import Run
from diagnostics.tables.stages import stage_of
from diagnostics.text import counted, listing, quoted

LEFT_OUT = FindingKind("left-out", "warn", "A run was left out")

_RIVALS_NAMED = 3
_REASONS_GIVEN = 5  # more would bury the answer


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One run's name and figures. `p_value` is against the best run, which itself has None."""

    run: str
    loss: float
    clipped_loss: float
    infinite_rows: int
    bits_per_byte: float | None
    accuracy: float | None
    ece: float | None
    p_value: float | None
    reading: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Leaderboard(Result):
    """`runs` and `ranking` are in the same order, best first."""

    KEYS: ClassVar[tuple[str, ...]] = ("rows", "groups", "ranking", "left_out")

    runs: tuple[Run, ...]
    rows: int
    groups: int | None
    ranking: list[Entry]
    left_out: list[str]  # the names of the runs that do not pair with these


def rank_runs(runs: Sequence[Run], *, unit: Unit = "nats") -> Leaderboard:
    """Rank runs by loss. Infinite losses come last, in the order of their clipped ones.

    `runs` are two or more on the same rows, as for `compare`. Each is tested against the best.
    Any of them could have come first, so the p-values allow for every choice of two runs.
    A run that does not pair with most of the others gets the warning `left-out`. That is
    only a note if it is named for another split, as train is beside validation.

    Keywords:
        unit: "nats" or "bits".
    """
    require_several(runs)
    runs, other_tokens, _ = on_shared_pieces(runs)
    names = distinct_names(runs)
    labels = short_names(names)
    order, left_out = largest_field(runs)
    ranked = [in_memory(runs[place]) for place in order]
    best = ranked[0]
    tests = math.comb(len(order), 2)
    ranking = []
    as_written = []
    for place, run in zip(order, ranked, strict=True):
        result = check_loss(run, unit=unit, trained=False)
        entry = _entry(names[place], result, _p_value(best, run, tests))
        ranking.append(entry)
        as_written.append(replace(entry, run=labels[place]))
    apart = [place for place in left_out if _are_other_stages(runs[place], best)]
    refused = {labels[place]: error for place, error in left_out.items() if place not in apart}
    findings = [*_left_out(refused), _other_stage([labels[place] for place in apart])]
    doubt = row_changes(best, ranked[1]).doubt

    return Leaderboard(
        headline=_headline(as_written, len(runs)),
        findings=gravest_first([doubt, other_tokens, *findings, _infinite_losses(as_written)]),
        unit=unit,
        runs=tuple(ranked),
        rows=best.census.rows,
        groups=next(filter(None, (run.census.groups for run in ranked)), None),
        ranking=ranking,
        left_out=[names[place] for place in left_out],
    )


def _are_other_stages(run: Run, best: Run) -> bool:
    """Such as train and validation, whose rows are meant to differ."""
    stages = {stage_of(run.origin.name), stage_of(best.origin.name)}
    return len(stages) == 2 and None not in stages and run.census.rows > 0


def _other_stage(names: Sequence[str]) -> Finding | None:
    if not names:
        return None
    return LEFT_OUT.found(
        f"Left out: {listing(names)}.",
        "To see the gap between two splits, compare one run of each.",
        severity="note",
        title="Runs of another split have other rows",
    )


def _left_out(refusals: dict[str, InputError]) -> list[Finding]:
    """A finding for each run by name or, for many, one that gives the first reason."""
    findings = []
    for name, error in refusals.items():
        reason = error.placed(error.message)
        findings.append(LEFT_OUT.found(reason, title=f"{quoted(name)} was left out"))
    if len(findings) <= _REASONS_GIVEN:
        return findings
    message = Message(f"They are {listing(refusals)}. As for the first: ", findings[0].message)
    return [LEFT_OUT.found(message, title=f"{len(findings)} runs were left out")]


def _p_value(best: Run, run: Run, tests: int) -> float | None:
    if run is best:
        return None
    p_value = compare_paired(best, run).p_value
    if p_value is None:
        return None
    return corrected(p_value, tests)


def _entry(name: str, result: LossResult, p_value: float | None) -> Entry:
    return Entry(
        run=name,
        loss=result.loss or 0.0,
        clipped_loss=result.clipped_loss or 0.0,
        infinite_rows=result.infinite_rows,
        bits_per_byte=result.bits_per_byte,
        accuracy=result.accuracy,
        ece=usual_ece(result.run) if result.run.head.has_scores else None,
        p_value=p_value,
        reading=result.reading,
    )


def _headline(ranking: Sequence[Entry], runs_given: int) -> str:
    best, *others = ranking
    lead = f"{quoted(best.run)} has the lowest loss"
    if len(ranking) < runs_given:
        lead += f" of the {len(ranking)} runs that pair"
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
