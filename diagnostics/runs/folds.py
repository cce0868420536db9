"""Out-of-fold scores: what copies of a model say of rows that they were not fitted on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diagnostics.errors import InputError, Option
from diagnostics.maths.arrays import Array
from diagnostics.progress import report
from diagnostics.runs.estimators import Estimated, fitted_scores, require_classifier
from diagnostics.text import counted


@dataclass(frozen=True)
class Training:
    """The rows to fit on and to score. Each field has an entry a row."""

    features: Any
    labels: Array
    labelled: Array  # a mask: the other rows are never fitted on
    weights: Array | None = None
    groups: Array | None = None  # as whole numbers


class OutOfFold(NamedTuple):
    """Scores for all rows, which are NaN outside the mask `held_out`, and how they came about."""

    estimated: Estimated
    held_out: Array
    notes: list[str]


def out_of_fold(model: Any, training: Training, cv: Any) -> OutOfFold:
    """Each row's scores from the first split that holds it out.

    A row scored again would be no new evidence, and the mean of its scores would be an ensemble's.
    `cv` is a number of folds, or anything that scikit-learn takes.
    """
    require_classifier(model)
    try:
        with warnings.catch_warnings():
            # A splitter that ignores the groups gets a note, which says what that does.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return _cross_validate(model, training, cv)
    except InputError:
        raise
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"The model cannot be cross-validated on this table: {error}") from error


def _cross_validate(model: Any, training: Training, cv: Any) -> OutOfFold:
    times_held_out = np.zeros(len(training.labels), int)
    divides_groups = False
    folds = []
    for train, test in _splits(cv, training):
        new = test[times_held_out[test] == 0]
        times_held_out[test] += 1
        if training.groups is not None:
            divides_groups |= bool(np.isin(training.groups[test], training.groups[train]).any())
        if len(new):
            folds.append(_Fold(new, _fit_and_score(model, training, train, new)))
    if not folds:
        raise InputError("The splits of cv hold out no row. Pass a splitter, or a fresh list.")

    notes = _notes_on_rows(times_held_out)
    if divides_groups:
        notes.append("cv puts rows of one group on both sides of a split, which flatters the model")
    if training.weights is not None:
        notes.append(_note_on_weights(model))
    return OutOfFold(_joined(folds, training), times_held_out > 0, notes)


class _Fold(NamedTuple):
    rows: Array
    estimated: Estimated


def _splits(cv: Any, training: Training) -> Iterator[tuple[Array, Array]]:
    """The positions to fit on and to hold out, one split at a time."""
    strata = training.labels
    if strata.ndim == 1:
        strata = pd.factorize(strata)[0]  # a splitter refuses gaps
    splitter = _splitter(cv, training)
    arguments = (training.features, strata, training.groups)
    count = splitter.get_n_splits(*arguments)
    positions = np.arange(len(strata))
    for done, (given_train, given_test) in enumerate(splitter.split(*arguments)):
        report(f"Fitting fold {done + 1} of {count}", done / count)
        train = positions[given_train]
        test = np.unique(positions[given_test])
        if np.isin(test, train).any():
            raise InputError(f"Split {done + 1} of cv fits on rows that it holds out. Part them.")
        yield train[training.labelled[train]], test


def _splitter(cv: Any, training: Training) -> Any:
    from sklearn import model_selection

    if not isinstance(cv, Integral):
        return model_selection.check_cv(cv)
    _require_enough_groups(training.groups, int(cv))
    has_one_class_a_row = training.labels.ndim == 1
    if training.groups is None:
        kind = model_selection.StratifiedKFold if has_one_class_a_row else model_selection.KFold
    elif has_one_class_a_row:
        kind = model_selection.StratifiedGroupKFold
    else:
        kind = model_selection.GroupKFold
    return kind(cv, shuffle=True, random_state=0)  # shuffled, because tables are often sorted


def _require_enough_groups(groups: Array | None, folds: int) -> None:
    if groups is None:
        return
    count = len(np.unique(groups))
    if count < folds:
        raise InputError(
            f"The rows come in {counted(count, 'group')}, too few to fill {folds} folds. Choose "
            "smaller groups with ",
            Option("group"),
            ", or let the folds part them with ",
            Option("group", "none"),
            ".",
        )


def _fit_and_score(model: Any, training: Training, train: Array, test: Array) -> Estimated:
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    keywords = {}
    if training.weights is not None and (keyword := _weight_keyword(model)):
        keywords[keyword] = training.weights[train]
    copy = clone(model)
    copy.fit(_safe_indexing(training.features, train), training.labels[train], **keywords)
    return fitted_scores(copy, _safe_indexing(training.features, test))


def _weight_keyword(model: Any) -> str | None:
    """The keyword by which `fit` hands weights to the classifier, if that takes any."""
    from sklearn import get_config
    from sklearn.utils.validation import has_fit_parameter

    if get_config()["enable_metadata_routing"] or has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if hasattr(model, "steps"):
        name, last = model.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if hasattr(model, "refit"):  # a search passes its keywords on
        return _weight_keyword(model.estimator)
    return None


def _note_on_weights(model: Any) -> str:
    if _weight_keyword(model):
        return "fitted with the weights"
    return "scored with the weights but fitted without: the model's fit names no sample_weight"


def _notes_on_rows(times_held_out: Array) -> list[str]:
    notes = []
    if never := int(np.count_nonzero(times_held_out == 0)):
        notes.append(f"without {counted(never, 'row')} that no split holds out")
    if repeated := int(np.count_nonzero(times_held_out > 1)):
        notes.append(f"{counted(repeated, 'row')} held out more than once, scored the first time")
    return notes


def _joined(folds: list[_Fold], training: Training) -> Estimated:
    """The folds' scores in one array. A class that a fold never saw has no chance in it."""
    first = folds[0].estimated
    classes = None
    if training.labels.ndim == 1:
        classes = list(np.unique(training.labels[training.labelled]))
    width = len(classes) if classes else first.scores.shape[1]
    scores = np.full((len(training.labels), width), np.nan)
    for rows, estimated in folds:
        if estimated.kind != first.kind:
            raise InputError("Some folds give probabilities, and others margins. Search one kind.")
        if classes is None:
            scores[rows] = estimated.scores
        else:
            columns = pd.Index(classes).get_indexer(pd.Index(estimated.classes or ()))
            scores[rows] = -np.inf if first.kind == "logits" else 0
            scores[np.ix_(rows, columns)] = estimated.scores
    return Estimated(scores, classes, first.kind)
