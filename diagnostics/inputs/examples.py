"""Example runs, computed on the handwritten digits that come with scikit-learn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array

TEMPLATE = """\
id,label,p_cat,p_dog,p_bird
a1,cat,0.80,0.15,0.05
a2,dog,0.30,0.60,0.10
a3,bird,0.50,0.10,0.40
"""

_IMAGE_SIDE = 8  # pixels
_FOLDS = 5
_HIDDEN_UNITS = 128


@dataclass(frozen=True, kw_only=True)
class Example:
    """A run to try. `scores` turns pixels (rows, 64) and digits (rows,) into score columns."""

    title: str
    about: str
    trained: bool
    scores: Callable[[Array, Array], pd.DataFrame]

    def table(self) -> pd.DataFrame:
        """A row for each image: its id, two features to slice by, its label and its scores."""
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        ink = pixels.sum(axis=1)
        ink_by_column = pixels.reshape(-1, _IMAGE_SIDE, _IMAGE_SIDE).sum(axis=1)
        centre = ink_by_column @ np.arange(_IMAGE_SIDE) / ink
        columns = {
            "id": range(len(digits)),
            "ink": ink.astype(int),
            "centre": centre.round(2),
            "label": digits,
        }
        return pd.DataFrame(columns).join(self.scores(pixels, digits))


def _logistic_regression(pixels: Array, digits: Array) -> pd.DataFrame:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=0.08, solver="newton-cg", tol=1e-3)
    return _out_of_fold(model, pixels, digits)


def _naive_bayes(pixels: Array, digits: Array) -> pd.DataFrame:
    from sklearn.naive_bayes import MultinomialNB

    return _out_of_fold(MultinomialNB(), pixels, digits)


def _out_of_fold(model: Any, pixels: Array, digits: Array) -> pd.DataFrame:
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        p = cross_val_predict(model, pixels, digits, cv=folds, method="predict_proba")
    return pd.DataFrame(p).add_prefix("p_")


def _untrained_network(pixels: Array, digits: Array, *, last_layer_gain: float) -> pd.DataFrame:
    """The logits of a network with one hidden layer of ReLUs."""
    random = np.random.default_rng(0)
    first_layer = _default_weights(random, pixels.shape[1], _HIDDEN_UNITS)
    last_layer = _default_weights(random, _HIDDEN_UNITS, digits.max() + 1)
    inputs = (pixels - pixels.mean()) / pixels.std()
    hidden = np.maximum(inputs @ first_layer, 0)
    logits = hidden @ last_layer * last_layer_gain
    return pd.DataFrame(logits).add_prefix("logit_")


def _default_weights(random: np.random.Generator, inputs: int, outputs: int) -> Array:
    """Of shape (inputs, outputs), drawn as PyTorch draws those of a linear layer."""
    weights: Array = random.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs)
    return weights


EXAMPLES = (
    Example(
        title="A good model",
        about="Logistic regression, scored out of fold.",
        trained=True,
        scores=_logistic_regression,
    ),
    Example(
        title="An overconfident model",
        about="Naive Bayes: mostly right, far too sure.",
        trained=True,
        scores=_naive_bayes,
    ),
    Example(
        title="A healthy start",
        about="An untrained network with default weights.",
        trained=False,
        scores=partial(_untrained_network, last_layer_gain=1),
    ),
    Example(
        title="A bad start",
        about="The same network, with too large a last layer.",
        trained=False,
        scores=partial(_untrained_network, last_layer_gain=20),
    ),
)
