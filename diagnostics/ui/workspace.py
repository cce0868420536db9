"""What one visitor has loaded and chosen. A cookie ties it to their browser."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from diagnostics.limits import GB
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.ui import cookies
from diagnostics.ui.files import File, Outline
from diagnostics.ui.launch import Launch
from diagnostics.ui.logs import LoadedCurve, LogFile
from diagnostics.ui.uploads import Upload

T = TypeVar("T")

VISITOR = "visitor"  # the cookie's name
WORKSPACES: dict[str, "Workspace"] = {}  # by that cookie's value

# Past either limit, a visitor's oldest file rests: it is read again when it is needed.
MOST_IN_MEMORY = 8
MOST_BYTES = GB
_ALWAYS_IN_MEMORY = 2  # whatever their size, so that they can be compared


class LoadedRun(NamedTuple):
    """One of a file's runs."""

    file: File
    place: int

    @property
    def key(self) -> str:
        """It stays the same when the file is renamed, corrected or read again."""
        return f"{self.file.serial}.{self.place}"

    @property
    def outline(self) -> Outline:
        """What is known of it without reading it."""
        return self.file.outlines[self.place]

    @property
    def name(self) -> str:
        """What the controls call it."""
        if len(self.file.outlines) == 1:
            return self.file.name
        return f"{self.outline.name} in {self.file.name}"

    @property
    def run(self) -> Run:
        """The run itself. Keep it no longer than the page takes to draw, or it cannot rest."""
        return self.file.runs()[self.place]


