"""Which of two runs wins, given the test of their difference and their infinite losses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from diagnostics.checks.findings import INFINITE_LOSS, Finding, FindingKind, amount, gravest_first
from diagnostics.maths.inference import Interval, Mean
from diagnostics.maths.information import Unit, per_nat
from diagnostics.maths.noise import LEVEL
from diagnostics.text import counted, number, p_text, quoted, span

WORSE = FindingKind("worse", "warn", "The second run is worse")

_RUNS_NAMED = 2


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two runs: its name, and its mean loss, which any infinite row makes infinite."""

    name: str
    label: str  # the name, as short as a sentence needs it
    loss: float
    infinite_rows: int


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Two runs, and the mean `change` from the first to the second, in nats and clipped."""

    first: Side
    second: Side
    change: Mean
    unit: Unit
    bytes_a_row: float | None = None  # if the gap is to be given for each byte of a text

    @property
    def favoured(self) -> Side | None:
        """The run whose clipped loss is significantly lower, if either's is."""
        p_value = self.change.p_value
        if p_value is None or not p_value < LEVEL:
            return None
        return self.second if self.change.value < 0 else self.first

    @property
    def only_finite(self) -> Side | None:
        """The run with a finite loss, if the other's is infinite."""
        finite = [side for side in (self.first, self.second) if not side.infinite_rows]
        return finite[0] if len(finite) == 1 else None

    @property
    def winner(self) -> Side | None:
        """The run that the test or an infinite loss speaks for, unless they speak for both."""
        if self.favoured and self.only_finite and self.favoured is not self.only_finite:
            return None
        return self.favoured or self.only_finite

    def headline(self) -> str:
        """The outcome in a sentence."""
        p = p_text(self.change.p_value)
        if self.favoured:
            name = quoted(self.favoured.label)
            margin = f"by {self._gap()} ({p})"
            if self.winner:
                return f"{name} is better, {margin}."
            return f"Neither run wins: {name} is better {margin}, but its loss is infinite."
        if self.only_finite:
            return f"{quoted(self.only_finite.label)} is better: the other run's loss is infinite."
        return f"Neither run is better: the difference is within noise ({p})."

    def findings(self) -> tuple[Finding, ...]:
        """Whether the second run is worse in either way, and which losses are infinite."""
        infinite_rows = {side.label: side.infinite_rows for side in (self.first, self.second)}
        return gravest_first([self._worse(), clipping_finding(infinite_rows)])

    def _gap(self) -> str:
        gap = amount(abs(self.change.value), self.unit, 3)
        if self.bytes_a_row:
            bits = abs(self.change.value) * per_nat("bits") / self.bytes_a_row
            gap = f"{number(bits, 3)} bits per byte"
        if self.first.infinite_rows or self.second.infinite_rows:
            return f"{gap} when clipped"
        return gap

    def _worse_in_one_way(self) -> str:
        second = quoted(self.second.label)
        first = quoted(self.first.label)
        if self.second.infinite_rows:
            return f"{second} has an infinite loss, and {first} has not."
        return f"{second} has a higher loss than {first} once infinite losses are clipped."

    def _worse(self) -> Finding | None:
        if self.first not in (self.favoured, self.only_finite):
            return None
        if self.winner is None:
            return WORSE.found(self._worse_in_one_way(), title="The second run is worse in one way")
        return WORSE.found(
            f"{quoted(self.second.label)} has a higher loss than {quoted(self.first.label)} on the "
            "same rows."
        )


def clipping_finding(infinite_rows: Mapping[str, int]) -> Finding | None:
    """Which runs have infinite losses, from the number of such rows by each run's name."""
    cases = []
    for name, rows in infinite_rows.items():
        if rows:
            cases.append(f"{counted(rows, 'row')} of {quoted(name)}")
    if not cases:
        return None
    where = " and ".join(cases[:_RUNS_NAMED])
    if len(cases) > _RUNS_NAMED:
        where += f", and in {counted(len(cases) - _RUNS_NAMED, 'more run')}"
    return INFINITE_LOSS.found(
        f"The true class has probability 0 in {where}. Intervals and tests count those as if it "
        "were 2.2e-16.",
        severity="warn",
        title="Some losses are infinite",
    )


class Estimate(Protocol):
    """A figure in nats, with its interval if there are rows enough."""

    @property
    def value(self) -> float: ...

    @property
    def interval(self) -> Interval | None: ...


def with_interval(estimate: Estimate, unit: Unit) -> str:
    """Such as "0.120 nats (95%: 0.100 to 0.140)"."""
    figure = amount(estimate.value, unit, 3)
    if estimate.interval is None:
        return figure
    return f"{figure} (95%: {span(estimate.interval.scaled(per_nat(unit)))})"
