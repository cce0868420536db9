"""A file that a visitor has given, with their choices, and what came of reading it."""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from diagnostics.errors import InputError, Place, UnfittedError
from diagnostics.inputs.options import Options
from diagnostics.inputs.preview import Preview
from diagnostics.inputs.reader import Reader
from diagnostics.runs.run import Run
from diagnostics.ui.launch import Launch
from diagnostics.ui.uploads import Upload

OUT_OF_MEMORY = "This server's memory ran out. Close another file, or load a part of the rows."

serials = itertools.count()  # for files and logs, and for each of their revisions


class Outline(NamedTuple):
    """What is known of a run while it is not in memory."""

    name: str
    reading: str
    shape: tuple[str, int, int]  # its task, rows and classes


@dataclass(eq=False)
class File:
    """A source with the visitor's choices. Once it is read, it has either runs or an error.

    A corrected file has the `serial` of the one that it replaces.
    """

    name: str
    given: Any  # a path, an Upload or a DataFrame
    options: dict[str, Any] = field(default_factory=dict)  # keywords of `read`
    every_model: bool = False  # a run for each model whose scores it holds, and no question
    trained: bool = True  # until the visitor says otherwise
    serial: int = field(default_factory=lambda: next(serials))

    outlines: list[Outline] = field(default_factory=list, init=False)
    error: InputError | None = field(default=None, init=False)
    preview: Preview = field(default_factory=Preview, init=False)
    size: int = field(default=0, init=False)  # bytes in memory; 0 if it is streamed or at rest
    revision: int = field(default_factory=lambda: next(serials), init=False)  # for widgets' keys
    _runs: list[Run] = field(default_factory=list, init=False)
    _reading: threading.Lock = field(default_factory=threading.Lock, init=False)

    @classmethod
    def refused(cls, error: InputError) -> Self:
        """Stands for a file that was not even kept."""
        file = cls(error.place.file or "", given=None)
        file.error = without_frames(error)
        return file

    @classmethod
    def of_tokenizer(cls, upload: Upload, error: InputError | None = None) -> Self:
        """Stands for a tokenizer's file while it waits for predictions, or if it fits none."""
        problem = f"{upload.name} is a tokenizer. Drop the predictions whose tokens it names."
        file = cls(upload.name, given=None, options={"vocabulary": upload})
        file.error = error or InputError(problem)
        return file

    @property
    def is_tokenizer(self) -> bool:
        """Whether it stands for a tokenizer's file."""
        return self.given is None and "vocabulary" in self.options

    @property
    def columns(self) -> Sequence[str]:
        """Its columns, if reading got that far."""
        return self.preview.columns

    @property
    def uploads(self) -> list[Upload]:
        """What it keeps on the disk."""
        parts = (self.given, *self.options.values())
        return [part for part in parts if isinstance(part, Upload)]

    @property
    def is_in_memory(self) -> bool:
        """Whether it has been read, and has not rested since."""
        return bool(self._runs)

    def changed(self, **options: Any) -> Self:
        """The same source, unread, with these options set. None takes one back."""
        merged = self.options | options
        kept = {name: value for name, value in merged.items() if value is not None}
        changed = replace(self, options=kept)
        changed.preview = self.preview  # for the form, should reading now stop before the columns
        return changed

    def taking_every_model(self) -> Self:
        """The same source, unread, with a run for each model whose scores it holds."""
        return replace(self, every_model=True)

    def copy_named(self, name: str) -> Self:
        """An unread copy, which replaces no file."""
        return replace(self, name=name, serial=next(serials))

    def read(self) -> Self:
        """Fill in `outlines` or `error`, and the `preview` if reading got that far."""
        try:
            self.outlines = list(map(_outline, self.runs()))
        except UnfittedError:
            self.options = self.options | {"at_start": True}
            return self.read()
        except InputError as error:
            self.error = without_frames(error)
        return self

    def runs(self) -> list[Run]:
        """Its runs. They are read again if it has rested."""
        with self._reading:  # a second tab waits for the first one's reading
            runs = self._runs or self._read_runs()
            self._runs = runs
        return runs

    def rest(self) -> None:
        """Let go of its runs, and of all that was worked out for them."""
        self._runs = []
        self.size = 0

    def rename(self, name: str) -> None:
        """Call it by this name, and its run too if it has just one."""
        self.name = name
        if len(self.outlines) == 1:
            self.outlines = [self.outlines[0]._replace(name=name)]
            self._runs = [replace(run, origin=replace(run.origin, name=name)) for run in self._runs]

    def _read_runs(self) -> list[Run]:
        is_trusted = may_run(self.options.get("model"))
        options = replace(Options(**self.options), name=self.name, trust_pickle=is_trusted)
        reader = Reader(self.given, options)
        try:
            runs = reader.runs(("scores", "runs") if self.every_model else ("runs",))
            for run in runs:
                run.census.require_rows(run.origin.ignore_label)  # a stream is first read here
        except MemoryError:
            raise InputError(OUT_OF_MEMORY, place=Place(self.name)) from None
        finally:
            if reader.preview.columns:
                self.preview = reader.preview
        if self.outlines and len(runs) != len(self.outlines):
            problem = "It has changed since it was opened. Close it, and open it again."
            raise InputError(problem, place=Place(self.name))
        self.size = 0 if reader.source.is_large else reader.source.size
        return runs


def may_run(model: object) -> bool:
    """That is never among the visitor's options: the server's owner alone can allow it."""
    return Launch.current().trust_pickle or (isinstance(model, Upload) and model.is_trusted)


def _outline(run: Run) -> Outline:
    # A model's start is ranked with no predictions.
    task: str = run.head.task if run.origin.start is None else "start"
    shape = (task, run.census.rows, len(run.classes))
    if run.head.vocabulary is not None:  # tokenizers cut one text into other rows and classes
        shape = ("text", run.census.groups or 0, 0)
    return Outline(run.origin.name, run.origin.reading, shape)


def without_frames(error: InputError) -> InputError:
    """The frames of an error and of its causes would keep the whole table in memory."""
    error.__cause__ = None
    error.__context__ = None
    return error.with_traceback(None)