@dataclass(eq=False)
class Workspace:
    """One visitor's files and choices. Files are held by their serial number, oldest first.

    Their tabs and the server's sweeper are all threads, so each loop here goes over a copy.
    """

    files: dict[int, File] = field(default_factory=dict)
    waiting: dict[int, File] = field(default_factory=dict)  # these could not be read yet
    models: list[Upload] = field(default_factory=list)  # these were dropped before their table
    logs: dict[int, LogFile] = field(default_factory=dict)
    waiting_logs: dict[int, LogFile] = field(default_factory=dict)
    being_read: list[str] = field(default_factory=list)  # names, while any tab reads them
    active: str | None = None  # the key of the run that the pages show
    active_curve: str | None = None  # the key of the curve that the Training page shows
    unit: Unit = "nats"
    choices: dict[str, Any] = field(default_factory=dict)  # what each control was set to
    has_launch_files: bool = False
    used: float = field(default_factory=time.monotonic)  # when a page was last drawn
    tabs: dict[str, float] = field(default_factory=dict)  # when each session was last connected

    @property
    def runs(self) -> dict[str, LoadedRun]:
        """Every run, by its key."""
        runs = []
        for file in list(self.files.values()):
            runs += [LoadedRun(file, place) for place in range(len(file.outlines))]
        return {loaded.key: loaded for loaded in runs}

    @property
    def loaded(self) -> LoadedRun | None:
        """The active run with its file or, if that was closed, the newest."""
        runs = self.runs
        return runs.get(self.active or "") or next(reversed(runs.values()), None)

    @property
    def run(self) -> Run | None:
        """The active run."""
        return self.loaded.run if self.loaded else None

    @property
    def trained(self) -> bool:
        """Whether the active run counts as trained. One with no loss or a fitted model does."""
        loaded = self.loaded
        if loaded is not None and loaded.run.origin.has_model:
            return loaded.run.origin.start is None
        return loaded is None or loaded.file.trained or not loaded.run.head.has_loss

    @property
    def curves(self) -> dict[str, LoadedCurve]:
        """Every curve, by its key."""
        curves = []
        for log in list(self.logs.values()):
            curves += [LoadedCurve(log, place) for place in range(len(log.runs))]
        return {loaded.key: loaded for loaded in curves}

    @property
    def curve_names(self) -> dict[str, str]:
        """What the controls call each curve: by its run, and by its log too if there are more."""
        names = {}
        for key, loaded in self.curves.items():
            needs_its_log = len(self.logs) > 1 and loaded.name != loaded.log.name
            names[key] = f"{loaded.name} in {loaded.log.name}" if needs_its_log else loaded.name
        return names

    @property
    def loaded_curve(self) -> LoadedCurve | None:
        """The active curve with its log or, if that was closed, the newest."""
        curves = self.curves
        return curves.get(self.active_curve or "") or next(reversed(curves.values()), None)

    @property
    def all_logs(self) -> list[LogFile]:
        """The loaded logs, and then the waiting ones."""
        return [*list(self.logs.values()), *list(self.waiting_logs.values())]

    @property
    def all_files(self) -> list[File]:
        """The loaded files, and then the waiting ones."""
        return [*list(self.files.values()), *list(self.waiting.values())]

    @property
    def uploads(self) -> set[Upload]:
        """All that is kept on the disk for this visitor."""
        of_files = [upload for file in self.all_files for upload in file.uploads]
        of_logs = [upload for log in self.all_logs for upload in log.uploads]
        return {*self.models, *of_files, *of_logs}

    def put(self, file: File) -> None:
        """Take in a file that has been read. With an error it waits, and all else stays."""
        before = self.uploads
        self.waiting.pop(file.serial, None)
        if file.error is None:
            if replaced := self.files.get(file.serial):
                replaced.rest()
            self.files[file.serial] = file  # a corrected file keeps its place
            self.active = LoadedRun(file, 0).key
            self._save_memory()
        else:
            self.waiting[file.serial] = file
        self.delete_unused(before)

    def put_log(self, log: LogFile) -> None:
        """As `put`, for a log. One that gives it its validation loss is no longer a run."""
        before = self.uploads
        self.waiting_logs.pop(log.serial, None)
        if log.error is None:
            self.logs[log.serial] = log
            self.logs = _without(self.logs, log.validation_log)
            self.active_curve = LoadedCurve(log, 0).key
        else:
            self.waiting_logs[log.serial] = log
        self.delete_unused(before)

    def close(self, closed: File | LogFile | Upload) -> None:
        """Forget a file, a log or a waiting model, and delete what only it needed."""
        before = self.uploads
        if not isinstance(closed, Upload):
            closed.rest()  # a download button may still refer to it
        self.files = _without(self.files, closed)
        self.waiting = _without(self.waiting, closed)
        self.logs = _without(self.logs, closed)
        self.waiting_logs = _without(self.waiting_logs, closed)
        self.models = [model for model in self.models if model is not closed]
        self.delete_unused(before)

    def delete_unused(self, uploads: Collection[Upload]) -> None:
        """Delete those of these uploads that nothing here needs."""
        for upload in set(uploads) - self.uploads:
            upload.delete()

    def free_name(self, name: str) -> str:
        """The name, numbered if it is taken: two exports are often both predictions.csv."""
        taken = {file.name for file in self.everything}
        path = Path(name)
        count = 1
        while name in taken:
            count += 1
            name = f"{path.stem} ({count}){path.suffix}"
        return name

    def rest(self) -> None:
        """Free the memory of every file."""
        for file in self.everything:
            file.rest()

    def clear(self) -> None:
        """Close everything."""
        for file in self.everything:
            self.close(file)
        for model in list(self.models):
            self.close(model)

    @property
    def everything(self) -> list[File | LogFile]:
        """All files and logs."""
        return [*self.all_files, *self.all_logs]

    def _save_memory(self) -> None:
        in_memory = [file for file in self.all_files if file.is_in_memory]
        in_memory.sort(key=lambda file: file.revision)
        while len(in_memory) > _ALWAYS_IN_MEMORY:
            size = sum(file.size for file in in_memory)
            if len(in_memory) <= MOST_IN_MEMORY and size <= MOST_BYTES:
                return
            in_memory.pop(0).rest()


def _without(by_serial: dict[int, T], gone: object) -> dict[int, T]:
    return {serial: kept for serial, kept in by_serial.items() if kept is not gone}


def workspace() -> Workspace:
    """The workspace of the visitor whose page is being drawn."""
    # Where a browser refuses cookies, the workspace lasts as long as its tab.
    token = cookies.of_this_visit(VISITOR) or st.session_state.setdefault(
        VISITOR, cookies.new_token()
    )
    if token not in WORKSPACES:
        WORKSPACES.setdefault(token, Workspace(unit=Launch.current().unit))
    space = WORKSPACES[token]
    space.used = time.monotonic()
    if context := get_script_run_ctx():
        space.tabs[context.session_id] = space.used
    return space
