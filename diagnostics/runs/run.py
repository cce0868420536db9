"""A run: labels and scores that can be summed over, whether or not they fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from diagnostics.errors import InputError, counted
from diagnostics.runs.head import Head

if TYPE_CHECKING:
    from diagnostics.runs.predictions import Predictions

T = TypeVar("T")
_VARIANTS_KEPT = 6
NO_LOSS = (
    "Only the top label and its confidence are given, so on a wrong row the probability of the "
    "true class is unknown. Export a score for every class."
)


@dataclass(frozen=True)
class Origin:
    """Where a run came from. `reading` says in one line how it was understood."""

    name: str = "predictions"
    reading: str = ""
    id_column: str | None = None
    other_outputs: tuple[str, ...] = ()  # columns that hold predictions, so are no features
    ignore_label: str | None = None
    paths: tuple[Path, ...] = ()  # of every file or folder that was read


@dataclass(frozen=True)
class Examples:
    """The numbers of the first few rows that show something."""

    rows: tuple[int, ...] = ()

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(tuple(sorted(self.rows + other.rows))[:5])

    def __str__(self) -> str:
        return ("row " if len(self.rows) == 1 else "rows ") + ", ".join(map(str, self.rows))


@dataclass(frozen=True)
class Census:
    """How many rows count, and why the others do not."""

    rows: int = 0
    ignored: int = 0
    unlabelled: int = 0
    missing_scores: int = 0
    first_missing: Examples = field(default_factory=Examples)
    weight: float = 0.0

    @property
    def skipped(self) -> int:
        return self.ignored + self.unlabelled + self.missing_scores

    def require_rows(self, ignore_label: str | None) -> None:
        if self.weight:
            return
        if self.rows:
            raise InputError("Every row has a weight of 0. Check the weights.")
        reasons = {
            f"with the ignored label {ignore_label} (see --ignore-label)": self.ignored,
            "with an empty label": self.unlabelled,
            "with missing or NaN scores": self.missing_scores,
        }
        found = [f"{counted(count, 'row')} {reason}" for reason, count in reasons.items() if count]
        raise InputError(f"No row can be scored: {'; '.join(found) or 'the input is empty'}.")


@dataclass(frozen=True, eq=False, repr=False)
class Run(ABC):
    head: Head
    origin: Origin
    _memory: dict[Hashable, dict[Hashable, Any]] = field(default_factory=dict, init=False)
    token: object = field(default_factory=object, init=False)  # a key that keeps no rows alive

    @property
    def classes(self) -> Sequence[str]:
        return self.head.classes

    @property
    @abstractmethod
    def census(self) -> Census: ...

    @abstractmethod
    def parts(self) -> Iterator["Predictions"]:
        """The rows, a part at a time."""

    @abstractmethod
    def whole(self, purpose: str) -> "Predictions":
        """All rows at once, or an InputError that says `purpose` needs them."""

    @abstractmethod
    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        """The merged results of `summarise(part, *arguments)` over all parts."""

    def require_losses(self, purpose: str) -> None:
        if self.head.task == "top-label":
            raise InputError(f"{self.origin.name}: {purpose} cannot be worked out. {NO_LOSS}")

    def total(self, summarise: Callable[..., T], *arguments: Hashable) -> T:
        """As `add_up`, remembered."""
        return self.remember(summarise, arguments, lambda: self.add_up(summarise, *arguments))

    def remember(self, topic: Hashable, variant: Hashable, compute: Callable[[], T]) -> T:
        """Compute once. Each topic keeps its last few variants."""
        kept = self._memory.setdefault(topic, {})
        value = kept.pop(variant) if variant in kept else compute()
        kept[variant] = value
        if len(kept) > _VARIANTS_KEPT:
            del kept[next(iter(kept))]
        return cast(T, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.origin.name}: {self.origin.reading}>"
