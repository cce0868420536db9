"""The rows that a model is started on, and what its preprocessing makes of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.runs.fresh.unwrapping import SEED, copy_of_step

_MOST_ROWS = 20_000  # enough for a first loss to 1%, and for a prior of one in a thousand
_MOST_SCORES = 2**22  # with many classes, this allows fewer rows
_LEAST_ROWS = 1_000


class Prepared(NamedTuple):
    """`features` are what the classifier gets of each row. A resampler has it train on others."""

    features: Any
    training_features: Any
    training_labels: Array
    training_weights: Array | None
    names: list[str]  # of the features, or empty if they have none


def rows_to_start_on(labels: Array, labelled: Array) -> Array:
    """The labelled positions or, of many, a sample that keeps each class and its share."""
    positions = np.flatnonzero(labelled)
    if labels.ndim == 1:
        strata = pd.factorize(labels[positions])[0]
        width = int(strata.max()) + 1
    else:
        strata = labels[positions].sum(axis=1)
        width = labels.shape[1]
    wanted = int(np.clip(_MOST_SCORES // width, _LEAST_ROWS, _MOST_ROWS))
    if len(positions) <= wanted:
        return positions
    shuffled = np.random.default_rng(SEED).permutation(len(positions))
    by_class = shuffled[np.argsort(strata[shuffled], kind="stable")]
    evenly_spaced = by_class[np.linspace(0, len(by_class) - 1, wanted).astype(int)]
    classes, first_of_each = np.unique(strata, return_index=True)
    of_missed_classes = first_of_each[~np.isin(classes, strata[evenly_spaced])]
    return np.asarray(positions[np.union1d(evenly_spaced, of_missed_classes)])


def prepare(steps: Sequence[Any], features: Any, labels: Array, weights: Array | None) -> Prepared:
    """Fit a copy of each step in turn, as a pipeline does."""
    rows = Prepared(features, features, labels, weights, _columns_of(features))
    for step in map(copy_of_step, steps):
        if hasattr(step, "fit_resample"):  # of imbalanced-learn
            resampled, labels = step.fit_resample(rows.training_features, labels)
            rows = Prepared(rows.features, resampled, labels, None, rows.names)
            continue
        is_resampled = rows.features is not rows.training_features
        trained_on = _fit_transform(step, rows.training_features, labels)
        features = step.transform(rows.features) if is_resampled else trained_on
        names = _columns_of(features) or _names_after(step, rows.names)
        rows = rows._replace(features=features, training_features=trained_on, names=names)
    return rows


def _columns_of(features: Any) -> list[str]:
    return [str(name) for name in getattr(features, "columns", ())]


def _names_after(step: Any, names: list[str]) -> list[str]:
    if not names:
        return []
    try:
        return [str(name) for name in step.get_feature_names_out(names)]
    except (AttributeError, TypeError, ValueError):  # a step need not name its outputs
        return []


def _fit_transform(step: Any, features: Any, labels: Array) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(features, labels)
    return step.fit(features, labels).transform(features)
