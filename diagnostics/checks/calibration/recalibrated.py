"""A run's recalibrated rows, as tables that `read` takes back as the same run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnostics.checks.calibration.calibrators import Calibrator
from diagnostics.checks.calibration.out_of_fold import in_parts
from diagnostics.checks.calibration.saved_names import group_name, rivals_set_aside
from diagnostics.checks.row_tables import class_names, with_users_columns
from diagnostics.maths.arrays import Array
from diagnostics.runs.binary import positive_index
from diagnostics.runs.classes import numbered
from diagnostics.runs.from_arrays import DEFAULT_IGNORE_LABEL
from diagnostics.runs.predictions import Predictions
from diagnostics.runs.run import remembered
from diagnostics.tables.spelling import is_number

_STARTS_OF_FORMULAS = ("=", "+", "-", "@")


def recalibrated_tables(run: Predictions, calibrator: Calibrator) -> Iterator[pa.Table]:
    """The recalibrated predictions a part at a time, with their labels, weights and groups."""
    run = _with_ids_for_tokens(run)
    beside = _weights_and_groups(run)
    without_rivals = rivals_set_aside(run)
    for indices in in_parts(run, np.arange(len(run))):
        p = calibrator.apply(run.scores.take(indices))
        ours = {"row": run.rows[indices]}
        ours |= _label_columns(run, indices)
        ours |= _score_columns(run, indices, p)
        ours |= {name: values[indices] for name, values in beside.items()}
        yield with_users_columns(without_rivals, indices, ours)


def _with_ids_for_tokens(run: Predictions) -> Predictions:
    """A header does not keep the space of " the", so tokens are written as their ids."""
    if run.head.vocabulary is None and all(name == name.strip() for name in run.classes):
        return run
    head = replace(run.head, classes=numbered(len(run.classes)), vocabulary=None)
    return replace(run, head=head)


def _weights_and_groups(run: Predictions) -> dict[str, Array]:
    columns = {}
    if run.is_weighted:
        columns["sample_weight"] = run.weights
    name = group_name(run)
    if run.groups is not None and name is not None:
        columns[name] = run.groups
    return columns


def _label_columns(run: Predictions, indices: Array) -> dict[str, Array]:
    labels = run.labels[indices]
    if _has_one_label_column(run):
        return {"label": class_names(run, labels)}
    if labels.ndim == 1:
        labels = (labels[:, None] == np.arange(len(run.classes))).view(np.int8)
    return _column_for_each_class(run, "label_", labels)


@remembered
def _has_one_label_column(run: Predictions) -> bool:
    """Not if a cell would change a class: -100 is read as no label, and =a is saved as '=a."""
    if not run.head.has_loss:
        return True
    words = [name for name in run.classes if not is_number(name)]
    has_formulas = any(name.startswith(_STARTS_OF_FORMULAS) for name in words)
    has_formulas |= bool(words) and any(name.startswith("+") for name in run.classes)
    has_ignored = str(DEFAULT_IGNORE_LABEL) in run.classes
    return run.labels.ndim == 1 and not (has_formulas or has_ignored)


def _score_columns(run: Predictions, indices: Array, p: Array) -> dict[str, Array]:
    if run.top_class is not None:
        return {"predicted": class_names(run, run.top_class[indices]), "confidence": p[:, 0]}
    if run.head.one_column:
        p = np.hstack([1 - p, p])
    if _positive_must_stand_alone(run):
        positive = run.head.positive
        return {f"p_{run.classes[positive]}": p[:, positive]}
    return _column_for_each_class(run, "p_", p)


def _positive_must_stand_alone(run: Predictions) -> bool:
    """Beside a column for "yes", one for "no" is never read as the positive class."""
    if not (run.head.is_binary and _has_one_label_column(run)):
        return False
    order = _class_order(run)
    read_as_positive = order[positive_index([run.classes[index] for index in order], None)]
    return read_as_positive != run.head.positive


def _class_order(run: Predictions) -> list[int]:
    """The run's own, unless a first class would not be read as the positive one that it is."""
    head = run.head
    if head.is_binary and head.positive == 0 and positive_index(head.classes, None) != 0:
        return [1, 0]
    return list(range(len(head.classes)))


def _column_for_each_class(run: Predictions, prefix: str, values: Array) -> dict[str, Array]:
    all_start_with_signs = not any(name[:1].isalnum() for name in run.classes)
    if all_start_with_signs and not _has_one_label_column(run):
        prefix = prefix.rstrip("_")  # it would be read as one of those signs
    return {f"{prefix}{run.classes[index]}": values[:, index] for index in _class_order(run)}
