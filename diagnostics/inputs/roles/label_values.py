"""Whether a column's values could be the labels for some scores."""

from collections.abc import Sequence

import numpy as np

from diagnostics.inputs.roles.evidence import agree
from diagnostics.inputs.roles.predicted import predicted_columns
from diagnostics.inputs.roles.survey import Columns
from diagnostics.runs.classes import distinct_classes, mostly_among
from diagnostics.tables import names
from diagnostics.tables.headers import class_namings, likely_namings
from diagnostics.tables.names import TruthRank
from diagnostics.tables.sample import Sample
from diagnostics.tables.spelling import as_index, truth_value


def could_be_labels(sample: Sample, name: str, scores: Columns, width: int) -> bool:
    """Whether the column's values could be the labels for these scores."""
    is_named = names.truth_rank(name) > TruthRank.NONE
    if sample.is_list(name):
        has_a_value_each = sample.matrix([name]).shape[1] == width
        return has_a_value_each and (is_named or sample.are_flags([name]))
    if sample.has_fractions(name) and width <= 2:
        shares = sample.matrix([name])
        return is_named and bool(np.nanmin(shares) >= 0 and np.nanmax(shares) <= 1)

    classes = distinct_classes(sample.labels(name))
    least_classes = 1 if is_named else min(2, sample.rows)
    if len(classes) < least_classes:
        return False
    if width == 1:
        return len(classes) <= 2 or _has_predictions(sample, name, classes)
    return names_classes(classes, scores) or _fits_by_position(classes, scores, width, is_named)


def names_classes(labels: Sequence[str], scores: Columns) -> bool:
    """Whether most of these labels are class names in the score columns' headers."""
    if 2 * len(scores) <= len(labels):  # too few columns for most of them
        return False
    return any(mostly_among(labels, naming) for naming in likely_namings(scores))


def spells_classes(sample: Sample, name: str, scores: Columns) -> bool:
    """Whether its labels are the scores' classes, in words. Features have numbers and yes too."""
    labels = sample.labels(name)
    are_words = all(as_index(label) is None and truth_value(label) is None for label in labels)
    return are_words and names_classes(labels, scores)


def _has_predictions(sample: Sample, name: str, classes: Sequence[str]) -> bool:
    """Whether a column predicts these labels, so that one score can be the confidence in it."""
    is_exact = names.truth_rank(name) >= TruthRank.EXACT
    for predicted in predicted_columns(sample, [name]):
        said = sample.labels(predicted)
        if not mostly_among(classes, said):
            continue
        if is_exact or mostly_among(said, classes) or agree(sample, name, predicted):
            return True
    return False


def _fits_by_position(classes: Sequence[str], scores: Columns, width: int, is_named: bool) -> bool:
    if len(classes) > width:
        return False
    if all(as_index(name) in range(width + 1) for name in classes):
        return True
    if width == 2 and all(truth_value(name) is not None for name in classes):
        return True
    scores_name_no_class = not class_namings(scores)
    return scores_name_no_class and (is_named or len(classes) == width)
