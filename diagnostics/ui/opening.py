"""Files that arrive together: which belong to each other, and which become runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product

from diagnostics.ui.fields import on_screen
from diagnostics.ui.files import File, Upload
from diagnostics.ui.workspace import Workspace

_MODEL_ENDINGS = (".skops", ".pkl", ".pickle", ".joblib", ".sav")


def open_uploads(space: Workspace, uploads: Sequence[Upload], *, trained: bool = True) -> None:
    """Open what was dropped. A saved model is applied to each table, or waits for one."""
    models = [upload for upload in uploads if _is_model(upload)]
    tables = [
        File(upload.name, upload, trained=trained) for upload in uploads if not _is_model(upload)
    ]
    if not tables and space.pending and _may_hold_features(space.pending):
        tables = [space.pending]
    if not tables:
        space.waiting_model = models[0]
        return

    if not models and space.waiting_model:
        models = [space.waiting_model]
    space.waiting_model = None
    if models:
        tables = [_scored_by(model, table) for model, table in product(models, tables)]
    open_files(space, tables)


def _is_model(upload: Upload) -> bool:
    return upload.name.lower().endswith(_MODEL_ENDINGS)


def _may_hold_features(file: File) -> bool:
    return bool(file.columns) and "model" not in file.options


def _scored_by(model: Upload, table: File) -> File:
    name = f"{model.name} on {table.name}"
    return replace(table, name=name, options=table.options | {"model": model})


def open_files(space: Workspace, files: Sequence[File]) -> None:
    """Open each file. Of those that fail, the last is pending, and a notice names the others."""
    taken: list[str] = []
    for file in files:
        # Before reading, so that verdicts call a run what the controls call it.
        file.name = space.free_name(file.name, taken)
        taken.append(file.name)
        file.read()

    if len(files) == 2 and all(file.error for file in files):
        joined = _as_scores_and_labels(files)
        if joined is not None:
            files = [joined]

    loaded = [file for file in files if file.error is None]
    failed = [file for file in files if file.error is not None]
    for file in loaded + failed:  # in this order, as a success clears the pending file
        space.open(file)
    if len(failed) > 1:
        errors = [on_screen(file.error) for file in failed[:-1] if file.error]
        space.notice = " ".join([space.notice, "Not loaded:", *errors])


def _as_scores_and_labels(files: Sequence[File]) -> File | None:
    """Two files that are of no use apart may be scores and their labels."""
    failed_join = None
    for scores, labels in permutations(files):
        joined = replace(scores, options=scores.options | {"labels_file": labels.given})
        joined.read()
        if joined.runs:
            return joined
        if _lacks_labels(scores) and not _lacks_labels(labels):
            failed_join = joined  # why the join failed says more than why each file did
    return failed_join


def _lacks_labels(file: File) -> bool:
    return file.error is not None and file.error.mentions("labels_file")
