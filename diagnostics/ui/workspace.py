"""What one visitor has loaded. It lives in that visitor's session, and nowhere else."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from diagnostics.limits import GB
from diagnostics.maths.information import Unit
from diagnostics.runs.run import Run
from diagnostics.text import listing
from diagnostics.ui.files import File, Upload
from diagnostics.ui.launch import Launch

# Past either limit, a visitor's oldest file is closed.
MOST_FILES = 8
MOST_BYTES = GB
_FILES_ALWAYS_KEPT = 2  # whatever their size, so that they can be compared

# By session id, for the server to free what departed visitors held.
WORKSPACES: "WeakValueDictionary[str, Workspace]" = WeakValueDictionary()

Download = Callable[[], bytes | str]  # makes the content of a file


class LoadedRun(NamedTuple):
    """A run, and the file that it came from."""

    file: File
    run: Run


@dataclass(eq=False)
class Workspace:
    """One visitor's files and choices."""

    files: dict[str, File] = field(default_factory=dict)  # by name, oldest first
    pending: File | None = None  # it could not be read yet
    waiting_model: Upload | None = None  # it was dropped before its table
    active: str | None = None  # the name of the run that the pages show
    unit: Unit = "nats"
    notice: str = ""  # stands below the drop zone
    downloads: dict[str, Download] = field(default_factory=dict)
    seen: float = field(default_factory=time.monotonic)  # when the visitor was last connected

    @property
    def runs(self) -> dict[str, LoadedRun]:
        """Every run, by the name under which the controls offer it."""
        runs = {}
        for file in self.files.values():
            for run in file.runs:
                name = file.name
                if len(file.runs) > 1:
                    name = f"{run.origin.name} in {file.name}"
                runs[name] = LoadedRun(file, run)
        return runs

    @property
    def file(self) -> File | None:
        """The file of the active run."""
        if self.active is None:
            return None
        return self.runs[self.active].file

    @property
    def run(self) -> Run | None:
        """The active run."""
        if self.active is None:
            return None
        return self.runs[self.active].run

    @property
    def trained(self) -> bool:
        """Whether the active run counts as trained. One with no loss always does."""
        assert self.active is not None
        file, run = self.runs[self.active]
        return file.trained or not run.head.has_loss

    def open(self, file: File) -> None:
        """Read it. If that fails it becomes the pending file, and all else stays as it was."""
        if not file.is_read:
            file.read()
        if file.error is not None:
            self.pending = file
            return
        self.pending = None
        self.files.pop(file.name, None)  # a file that is read again becomes the newest
        self.files[file.name] = file
        self.downloads.clear()
        self._close_oldest()
        self.active = next(name for name, loaded in self.runs.items() if loaded.file is file)

    def _close_oldest(self) -> None:
        closed = []
        while self._is_too_full():
            oldest = next(iter(self.files))
            del self.files[oldest]
            closed.append(oldest)
        self.notice = ""
        if closed:
            self.notice = f"To save memory, the oldest file was closed: {listing(closed)}."

    def _is_too_full(self) -> bool:
        if len(self.files) <= _FILES_ALWAYS_KEPT:
            return False
        size = sum(file.size for file in self.files.values())
        return len(self.files) > MOST_FILES or size > MOST_BYTES

    def free_name(self, name: str, also_taken: Sequence[str]) -> str:
        """The name, numbered if it is taken: two exports are often both predictions.csv."""
        path = Path(name)
        count = 1
        while name in self.files or name in also_taken:
            count += 1
            name = f"{path.stem} ({count}){path.suffix}"  # the ending can tell the format
        return name

    def close(self, file: File) -> None:
        """Forget a file, and make the newest run the active one."""
        self.downloads.clear()
        self.files.pop(file.name, None)
        self.active = next(reversed(self.runs), None)

    def deferred(self, key: str, make: Download) -> Download:
        """A stand-in for `make` that holds no run: Streamlit keeps it past the visit."""
        self.downloads[key] = make
        return lambda: self.downloads[key]()

    def clear(self) -> None:
        """Let go of every file and run."""
        self.downloads.clear()
        self.files = {}
        self.pending = None
        self.waiting_model = None
        self.active = None


def workspace() -> Workspace:
    """The workspace of the visitor whose page is being drawn."""
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace(unit=Launch.current().unit)
        context = get_script_run_ctx()
        if context is not None:
            WORKSPACES[context.session_id] = st.session_state.workspace
    current: Workspace = st.session_state.workspace
    return current
