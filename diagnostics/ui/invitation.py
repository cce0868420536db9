"""The ways in for a visitor who has nothing loaded: a file, pasted lines, or an example."""

from collections.abc import Sequence

import pyarrow as pa
import streamlit as st

from diagnostics.inputs.examples import EXAMPLES, TEMPLATE, Example
from diagnostics.ui import choices, show
from diagnostics.ui.files import File
from diagnostics.ui.loading import drop_zone, go_to, reading, uploader
from diagnostics.ui.logs import LogFile
from diagnostics.ui.opening import open_files, open_log, open_log_uploads
from diagnostics.ui.uploads import keep
from diagnostics.ui.workspace import workspace

_LAYOUTS = """
| You have | Columns such as |
| --- | --- |
| a probability for each class | `label, p_cat, p_dog, p_bird` |
| one probability | `y_true, y_prob` |
| logits or log-probabilities | `label, logit_0, logit_1, logit_2` |
| a list in one cell | `label, probs` |
| soft labels or multilabel | `label_a, label_b, p_a, p_b` |
| the top label only | `true_label, pred_label, confidence` |
| a loss for each row | `id, loss` |
| a language model's tokens | `document, position, token, loss` |
| labels in a second file | drop both, together or one after the other |
| a scikit-learn model | drop it with its table of features and labels |
| a training log | `step, loss, val_loss`, or printed lines, JSON or TensorBoard |
| just a table | drop it, and have a stock model fitted |

Other columns ride along, and are searched for biased slices.
"""
_PASTED = "Pasted lines"
_LONGEST_PASTE = 20_000_000  # characters
_EXAMPLE_WIDTH = 290  # pixels: three fit side by side


def for_runs(*, trained: bool = True) -> None:
    """All that a visitor with no run needs. What is dropped counts as `trained`, or not."""
    drop_zone(trained=trained)
    examples()
    layouts()


def for_logs() -> None:
    """The ways to add a training log: a file, pasted lines, or an example."""
    label = "A training log: a table, JSON, printed lines, a TensorBoard file or a fitted model"
    uploader(label, open_log_uploads, then="overview")
    _paste_box()
    examples(shown=[example for example in EXAMPLES if example.n_classes])


def _paste_box() -> None:
    box = st.expander("Or paste what your training printed")
    with box.form("paste", clear_on_submit=True, border=False):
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
