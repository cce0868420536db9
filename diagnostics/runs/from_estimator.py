"""Probabilities from a scikit-learn classifier, with a plain message for each way that fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.progress import report
from diagnostics.text import listing


class Estimated(NamedTuple):
    """Probabilities of shape (rows, classes). `classes` is None for a multilabel model."""

    probabilities: Array
    classes: list[Any] | None


def fitted_probabilities(model: Any, features: Any) -> Estimated:
    """What a fitted classifier says of these rows. Features are picked by name if both have any."""
    require_usable(model)
    return _predict(model, _select_features(model, features))


def out_of_fold_probabilities(model: Any, features: Any, labels: Any, cv: Any) -> Estimated:
    """What copies of the model say of rows that they were not fitted on.

    `cv` is a number of folds, or anything that scikit-learn takes.
    """
    from sklearn.model_selection import cross_val_predict

    _require_classifier(model)
    labels = np.asarray(labels)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    try:
        classes = list(np.unique(labels)) if labels.ndim == 1 else None
        folds = _folds(cv, features, labels)
        fitter = _FoldFitter(model, classes, len(folds), count())
        return Estimated(cross_val_predict(fitter, features, labels, cv=folds), classes)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The model cannot be cross-validated on this table: {error}") from error


def require_usable(model: Any) -> None:
    """Refuse anything but a fitted classifier that gives probabilities."""
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    _require_classifier(model)
    if not isinstance(model, BaseEstimator):
        return
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(
            f"The {type(model).__name__} is not fitted. Call its fit method before you save or "
            "pass it, or pass cv=5 to from_estimator for out-of-fold predictions."
        ) from None


def _require_classifier(model: Any) -> None:
    from sklearn.base import BaseEstimator, is_regressor

    name = type(model).__name__
    if isinstance(model, BaseEstimator) and is_regressor(model):
        raise InputError(f"The {name} is a regressor. Cross entropy needs a classifier.")
    if not hasattr(model, "predict_proba"):
        raise InputError(
            f"The {name} gives no probabilities: it has no predict_proba. If it is a classifier, "
            "wrap it in CalibratedClassifierCV and fit that."
        )


def _select_features(model: Any, features: Any) -> Any:
    wanted = getattr(model, "feature_names_in_", None)
    if wanted is None or not hasattr(features, "columns"):
        return features
    missing = [name for name in wanted if name not in features.columns]
    if missing:
        raise InputError(
            f"The table lacks features that the model was fitted on: {listing(missing)}. "
            f"Add them, or rename its columns: {listing(features.columns)}."
        )
    return features[list(wanted)]


def _predict(model: Any, features: Any) -> Estimated:
    try:
        found = model.predict_proba(features)
    except (ValueError, TypeError, KeyError) as error:
        reason = next(iter(str(error).strip().splitlines()), repr(error))
        raise InputError(f"The model cannot predict from these features: {reason}") from error

    if isinstance(found, list):  # an array of (rows, classes) for each label
        columns = []
        for probabilities, classes in zip(found, model.classes_, strict=True):
            columns.append(probabilities[:, np.asarray(classes) == 1].sum(axis=1))
        return Estimated(np.stack(columns, axis=1), None)
    probabilities = np.asarray(found)
    if _is_multilabel(model):
        return Estimated(probabilities, None)
    return Estimated(probabilities, list(getattr(model, "classes_", range(probabilities.shape[1]))))


def _is_multilabel(model: Any) -> bool:
    """Each family of models shows that in its own way."""
    one_vs_rest = getattr(model, "multilabel_", False)
    chain = isinstance(getattr(model, "classes_", None), list)
    network = getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1
    return bool(one_vs_rest or chain or network)


def _folds(cv: Any, features: Any, labels: Array) -> list[tuple[Array, Array]]:
    from sklearn.model_selection import KFold, StratifiedKFold, check_cv

    if isinstance(cv, int):  # shuffled, because tables are often sorted
        splitter = StratifiedKFold if labels.ndim == 1 else KFold
        cv = splitter(cv, shuffle=True, random_state=0)
    return list(check_cv(cv, labels, classifier=True).split(features, labels))


@dataclass(eq=False)
class _FoldFitter:
    """The model for cross_val_predict, with probabilities of all classes as its `predict`.

    Asked for predict_proba, scikit-learn would renumber the labels. That breaks a model that
    names them, as class_weight={"fraud": 9} does.
    """

    model: Any
    classes: list[Any] | None
    folds: int
    fits_begun: Iterator[int]

    def __sklearn_clone__(self) -> "_FoldFitter":
        from sklearn.base import clone

        return _FoldFitter(clone(self.model), self.classes, self.folds, self.fits_begun)

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def fit(self, features: Any, labels: Array) -> Self:
        done = next(self.fits_begun)
        report(f"Fitting fold {done + 1} of {self.folds}", done / self.folds)
        self.model.fit(features, labels)
        return self

    def predict(self, features: Any) -> Array:
        found = _predict(self.model, features)
        if self.classes is None or found.classes is None:
            return found.probabilities
        # A fold may lack a rare class.
        probabilities = np.zeros((len(found.probabilities), len(self.classes)))
        probabilities[:, [self.classes.index(name) for name in found.classes]] = found.probabilities
        return probabilities
