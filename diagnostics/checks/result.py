"""Findings, and what every result has: a verdict, JSON, and a way to show itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from diagnostics.errors import counted
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run

Severity = Literal["note", "warn", "fail"]
Verdict = Literal["pass", "warn", "fail"]
_GRAVITY = {"fail": 0, "warn": 1, "note": 2}
_CANNOT_TELL = ("too-few-rows", "no-features", "weak-model", "loss-unknown")


@dataclass(frozen=True)
class Finding:
    """What was seen (`title` in short, `message` with its evidence), and what to do."""

    code: str
    severity: Severity
    title: str
    message: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.title}. {self.message} {self.advice}".strip()


def gravest_first(findings: Iterable[Finding | None]) -> tuple[Finding, ...]:
    return tuple(sorted(filter(None, findings), key=lambda finding: _GRAVITY[finding.severity]))


def skipped_rows_findings(run: Run) -> list[Finding]:
    census, found = run.census, []
    if census.missing_scores:
        message = (
            f"Left out for a missing, NaN or overflowed score: "
            f"{counted(census.missing_scores, 'row')}, starting with {census.first_missing}. "
            "The figures describe the other rows."
        )
        advice = "Look for NaN in the inputs, a diverged step or a half-precision overflow."
        found.append(Finding("missing-scores", "fail", "Some rows have no scores", message, advice))
    if census.unlabelled:
        message = f"Left out for an empty label: {counted(census.unlabelled, 'row')}."
        found.append(Finding("missing-labels", "note", "Some rows have no label", message))
    return found


class Record(dict[str, Any]):
    """A JSON object whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


def records(table: pd.DataFrame) -> list[Record]:
    return [Record(zip(table.columns, row, strict=True)) for row in table.to_numpy(object)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """`headline` answers the question in a sentence. `KEYS` are the attributes in its JSON."""

    KEYS: ClassVar[tuple[str, ...]] = ()

    headline: str
    findings: tuple[Finding, ...]
    unit: Unit

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        return "fail" if "fail" in severities else "warn" if "warn" in severities else "pass"

    @property
    def tone(self) -> Verdict | Severity:
        """The verdict as it is shown: a pass that only means "cannot tell" is a note."""
        undecided = any(finding.code in _CANNOT_TELL for finding in self.findings)
        return "note" if undecided and self.verdict == "pass" else self.verdict

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values: infinity is "inf", and undefined is None."""
        keys = ("verdict", "headline", "findings", "unit", *self.KEYS)
        return {key: _json_value(getattr(self, key)) for key in keys}

    def __repr__(self) -> str:
        from diagnostics.views.output.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from diagnostics.views.output.display import as_html

        return as_html(self)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RunResult(Result):
    KEYS: ClassVar[tuple[str, ...]] = ("source", "reading", "task", "rows", "skipped_rows")

    run: Run

    @property
    def source(self) -> str:
        return self.run.origin.name

    @property
    def reading(self) -> str:
        return self.run.origin.reading

    @property
    def task(self) -> str:
        return self.run.head.task

    @property
    def rows(self) -> int:
        return self.run.census.rows

    @property
    def skipped_rows(self) -> int:
        return self.run.census.skipped


def _json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Finding):
        return vars(value).copy()
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return value


def defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def number(value: float | None, digits: int = 4) -> str:
    """A figure for people: a few significant digits, and no exponent in the everyday range."""
    if value is None or math.isnan(value):
        return "n/a"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10**digits <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:#.{digits}g}".rstrip(".") if value else "0"


def span(ends: tuple[float, float]) -> str:
    """With as many digits as it takes to tell the ends apart."""
    digits = next((n for n in range(3, 8) if number(ends[0], n) != number(ends[1], n)), 3)
    return f"{number(ends[0], digits)} to {number(ends[1], digits)}"


def percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return "n/a"
    if 0 < abs(share) < 0.001:
        return f"{100 * share:.1g}%" if abs(share) >= 1e-6 else "0.0%"
    return f"{share:.2%}" if 0.9995 <= share < 1 else f"{share:.1%}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return "p undefined"
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
