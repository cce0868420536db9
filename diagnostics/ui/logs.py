"""A training log that a visitor has given, with their choices, and what came of reading it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from diagnostics.errors import InputError
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.read import read_log
from diagnostics.runs.curve import Curve
from diagnostics.runs.curve_halves import with_validation
from diagnostics.ui.files import File
from diagnostics.ui.given import Given, may_run, without_frames
from diagnostics.ui.uploads import Upload

_SHARED_OPTIONS = ("runs", "encoding", "sheet")


@dataclass(eq=False)
class LogFile(Given[Curve]):
    """A source of curves. Its `options` are keywords of `read_curve`."""

    validation_log: "LogFile | None" = None  # if that loss is in a file of its own

    runs: list[str] = field(default_factory=list, init=False)  # the name of each curve
    columns: tuple[str, ...] = field(default=(), init=False)  # all that could be a loss or a step

    @classmethod
    def in_place_of(cls, file: File) -> Self:
        """The same source as a log, with those of the file's options that a log has too."""
        options = {name: file.options[name] for name in _SHARED_OPTIONS if name in file.options}
        return cls(file.name, file.given, options)

    @property
    def uploads(self) -> list[Upload]:
        """What it keeps on the disk."""
        if self.validation_log is None:
            return super().uploads
        return [*super().uploads, *self.validation_log.uploads]

    def changed(self, **options: Any) -> Self:
        """The same source, unread, with these options set. None takes one back."""
        changed = super().changed(**options)
        changed.columns = self.columns  # for the form, should reading now fail
        return changed

    def read(self) -> Self:
        """Fill in `runs` or `error`."""
        try:
            self.runs = [curve.name for curve in self.curves()]
        except InputError as error:
            self.error = without_frames(error)
        return self

    def curves(self) -> list[Curve]:
        """Its curves. They are read again if it has rested."""
        return self._contents()

    def _read_source(self) -> list[Curve]:
        options = LogOptions(**self.options, name=self.name, trust_pickle=may_run(self.given))
        log = read_log(self.given, options)
        self.columns = log.names
        if self.validation_log is None:
            return log.curves
        other = self.validation_log.curves()[0]
        self.validation_log.rest()
        return [with_validation(curve, other) for curve in log.curves]


class LoadedCurve(NamedTuple):
    """One of a log's curves."""

    log: LogFile
    place: int

    @property
    def key(self) -> str:
        """It stays the same when the log is corrected or read again."""
        return f"{self.log.serial}.{self.place}"

    @property
    def name(self) -> str:
        """The name of its run, which is the log's if that has just one."""
        return self.log.runs[self.place]

    @property
    def curve(self) -> Curve:
        """The curve itself. Keep it no longer than the page takes to draw, or it cannot rest."""
        return self.log.curves()[self.place]
