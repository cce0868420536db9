"""Example runs, computed on the handwritten digits that come with scikit-learn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array

TEMPLATE = """\
id,label,p_cat,p_dog,p_bird
a1,cat,0.80,0.15,0.05
a2,dog,0.30,0.60,0.10
a3,bird,0.50,0.10,0.40
"""


@dataclass(frozen=True)
class Example:
    title: str
    about: str
    trained: bool
    scores: Callable[[Array, Array], pd.DataFrame]

    def table(self) -> pd.DataFrame:
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        images = pixels.reshape(-1, 8, 8)
        centre = (images.sum(axis=1) * np.arange(8)).sum(axis=1) / pixels.sum(axis=1)
        features = {"ink": pixels.sum(axis=1).astype(int), "centre": centre.round(2)}
        rows = pd.DataFrame({"id": range(len(digits)), **features, "label": digits})
        return rows.join(self.scores(pixels, digits))


def _out_of_fold(pixels: Array, digits: Array, *, naive: bool) -> pd.DataFrame:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.naive_bayes import MultinomialNB

    model = MultinomialNB() if naive else LogisticRegression(C=0.08, solver="newton-cg", tol=1e-3)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        p = cross_val_predict(model, pixels, digits, cv=folds, method="predict_proba")
    return pd.DataFrame(p).add_prefix("p_")


def _untrained(pixels: Array, digits: Array, *, head_gain: float) -> pd.DataFrame:
    random = np.random.default_rng(0)
    inputs = (pixels - pixels.mean()) / pixels.std()
    hidden = np.maximum(inputs @ random.uniform(-1, 1, (64, 128)) / np.sqrt(64), 0)
    head = random.uniform(-1, 1, (128, digits.max() + 1)) / np.sqrt(128)
    return pd.DataFrame(hidden @ head * head_gain).add_prefix("logit_")


EXAMPLES = (
    Example(
        "A good model",
        "Logistic regression, scored out of fold.",
        True,
        partial(_out_of_fold, naive=False),
    ),
    Example(
        "An overconfident model",
        "Naive Bayes: mostly right, far too sure.",
        True,
        partial(_out_of_fold, naive=True),
    ),
    Example(
        "A healthy start",
        "An untrained network with default weights.",
        False,
        partial(_untrained, head_gain=1),
    ),
    Example(
        "A bad start",
        "The same network, with too large a last layer.",
        False,
        partial(_untrained, head_gain=20),
    ),
)
