"""What one visitor has loaded. It lives in that visitor's session, and nowhere else."""

import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.checks.overview import looks_trained
from diagnostics.errors import InputError
from diagnostics.inputs.options import Options
from diagnostics.inputs.reader import Reader
from diagnostics.limits import GB
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.text import listing
from diagnostics.ui.launch import Launch

MOST_FILES, MOST_BYTES = 8, GB
WORKSPACES: "WeakValueDictionary[str, Workspace]" = WeakValueDictionary()
_serials = itertools.count()


class Upload:
    """An uploaded file, moved out of memory to a private folder that goes when this does."""

    def __init__(self, file: UploadedFile) -> None:
        self.name = (
            file.name.replace("\\", "/").rpartition("/")[2].strip(". ")[-60:].replace("\0", "")
            or "upload"
        )
        self._folder = tempfile.TemporaryDirectory(prefix="diagnostics-")
        self._path = Path(self._folder.name, self.name)
        self._path.write_bytes(file.getvalue())
        if context := get_script_run_ctx():  # else Streamlit keeps its copy for the whole visit
            manager: Any = context.uploaded_file_mgr
            manager.remove_file(context.session_id, file.file_id)

    def __fspath__(self) -> str:
        return str(self._path)


@dataclass(eq=False)
class File:
    """A source with the user's choices. It has either runs or an error."""

    name: str
    given: Any
    options: dict[str, Any] = field(default_factory=dict)
    every_model: bool = False
    trained: bool | None = None
    runs: list[Run] = field(default_factory=list, init=False)
    error: InputError | None = field(default=None, init=False)
    columns: Sequence[str] = field(default=(), init=False)
    size: int = field(default=0, init=False)
    serial: int = field(default_factory=lambda: next(_serials), init=False)

    def read(self) -> None:
        trusted: dict[str, Any] = {"name": self.name, "trust_pickle": Launch.current().trust_pickle}
        reader = Reader(self.given, Options(**self.options | trusted))
        try:
            self.runs = reader.runs() if self.every_model else [reader.run()]
            for run in self.runs:
                run.census.require_rows(
                    run.origin.ignore_label
                )  # a streamed run is first read here
            self.size = 0 if reader.source.is_large else reader.source.size
        except InputError as error:
            self.runs, self.error = [], error.with_traceback(None)
            error.__cause__ = error.__context__ = None  # their frames hold the whole table
        self.columns = reader.columns


@dataclass(eq=False)
class Workspace:
    files: dict[str, File] = field(default_factory=dict)
    pending: File | None = None  # it could not be read yet
    waiting_model: Upload | None = None
    active: str | None = None
    unit: Unit = "nats"
    notice: str = ""
    downloads: dict[str, Callable[[], bytes | str]] = field(default_factory=dict)
    seen: float = field(default_factory=time.monotonic)

    @property
    def runs(self) -> dict[str, tuple[File, Run]]:
        return {
            f"{run.origin.name} in {file.name}" if len(file.runs) > 1 else file.name: (file, run)
            for file in self.files.values()
            for run in file.runs
        }

    @property
    def file(self) -> File | None:
        return self.runs[self.active][0] if self.active else None

    @property
    def run(self) -> Run | None:
        return self.runs[self.active][1] if self.active else None

    @property
    def trained(self) -> bool:
        file, run = self.runs[self.active or ""]
        return looks_trained(run) if file.trained is None else file.trained

    def open(self, file: File) -> None:
        """Read it. If that fails it becomes the pending file, and all else stays as it was."""
        if not (file.runs or file.error):
            file.read()
        self.pending = file if file.error else None
        if file.error:
            return
        self.files.pop(file.name, None)
        self.files[file.name] = file
        self.downloads.clear()
        closed = []
        while len(self.files) > MOST_FILES or (
            len(self.files) > 2 and sum(f.size for f in self.files.values()) > MOST_BYTES
        ):
            closed.append(self.files.pop(next(iter(self.files))).name)
        self.notice = (
            f"To save memory, the oldest file was closed: {listing(closed)}." if closed else ""
        )
        self.active = next(name for name, (owner, _) in self.runs.items() if owner is file)

    def free_name(self, name: str, also_taken: Sequence[str]) -> str:
        """Two models' exports are often both called predictions.csv."""
        stem, ending = Path(name).stem, Path(name).suffix  # the ending can tell the format
        names = itertools.chain([name], (f"{stem} ({n}){ending}" for n in itertools.count(2)))
        return next(free for free in names if free not in self.files and free not in also_taken)

    def close(self, file: File) -> None:
        self.downloads.clear()
        self.files.pop(file.name, None)
        self.active = next(reversed(self.runs), None)

    def deferred(self, key: str, make: Callable[[], bytes | str]) -> Callable[[], bytes | str]:
        """A download's maker that holds no run: Streamlit keeps these past the visit."""
        self.downloads[key] = make
        return lambda: self.downloads[key]()

    def clear(self) -> None:
        self.downloads.clear()
        self.files, self.pending, self.waiting_model, self.active = {}, None, None, None


def workspace() -> Workspace:
    if "workspace" not in st.session_state:
        launch = Launch.current()
        space = st.session_state.workspace = Workspace(unit=launch.unit)
        if context := get_script_run_ctx():
            WORKSPACES[context.session_id] = space
    current: Workspace = st.session_state.workspace
    return current
