"""How often a scikit-learn MLP gets a false alarm, and how often a planted fault is named."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn import datasets, preprocessing
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import diagnostics as dx
from benchmarks.measure import print_table
from diagnostics.checks.model import LayerFinding, ModelResult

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


def _any_scaled(random: Generator) -> Case:
    return _scaled(random, _one_of(random, (_real, _generated))(random))


def _usual_mlp(random: Generator) -> Any:
    hidden = _one_of(random, _HIDDEN)
    activations = ["relu", "relu", "tanh", "identity"]
    if len(hidden) < 3:  # three logistic layers are on the edge of losing the signal
        activations.append("logistic")
    return MLPClassifier(hidden, _one_of(random, activations), random_state=_seed(random))


def _squashing_mlp(random: Generator) -> Any:
    activation = _one_of(random, ("tanh", "logistic"))
    return MLPClassifier(_one_of(random, _HIDDEN), activation, random_state=_seed(random))


def _deep_mlp(random: Generator) -> Any:
    hidden = [_one_of(random, (16, 50, 100))] * int(random.integers(5, 11))
    return MLPClassifier(hidden, "logistic", random_state=_seed(random))


class Scenario(NamedTuple):
    """`fault` is the code that has to be found, at `layer` if that is given."""

    case: Callable[[Generator], Case]
    fault: str | None = None
    layer: str | None = None
    mlp: Callable[[Generator], Any] = _usual_mlp


_UNSCALED = ("unscaled-inputs", "hidden 1")
SCENARIOS = {
    "healthy: real data, scaled": Scenario(lambda random: _scaled(random, _real(random))),
    "healthy: generated, scaled": Scenario(lambda random: _scaled(random, _generated(random))),
    "healthy: tf-idf of generated text": Scenario(_texts),
    "real data as it comes": Scenario(_raw_real, *_UNSCALED),
    "features in units of 1 to 1,000": Scenario(_in_own_units, *_UNSCALED),
    "one feature times 30 to 100,000": Scenario(_one_large, *_UNSCALED),
    "all features over 1,000 to 100,000": Scenario(_all_tiny, *_UNSCALED),
    "tanh or logistic, on such units": Scenario(
        _in_own_units, "saturated", "hidden 1", _squashing_mlp
    ),
    "5 to 10 logistic layers": Scenario(_any_scaled, "vanishing-signal", mlp=_deep_mlp),
}


class Outcome(NamedTuple):
    is_right: bool  # no warning of a healthy model, or the planted fault named
    is_mended: bool  # by the first fix as pasted, with the loss that it promised


def outcome(random: Generator, scenario: Scenario) -> Outcome:
    steps, (features, labels) = scenario.case(random)
    scope = {"model": make_pipeline(*steps, scenario.mlp(random))}
    result = dx.check_model(scope["model"], features, labels)
    is_right = _is_right(result, scenario)
    if not result.fixes:
        return Outcome(is_right, False)
    fix = result.fixes[0]
    exec(fix.snippets["scikit-learn"], scope)
    after = dx.check_model(scope["model"], features, labels)
    keeps_promise = math.isclose(after.loss, fix.predicted_loss, rel_tol=1e-6)
    return Outcome(is_right, keeps_promise and after.verdict == "pass")


def _is_right(result: ModelResult, scenario: Scenario) -> bool:
    if scenario.fault is None:
        return result.verdict == "pass"
    return any(
        finding.code == scenario.fault and scenario.layer in (None, finding.layer)
        for finding in result.findings
        if isinstance(finding, LayerFinding)
    )


def main(seed: int) -> None:
    random = np.random.default_rng(seed)
    rows = []
    for name, scenario in SCENARIOS.items():
        right, mended = np.mean([outcome(random, scenario) for _ in range(_DRAWS)], axis=0)
        rows.append((name, _DRAWS, f"{right:.1%}", f"{mended:.1%}" if scenario.fault else ""))
    print_table(("case", "MLPs", "right verdict", "mended by the fix, as promised"), rows)
