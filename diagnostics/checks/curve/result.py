"""What the check of a training curve gives."""

from dataclasses import dataclass
from typing import ClassVar

from diagnostics.checks.result import Result
from diagnostics.runs.curve import Curve


@dataclass(frozen=True)
class Mark:
    """Where the finding with this `code` shows: at a `step` of a `series`, or up to `until`."""

    code: str
    series: str  # "train" or "validation"
    step: float
    until: float | None = None


@dataclass(frozen=True)
class Level:
    """A height to judge the curve against, such as ln K. `loss` is in the result's unit."""

    name: str  # short enough to label a line
    loss: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CurveResult(Result):
    """How training went. The log is taken to be in nats, and the figures here are in `unit`."""

    KEYS: ClassVar[tuple[str, ...]] = (
        "source",
        "reading",
        "n_classes",
        "first_loss",
        "last_loss",
        "best_step",
        "best_loss",
        "levels",
        "marks",
    )

    curve: Curve
    n_classes: int | None
    first_loss: float  # of the training series, if there is one
    last_loss: float
    best_step: float | None  # of the validation series, if there is one
    best_loss: float | None
    levels: tuple[Level, ...]  # ln K, the prior, and any floor that a finding names
    marks: tuple[Mark, ...]

    @property
    def source(self) -> str:
        """The curve's name."""
        return self.curve.name

    @property
    def reading(self) -> str:
        """How the log was understood, in one line."""
        return self.curve.reading
