"""Getting a run in: the drop zone, the examples, and the files named at launch."""

from pathlib import Path

import streamlit as st

from diagnostics.inputs.examples import EXAMPLES, TEMPLATE, Example
from diagnostics.ui import pending, show
from diagnostics.ui.files import File, Upload
from diagnostics.ui.launch import Launch
from diagnostics.ui.opening import open_files, open_uploads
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
| labels in a second file | drop both files at once |
| a scikit-learn model | run `diagnostics serve --trust-pickle`, and drop it with its table |

Other columns ride along, and are searched for biased slices.
"""


def open_launch_files() -> None:
    """Open the files that the command line named, once for each visitor."""
    if st.session_state.get("launched"):
        return
    launch = Launch.current()
    files = []
    for path in launch.files:
        name = Path(path).resolve().name
        files.append(File(name, path, launch.options, every_model=True))
    open_files(workspace(), files)
    st.session_state.launched = True


def invitation(*, trained: bool = True) -> None:
    """All that a visitor with no run needs. What is dropped counts as `trained`, or not."""
    drop_zone(trained=trained)
    pending.pending_file()
    show.heading("Or try an example", "Each is computed from scikit-learn's handwritten digits.")
    examples()
    layouts()


def drop_zone(*, trained: bool = True) -> None:
    """The uploader, with what there is to say about the last drop."""
    space = workspace()
    drops = st.session_state.setdefault("uploads", 0)
    with st.container(key="drop"):
        dropped = st.file_uploader(
            "Predictions (CSV, Excel, Parquet, JSON or NumPy), or a scikit-learn model with its "
            "table",
            accept_multiple_files=True,
            key=f"upload {drops}",
        )
    if dropped:
        st.session_state.uploads += 1  # a new key gives a fresh, empty uploader
        with st.spinner("Reading…"):
            open_uploads(space, [Upload(file) for file in dropped], trained=trained)
        st.rerun()
    if space.waiting_model:
        model = space.waiting_model.name
        show.problem(f"Now drop the table of features and labels for {model}.", "note")
    if space.notice:
        show.quiet(space.notice)


def examples() -> None:
    """A button for each example."""
    with st.container(horizontal=True):
        for example in EXAMPLES:
            if st.button(example.title, help=example.about):
                _open_example(example)


def _open_example(example: Example) -> None:
    with st.spinner("Computing…"):
        file = File(example.title, example.table(), trained=example.trained)
        workspace().open(file)
    st.rerun()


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
