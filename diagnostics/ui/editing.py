"""What loaded and waiting files share on the Runs page: a preview, correcting, and closing."""

import time
from typing import NoReturn

import streamlit as st

from diagnostics.ui import loading, show
from diagnostics.ui.files import File
from diagnostics.ui.logs import LogFile
from diagnostics.ui.opening import open_log, reopen
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import workspace
from diagnostics.views.output import html

_DOUBLE_CLICK_SECONDS = 0.7  # systems allow half a second


def preview(file: File) -> None:
    """A few rows, with each column's role above it. Columns that have one come first."""
    shown = file.preview
    if not shown.cells:
        return
    used_first = sorted(shown.cells, key=lambda name: name not in shown.roles)
    st.html(html.preview_html({name: shown.cells[name] for name in used_first}, shown.roles))
    if len(shown.cells) < len(shown.columns):
        show.quiet(f"Of {len(shown.columns):,} columns, those at both ends are shown.")


def correct(file: File) -> NoReturn:
    """Read a file in place of the one that it was made from, and show what came of it."""
    with loading.reading(file.name):
        reopen(workspace(), file)
    go_on()


def open_as_log(log: LogFile) -> NoReturn:
    """Read a file or a saved model as a training log, and show what came of it."""
    with loading.reading(log.name):
        open_log(workspace(), log)
    loading.go_to("training")


def go_on() -> NoReturn:
    """To the answer, unless a file still waits for one."""
    space = workspace()
    if space.waiting:
        loading.go_to("runs")
    loaded = space.loaded
    if loaded is not None and loaded.run.origin.has_model:
        was_dropped_at_init = not loaded.file.trained
        if was_dropped_at_init or not space.trained:
            loading.go_to("init")
    loading.go_to("overview")


def close_button(label: str, closed: File | LogFile | Upload) -> None:
    """The second click of a double one would land on the next file's button, so it is ignored."""
    key = f"close {id(closed) if isinstance(closed, Upload) else closed.revision}"
    if not st.button(label, key=key, type="tertiary", icon=":material/close:"):
        return
    now = time.monotonic()
    if now > st.session_state.get("may close", 0):
        st.session_state["may close"] = now + _DOUBLE_CLICK_SECONDS
        workspace().close(closed)
    st.rerun()
