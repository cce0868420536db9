"""Runs of different rows, such as train and test: how far apart are their losses?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from diagnostics.checks.compare.alignment import distinct_names, short_names
from diagnostics.checks.compare.check import Comparison
from diagnostics.checks.compare.gap import UNPAIRED, Gap
from diagnostics.checks.compare.verdict import clipping_finding
from diagnostics.checks.findings import Finding, gravest_first, skipped_rows_findings
from diagnostics.checks.loss import check_loss
from diagnostics.checks.result import Result, defined
from diagnostics.maths.inference import Interval
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.noise import LEVEL, corrected
from diagnostics.runs.predictions import Predictions
from diagnostics.text import quoted

_FINDINGS_OF_A_KIND = 2  # enough for train, validation and test


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One run's figures. The last four set it against the first run, which itself has None.

    They count an infinite loss as clipped.
    """

    run: str
    rows: int
    groups: int | None
    loss: float
    bits_per_byte: float | None
    accuracy: float | None
    gap: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    same_mix_gap: float | None = None  # if both had the same share of each class


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Unpaired(Result):
    """`difference` is the last run's loss minus the first one's, in `unit`.

    It has the keys of a paired comparison. No run is the `winner`, as one may have easier rows.
    """

    KEYS: ClassVar[tuple[str, ...]] = (*Comparison.KEYS, "samples")

    runs: tuple[Predictions, ...]
    samples: list[Sample]
    sources: tuple[str, ...]
    readings: tuple[str, ...]
    rows: int  # of all runs together
    groups: int | None
    losses: tuple[float, ...]
    difference: float | None
    clipped_difference: float
    interval: Interval | None
    p_value: float | None
    paired_by: None = None
    winner: None = None
    calibration_difference: None = None

    @property
    def bits_per_byte(self) -> tuple[float | None, ...]:
        """Of each run, where it is a text whose bytes are known."""
        return tuple(sample.bits_per_byte for sample in self.samples)


def compare_unpaired(runs: Sequence[Predictions], *, was_asked_for: bool, unit: Unit) -> Unpaired:
    """Set each run against the first. Unless this `was_asked_for`, shared rows are a warning."""
    names = distinct_names(runs)
    labels = short_names(names)
    gaps = []
    for run, label in zip(runs[1:], labels[1:], strict=True):
        gaps.append(Gap(first=runs[0], second=run, labels=(labels[0], label), unit=unit))
    samples = [_sample(runs[0], names[0], None, unit)]
    for gap, name in zip(gaps, names[1:], strict=True):
        samples.append(_sample(gap.second, name, gap, unit))

    findings = [
        *_first_few(gap.shared_rows_finding(was_asked_for) for gap in gaps),
        *_first_few(map(_missing_scores, runs, labels)),
        _unpaired(gaps),
        *_first_few(gap.class_mix_finding() for gap in gaps),
        gaps[-1].held_out_finding(),
    ]
    infinite_rows = [check_loss(run, trained=False).infinite_rows for run in runs]
    findings.append(clipping_finding(dict(zip(labels, infinite_rows, strict=True))))

    first = samples[0]
    last = samples[-1]
    return Unpaired(
        headline=_headline(gaps, was_asked_for),
        findings=gravest_first(findings),
        unit=unit,
        runs=tuple(runs),
        samples=samples,
        sources=tuple(names),
        readings=tuple(run.origin.reading for run in runs),
        rows=sum(map(len, runs)),
        groups=sum(sample.groups or 0 for sample in samples) or None,
        losses=tuple(sample.loss for sample in samples),
        difference=defined(last.loss - first.loss),
        clipped_difference=last.gap or 0.0,
        interval=last.interval,
        p_value=last.p_value,
    )


def _first_few(findings: Iterable[Finding | None]) -> list[Finding | None]:
    """Findings of one kind or, if there are many, the first with a count of the others."""
    found = [finding for finding in findings if finding is not None]
    if len(found) <= _FINDINGS_OF_A_KIND:
        return [*found]
    more = f"{found[0].title}, and {len(found) - 1} more likewise"
    return [replace(found[0], title=more)]


def _missing_scores(run: Predictions, label: str) -> Finding | None:
    """A model must not look better for giving NaN on the rows that it finds hard."""
    for finding in skipped_rows_findings(run):
        if finding.is_problem:
            return replace(finding, title=f"{label}: {finding.title}")
    return None


def _sample(run: Predictions, name: str, gap: Gap | None, unit: Unit) -> Sample:
    result = check_loss(run, unit=unit, trained=False)
    own = Sample(
        run=name,
        rows=len(run),
        groups=run.census.groups,
        loss=result.loss or 0.0,
        bits_per_byte=result.bits_per_byte,
        accuracy=result.accuracy,
    )
    if gap is None:
        return own
    scale = per_nat(unit)
    interval = gap.difference.interval
    return replace(
        own,
        gap=gap.difference.value * scale,
        interval=interval.scaled(scale) if interval else None,
        p_value=gap.difference.p_value,
        same_mix_gap=gap.mix.gap.value * scale if gap.mix else None,
    )


def _headline(gaps: Sequence[Gap], was_asked_for: bool) -> str:
    extents = {gap.overlap.extent for gap in gaps}
    if was_asked_for:
        lead = "Unpaired, as asked"
    elif "most" in extents:
        lead = "Unpaired, though they share most rows"
    else:
        lead = "Unpaired, as the rows differ"
    if len(gaps) == 1:
        return f"{lead}: {gaps[0].in_words()}."
    clear = [gap for gap in gaps if _is_clear_among(gap, len(gaps))]
    if not clear:
        first = quoted(gaps[0].labels[0])
        return (
            f"{lead}: allowing for {len(gaps)} tests, no loss clearly differs from that of {first}."
        )
    widest = max(clear, key=lambda gap: abs(gap.difference.value))
    return f"{lead}. The widest gap: {widest.in_words()}."


def _is_clear_among(gap: Gap, tests: int) -> bool:
    p_value = gap.difference.p_value
    return p_value is not None and corrected(p_value, tests) < LEVEL


def _unpaired(gaps: Sequence[Gap]) -> Finding:
    message = "A gap may come from the rows as well as from the model, so no run wins."
    if len(gaps) > 1:
        message = f"Each run is set against {quoted(gaps[0].labels[0])}. {message}"
    elif gaps[0].overlap.extent == "none":
        message = f"{gaps[0].overlap.seen} {message}"
    if gaps[0].first.head.vocabulary is None:
        return UNPAIRED.found(message)
    advice = "If their tokenizers differ, go by bits per byte: small tokens lower a loss per token."
    return UNPAIRED.found(message, advice)
