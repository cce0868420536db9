"""Getting a run in: the drop zone, the examples, and the files named at launch."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import StopException
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.errors import InputError
from diagnostics.inputs.examples import EXAMPLES, TEMPLATE, Example
from diagnostics.progress import listening
from diagnostics.ui import show
from diagnostics.ui.files import File
from diagnostics.ui.launch import Launch
from diagnostics.ui.opening import open_files, open_uploads
from diagnostics.ui.uploads import Upload, store
from diagnostics.ui.workspace import Workspace, workspace

_LAYOUTS = """
| You have | Columns such as |
| --- | --- |
| a probability for each class | `label, p_cat, p_dog, p_bird` |
| one probability | `y_true, y_prob` |
| logits or log-probabilities | `label, logit_0, logit_1, logit_2` |
| a list in one cell | `label, probs` |
| soft labels or multilabel | `label_a, label_b, p_a, p_b` |
| the top label only | `true_label, pred_label, confidence` |
| labels in a second file | drop both, together or one after the other |
| a scikit-learn model | drop it with its table of features and labels |
| just a table | drop it, and have a stock model fitted |

Other columns ride along, and are searched for biased slices.
"""
_EXAMPLE_WIDTH = 290  # pixels: three fit side by side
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
    waited_before = set(space.waiting.values())
    slot = st.empty()
    while names := list(space.being_read):
        with slot:  # drawing also lets Streamlit end this page
            show.problem(f"Still reading {names[0]}…", "note")
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    go_to(None if set(space.waiting.values()) <= waited_before else "runs")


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
    if space.waiting:
        st.switch_page(st.session_state.pages["runs"])


def invitation(*, trained: bool = True) -> None:
    """All that a visitor with no run needs. What is dropped counts as `trained`, or not."""
    drop_zone(trained=trained)
    examples()
    layouts()


def drop_zone(*, trained: bool = True, then: str | None = None) -> None:
    """The uploader. What opens is shown here or on the page `then`, and a problem under Runs."""
    drops = st.session_state.setdefault("uploads", 0)
    with st.container(key="drop"):
        dropped = st.file_uploader(
            "Predictions (CSV, Excel, Parquet, JSON or NumPy), or a scikit-learn model with its "
            "table",
            accept_multiple_files=True,
            key=f"upload {drops}",
        )
    if not dropped:
        return
    st.session_state.uploads += 1  # a new key gives a fresh, empty uploader
    space = workspace()
    waited_before = {*space.waiting.values(), *space.models}
    with reading(", ".join(file.name for file in dropped)):
        open_uploads(space, _stored(space, dropped), trained=trained)
    is_all_open = {*space.waiting.values(), *space.models} <= waited_before
    go_to(then if is_all_open else "runs")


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


def examples(then: str | None = None) -> None:
    """A card for each example, with what it shows."""
    show.heading("Or try an example")
    with st.container(horizontal=True):
        for example in EXAMPLES:
            with st.container(border=True, width=_EXAMPLE_WIDTH, height="stretch", gap="xsmall"):
                is_chosen = st.button(example.title)
                show.quiet(example.about)
            if is_chosen:
                _open_example(example)
                go_to(then)


def _open_example(example: Example) -> None:
    space = workspace()
    for loaded in space.runs.values():
        if loaded.file.name == example.title:  # as after a double click
            space.active = loaded.key
            return
    with reading(example.title):
        file = File(example.title, example.table(), every_model=True, trained=example.trained)
        open_files(space, [file])


def layouts() -> None:
    """The layouts that can be read, and a template."""
    with st.expander("What should my file look like?"):
        st.markdown(_LAYOUTS)
        st.download_button(
            "Download a template",
            TEMPLATE,
            "predictions.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
