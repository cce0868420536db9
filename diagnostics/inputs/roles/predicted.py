"""Columns that hold the model's own label, which must not be taken for the truth."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from diagnostics.inputs.roles.survey import Columns
from diagnostics.maths.arrays import Array
from diagnostics.runs.details import THRESHOLD
from diagnostics.tables import names
from diagnostics.tables.sample import Sample

# With fewer rows than these, a true label may agree with the model throughout by chance.
LEAST_ROWS_TO_ECHO = 4
LEAST_ROWS_TO_SPLIT = 20  # at any threshold, and not just at 0.5


def predicted_columns(sample: Sample, labels: Sequence[str]) -> list[str]:
    """Columns that may hold the predicted label: those named so, then one merely called label."""
    named = [name for name in sample.columns if names.has_word(name, names.PREDICTED)]
    named += filter(_is_merely_label, sample.columns)
    return [name for name in named if name not in labels and _could_hold_classes(sample, name)]


def is_named_as_prediction(name: str, score: str, label: str) -> bool:
    """Whether no feature would be called this: `y_pred`, `label`, or `xgb_pred` by `xgb_conf`."""
    is_about_these = names.subject(name) <= names.subject(score) | names.subject(label)
    return is_about_these and names.has_word(name, names.PREDICTED | {"label", "labels"})


def _is_merely_label(name: str) -> bool:
    words = names.words(name)
    return bool(words) and words <= names.LABEL - {"y"}


def _could_hold_classes(sample: Sample, name: str) -> bool:
    return not (sample.has_fractions(name) or sample.is_list(name))


def echoes(sample: Sample, name: str, scores: Columns, p: Array) -> bool:
    """Whether the column is what the model predicted, so that every row would be right."""
    if sample.rows < LEAST_ROWS_TO_ECHO or sample.is_list(name):
        return False
    complete = np.flatnonzero(~np.isnan(p).any(axis=1))
    all_texts = sample.texts(name)
    texts = [all_texts[row] for row in complete]
    if p.shape[1] > 1:
        return one_to_one(texts, p[complete].argmax(axis=1).tolist())

    called_confidence = bool(names.shared_words(scores) & names.CONFIDENCE)
    could_be_of_top_label = len(set(texts)) > 2 or not (p < THRESHOLD).any()
    if called_confidence and could_be_of_top_label:  # then the values cannot tell
        return name in predicted_columns(sample, ())

    positive = p[complete, 0]
    in_order = [texts[row] for row in np.argsort(positive, kind="stable")]
    changes = sum(before != after for before, after in pairwise(in_order))
    if changes == 1 and len(texts) >= LEAST_ROWS_TO_SPLIT:
        return True
    return one_to_one(texts, (positive > THRESHOLD).tolist())


def one_to_one(left: Sequence[object], right: Sequence[object]) -> bool:
    """Whether each value of one column always stands beside the same value of the other."""
    combinations = len(set(zip(left, right, strict=True)))
    return combinations == len(set(left)) and combinations == len(set(right))
