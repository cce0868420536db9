"""A file that a visitor has given, with their choices, and what came of reading it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from diagnostics.errors import InputError, UnfittedError
from diagnostics.inputs.options import Options
from diagnostics.inputs.preview import Preview
from diagnostics.inputs.reader import Reader
from diagnostics.runs.run import Run
from diagnostics.ui.given import Given, may_run, serials, without_frames
from diagnostics.ui.uploads import Upload


class Outline(NamedTuple):
    """What is known of a run while it is not in memory."""

    name: str
    reading: str
    shape: tuple[str, int, int]  # its task, rows and classes
    shows_classes: bool  # losses alone, or the top label's score, do not


@dataclass(eq=False)
class File(Given[Run]):
    """A source of predictions. Its `options` are keywords of `read`."""

    every_model: bool = False  # a run for each model whose scores it holds, and no question
    trained: bool = True  # until the visitor says otherwise

    outlines: list[Outline] = field(default_factory=list, init=False)
    preview: Preview = field(default_factory=Preview, init=False)
    size: int = field(default=0, init=False)  # bytes in memory; 0 if it is streamed or at rest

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

    def changed(self, **options: Any) -> Self:
        """The same source, unread, with these options set. None takes one back."""
        changed = super().changed(**options)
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
        return self._contents()

    def rest(self) -> None:
        """Let go of its runs, and of all that was worked out for them."""
        super().rest()
        self.size = 0

    def rename(self, name: str) -> None:
        """Call it by this name, and its run too if it has just one."""
        self.name = name
        if len(self.outlines) == 1:
            self.outlines = [self.outlines[0]._replace(name=name)]
            self._held = [replace(run, origin=replace(run.origin, name=name)) for run in self._held]

    def _read_source(self) -> list[Run]:
        is_trusted = may_run(self.options.get("model"))
        options = replace(Options(**self.options), name=self.name, trust_pickle=is_trusted)
        reader = Reader(self.given, options)
        try:
            runs = reader.runs(("scores", "runs") if self.every_model else ("runs",))
            for run in runs:
                run.census.require_rows(run.origin.ignore_label)  # a stream is first read here
        finally:
            if reader.preview.columns:
                self.preview = reader.preview
        self.size = 0 if reader.source.is_large else reader.source.size
        return runs


def _outline(run: Run) -> Outline:
    # A model's start is ranked with no predictions.
    task: str = run.head.task if run.origin.start is None else "start"
    shape = (task, run.census.rows, len(run.classes))
    if run.head.vocabulary is not None:  # tokenizers cut one text into other rows and classes
        shape = ("text", run.census.groups or 0, 0)
    return Outline(run.origin.name, run.origin.reading, shape, run.head.has_all_scores)
