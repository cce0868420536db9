"""Scores from a fitted scikit-learn classifier, with a plain message for each way that fails."""

from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from diagnostics.errors import InputError
from diagnostics.maths.arrays import Array
from diagnostics.maths.scores import Kind
from diagnostics.text import listing

_MARGINS_NOTE = (
    "the model gives no probabilities, so its margins (decision_function) are read as logits: "
    "their scale is arbitrary, and the loss means little until they are calibrated"
)


class Estimated(NamedTuple):
    """Scores of shape (rows, classes). `classes` is None for a multilabel model."""

    scores: Array
    classes: list[Any] | None
    kind: Kind = "probabilities"

    @property
    def are_margins(self) -> bool:
        """Whether they come from `decision_function`."""
        return self.kind == "logits"

    @property
    def noun(self) -> str:
        """What the scores are."""
        return "margins" if self.are_margins else "probabilities"

    @property
    def notes(self) -> list[str]:
        """What a reader must know about such scores."""
        return [_MARGINS_NOTE] if self.are_margins else []


def fitted_scores(model: Any, features: Any) -> Estimated:
    """What a fitted classifier says of these rows. Features are picked by name if both have any."""
    require_usable(model)
    features = select_features(model, features)
    try:
        if hasattr(model, "predict_proba"):
            return _probabilities(model, features)
        return _margins(model, features)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        reason = first_line(error)
        raise InputError(f"The model cannot predict from these features: {reason}") from error


def first_line(error: Exception) -> str:
    """What a library's error says, without the pages of advice that may follow."""
    return next(iter(str(error).strip().splitlines()), repr(error))


def parts_of(model: Any) -> Iterator[Any]:
    """The model and every estimator inside it, however they are nested."""
    seen = set()
    waiting = [model]
    while waiting:
        part = waiting.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple):
            waiting += part
        elif isinstance(part, dict):
            waiting += part.values()
        elif _is_estimator(part):
            yield part
            waiting += vars(part).values()


def _is_estimator(part: Any) -> bool:
    is_instance = hasattr(part, "__dict__") and not isinstance(part, type)
    return is_instance and any(hasattr(part, name) for name in ("fit", "predict_proba"))


def is_a(model: Any, *names: str) -> bool:
    """Whether its class or a parent has one of these names. No library is imported to tell."""
    return any(kind.__name__ in names for kind in type(model).__mro__)


def is_fitted(model: Any) -> bool:
    """A model that is not built on scikit-learn's base class is taken to be."""
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if isinstance(model, BaseEstimator):
            check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def require_usable(model: Any) -> None:
    """Refuse anything but a fitted classifier that gives probabilities or margins."""
    require_classifier(model)
    if not is_fitted(model):
        raise InputError(
            f"The {type(model).__name__} is not fitted. Call its fit method first, pass cv=5 for "
            "out-of-fold predictions, or see where it starts with check_model."
        )


def require_classifier(model: Any) -> None:
    """Refuse anything but a classifier, fitted or not, that gives probabilities or margins."""
    from sklearn.base import BaseEstimator, is_regressor

    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Pass a model: {model.__name__}().")
    name = type(model).__name__
    if isinstance(model, BaseEstimator) and is_regressor(model):
        raise InputError(f"The {name} is a regressor. Cross entropy needs a classifier.")
    if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise InputError(
            f"The {name} gives no scores: it has no predict_proba and no decision_function. Pass "
            "a classifier that has one, or the model's predictions."
        )


def select_features(model: Any, features: Any) -> Any:
    """Those that the model was fitted on, in that order, if both have names."""
    wanted = getattr(model, "feature_names_in_", None)
    if wanted is None or not hasattr(features, "columns"):
        return features
    require_features(wanted, features.columns)
    return features[list(wanted)]


def require_features(wanted: Iterable[str], columns: Collection[str]) -> None:
    """Refuse columns among which some of a model's features are missing."""
    missing = [name for name in wanted if name not in columns]
    if missing:
        raise InputError(
            f"The table lacks features that the model was fitted on: {listing(missing)}. "
            f"Add them, or rename its columns: {listing(columns)}."
        )


def _probabilities(model: Any, features: Any) -> Estimated:
    found = model.predict_proba(features)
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


def _margins(model: Any, features: Any) -> Estimated:
    from sklearn.utils import _safe_indexing

    if not hasattr(model, "classes_"):
        raise InputError(f"The {type(model).__name__} has no classes. Pass a classifier.")
    margins = np.asarray(_one_against_the_rest(model).decision_function(features))
    first_prediction = np.asarray(model.predict(_safe_indexing(features, [0])))
    if first_prediction.size > 1:
        return Estimated(margins, None, "logits")
    if margins.ndim == 1:  # of the second class, against the first
        margins = np.column_stack([np.zeros_like(margins), margins])
    return Estimated(margins, list(model.classes_), "logits")


def _one_against_the_rest(model: Any) -> Any:
    """The model, or a copy that gives a margin for each class and not for each pair of classes.

    The shape cannot tell: three classes make three pairs.
    """
    if not _scorers_of_pairs(model):
        return model
    model = deepcopy(model)
    for part in _scorers_of_pairs(model):
        part.decision_function_shape = "ovr"
    return model


def _scorers_of_pairs(model: Any) -> list[Any]:
    for part in parts_of(model):
        if hasattr(part, "final_estimator_"):  # to a stack, its members' margins are features
            return _scorers_of_pairs(part.final_estimator_)
    return [part for part in parts_of(model) if vars(part).get("decision_function_shape") == "ovo"]
