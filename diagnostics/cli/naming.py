"""How a command names the files that it reads and writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.result import Result

WRITTEN = FindingKind("written", "note", "Wrote a file")


def name_among(path: str, among: Sequence[str]) -> str | None:
    """The whole path where the file's name would not tell the runs apart, and else no name."""
    file_names = [Path(other).name for other in among]
    if file_names.count(Path(path).name) > 1:
        return path
    return None


def with_written(result: Result, path: str, message: str = "") -> Result:
    """The result with a note that this file was written."""
    note = WRITTEN.found(message, title=f"Wrote {path}")
    return replace(result, findings=(*result.findings, note))
