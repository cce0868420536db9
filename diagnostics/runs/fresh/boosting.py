"""The first scores of boosted trees.

They depend on the library, its version and many settings. So the library is asked: it fits one
round, with a step too small to move the scores.
"""

from typing import Any

import numpy as np

from diagnostics.maths.arrays import Array
from diagnostics.runs.fresh.preparing import Prepared
from diagnostics.runs.fresh.unwrapping import fresh_copy

# Each library takes those that it knows. Early stopping would hold rows out, or ask for more.
_ONE_STILL_ROUND = {
    "learning_rate": 1e-12,
    "n_estimators": 1,
    "max_iter": 1,
    "early_stopping": False,
    "early_stopping_rounds": None,
    "n_iter_no_change": None,
    "callbacks": None,
    "verbose": 0,
}
_OF_LIGHTGBM = {"num_iterations": 1, "early_stopping_round": 0, "verbosity": -1}  # beat aliases
# The settings that move a start, each with the value that leaves it at the class frequencies.
_MOVE_THE_START = {
    "init": None,
    "class_weight": None,
    "base_score": None,
    "scale_pos_weight": None,
    "boost_from_average": True,
}


def first_probabilities(booster: Any, prepared: Prepared, classes: Array) -> Array:
    """Of shape (rows, classes or labels). A class that no row has gets 0."""
    copy = _for_one_still_round(booster)
    labels = prepared.training_labels
    is_multilabel = labels.ndim > 1
    if not is_multilabel:
        seen, indices = np.unique(labels, return_inverse=True)
        if not isinstance(getattr(copy, "class_weight", None), dict):
            labels = indices  # XGBoost takes nothing else
    copy.fit(prepared.training_features, labels, sample_weight=prepared.training_weights)
    found = np.asarray(copy.predict_proba(prepared.features), float)
    if is_multilabel:
        return found
    probabilities = np.zeros((len(found), len(classes)))
    probabilities[:, np.isin(classes, seen)] = found / found.sum(axis=1, keepdims=True)
    return probabilities


def _for_one_still_round(booster: Any) -> Any:
    copy = fresh_copy(booster)
    known = copy.get_params(deep=False)
    settings = {name: value for name, value in _ONE_STILL_ROUND.items() if name in known}
    if "early_stopping" in known:  # that switch is enough, and such a model refuses this None
        settings.pop("n_iter_no_change", None)
    if "boosting_type" in known:
        settings |= _OF_LIGHTGBM
    return copy.set_params(**settings)


def settings_that_move(booster: Any) -> tuple[str, ...]:
    """Those that it has, as they are typed, such as "init='zero'"."""
    given = booster.get_params(deep=False)
    moved = [name for name, usual in _MOVE_THE_START.items() if given.get(name, usual) != usual]
    return tuple(f"{name}={given[name]!r}" for name in moved)
