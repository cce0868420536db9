"""Findings: each kind is declared once, beside the rule that finds it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from diagnostics.maths.arrays import Array
from diagnostics.maths.information import Unit, per_nat
from diagnostics.runs.run import Run
from diagnostics.text import counted, number

Severity = Literal["note", "warn", "fail"]
_GRAVEST_FIRST = ("fail", "warn", "note")

_PADDED_SHARE = 0.1  # of the labels: hardly any real token has more


class Remedy(NamedTuple):
    """What undoes a cause, in a few words, and the mean loss in nats that this leaves."""

    name: str
    loss: float


@dataclass(frozen=True)
class FindingKind:
    """Something that a check can find, with its usual severity and title."""

    code: str
    severity: Severity
    title: str
    cannot_tell: bool = False  # a pass beside it only means that nothing could be seen
    breaks_pipeline: bool = False  # the other checks would only report its symptoms
    is_symptom: bool = False  # another finding may give its cause

    def found(
        self,
        message: str,
        advice: str = "",
        *,
        severity: Severity | None = None,
        title: str | None = None,
        remedy: Remedy | None = None,
    ) -> "Finding":
        """One case of it. `advice` may be a `Message` that mentions options."""
        return Finding(
            self.code,
            severity or self.severity,
            title or self.title,
            message,
            advice,
            kind=self,
            remedy=remedy,
        )


@dataclass(frozen=True)
class Finding:
    """What was seen (`title` in short, `message` with its evidence), and what to do."""

    code: str
    severity: Severity
    title: str
    message: str
    advice: str = ""
    kind: FindingKind = field(kw_only=True, repr=False, compare=False)
    remedy: Remedy | None = field(default=None, kw_only=True, repr=False, compare=False)

    @property
    def is_problem(self) -> bool:
        """Whether it changes the verdict."""
        return self.severity != "note"

    def __str__(self) -> str:
        return f"{self.title}. {self.message} {self.advice}".strip()


# The kinds that several checks report.
CONSTANT_OUTPUT = FindingKind(
    "constant-output", "fail", "The scores do not depend on the row", breaks_pipeline=True
)
INFINITE_LOSS = FindingKind("infinite-loss", "fail", "The loss is infinite")
MISSING_SCORES = FindingKind("missing-scores", "fail", "Some rows have no scores")
MISSING_LABELS = FindingKind("missing-labels", "note", "Some rows have no label")
RAW_MARGINS = FindingKind("raw-margins", "warn", "The scores are margins, not probabilities")
TOO_FEW_ROWS = FindingKind("too-few-rows", "note", "Too few to tell", cannot_tell=True)


def amount(nats: float, unit: Unit, digits: int = 4) -> str:
    """A loss as it stands in a sentence, with its unit."""
    return f"{number(nats * per_nat(unit), digits)} {unit}"


def gravest_first(findings: Iterable[Finding | None]) -> tuple[Finding, ...]:
    """Failures, then warnings, then notes, each in the order given. None is left out."""
    found = [finding for finding in findings if finding is not None]
    found.sort(key=lambda finding: _GRAVEST_FIRST.index(finding.severity))
    return tuple(found)


def may_have_token_faults(run: Run, label_mass: Array, found: Iterable[Finding]) -> bool:
    """Whether `token_faults` is worth its import and its passes. Flat rows need a reason."""
    if run.has_sequences:
        return True
    if len(run.origin.shape) > 1 or not run.head.has_labels:
        return False
    may_be_padded = run.may_be_text and label_mass.max() > _PADDED_SHARE * run.census.weight
    return may_be_padded or any(finding.is_problem for finding in found)


def skipped_rows_findings(run: Run) -> list[Finding]:
    """What every check says of the rows that it could not use."""
    census = run.census
    found = []
    if census.missing_scores:
        lacking = "missing, NaN or overflowed score"
        advice = "Look for NaN in the inputs, a diverged step or a half-precision overflow."
        title = None
        if not run.head.has_scores:
            lacking = "missing or NaN loss"
            advice += " If they are padding, give them the label -100, or leave them out."
            title = "Some rows have no loss"
        message = (
            f"Left out for a {lacking}: "
            f"{counted(census.missing_scores, 'row')}, starting with {census.first_missing}. "
            "The figures describe the other rows."
        )
        found.append(MISSING_SCORES.found(message, advice, title=title))
    if census.unlabelled:
        message = f"Left out for an empty label: {counted(census.unlabelled, 'row')}."
        found.append(MISSING_LABELS.found(message))
    return found
