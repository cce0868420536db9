"""Ordinary scikit-learn models on ordinary tables, scored out of fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from diagnostics.maths.arrays import Array

_FOLDS = 3
_COLUMNS_KEPT = 6  # of the features, to slice by

MODELS: dict[str, Callable[[int], Any]] = {
    "linear": lambda seed: LogisticRegression(max_iter=500),
    "tree": lambda seed: DecisionTreeClassifier(max_depth=8, min_samples_leaf=5, random_state=seed),
    "forest": lambda seed: RandomForestClassifier(60, min_samples_leaf=2, random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(max_iter=40, random_state=seed),
    "neighbours": lambda seed: KNeighborsClassifier(15),
    "naive Bayes": lambda seed: GaussianNB(),
    "MLP": lambda seed: MLPClassifier((32,), max_iter=100, random_state=seed),
}


@dataclass(frozen=True)
class Table:
    """Features of shape (rows, features), labels, and each row's patient where there are any."""

    features: Array
    labels: Array
    patients: Array | None = None

    @property
    def columns(self) -> pd.DataFrame:
        """What a user would save beside the predictions."""
        frame = pd.DataFrame(self.features[:, -_COLUMNS_KEPT:]).add_prefix("x")
        if self.patients is None:
            return frame
        return frame.assign(patient_id=self.patients)


def _bundled(load: Callable[..., Any], random: Generator) -> Table:
    return Table(*load(return_X_y=True))


def _diabetes(random: Generator) -> Table:
    features, progression = datasets.load_diabetes(return_X_y=True)
    return Table(features, (progression > np.quantile(progression, 0.75)).astype(int))


def _clusters(rows: int, shares: list[float], random: Generator) -> Table:
    features, labels = datasets.make_classification(
        rows,
        n_features=12,
        n_informative=6,
        n_classes=len(shares),
        weights=shares,
        random_state=random.integers(2**31),
    )
    return Table(features, labels)


def _weak_signal(random: Generator) -> Table:
    features = random.normal(size=(8000, 8))
    logits = -2.6 + features[:, :4] @ random.choice([-0.5, 0.5], 4)
    return Table(features, (random.random(len(logits)) < expit(logits)).astype(int))


def _visits(random: Generator) -> Table:
    """About ten similar rows for each of 400 patients, who has one outcome."""
    of_patients = _clusters(400, [0.65, 0.35], random)
    patients = np.repeat(np.arange(400), random.integers(1, 20, 400))
    features = of_patients.features[patients]
    features += random.normal(0, 0.2, features.shape)
    return Table(features, of_patients.labels[patients], patients)


TABLES: dict[str, Callable[[Generator], Table]] = {
    "breast cancer": partial(_bundled, datasets.load_breast_cancer),
    "wine": partial(_bundled, datasets.load_wine),
    "digits": partial(_bundled, datasets.load_digits),
    "diabetes": _diabetes,
    "3% positive": partial(_clusters, 8000, [0.97, 0.03]),
    "weak signal": _weak_signal,
    "four uneven classes": partial(_clusters, 4000, [0.6, 0.25, 0.1, 0.05]),
    "patients' visits": _visits,
}


def out_of_fold(random: Generator, table: Table, model: str, *, balanced: bool = False) -> Array:
    """Probabilities of shape (rows, classes). `balanced` undersamples the common classes."""
    seed = int(random.integers(2**31))
    folds = StratifiedKFold if table.patients is None else StratifiedGroupKFold
    splitter = folds(_FOLDS, shuffle=True, random_state=seed)
    p = np.empty((len(table.labels), table.labels.max() + 1))
    for train, test in splitter.split(table.features, table.labels, table.patients):
        if balanced:
            train = _undersampled(random, train, table.labels[train])
        pipeline = make_pipeline(StandardScaler(), MODELS[model](seed))
        pipeline.fit(table.features[train], table.labels[train])
        p[test] = pipeline.predict_proba(table.features[test])
    return p


def _undersampled(random: Generator, rows: Array, labels: Array) -> Array:
    counts = np.bincount(labels)
    is_kept = random.random(len(rows)) < counts.min() / counts[labels]
    return np.asarray(rows[is_kept])
