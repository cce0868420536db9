"""The answer about a loss that the user's own code printed. `logged/` works it out."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from diagnostics.checks.result import Result

Outcome = Literal["matches", "explained", "unsure", "unexplained"]  # the best first


@dataclass(frozen=True)
class Recomputed:
    """The loss under one variant, with the code of the finding that would name it."""

    code: str
    variant: str
    value: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LoggedResult(Result):
    """Its verdict is about the code that printed the number, and not about the predictions."""

    KEYS: ClassVar[tuple[str, ...]] = ("outcome", "value", "digits", "fits", "chance")

    outcome: Outcome
    value: float
    digits: int  # the significant ones that were given
    fits: tuple[Recomputed, ...] = ()  # every variant that gives the number
    chance: float | None = None  # that a number like it would fit some variant by luck
    tried: tuple[Recomputed, ...] = ()  # every usual variant
