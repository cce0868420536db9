"""Getting a run or a log in: the drop zone and the files named at launch."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import StopException
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.errors import InputError
from diagnostics.progress import listening
from diagnostics.ui import show
from diagnostics.ui.files import File
from diagnostics.ui.launch import Launch
from diagnostics.ui.opening import open_files, open_uploads
from diagnostics.ui.uploads import Upload, store
from diagnostics.ui.workspace import Workspace, workspace

_SECONDS_BETWEEN_LOOKS = 0.2


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Work on a file, which goes on to its end even if the visitor leaves the page meanwhile."""
    space = workspace()
    slot = st.empty()

    def draw_progress(task: str, share_done: float) -> None:
        with suppress(StopException):  # how Streamlit ends a page that is no longer shown
            slot.progress(share_done, f"{task}…")

    with st.spinner("Reading…"), listening(draw_progress):
        space.being_read.append(name)
        try:
            yield
        finally:
            space.being_read.remove(name)


def wait_for_reading() -> None:
    """Show no other run's verdict while an earlier page, or another tab, still reads a file."""
    space = workspace()
    if not space.being_read:
        return
    before = _held(space)
    slot = st.empty()
    while names := list(space.being_read):
        with slot:  # drawing also lets Streamlit end this page
            show.problem(f"Still reading {names[0]}…", "note")
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    go_to(_page_for_new(space, before, None))


def open_launch_files() -> None:
    """Open the files that the command line named, once for each visitor."""
    space = workspace()
    launch = Launch.current()
    if space.has_launch_files or not launch.files:
        return
    files = []
    for path in launch.files:
        name = Path(path).resolve().name
        files.append(File(name, path, launch.options, every_model=True))
    space.has_launch_files = True
    with reading(", ".join(file.name for file in files)):
        open_files(space, files)
    if page := _page_for_new(space, set(), None):
        go_to(page)


def drop_zone(*, trained: bool = True, then: str | None = None) -> None:
    """The uploader. What opens is shown here or on the page `then`, and a problem under Runs."""
    label = (
        "Predictions (CSV, Excel, Parquet, JSON or NumPy), a training log, or a scikit-learn model "
        "with its table"
    )
    uploader(label, partial(open_uploads, trained=trained), then)


def uploader(
    label: str, open_them: Callable[[Workspace, list[Upload]], None], then: str | None
) -> None:
    """Draws a drop zone, opens what is dropped, and goes to the page that shows it."""
    drops = st.session_state.setdefault("uploads", 0)
    key = f"upload {drops}"
    with st.container(key="drop"):
        st.file_uploader(label, accept_multiple_files=True, key=key, on_change=_take, args=(key,))
    dropped = st.session_state.pop("dropped", None)
    if not dropped:
        return
    space = workspace()
    before = _held(space)
    with reading(", ".join(file.name for file in dropped)):
        open_them(space, _stored(space, dropped))
    go_to(_page_for_new(space, before, then))


def _take(key: str) -> None:
    """Take the files before the uploader is drawn again, as that would copy all their bytes."""
    st.session_state.dropped = st.session_state[key]
    st.session_state.uploads += 1  # a new key gives a fresh, empty uploader


def _held(space: Workspace) -> set[object]:
    return {*space.all_files, *space.all_logs, *space.models}


def _page_for_new(space: Workspace, before: set[object], for_runs: str | None) -> str | None:
    """The page that shows what has come in since `before`, or that asks about it."""
    new = _held(space) - before
    if not new.isdisjoint([*space.waiting.values(), *space.models]):
        return "runs"
    if not new.isdisjoint(space.all_logs) and new.isdisjoint(space.all_files):
        return "training"
    return for_runs


def _stored(space: Workspace, dropped: Sequence[UploadedFile]) -> list[Upload]:
    """Those that there is room for. The others wait with their refusal, until it is read."""
    uploads: list[Upload] = []
    for sent in dropped:
        try:
            uploads.append(store(sent, [*space.uploads, *uploads]))
        except InputError as error:
            space.put(File.refused(error))
    return uploads


def go_to(page: str | None) -> NoReturn:
    """Show this page, or else the present one afresh."""
    if page is None:
        st.rerun()
    st.switch_page(st.session_state.pages[page])
