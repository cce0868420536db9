"""How often a scikit-learn MLP gets a false alarm, and how often unscaled inputs are named."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn import datasets, preprocessing
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import diagnostics as dx
from benchmarks.measure import print_table

_DRAWS = 300  # of each case
_REAL = (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits)
_HIDDEN = ((100,), (16,), (64, 32), (256,), (128, 128), (100, 50, 25))

Table = tuple[Any, Any]
Case = tuple[list[Any], Table]  # the steps before the MLP, and the features and labels


def _seed(random: Generator) -> int:
    return int(random.integers(2**31))


def _one_of(random: Generator, choices: Any) -> Any:
    return choices[random.integers(len(choices))]


def _real(random: Generator) -> Table:
    features, labels = _one_of(random, _REAL)(return_X_y=True)
    return features, labels


def _generated(random: Generator) -> Table:
    """Standardised features, of which some are skewed. One table in five is multilabel."""
    rows = _one_of(random, (100, 500, 2000))
    width = _one_of(random, (8, 20, 100, 500))
    classes = _one_of(random, (2, 2, 3, 10))
    features, labels = datasets.make_classification(
        rows,
        width,
        n_informative=6,
        n_classes=classes,
        weights=list(random.dirichlet(np.full(classes, 2.0)) * 0.8 + 0.19 / classes),
        random_state=_seed(random),
    )
    if random.random() < 0.2:
        labels = (features[:, :4] + random.normal(size=(rows, 4)) > 1).astype(int)
    features[:, ::3] = np.exp(features[:, ::3] / 2)
    return preprocessing.scale(features), labels


def _scaled(random: Generator, table: Table) -> Case:
    choices = (
        [preprocessing.StandardScaler()],
        [preprocessing.MinMaxScaler()],
        [preprocessing.MaxAbsScaler()],
        [preprocessing.RobustScaler()],
        [preprocessing.QuantileTransformer(n_quantiles=50)],
        [preprocessing.StandardScaler(), PCA(0.95)],
        [preprocessing.KBinsDiscretizer(4, strategy="uniform")],  # sparse and one-hot
    )
    return _one_of(random, choices), table


def _texts(random: Generator) -> Case:
    """Words with Zipf's frequencies."""
    words = random.zipf(1.2, (300, _one_of(random, (8, 60)))) % 20_000
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return [TfidfVectorizer()], (texts, random.integers(_one_of(random, (2, 5, 20)), size=300))


def _raw_real(random: Generator) -> Case:
    """Without iris, whose centimetres are all below 8."""
    return [], _one_of(random, _REAL[1:])(return_X_y=True)


def _in_own_units(random: Generator) -> Case:
    features, labels = _generated(random)
    units = 10 ** random.uniform(0, 3, features.shape[1])
    return [], ((features + random.uniform(0, 3)) * units, labels)


def _one_large(random: Generator) -> Case:
    features, labels = _generated(random)
    features[:, random.integers(features.shape[1])] *= 10 ** random.uniform(1.5, 5)
    return [], (features, labels)


def _all_tiny(random: Generator) -> Case:
    features, labels = _generated(random)
    return [], (features / 10 ** random.uniform(3, 5), labels)


HEALTHY: dict[str, Callable[[Generator], Case]] = {
    "real data, scaled": lambda random: _scaled(random, _real(random)),
    "generated, scaled": lambda random: _scaled(random, _generated(random)),
    "tf-idf of generated text": _texts,
}
UNSCALED: dict[str, Callable[[Generator], Case]] = {
    "real data as it comes": _raw_real,
    "generated, in units of 1 to 1,000": _in_own_units,
    "one feature times 30 to 100,000": _one_large,
    "all features over 1,000 to 100,000": _all_tiny,
}


def problems(random: Generator, case: Case) -> set[str]:
    """The codes of the warnings and failures of an MLP with random settings."""
    steps, (features, labels) = case
    hidden = _one_of(random, _HIDDEN)
    activations = ["relu", "relu", "tanh", "identity"]
    if len(hidden) < 3:  # three logistic layers can lose the signal, which is a real fault
        activations.append("logistic")
    mlp = MLPClassifier(hidden, _one_of(random, activations), random_state=_seed(random))
    result = dx.check_model(make_pipeline(*steps, mlp), features, labels)
    return {finding.code for finding in result.findings if finding.is_problem}


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    hits: dict[str, int] = defaultdict(int)
    for _ in range(_DRAWS):
        for name, draw in HEALTHY.items():
            hits[f"healthy: {name}"] += bool(problems(random, draw(random)))
        for name, draw in UNSCALED.items():
            hits[f"unscaled: {name}"] += "unscaled-inputs" in problems(random, draw(random))
    print_table(
        ("inputs", "MLPs", "flagged, or if unscaled named"),
        ((name, _DRAWS, f"{count / _DRAWS:.1%}") for name, count in hits.items()),
    )
