"""The line that says how a run was read. Every front end shows it beside the verdict."""

import re
from collections.abc import Sequence
from pathlib import Path

from diagnostics.checks.result import Result, RunResult
from diagnostics.checks.several import Several
from diagnostics.errors import Message
from diagnostics.runs.curve import Curve
from diagnostics.runs.run import Run
from diagnostics.text import counted

_MOST_LINES = 8  # more would bury the answer


def reading_line(run: Run) -> Message:
    """The run's name, how many rows count, and what its columns were taken for."""
    rows = counted(run.census.rows, "row")
    if run.census.groups is not None:
        rows += f" in {counted(run.census.groups, 'group')}"
    if run.census.skipped:
        rows += f" ({run.census.skipped:,} more skipped)"
    return Message(f"{run.origin.name}: {rows}; ", run.origin.reading)


def reading_lines(runs: Sequence[Run]) -> list[Message]:
    """A line for each run. Among many, those that differ only in which rows they take share one."""
    if len(runs) <= _MOST_LINES:
        return [reading_line(run) for run in runs]
    alike: dict[tuple[str, int, int], list[Run]] = {}
    for run in runs:
        alike.setdefault(_but_for_its_rows(run), []).append(run)
    lines = []
    for first, *others in alike.values():
        likewise = f"; {counted(len(others), 'more run')} likewise" if others else ""
        lines.append(Message(reading_line(first), likewise))
    return lines


def _but_for_its_rows(run: Run) -> tuple[str, int, int]:
    """The reading without the conditions that pick the run, and its numbers of rows and groups."""
    reading = re.sub(r"only rows with [^;]*", "", run.origin.reading)
    return reading, run.census.rows, run.census.groups or 0


def curve_line(curve: Curve) -> Message:
    """The curve's name, how many points it has, and what its columns were taken for."""
    points = counted(sum(map(len, curve.series.values())), "point")
    return Message(f"{curve.name}: {points}; ", curve.reading)


def readings(result: Result) -> list[Message]:
    """A line that starts with "Read" for each run or curve behind a result."""
    lines = [*reading_lines(_runs_behind(result)), *map(curve_line, _curves_behind(result))]
    return [Message("Read ", line) for line in lines]


def paths_behind(result: Result) -> list[Path]:
    """The files and folders that were read for a result."""
    if isinstance(result, Several):
        return [path for own in result.results for path in paths_behind(own)]
    of_runs = [path for run in _runs_behind(result) for path in run.origin.paths]
    of_curves = [path for curve in _curves_behind(result) for path in curve.paths]
    return [*of_runs, *of_curves]


def _curves_behind(result: Result) -> list[Curve]:
    curve = getattr(result, "curve", None)
    return [curve] if isinstance(curve, Curve) else []


def _runs_behind(result: Result) -> Sequence[Run]:
    if isinstance(result, RunResult):
        return [result.run]
    return getattr(result, "runs", [])  # a comparison has several, and the calculator none
