"""Getting a run in: the drop zone, the examples, and the files named at launch."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import streamlit as st

from diagnostics.inputs.examples import EXAMPLES, TEMPLATE
from diagnostics.ui import reading, show
from diagnostics.ui.launch import Launch
from diagnostics.ui.workspace import File, Upload, Workspace, workspace

_MODEL_ENDINGS = (".skops", ".pkl", ".pickle", ".joblib", ".sav")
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

Other columns ride along, and are searched for weak slices.
"""


def open_launch_files() -> None:
    if st.session_state.get("launched"):
        return
    launch, space = Launch.current(), workspace()
    files = [
        File(Path(path).resolve().name, path, launch.options, every_model=True)
        for path in launch.files
    ]
    _open_all(space, files)
    st.session_state.launched = True


def invitation() -> None:
    """All that a visitor with no run needs."""
    drop_zone()
    reading.pending_file()
    show.heading("Or try an example", "Each is computed from scikit-learn's handwritten digits.")
    examples()
    layouts()


def drop_zone() -> None:
    space, turn = workspace(), st.session_state.setdefault("uploads", 0)
    with st.container(key="drop"):
        dropped = st.file_uploader(
            "Predictions (CSV, Excel, Parquet, JSON or NumPy), or a scikit-learn model with its "
            "table",
            accept_multiple_files=True,
            key=f"upload {turn}",
        )
    if dropped:
        st.session_state.uploads += 1  # a fresh, empty uploader
        with st.spinner("Reading…"):
            _take(space, [Upload(file) for file in dropped])
        st.rerun()
    if space.waiting_model:
        show.problem(
            f"Now drop the table of features and labels for {space.waiting_model.name}.", "note"
        )
    if space.notice:
        show.quiet(space.notice)


def _take(space: Workspace, uploads: Sequence[Upload]) -> None:
    models = [upload for upload in uploads if upload.name.lower().endswith(_MODEL_ENDINGS)]
    tables = [File(upload.name, upload) for upload in uploads if upload not in models]
    if (
        models
        and not tables
        and space.pending
        and space.pending.columns
        and "model" not in space.pending.options
    ):
        tables = [space.pending]
    models = models or ([space.waiting_model] if space.waiting_model else [])
    space.waiting_model = None if tables else models[0]
    if models:
        tables = [
            File(f"{m.name} on {t.name}", t.given, t.options | {"model": m})
            for m in models
            for t in tables
        ]
    _open_all(space, tables)


def _open_all(space: Workspace, files: list[File]) -> None:
    for place, file in enumerate(files):
        # Before reading, so that verdicts call a run what the controls call it.
        file.name = space.free_name(file.name, [earlier.name for earlier in files[:place]])
        file.read()
    if len(files) == 2 and all(file.error for file in files):
        files = _as_scores_and_labels(files) or files
    for file in sorted(files, key=lambda file: file.error is not None):
        space.open(file)
    if failed := [str(file.error) for file in files if file.error][:-1]:
        space.notice = " ".join([space.notice, "Not loaded:", *failed])


def _as_scores_and_labels(files: list[File]) -> list[File]:
    """Two files that are of no use apart may be scores and their labels."""
    failed = []
    for scores, labels in permutations(files):
        both = File(scores.name, scores.given, scores.options | {"labels_file": labels.given})
        both.read()
        if both.runs:
            return [both]
        if (
            scores.error
            and labels.error
            and scores.error.mentions("labels_file")
            and not labels.error.mentions("labels_file")
        ):
            failed = [both]  # why the join failed says more than why each file did
    return failed


def examples() -> None:
    with st.container(horizontal=True):
        for example in EXAMPLES:
            if st.button(example.title, help=example.about):
                with st.spinner("Computing…"):
                    workspace().open(File(example.title, example.table(), trained=example.trained))
                st.rerun()


def layouts() -> None:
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
