"""Dask: a DataFrame as a source, and a cluster as the place where pieces are scored."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError, Option
from diagnostics.inputs.formats.source import Piece, Source
from diagnostics.inputs.layouts.stacking import with_columns_of
from diagnostics.inputs.layouts.tidy import tidy_table
from diagnostics.tables.frames import frame_as_table

_CELL_BYTES = 8  # right for doubles and integers, and a guess for text
_PIECES_PER_THREAD = 4  # in one round: few threads then idle while its last pieces finish
_LOCAL_THREADS = 2  # assumed where no cluster can be asked
_CONNECTION_SECONDS = 10

Work = Callable[[Piece], Any]


@dataclass(frozen=True)
class _Partition:
    """A piece's loader. Its frame is a Dask task until a worker has computed it."""

    frame: Any
    schema: pa.Schema | None  # of the first partition: later ones may hold other records

    def __call__(self) -> list[pa.Table]:
        frame = self.frame
        if hasattr(frame, "dask"):
            frame = frame.compute()
        table = tidy_table(frame_as_table(frame))
        return [with_columns_of(self.schema, table)]


class DaskSource(Source):
    """A Dask DataFrame. Each partition is a piece."""

    is_large = True
    is_remote = True

    def __init__(self, frame: Any, name: str) -> None:
        import dask

        if not hasattr(frame, "columns"):  # a Series
            frame = frame.to_frame()
        self.name = name
        self._partitions = frame.to_delayed()
        # Counted on these very tasks: for another question, Dask may fuse partitions differently.
        self._lengths = dask.compute(*map(dask.delayed(len), self._partitions))
        self.rows = sum(self._lengths)
        row_bytes = _CELL_BYTES * len(frame.columns) + limits.BYTES_KEPT_PER_ROW
        self.size = self.rows * row_bytes

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        """Each partition that has rows."""
        start = 0
        for length, partition in zip(self._lengths, self._partitions, strict=True):
            end = start + length
            if length:
                yield Piece(start, _Partition(partition, self._first_schema), end / self.rows)
            start = end


def on_cluster(address: str | None, work: Work, pieces: Iterable[Piece]) -> Iterator[Any]:
    """`map` on the scheduler at this address, or on Dask's current one."""
    with _connection(address) as client:
        import dask

        threads = _LOCAL_THREADS
        if client is not None:
            threads = max(sum(client.nthreads().values()), 1)
        pending = iter(pieces)
        # In rounds, so that a file that is parsed here never piles up in memory.
        while tasks := _tasks(work, islice(pending, threads * _PIECES_PER_THREAD)):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                results = dask.compute(*tasks, scheduler=client)
            yield from results


def _tasks(work: Work, pieces: Iterable[Piece]) -> list[Any]:
    import dask

    tasks = []
    for piece in pieces:
        if isinstance(piece.load, _Partition):
            # As an argument, the partition is computed in the same graph, where the work is done.
            without_frame = replace(piece.load, frame=None)
            on_frame = partial(_on_frame, work, piece.start, without_frame)
            tasks.append(dask.delayed(on_frame)(piece.load.frame))
        else:
            tasks.append(dask.delayed(partial(work, piece))())
    return tasks


def _on_frame(work: Work, start: int, partition: _Partition, frame: Any) -> Any:
    return work(Piece(start, replace(partition, frame=frame)))


def _connection(address: str | None) -> AbstractContextManager[Any]:
    """A client of the scheduler at this address, or None without an address."""
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            Option("scheduler"), " needs Dask. Install this package's `dask` extra."
        ) from None
    try:
        client: AbstractContextManager[Any] = Client(
            address, timeout=_CONNECTION_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check ", Option("scheduler"), "."
        ) from error
    return client
