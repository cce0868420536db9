"""A run: labels and scores that can be summed over, whether or not they fit in memory."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

import numpy as np

from diagnostics.errors import InputError, Message, Option
from diagnostics.maths.arrays import Array
from diagnostics.maths.sums import Tally
from diagnostics.runs.head import Head
from diagnostics.runs.score_layout import ScoreLayout
from diagnostics.runs.sequences.places import SequenceColumns, are_sequences
from diagnostics.text import counted

if TYPE_CHECKING:
    from diagnostics.runs.fresh.start import Start
    from diagnostics.runs.predictions import Predictions

T = TypeVar("T")
AnyRun = TypeVar("AnyRun", bound="Run")
Arguments = ParamSpec("Arguments")

_EXAMPLES_KEPT = 5
_LEAST_WEIGHT = 1e-100  # in all: the squares of smaller weights would be 0
_RESULTS_KEPT = 6  # of each function: enough to go back and forth with a control
LEAST_TOKENS = 16  # fewer classes in sequences are likelier to be states or tags
LEAST_VOCABULARY = 1000  # so many classes in sequences are taken for tokens
_LEAST_FLAT_VOCABULARY = 30_000  # in flat rows: more than ImageNet's 21,841
NO_LOSS = (
    "Only the top label and its confidence are given, so on a wrong row the probability of the "
    "true class is unknown. Export a score for every class."
)
ONLY_LOSSES = "Only each row's loss is given. Export the logits or probabilities, with the labels."


class NoScoresError(InputError):
    """Every labelled row lacks a score. The checks turn this into a failing verdict."""


@dataclass(frozen=True)
class Origin:
    """Where a run came from. `reading` says in one line how it was understood."""

    name: str = "predictions"
    reading: str = ""
    id: str | None = None  # the option: the column to pair runs on, or "none" to go by position
    other_outputs: tuple[str, ...] = ()  # columns that hold predictions, so are no features
    ignore_label: str | None = None
    has_margins: bool = False  # its logits are a model's decision_function
    paths: tuple[Path, ...] = ()  # of every file or folder that was read
    shape: tuple[int, ...] = ()  # of an array's rows, such as (batch, time); empty for a table
    sequences: SequenceColumns | None = None  # if a table's rows stand in sequences
    why_no_loss: str = NO_LOSS  # if its head has none
    group: str | None = None  # the column whose values are the groups, if they came from one
    layout: ScoreLayout = field(default_factory=ScoreLayout)
    start: "Start | None" = None  # if the scores are the first ones of a fresh copy of a model
    restart: "Callable[[], Run] | None" = None  # if they are a fitted model's: gives such a run

    @property
    def has_model(self) -> bool:
        """Whether the model behind the scores is at hand, so that its start can be checked."""
        return self.start is not None or self.restart is not None

    def noting(self, *notes: str) -> Self:
        """With these notes at the end of its reading."""
        return replace(self, reading=Message.joining("; ", [self.reading, *notes]))


@dataclass(frozen=True)
class Examples:
    """The numbers of the first few rows that show something."""

    rows: tuple[int, ...] = ()

    @classmethod
    def of(cls, numbers: Array) -> Self:
        """The first few of these row numbers."""
        return cls(tuple(numbers[:_EXAMPLES_KEPT].tolist()))

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(tuple(sorted(self.rows + other.rows)[:_EXAMPLES_KEPT]))

    def __str__(self) -> str:
        noun = "row" if len(self.rows) == 1 else "rows"
        return f"{noun} {', '.join(map(str, self.rows))}"


@dataclass(frozen=True)
class Census:
    """How many rows count, with what summed weight, and why the others do not."""

    rows: int = 0
    ignored: int = 0
    unlabelled: int = 0
    missing_scores: int = 0
    first_missing: Examples = field(default_factory=Examples)
    weight: float = 0.0
    by_group: Tally | None = None  # the rows that count in each group

    @property
    def groups(self) -> int | None:
        """The number of groups, or None where each row stands alone."""
        return None if self.by_group is None else len(self.by_group.keys)

    @property
    def skipped(self) -> int:
        """The rows that do not count, for any reason."""
        return self.ignored + self.unlabelled + self.missing_scores

    @property
    def has_no_scores(self) -> bool:
        """Whether there are labelled rows, but a score is missing in each."""
        return self.rows == 0 and self.missing_scores > 0

    def require_rows(self, ignore_label: str | None) -> None:
        """Refuse input in which nothing counts. Where the model is to blame, a check says so."""
        if self.weight >= _LEAST_WEIGHT or self.has_no_scores:
            return
        if self.weight:
            raise InputError(
                "The weights sum to less than 1e-100. Multiply them all by a constant."
            )
        if self.rows:
            raise InputError("Every row has a weight of 0. Check the weights.")
        reasons: list[str] = []
        if self.ignored:
            ignored = f"{counted(self.ignored, 'row')} with the ignored label {ignore_label}"
            reasons.append(Message(ignored, " (see ", Option("ignore_label"), ")"))
        if self.unlabelled:
            reasons.append(f"{counted(self.unlabelled, 'row')} with an empty label")
        because = Message.joining("; ", reasons or ["the input is empty"])
        raise InputError("No row can be scored: ", because, ".")


@dataclass(frozen=True, eq=False, repr=False)
class Run(ABC):
    """One model's scores on some rows, beside their labels. It never changes once it is built.

    `id` is this run's alone, for as long as any process lives. Rows are numbered as in the source,
    from 0, skipped ones included.
    """

    head: Head
    origin: Origin
    id: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)
    _memory: dict[Callable[..., Any], dict[Hashable, Any]] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> Sequence[str]:
        """The name of each class or, for multilabel, of each label."""
        return self.head.classes

    @property
    def has_sequences(self) -> bool:
        """Whether each row has a document and a position, which a part's `places` gives."""
        return self.origin.sequences is not None or are_sequences(self.origin.shape)

    @property
    def may_be_text(self) -> bool:
        """Whether the classes are named as tokens, or are enough for a vocabulary."""
        return self.head.vocabulary is not None or len(self.classes) >= LEAST_VOCABULARY

    @property
    def is_text(self) -> bool:
        """Whether the classes are a language model's tokens, by their names or their number."""
        if self.head.vocabulary is not None:
            return True
        least = LEAST_VOCABULARY if self.has_sequences else _LEAST_FLAT_VOCABULARY
        return not self.head.is_multilabel and len(self.classes) >= least

    @property
    @abstractmethod
    def census(self) -> Census:
        """How many rows count."""

    @abstractmethod
    def parts(self) -> Iterator["Predictions"]:
        """The rows, a part at a time."""

    def all_parts(self) -> Iterator["Predictions"]:
        """As `parts`, and also those in which no row counts."""
        return self.parts()

    def parts_holding(self, spans: Sequence[range]) -> Iterator["Predictions"]:
        """As `parts`, but it may pass over those that have no row in these spans."""
        return self.parts()

    @abstractmethod
    def whole(self, purpose: str) -> "Predictions":
        """All rows at once, or an InputError that says `purpose` needs them."""

    @abstractmethod
    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        """The merged results of `summarise(part, *arguments)` over all parts."""

    def total(self, summarise: Callable[..., T], *arguments: Hashable) -> T:
        """As `add_up`, remembered."""
        return self._recall(summarise, arguments, lambda: self.add_up(summarise, *arguments))

    def total_together(self, *summarisers: Callable[["Predictions"], Any]) -> None:
        """Remember several totals, and `label_mass`, from one pass. A stream is then read once."""
        missing = [
            own for own in (_label_mass, *summarisers) if () not in self._memory.get(own, {})
        ]
        if missing:
            for summarise, total in zip(missing, self.add_up(_each, missing), strict=True):
                self._memory.setdefault(summarise, {})[()] = total

    @property
    def label_mass(self) -> Array:
        """The weight that the labels put on each class, of shape (classes,)."""
        return self.total(_label_mass)

    def coordinates(self, rows: Array) -> tuple[Array, ...]:
        """Row numbers as an index along each axis of `origin.shape`, such as batch and time."""
        if len(self.origin.shape) < 2:
            return (rows,)
        return np.unravel_index(rows, self.origin.shape)

    def require_predictions(self) -> None:
        """Refuse a model's start, whose scores mean something to the check at init alone."""
        if self.origin.start is not None:
            raise InputError(
                f"{self.origin.name} holds only the start of a model, and no predictions. Check "
                "its loss at init, or use a fitted model."
            )

    def require_losses(self, purpose: str) -> None:
        """Refuse a run that has no loss, saying that `purpose` needs one."""
        self.require_predictions()
        if not self.head.has_loss:
            why = self.origin.why_no_loss
            raise InputError(f"{self.origin.name}: {purpose} cannot be worked out. ", why)

    def require_scores(self, purpose: str, other_remedy: str = "") -> None:
        """Refuse a run that has only each row's loss, saying that `purpose` needs the scores."""
        if not self.head.has_scores:
            refusal = f"{self.origin.name}: {purpose} cannot be worked out. {ONLY_LOSSES}"
            raise InputError(refusal, other_remedy)

    def require_scored_rows(self) -> None:
        """Stop any work on a run in which every row's score or loss is missing."""
        if self.census.has_no_scores:
            raise NoScoresError(f"{self.origin.name}: every score is missing or NaN.")

    def _recall(self, function: Callable[..., Any], key: Hashable, compute: Callable[[], T]) -> T:
        results = self._memory.setdefault(function, {})
        result = results.pop(key) if key in results else compute()
        results[key] = result  # now the newest
        if len(results) > _RESULTS_KEPT:
            del results[next(iter(results))]
        return cast(T, result)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.origin.name}: {self.origin.reading}>"


def _each(part: "Predictions", summarisers: Sequence[Callable[..., Any]]) -> tuple[Any, ...]:
    return tuple(summarise(part) for summarise in summarisers)


def _label_mass(part: "Predictions") -> Array:
    return part.label_mass


def remembered(
    compute: Callable[Concatenate[AnyRun, Arguments], T],
) -> Callable[Concatenate[AnyRun, Arguments], T]:
    """Keeps a function's last few results on the run that is its first argument.

    The other arguments must be hashable. The results go when the run does.
    """

    @wraps(compute)
    def recall(run: AnyRun, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> T:
        # Another run is known by its id, so that this one does not keep it in memory.
        given = (*arguments, *keywords.values())
        values = tuple(value.id if isinstance(value, Run) else value for value in given)
        key = (values, tuple(keywords))
        return run._recall(compute, key, lambda: compute(run, *arguments, **keywords))

    return recall
