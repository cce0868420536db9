"""A run too large for memory: each pass reads it again, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from diagnostics import limits
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.roles.plan import Plan
from diagnostics.maths.sums import merged
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Census, Run

T = TypeVar("T")
Mapper = Callable[[Callable[[Piece], Any], Iterable[Piece]], Iterator[Any]]


def over_pieces(
    work: Callable[[Piece], T], pieces: Iterable[Piece], mapper: Mapper, task: str
) -> T:
    def reported() -> Iterator[Piece]:
        report(task, 0)
        for piece in pieces:
            yield piece
            report(task, piece.done)

    results: Iterator[T] = mapper(work, reported())
    return merged(results)


@dataclass(frozen=True, eq=False, repr=False)
class Stream(Run):
    source: Source
    plan: Plan
    mapper: Mapper
    located: Callable[[], AbstractContextManager[None]]  # gives an error its file and line

    @property
    def census(self) -> Census:
        return self.remember("census", None, lambda: self._pass(len)[0])

    def parts(self) -> Iterator[Predictions]:
        with self.located():
            for piece in self.source.pieces():
                yield from filter(len, _parts(self.plan, piece))
                report("Reading", piece.done)

    def whole(self, purpose: str) -> Predictions:
        with self.located():
            limits.require_size(
                self.source.size,
                limits.MAX_BYTES_AT_ONCE,
                f"{purpose} needs all rows in memory, and at {self.source.size / limits.GB:.1f} GB "
                "this run",
                "Pass a part of it. Loss, init, binned calibration and the gates take any size.",
            )
            return self.remember("whole", None, lambda: self.plan.apply(self.source.table))

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        census, total = self._pass(summarise, *arguments)
        self.remember("census", None, lambda: census)
        return total

    def _pass(self, summarise: Callable[..., T], *arguments: Any) -> tuple[Census, T]:
        work = partial(_summarise_piece, self.plan, summarise, arguments)
        with self.located():
            census, total = over_pieces(work, self.source.pieces(), self.mapper, "Scoring")
            census.require_rows(self.origin.ignore_label)
        return census, total


def _parts(plan: Plan, piece: Piece) -> Iterator[Predictions]:
    return (plan.apply(table, start) for start, table in piece.tables())


def _summarise_piece(
    plan: Plan, summarise: Callable[..., Any], arguments: tuple[Any, ...], piece: Piece
) -> tuple[Census, Any]:
    def summary(part: Predictions) -> tuple[Census, Any]:
        return part.census, summarise(part, *arguments) if len(part) else None

    return merged(map(summary, _parts(plan, piece)))
