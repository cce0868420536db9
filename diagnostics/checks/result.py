"""What every result has: a verdict, JSON, and a way to show itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from diagnostics.checks.findings import Finding, Severity
from diagnostics.errors import Spelling, as_keyword, spelled
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run

Verdict = Literal["pass", "warn", "fail"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """The answer to one question. `headline` gives it in a sentence, and losses are in `unit`.

    `KEYS` are the attributes that its JSON has beyond those of every result.
    """

    KEYS: ClassVar[tuple[str, ...]] = ()

    headline: str
    findings: tuple[Finding, ...]
    unit: Unit

    @property
    def source(self) -> str:
        """The name of what was checked, if that is one run, model or log."""
        return ""

    @property
    def verdict(self) -> Verdict:
        """The severity of the gravest finding. Notes alone are a pass."""
        severities = {finding.severity for finding in self.findings}
        if "fail" in severities:
            return "fail"
        if "warn" in severities:
            return "warn"
        return "pass"

    @property
    def tone(self) -> Verdict | Severity:
        """The verdict as it is shown: a pass that only means "cannot tell" is a note."""
        cannot_tell = any(finding.kind.cannot_tell for finding in self.findings)
        if cannot_tell and self.verdict == "pass":
            return "note"
        return self.verdict

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, Any]:
        """The result as strict JSON values: infinity is "inf", and undefined is None.

        `spelling` writes the options that its advice mentions.
        """
        keys = ("verdict", "headline", "findings", "unit", *self.KEYS)
        return {key: _as_json(getattr(self, key), spelling) for key in keys}

    def __repr__(self) -> str:
        from diagnostics.views.output.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from diagnostics.views.output.display import as_html

        return as_html(self)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RunResult(Result):
    """The answer to a question about one run."""

    KEYS: ClassVar[tuple[str, ...]] = (
        "source",
        "reading",
        "task",
        "rows",
        "skipped_rows",
        "groups",
    )

    run: Run

    @property
    def source(self) -> str:
        """The run's name."""
        return self.run.origin.name

    @property
    def reading(self) -> str:
        """How the input was understood, in one line."""
        return self.run.origin.reading

    @property
    def task(self) -> str:
        """One of "binary", "multiclass", "multilabel", "top-label" and "losses"."""
        return self.run.head.task

    @property
    def rows(self) -> int:
        """The number of rows that count."""
        return self.run.census.rows

    @property
    def skipped_rows(self) -> int:
        """The number of rows that were ignored, or lack a label or a score."""
        return self.run.census.skipped

    @property
    def groups(self) -> int | None:
        """The number of groups that the rows come in, or None where each row stands alone."""
        return self.run.census.groups


def _as_json(value: Any, spelling: Spelling) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, str):
        return spelled(value, spelling)
    if isinstance(value, Result):
        return value.to_dict(spelling)
    if is_dataclass(value):
        value = _json_fields(value)
    if hasattr(value, "columns"):  # a DataFrame
        value = value.to_dict("records")
    if isinstance(value, dict):
        return {key: _as_json(item, spelling) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [_as_json(item, spelling) for item in value]
    return value


def _json_fields(entry: Any) -> dict[str, Any]:
    """A dataclass's fields, but for those that its repr hides. `class_` has the key "class"."""
    shown = [field.name for field in fields(entry) if field.repr]
    return {name.removesuffix("_"): getattr(entry, name) for name in shown}


def defined(value: float) -> float | None:
    """A figure for a result: None in place of NaN."""
    return None if math.isnan(value) else float(value)
