"""The rows to review, as a sequence that makes an entry only when it is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from diagnostics.maths.arrays import Array

_SHOWN = 10


@dataclass(frozen=True)
class Suspect:
    """A row's number, its label and the class that the model prefers, with their probabilities."""

    row: int
    label: str
    suggested: str
    p_label: float
    p_suggested: float


class Suspects(Sequence[Suspect]):
    """It is read like a list. To make every entry would take longer than to rank the rows.

    `columns` has an array for each field of `Suspect`, in order.
    """

    def __init__(self, *columns: Array) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0])

    @overload
    def __getitem__(self, index: int) -> Suspect: ...

    @overload
    def __getitem__(self, index: slice) -> list[Suspect]: ...

    def __getitem__(self, index: int | slice) -> Suspect | list[Suspect]:
        if isinstance(index, slice):
            return list(Suspects(*(column[index] for column in self._columns)))
        return Suspect(*(column.item(index) for column in self._columns))

    def __iter__(self) -> Iterator[Suspect]:
        return map(Suspect, *(column.tolist() for column in self._columns))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Suspects) and list(self) == list(other)

    def __repr__(self) -> str:
        if len(self) <= _SHOWN:
            return repr(list(self))
        return f"{self[:_SHOWN]} and {len(self) - _SHOWN:,} more"
