"""Scores and labels that arrive as separate files, and which of them belong together."""

from diagnostics.checks.loss import LABELS_ARE_PREDICTIONS, check_loss
from diagnostics.errors import AmbiguousInputError
from diagnostics.tables import names
from diagnostics.ui.files import File
from diagnostics.ui.uploads import Upload
from diagnostics.ui.workspace import Workspace

_COLUMNS_BESIDE_LABELS = 2  # a solution may have a weight and a split; features are more
_COLUMNS_BESIDE_SCORES = 3  # a table of several models has an id, a label and perhaps a split


def lacks_scores(file: File) -> bool:
    """Whether it reads as a table in which nothing is plainly a model's output."""
    error = file.error
    if error is None or not file.columns or "model" in file.options:
        return False
    if isinstance(error, AmbiguousInputError) and error.option == "scores":
        are_named_so = any(names.has_word(choice, names.OUTPUT) for choice in error.choices)
        are_nearly_all = len(file.columns) - len(error.choices) <= _COLUMNS_BESIDE_SCORES
        return not (are_named_so or (are_nearly_all and len(error.choices) > 1))
    return error.mentions("fit")


def lacks_labels(file: File) -> bool:
    """Whether it has scores, and is waiting for their labels."""
    return file.error is not None and file.error.mentions("labels_file") and bool(file.columns)


def join_labels(space: Workspace, new: set[int]) -> None:
    """Give each file of scores its labels. One solution may serve several submissions."""
    with_no_scores = list(filter(lacks_scores, space.waiting.values()))
    used = []
    for scores in space.all_files:
        if scores in with_no_scores or not _may_take_labels(scores):
            continue
        for labels in [*with_no_scores, *_earlier_labels(space, scores, new)]:
            are_new = [scores.serial in new, labels.serial in new]
            came_together = all(are_new)
            joined = _joined(scores, labels, came_together) if any(are_new) else None
            if joined is None:
                continue
            space.put(joined)
            if came_together:
                space.close(scores)  # even if the join failed: its own labels were not meant
            if came_together or joined.error is None:
                used.append(labels)
            break
    for labels in used:
        space.close(labels)


def _may_take_labels(file: File) -> bool:
    if file.error is not None:
        return bool(file.columns) and not file.error.mentions("trust_pickle")
    return file.options.keys().isdisjoint({"labels_file", "model", "fit"})


def _earlier_labels(space: Workspace, scores: File, new: set[int]) -> list[File]:
    """The labels of other runs with the same ids, for a new file that has no true ones."""
    given = [file.options.get("labels_file") for file in reversed(list(space.files.values()))]
    uploads = dict.fromkeys(upload for upload in given if isinstance(upload, Upload))
    if not uploads or scores.serial not in new:
        return []
    if not (lacks_labels(scores) or _is_scored_against_itself(scores)):
        return []
    candidates = [File(upload.name, upload).read() for upload in uploads]
    return [labels for labels in candidates if _share_ids(scores, labels)]


def _is_scored_against_itself(file: File) -> bool:
    if file.error is not None:
        return False
    findings = check_loss(file.runs()[0], trained=False).findings
    return any(finding.kind is LABELS_ARE_PREDICTIONS for finding in findings)


def _joined(scores: File, labels: File, came_together: bool) -> File | None:
    """The two as one file, if they belong together. It may have an error to show."""
    is_a_solution = len(labels.columns) <= len(scores.columns) + _COLUMNS_BESIDE_LABELS
    share_ids = is_a_solution and _share_ids(scores, labels)
    if not (came_together or share_ids or lacks_labels(scores)):
        return None
    joined = scores.changed(labels_file=labels.given).read()
    # Why a plain pair does not join says more than why each file cannot be read alone.
    is_a_plain_pair = share_ids or (came_together and lacks_labels(scores))
    return joined if joined.error is None or is_a_plain_pair else None


def _share_ids(one: File, other: File) -> bool:
    return any(map(names.is_id, set(one.columns) & set(other.columns)))
