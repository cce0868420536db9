"""A table's labels and weights, as a model is fitted on them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from diagnostics.errors import InputError, RowError
from diagnostics.maths.arrays import Array
from diagnostics.runs import meaning
from diagnostics.runs.choices import Choices, ScoreColumns
from diagnostics.runs.classes import distinct_classes
from diagnostics.runs.head import Head
from diagnostics.runs.labels import LABELLED, Encoded, LabelEncoder
from diagnostics.runs.scoring import checked_weights
from diagnostics.tables import cells, lists
from diagnostics.tables.numbers import numbers
from diagnostics.tables.spelling import real_labels, with_class_none

_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


class Truth(NamedTuple):
    """The columns of labels and of weights, and the label that marks a row to leave out."""

    labels: Sequence[str]
    weight: str | None
    ignore_label: str | None


def classes_in(table: pa.Table, truth: Truth) -> list[str]:
    """The classes that the one label column holds."""
    values = cells.factorize(table[truth.labels[0]]).values
    real = real_labels(values, truth.ignore_label)
    kept = [value for value in values if value != truth.ignore_label]
    return distinct_classes(with_class_none(real, kept))


def class_indices(table: pa.Table, truth: Truth, classes: Sequence[str]) -> Encoded:
    """The place of each row's label among these classes."""
    column = truth.labels[0]
    distinct = cells.factorize(table[column])
    scores = ScoreColumns("probabilities", len(classes))
    choices = Choices(classes, ignore_label=truth.ignore_label)
    encoder = meaning.of_label_column(column, distinct.values, scores, choices).encoder
    return encoder.from_classes(distinct, column)


def labels_for(model: Any, table: pa.Table, truth: Truth) -> tuple[Array, Array]:
    """The labels in the model's own types, as its class weights name them, and a mask of them."""
    if len(truth.labels) > 1:
        head = Head("multilabel", "logits", truth.labels)
        flags = lists.matrix(table, truth.labels, head.width)
        labels, status = LabelEncoder(head, "matrix", truth.ignore_label).from_numbers(flags)
        return labels, status == LABELLED
    classes = getattr(model, "classes_", None)
    if not isinstance(classes, np.ndarray):
        classes = _typed(classes_in(table, truth))
    if len(classes) < 2:
        raise InputError("The labels hold fewer than two classes. Check them.")
    indices, status = class_indices(table, truth, [str(name) for name in classes])
    return classes[np.maximum(indices, 0)], status == LABELLED


def _typed(classes: Sequence[str]) -> Array:
    if all(map(_WHOLE_NUMBER.fullmatch, classes)):
        return np.array(classes).astype(np.int64)
    if {name.lower() for name in classes} == {"false", "true"}:
        return np.array([False, True])
    return np.array(classes)


def relative_weights(table: pa.Table, column: str | None, labelled: Array) -> Array | None:
    """With a mean of 1, or else their unit would set how strongly the model is regularised.

    A row without a label gets 0.
    """
    if column is None:
        return None
    try:
        weights = checked_weights(numbers(table[column], column), np.flatnonzero(labelled))
    except RowError as error:
        error.column = column
        raise
    if not weights.any():
        raise InputError("Every row has a weight of 0. Check the weights.")
    of_every_row = np.zeros(len(labelled))
    of_every_row[labelled] = weights / weights.mean()
    return of_every_row
