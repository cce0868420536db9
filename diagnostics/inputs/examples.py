"""Example runs, computed on made-up customers and on the data that comes with scikit-learn."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.maths.arrays import Array
from diagnostics.maths.links import sigmoid

TEMPLATE = """\
id,label,p_cat,p_dog,p_bird
a1,cat,0.80,0.15,0.05
a2,dog,0.30,0.60,0.10
a3,bird,0.50,0.10,0.40
"""

_FOLDS = 5
_HIDDEN_UNITS = 128
_BATCH = 64
_CUSTOMERS = 12_000
_PIXEL_SCALE = 0.28  # smaller inputs make the penalty count for more, which calibrates the model
_LONGEST_CONTEXT = 4  # letters
_TRUST_IN_SHORTER = 4  # the guess from a shorter context counts as much as so many letters


@dataclass(frozen=True, kw_only=True)
class Example:
    """A file to try. `about` says what it shows, and `table` computes it."""

    title: str
    about: str
    table: Callable[[], pd.DataFrame]
    trained: bool = True
    n_classes: int | None = None  # set for a training log, which does not show them


def _digits(scores: Callable[[Array, Array], pd.DataFrame]) -> pd.DataFrame:
    """A row for each image. `scores` turns pixels (rows, 64) and digits (rows,) into columns."""
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    table = pd.DataFrame({"id": range(len(digits)), "label": digits})
    return table.join(scores(pixels, digits))


def _logistic_regression(pixels: Array, digits: Array) -> pd.DataFrame:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="newton-cg", tol=1e-3)
    return _out_of_fold(model, pixels * _PIXEL_SCALE, digits)


def _naive_bayes(pixels: Array, digits: Array) -> pd.DataFrame:
    from sklearn.naive_bayes import MultinomialNB

    return _out_of_fold(MultinomialNB(), pixels, digits)


def _out_of_fold(model: Any, features: Array, labels: Array) -> pd.DataFrame:
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        p = cross_val_predict(model, features, labels, cv=folds, method="predict_proba")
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


def _customers() -> tuple[pd.DataFrame, Array]:
    """Features, and who left. New customers on a monthly plan leave more than both causes add."""
    random = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "plan": random.choice(["monthly", "yearly"], _CUSTOMERS),
            "region": random.choice(["north", "south", "east", "west"], _CUSTOMERS),
            "months": random.integers(1, 61, _CUSTOMERS),
            "calls": random.poisson(1.5, _CUSTOMERS),
        }
    )
    is_monthly = customers.plan == "monthly"
    is_new = customers.months <= 12
    logits = -3.4 + 0.6 * customers.calls + 0.4 * is_monthly + 2.4 * (is_monthly & is_new)
    return customers, random.random(_CUSTOMERS) < sigmoid(logits.to_numpy())


def _churn(**models: Any) -> pd.DataFrame:
    """The customers, with a column of probabilities for each of these models."""
    customers, has_left = _customers()
    features = pd.get_dummies(customers).to_numpy(float)
    table = customers.assign(label=np.where(has_left, "left", "stayed"))
    for name, model in models.items():
        table[f"{name}_p_left"] = _out_of_fold(model, features, has_left)["p_1"]
    return table


def _two_models() -> pd.DataFrame:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    boosting = HistGradientBoostingClassifier(max_iter=50, max_depth=3, random_state=0)
    return _churn(linear=LogisticRegression(solver="newton-cg"), boosting=boosting)


def _class_weights() -> pd.DataFrame:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_iter=50, max_depth=3, class_weight="balanced", random_state=0
    )
    return _churn(model=model)


def _training_log(*, training_rows: int, noise: float, epochs: int) -> pd.DataFrame:
    """The losses of a network that learns the digits. `noise` is the share of random labels."""
    from sklearn.datasets import load_digits
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    pixels, digits = load_digits(return_X_y=True)
    classes = np.unique(digits)
    random = np.random.default_rng(0)
    is_noise = random.random(len(digits)) < noise
    labels = np.where(is_noise, random.choice(classes, len(digits)), digits)
    inputs = (pixels - pixels.mean()) / pixels.std()
    training, held_out = np.split(random.permutation(len(labels)), [training_rows])

    network = MLPClassifier([_HIDDEN_UNITS], learning_rate_init=0.002, random_state=0)
    log: list[dict[str, float]] = []
    for epoch in range(1, epochs + 1):
        for batch in np.array_split(random.permutation(training), training_rows // _BATCH):
            network.partial_fit(inputs[batch], labels[batch], classes=classes)
            log.append({"step": len(log) + 1, "epoch": epoch, "loss": network.loss_})
        log[-1]["val_loss"] = log_loss(labels[held_out], network.predict_proba(inputs[held_out]))
    return pd.DataFrame(log)


def _language_model() -> pd.DataFrame:
    """A model that guesses each letter from the last few, on paragraphs that it has not seen."""
    from sklearn import datasets

    names = ("iris", "wine", "digits", "breast_cancer", "diabetes", "linnerud")
    descriptions = [getattr(datasets, f"load_{name}")().DESCR for name in names]
    blocks = "\n\n".join(descriptions).split("\n\n")
    paragraphs = [" ".join(block.split()) for block in blocks if block[:1].isupper()]
    alphabet = sorted(set("".join(paragraphs)))
    counts = [_counts_by_context(paragraph, alphabet) for paragraph in paragraphs]
    of_all = _counts_by_context(" ".join(paragraphs), alphabet)

    rows = []
    for document, (paragraph, own) in enumerate(zip(paragraphs, counts, strict=True)):
        for position, letter in enumerate(paragraph):
            p = np.full(len(alphabet), 1 / len(alphabet))
            for context in _contexts(paragraph, position):
                seen = of_all[context] - own[context]
                p = (seen + _TRUST_IN_SHORTER * p) / (seen.sum() + _TRUST_IN_SHORTER)
            loss = -np.log(p[alphabet.index(letter)])
            rows.append((document, position, letter, loss, alphabet[p.argmax()]))
    return pd.DataFrame(rows, columns=["document", "position", "token", "loss", "expected"])


def _contexts(text: str, position: int) -> list[str]:
    """The last few letters before a position, from none to the most."""
    lengths = range(min(position, _LONGEST_CONTEXT) + 1)
    return [text[position - length : position] for length in lengths]


def _counts_by_context(text: str, alphabet: list[str]) -> dict[str, Array]:
    """How often each letter follows each context."""
    counts: dict[str, Array] = defaultdict(partial(np.zeros, len(alphabet)))
    for position, letter in enumerate(text):
        for context in _contexts(text, position):
            counts[context][alphabet.index(letter)] += 1
    return counts


EXAMPLES = (
    Example(
        title="Two models of churn",
        about="Made-up customers. Slices finds where the linear model is off, and Compare tests it "
        "against boosting.",
        table=_two_models,
    ),
    Example(
        title="Balanced class weights",
        about="A model that ranks well, yet has a bad loss. See the cause, and what mends it.",
        table=_class_weights,
    ),
    Example(
        title="An overconfident model",
        about="Naive Bayes on handwritten digits: mostly right, but far too sure.",
        table=partial(_digits, _naive_bayes),
    ),
    Example(
        title="A good model",
        about="Logistic regression on the digits. This is what a pass looks like.",
        table=partial(_digits, _logistic_regression),
    ),
    Example(
        title="A language model",
        about="A tiny model of scikit-learn's notes on its data. The Loss page colours the text.",
        table=_language_model,
    ),
    Example(
        title="A healthy start",
        about="An untrained network with default weights, whose first loss is as it should be.",
        table=partial(_digits, partial(_untrained_network, last_layer_gain=1)),
        trained=False,
    ),
    Example(
        title="A bad start",
        about="The same network with too large a last layer, and the code that fixes it.",
        table=partial(_digits, partial(_untrained_network, last_layer_gain=20)),
        trained=False,
    ),
    Example(
        title="Training that overfits",
        about="The log of a network that trains too long on a few noisy labels. See where to stop.",
        table=partial(_training_log, training_rows=512, noise=0.15, epochs=70),
        n_classes=10,
    ),
    Example(
        title="Healthy training",
        about="The log of the same network with more digits, and their true labels.",
        table=partial(_training_log, training_rows=1280, noise=0, epochs=20),
        n_classes=10,
    ),
)
