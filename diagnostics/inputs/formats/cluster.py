"""Dask: a DataFrame as a source, and a cluster as the place where pieces are scored."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from diagnostics import limits
from diagnostics.errors import InputError
from diagnostics.inputs.formats.source import Piece, Source, tidy_table
from diagnostics.tables.frames import frame_as_table

_PIECES_PER_THREAD = 4


@dataclass(frozen=True)
class _Partition:
    """A piece's loader. Its frame is a Dask task until a worker has computed it."""

    frame: Any

    def __call__(self) -> list[pa.Table]:
        frame = self.frame.compute() if hasattr(self.frame, "dask") else self.frame
        return [tidy_table(frame_as_table(frame))]


class DaskSource(Source):
    is_large = is_remote = True

    def __init__(self, frame: Any, name: str) -> None:
        self.name, self.frame = name, frame
        self.lengths = [int(n) for n in frame.map_partitions(len).compute()]
        self.rows = sum(self.lengths)
        self.size = self.rows * (8 * len(frame.columns) + limits.BYTES_KEPT_PER_ROW)

    def pieces(self, columns: Sequence[str] | None = None) -> Iterator[Piece]:
        start = 0
        for length, partition in zip(self.lengths, self.frame.to_delayed(), strict=True):
            if length:
                yield Piece(start, _Partition(partition), (start + length) / self.rows)
            start += length


def on_cluster(
    address: str | None, work: Callable[[Piece], Any], pieces: Iterable[Piece]
) -> Iterator[Any]:
    """`map` on the scheduler at this address, or on Dask's current one."""
    try:
        import dask
    except ImportError:
        raise InputError("--scheduler needs Dask. Install this package's `dask` extra.") from None

    def task(piece: Piece) -> Any:
        if isinstance(piece.load, _Partition):
            return dask.delayed(partial(_on_frame, work, piece.start))(piece.load.frame)
        return dask.delayed(partial(work, piece))()

    with _connection(address) as client:
        threads = sum(client.nthreads().values()) if client else 2
        pending = iter(pieces)
        # In rounds, so that a file that is parsed here never piles up in memory.
        while tasks := [task(p) for p in islice(pending, max(threads, 1) * _PIECES_PER_THREAD)]:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                results = dask.compute(*tasks, scheduler=client)
            yield from results


def _on_frame(work: Callable[[Piece], Any], start: int, frame: Any) -> Any:
    return work(Piece(start, _Partition(frame)))


def _connection(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    from distributed import Client

    try:
        client: AbstractContextManager[Any] = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check --scheduler.") from error
    return client
