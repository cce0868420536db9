"""What a visitor's files and logs share: they are read, may rest, and are then read again."""

import itertools
import threading
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

from diagnostics.errors import InputError, Place
from diagnostics.ui.launch import Launch
from diagnostics.ui.uploads import Upload

OUT_OF_MEMORY = "This server's memory ran out. Close another file, or load a part of the rows."

serials = itertools.count()  # for files and logs, and for each of their revisions

Held = TypeVar("Held")  # a run, or a curve


@dataclass(eq=False)
class Given(Generic[Held]):
    """A source with the visitor's choices. Once it is read, it holds something or has an error.

    A corrected one has the `serial` of the one that it replaces.
    """

    name: str
    given: Any  # a path, an Upload or a table
    options: dict[str, Any] = field(default_factory=dict)  # keywords of its reader
    serial: int = field(default_factory=lambda: next(serials), kw_only=True)

    error: InputError | None = field(default=None, init=False)
    revision: int = field(default_factory=lambda: next(serials), init=False)  # for widgets' keys
    _held: list[Held] = field(default_factory=list, init=False)
    _count: int = field(default=0, init=False)  # of what it held at first
    _reading: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def uploads(self) -> list[Upload]:
        """What it keeps on the disk."""
        parts = (self.given, *self.options.values())
        return [part for part in parts if isinstance(part, Upload)]

    @property
    def is_in_memory(self) -> bool:
        """Whether it has been read, and has not rested since."""
        return bool(self._held)

    def changed(self, **options: Any) -> Self:
        """The same source, unread, with these options set. None takes one back."""
        merged = self.options | options
        kept = {name: value for name, value in merged.items() if value is not None}
        return replace(self, options=kept)

    def rest(self) -> None:
        """Let go of what it holds, and of all that was worked out for that."""
        self._held = []

    def _contents(self) -> list[Held]:
        with self._reading:  # a second tab waits for the first one's reading
            held = self._held or self._read_as_before()
            self._held = held
        return held

    def _read_as_before(self) -> list[Held]:
        try:
            held = self._read_source()
        except MemoryError:
            raise InputError(OUT_OF_MEMORY, place=Place(self.name)) from None
        if self._count and len(held) != self._count:
            problem = "It has changed since it was opened. Close it, and open it again."
            raise InputError(problem, place=Place(self.name))
        self._count = len(held)
        return held

    def _read_source(self) -> list[Held]:
        raise NotImplementedError


def may_run(model: object) -> bool:
    """That is never among the visitor's options: the server's owner alone can allow it."""
    return Launch.current().trust_pickle or (isinstance(model, Upload) and model.is_trusted)


def without_frames(error: InputError) -> InputError:
    """The frames of an error and of its causes would keep the whole table in memory."""
    error.__cause__ = None
    error.__context__ = None
    return error.with_traceback(None)
