"""A run as it would be with some of its rows ignored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from diagnostics.maths.arrays import Array
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Census, Run

T = TypeVar("T")
Chooser = Callable[[Predictions], Array]  # gives a mask of a part's rows


def without(run: Run, choose: Chooser) -> Run:
    """The run without the chosen rows. Nothing is scored again, and a stream stays one."""
    if isinstance(run, Predictions):
        return run.ignoring(choose(run))
    return _Remainder(run.head, run.origin, run, choose)


@dataclass(frozen=True, eq=False, repr=False)
class _Remainder(Run):
    run: Run
    choose: Chooser

    @property
    def census(self) -> Census:
        return self.run.total(_census_of_rest, self.choose)

    def parts(self) -> Iterator[Predictions]:
        return filter(len, (part.ignoring(self.choose(part)) for part in self.run.parts()))

    def whole(self, purpose: str) -> Predictions:
        run = self.run.whole(purpose)
        return run.ignoring(self.choose(run))

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        total: T = self.run.add_up(_summary_of_rest, self.choose, summarise, arguments)
        return total


def _census_of_rest(part: Predictions, choose: Chooser) -> Census:
    return part.ignoring(choose(part)).census


def _summary_of_rest(
    part: Predictions, choose: Chooser, summarise: Callable[..., Any], arguments: tuple[Any, ...]
) -> Any:
    rest = part.ignoring(choose(part))
    return summarise(rest, *arguments) if len(rest) else None
