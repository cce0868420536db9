"""A typed first loss, a candidate for its cause, and the misfit by which candidates rank."""

from dataclasses import dataclass

from diagnostics.checks.findings import FindingKind
from diagnostics.checks.init.expectation import Band
from diagnostics.checks.init.loss_setup import Setup


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A possible cause, what speaks for it, and the experiment that decides it.

    `misfit` ranks it: 0 if it explains the loss exactly, and 1 if it only just does.
    """

    kind: FindingKind
    misfit: float
    evidence: str
    experiment: str
    own_title: str | None = None

    @property
    def title(self) -> str:
        """Its own title, or else its kind's."""
        return self.own_title or self.kind.title


@dataclass(frozen=True, kw_only=True)
class TypedLoss:
    """A first loss that someone saw, beside what a healthy network gives. All are in nats."""

    loss: float
    setup: Setup
    expected: float
    band: Band
    lucky_band: Band  # outside `band`, but within this, the loss may be no fault

    def misfit(self, corrected: float) -> float:
        """How far a loss is from the expected one: 1 at either end of the band."""
        gap = corrected - self.expected
        end = self.band.high if gap > 0 else self.band.low
        return gap / (end - self.expected)
