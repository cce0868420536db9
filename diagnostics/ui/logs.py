"""A training log that a visitor has given, with their choices, and what came of reading it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from diagnostics.errors import InputError, Place
from diagnostics.inputs.logs.options import LogOptions
from diagnostics.inputs.logs.read import read_log
from diagnostics.runs.curve import Curve
from diagnostics.runs.curve_halves import with_validation
from diagnostics.ui.files import OUT_OF_MEMORY, File, may_run, serials, without_frames
from diagnostics.ui.uploads import Upload

_SHARED_OPTIONS = ("runs", "encoding", "sheet")


@dataclass(eq=False)
class LogFile:
    """Once it is read, it has either curves or an error.

    A corrected log has the `serial` of the one that it replaces.
    """

    name: str
    given: Any  # a path, an Upload or a table
    options: dict[str, Any] = field(default_factory=dict)  # keywords of `read_curve`
    validation_log: "LogFile | None" = None  # if that loss is in a file of its own
    serial: int = field(default_factory=lambda: next(serials))

    runs: list[str] = field(default_factory=list, init=False)  # the name of each curve
    columns: tuple[str, ...] = field(default=(), init=False)  # all that could be a loss or a step
    error: InputError | None = field(default=None, init=False)
    revision: int = field(default_factory=lambda: next(serials), init=False)  # for widgets' keys
    _curves: list[Curve] = field(default_factory=list, init=False)

    @classmethod
    def in_place_of(cls, file: File) -> Self:
        """The same source as a log, with those of the file's options that a log has too."""
        options = {name: file.options[name] for name in _SHARED_OPTIONS if name in file.options}
        return cls(file.name, file.given, options)

    @property
    def uploads(self) -> list[Upload]:
        """What it keeps on the disk."""
        own = [self.given] if isinstance(self.given, Upload) else []
        if self.validation_log is None:
            return own
        return [*own, *self.validation_log.uploads]

    @property
    def is_in_memory(self) -> bool:
        """Whether it has been read, and has not rested since."""
        return bool(self._curves)

    def changed(self, **options: Any) -> Self:
        """The same source, unread, with these options set. None takes one back."""
        merged = self.options | options
        kept = {name: value for name, value in merged.items() if value is not None}
        changed = replace(self, options=kept)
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
        curves = self._curves or self._read_curves()
        self._curves = curves
        return curves

    def rest(self) -> None:
        """Let go of its curves."""
        self._curves = []

    def _read_curves(self) -> list[Curve]:
        options = LogOptions(**self.options, name=self.name, trust_pickle=may_run(self.given))
        try:
            log = read_log(self.given, options)
        except MemoryError:
            raise InputError(OUT_OF_MEMORY, place=Place(self.name)) from None
        self.columns = log.names
        if self.runs and len(log.curves) != len(self.runs):
            problem = "It has changed since it was opened. Close it, and open it again."
            raise InputError(problem, place=Place(self.name))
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
