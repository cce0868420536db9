"""Probabilities from a scikit-learn classifier, with a plain message for each way that fails."""

from typing import Any

import numpy as np

from diagnostics.errors import InputError, listing
from diagnostics.maths.arrays import Array
from diagnostics.progress import report


def estimator_probabilities(
    model: Any, features: Any, labels: Any, cv: Any = None
) -> tuple[Array, list[Any] | None]:
    """The probabilities and their classes, which are None for a multilabel model."""
    if cv is not None:
        _require_classifier(model)
        return _out_of_fold(model, features, np.asarray(labels), cv)
    require_usable(model)
    return _predict(model, select_features(model, features))


def require_usable(model: Any) -> None:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    _require_classifier(model)
    try:
        if isinstance(model, BaseEstimator):
            check_is_fitted(model)
    except NotFittedError:
        raise InputError(
            f"The {type(model).__name__} is not fitted. Call its fit method before you save or "
            "pass it, or pass cv=5 for out-of-fold predictions."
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


def select_features(model: Any, features: Any) -> Any:
    wanted = getattr(model, "feature_names_in_", None)
    if wanted is None or not hasattr(features, "columns"):
        return features
    if missing := [name for name in wanted if name not in features.columns]:
        raise InputError(
            f"The table lacks features that the model was fitted on: {listing(missing)}. "
            f"Add them, or rename its columns: {listing(features.columns)}."
        )
    return features[list(wanted)]


def _predict(model: Any, features: Any) -> tuple[Array, list[Any] | None]:
    try:
        found = model.predict_proba(features)
    except (ValueError, TypeError, KeyError) as error:
        reason = str(error).strip().splitlines()[0] if str(error).strip() else repr(error)
        raise InputError(f"The model cannot predict from these features: {reason}") from error
    if isinstance(found, list):  # one (N, classes) array for each label
        pairs = zip(found, model.classes_, strict=True)
        return np.stack(
            [p[:, np.asarray(seen) == 1].sum(axis=1) for p, seen in pairs], axis=1
        ), None
    multilabel = (
        getattr(model, "multilabel_", False)
        or isinstance(getattr(model, "classes_", None), list)
        or (getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1)
    )
    classes = getattr(model, "classes_", range(np.shape(found)[1]))
    return np.asarray(found), None if multilabel else list(classes)


def _out_of_fold(
    model: Any, features: Any, labels: Array, cv: Any
) -> tuple[Array, list[Any] | None]:
    from sklearn.base import clone
    from sklearn.model_selection import KFold, StratifiedKFold, check_cv
    from sklearn.utils import _safe_indexing as take_rows

    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    try:
        classes = list(np.unique(labels)) if labels.ndim == 1 else None
        if isinstance(cv, int):  # shuffled, because tables are often sorted
            cv = (StratifiedKFold if classes else KFold)(cv, shuffle=True, random_state=0)
        folds = list(check_cv(cv, labels, classifier=True).split(features, labels))
        if sorted(np.concatenate([test for _, test in folds])) != list(range(len(labels))):
            raise InputError("The folds must put each row in exactly one test set.")
        probabilities = np.zeros((len(labels), len(classes) if classes else labels.shape[1]))
        for done, (train, test) in enumerate(folds):
            report(f"Fitting fold {done + 1} of {len(folds)}", done / len(folds))
            fitted = clone(model).fit(take_rows(features, train), labels[train])
            found, seen = _predict(fitted, take_rows(features, test))
            columns = (
                [classes.index(c) for c in seen] if classes and seen else range(found.shape[1])
            )
            probabilities[np.ix_(test, columns)] = found
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The model cannot be cross-validated on this table: {error}") from error
    return probabilities, classes
