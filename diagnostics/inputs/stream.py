"""A run too large for memory: each pass reads it again, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from diagnostics import limits
from diagnostics.errors import RowError, in_file
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.roles.plan import Plan
from diagnostics.maths.sums import merged
from diagnostics.progress import report
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import Census, Run, remembered

T = TypeVar("T")
# `map`, or its like on a cluster. What it is handed must survive pickling.
Mapper = Callable[[Callable[[Piece], Any], Iterable[Piece]], Iterator[Any]]


def over_pieces(
    work: Callable[[Piece], T], pieces: Iterable[Piece], mapper: Mapper, task: str
) -> T:
    """The merged results of `work` on each piece. Progress is reported under the name `task`."""

    def reported() -> Iterator[Piece]:
        report(task, 0)
        for piece in pieces:
            yield piece
            report(task, piece.done)

    results: Iterator[T] = mapper(work, reported())
    return merged(results)


@contextmanager
def located(source: Source, plan: Plan | None) -> Iterator[None]:
    """Gives an error its file and, if it is about one row, its line and columns."""
    with in_file(source.name):
        try:
            yield
        except RowError as error:
            columns = plan.columns_at_fault(error) if plan else (str(error.column),)
            error.place = replace(source.place(error.row, columns[0]), columns=columns)
            raise


class _Summary(NamedTuple, Generic[T]):
    census: Census
    total: T


@dataclass(frozen=True, eq=False, repr=False)
class Stream(Run):
    """A source with the plan that turns each of its pieces into a part of the run."""

    source: Source
    plan: Plan
    mapper: Mapper

    @property
    def census(self) -> Census:
        """How many rows count. Any earlier pass has told that already."""
        return self._recall(Census, (), lambda: self._pass(len).census)

    def parts(self) -> Iterator[Predictions]:
        """The rows, read afresh a part at a time."""
        return filter(len, self.all_parts())

    def all_parts(self) -> Iterator[Predictions]:
        """As `parts`, and also those in which no row counts."""
        with located(self.source, self.plan):
            for piece in self.source.pieces():
                yield from _parts(self.plan, piece)
                report("Reading", piece.done)

    def parts_holding(self, spans: Sequence[range]) -> Iterator[Predictions]:
        """The parts that have a row in these spans. No other is scored."""
        last_row = max((span[-1] for span in spans), default=-1)
        with located(self.source, self.plan):
            for piece, following in pairwise(chain(self.source.pieces(), [None])):
                if piece is None or piece.start > last_row:
                    return
                if following is not None and not _meets(spans, piece.start, following.start):
                    continue
                for start, table in piece.tables():
                    if _meets(spans, start, start + table.num_rows):
                        yield from filter(len, [self.plan.apply(table, start)])

    def whole(self, purpose: str) -> Predictions:
        """All rows at once, if they are within the limit."""
        size = self.source.size
        with located(self.source, self.plan):
            limits.require_size(
                size,
                limits.MAX_BYTES_AT_ONCE,
                f"{purpose} needs all rows in memory, and at {size / limits.GB:.1f} GB this run",
                "Pass a part of it. Loss, init, binned calibration and the gates take any size.",
            )
            in_memory = _in_memory(self)
        return in_memory.whole(purpose)

    def add_up(self, summarise: Callable[..., T], *arguments: Any) -> T:
        """One pass over the source."""
        summary = self._pass(summarise, *arguments)
        self._recall(Census, (), lambda: summary.census)
        self.require_scored_rows()
        return summary.total

    def _pass(self, summarise: Callable[..., T], *arguments: Any) -> _Summary[T]:
        work = partial(_summarise_piece, self.plan, summarise, arguments)
        with located(self.source, self.plan):
            summary = over_pieces(work, self.source.pieces(), self.mapper, "Scoring")
            summary.census.require_rows(self.origin.ignore_label)
        return summary


@remembered
def _in_memory(stream: Stream) -> Predictions:
    return stream.plan.apply(stream.source.table)


def _meets(spans: Sequence[range], start: int, end: int) -> bool:
    return any(span.start < end and start < span.stop for span in spans)


def _parts(plan: Plan, piece: Piece) -> Iterator[Predictions]:
    return (plan.apply(table, start) for start, table in piece.tables())


def _summarise_piece(
    plan: Plan, summarise: Callable[..., Any], arguments: tuple[Any, ...], piece: Piece
) -> _Summary[Any]:
    def summary(part: Predictions) -> _Summary[Any]:
        if not len(part):
            return _Summary(part.census, None)
        return _Summary(part.census, summarise(part, *arguments))

    return merged(map(summary, _parts(plan, piece)))
