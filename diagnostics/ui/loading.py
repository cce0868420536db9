"""Getting a run or a log in: the drop zone, the examples, and the files named at launch."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import pyarrow as pa
import streamlit as st
from streamlit.runtime.scriptrunner import StopException
from streamlit.runtime.uploaded_file_manager import UploadedFile

from diagnostics.errors import InputError
from diagnostics.inputs.examples import EXAMPLES, TEMPLATE, Example
from diagnostics.progress import listening
from diagnostics.ui import choices, show
from diagnostics.ui.files import File
from diagnostics.ui.launch import Launch
from diagnostics.ui.logs import LogFile
from diagnostics.ui.opening import open_files, open_log, open_log_uploads, open_uploads
from diagnostics.ui.uploads import Upload, keep, store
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
| a training log | `step, loss, val_loss`, or printed lines, JSON or TensorBoard |
| just a table | drop it, and have a stock model fitted |

Other columns ride along, and are searched for biased slices.
"""
_PASTED = "Pasted lines"
_LONGEST_PASTE = 20_000_000  # characters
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


def invitation(*, trained: bool = True) -> None:
    """All that a visitor with no run needs. What is dropped counts as `trained`, or not."""
    drop_zone(trained=trained)
    examples()
    layouts()


def drop_zone(*, trained: bool = True, then: str | None = None) -> None:
    """The uploader. What opens is shown here or on the page `then`, and a problem under Runs."""
    label = (
        "Predictions (CSV, Excel, Parquet, JSON or NumPy), a training log, or a scikit-learn model "
        "with its table"
    )
    _uploader(label, partial(open_uploads, trained=trained), then)


def _uploader(
    label: str, open_them: Callable[[Workspace, list[Upload]], None], then: str | None
) -> None:
    drops = st.session_state.setdefault("uploads", 0)
    with st.container(key="drop"):
        dropped = st.file_uploader(label, accept_multiple_files=True, key=f"upload {drops}")
    if not dropped:
        return
    st.session_state.uploads += 1  # a new key gives a fresh, empty uploader
    space = workspace()
    before = _held(space)
    with reading(", ".join(file.name for file in dropped)):
        open_them(space, _stored(space, dropped))
    go_to(_page_for_new(space, before, then))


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


def log_invitation() -> None:
    """The ways to add a training log: a file, pasted lines, or an example."""
    label = "A training log: a table, JSON, printed lines, a TensorBoard file or a fitted model"
    _uploader(label, open_log_uploads, then="overview")
    with st.expander("Or paste what your training printed"), st.form("paste", True, border=False):
        pasted = st.text_area(
            "Printed lines",
            placeholder="step 100: train loss 2.21, val loss 2.25",
            max_chars=_LONGEST_PASTE,
            height=160,
            label_visibility="collapsed",
        )
        is_sent = st.form_submit_button("Read these lines")
    if is_sent and pasted.strip():
        space = workspace()
        with reading(_PASTED):
            upload = keep("pasted.txt", pasted.encode(errors="replace"), space.uploads)
            open_log(space, LogFile(_PASTED, upload))
        go_to("training")
    examples(shown=[example for example in EXAMPLES if example.n_classes])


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


def examples(then: str | None = None, shown: Sequence[Example] = EXAMPLES) -> None:
    """A card for each example, with what it shows."""
    show.heading("Or try an example")
    with st.container(horizontal=True):
        for example in shown:
            with st.container(border=True, width=_EXAMPLE_WIDTH, height="stretch", gap="xsmall"):
                is_chosen = st.button(example.title)
                show.quiet(example.about)
            if is_chosen and example.n_classes:
                _open_example_log(example)
                go_to("training")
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


def _open_example_log(example: Example) -> None:
    space = workspace()
    for loaded in space.curves.values():
        if loaded.log.name == example.title:
            space.active_curve = loaded.key
            return
    with reading(example.title):
        table = pa.Table.from_pandas(example.table())  # whose gaps are not NaN
        log = open_log(space, LogFile(example.title, table))
    choices.keep(f"classes {log.serial}", example.n_classes)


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
