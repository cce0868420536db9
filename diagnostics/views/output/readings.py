"""The line that says how a run was read. Every front end shows it beside the verdict."""

from collections.abc import Sequence
from pathlib import Path

from diagnostics.checks.result import Result, RunResult
from diagnostics.errors import Message
from diagnostics.runs.run import Run
from diagnostics.text import counted


def reading_line(run: Run) -> Message:
    """The run's name, how many rows count, and what its columns were taken for."""
    rows = counted(run.census.rows, "row")
    if run.census.groups is not None:
        rows += f" in {counted(run.census.groups, 'group')}"
    if run.census.skipped:
        rows += f" ({run.census.skipped:,} more skipped)"
    return Message(f"{run.origin.name}: {rows}; ", run.origin.reading)


def readings(result: Result) -> list[Message]:
    """A line that starts with "Read" for each run behind a result."""
    return [Message("Read ", reading_line(run)) for run in _runs_behind(result)]


def paths_behind(result: Result) -> list[Path]:
    """The files and folders that were read for a result."""
    return [path for run in _runs_behind(result) for path in run.origin.paths]


def _runs_behind(result: Result) -> Sequence[Run]:
    if isinstance(result, RunResult):
        return [result.run]
    return getattr(result, "runs", [])  # a comparison has several, and the calculator none
