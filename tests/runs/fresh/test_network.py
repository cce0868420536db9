"""A fresh MLP has the weights that its own fit starts from."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, scale

import diagnostics as dx
from diagnostics.runs.fresh.network import at_first_weights
from diagnostics.runs.fresh.preparing import rows_to_start_on

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RAW, Y = load_wine(return_X_y=True, as_frame=True)
X = scale(RAW)
Y = Y.to_numpy()
LABELS = {"multiclass": Y, "binary": np.where(Y == 0, 5, -1), "multilabel": 1 * (X[:, :3] > 0)}


class Spy(MLPClassifier):
    """Notes the weights and the loss at the first gradient of a real fit."""

    def _backprop(self, *arguments):
        found = super()._backprop(*arguments)
        weights = [array.copy() for array in self.coefs_ + self.intercepts_]
        vars(self).setdefault("first_", (weights, found[0]))
        return found


def spy(**settings):
    """Its first batch is the whole table, and its loss has no penalty."""
    return Spy(**{"alpha": 0, "max_iter": 1, "random_state": 7} | settings)


@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "adam", "activation": "relu"},
        {"solver": "lbfgs", "activation": "logistic", "hidden_layer_sizes": (9, 4)},
        {"solver": "sgd", "activation": "tanh", "hidden_layer_sizes": 5, "warm_start": True},
        {"activation": "identity", "hidden_layer_sizes": ()},
        {"early_stopping": True},
    ],
)
def test_the_weights_and_the_loss_are_those_of_its_own_fit(task, settings):
    labels = LABELS[task]
    classes = np.arange(3) if task == "multilabel" else np.unique(labels)
    fitted = spy(**settings).fit(X, labels)
    weights, loss = fitted.first_
    fresh = at_first_weights(fitted, X, labels, classes)
    for ours, theirs in zip(fresh.coefs_ + fresh.intercepts_, weights, strict=True):
        assert np.array_equal(ours, theirs)
    if "early_stopping" not in settings:  # which holds some rows out
        summed = 3 if task == "multilabel" else 1
        assert dx.check_model(fitted, X, labels).loss * summed == pytest.approx(loss)


def test_preprocessing_of_columns_and_text_is_fitted_as_the_pipeline_does():
    table = RAW.assign(note=[f"wine w{row % 9} v{row % 31}" for row in range(178)], kind=Y % 2)
    columns = make_column_transformer(
        (TfidfVectorizer(), "note"), (OneHotEncoder(), ["kind"]), (StandardScaler(), ["ash"])
    )
    model = make_pipeline(make_pipeline(columns, "passthrough"), make_pipeline(spy()))
    before = dx.check_model(model, table, Y)
    model.fit(table, Y)
    assert sparse.issparse(model[0].transform(table))
    assert before.loss == pytest.approx(model[-1][-1].first_[1])
    assert dx.check_model(model, table.iloc[:, ::-1], Y).loss == pytest.approx(before.loss)


def test_sparse_inputs_are_measured_like_dense_ones():
    dense = RAW.to_numpy() * (np.random.default_rng(0).random(RAW.shape) < np.linspace(0, 1, 13))
    one, other = (dx.check_model(spy(), form(dense), Y) for form in (np.array, sparse.coo_array))
    assert one.findings[0].message.split(" That")[0] in other.findings[0].message
    pd.testing.assert_frame_equal(one.layers, other.layers)


def test_wrappers_start_where_their_network_does():
    search = GridSearchCV(spy(), {"hidden_layer_sizes": [1, 50]}, cv=2, scoring="neg_log_loss")
    assert "first candidate" in dx.check_model(search, X, Y).reading
    search.set_params(estimator__max_iter=20).fit(X, Y)
    assert search.best_params_ == {"hidden_layer_sizes": 50}
    best = search.best_estimator_
    for model in (
        search,
        CalibratedClassifierCV(best),
        CalibratedClassifierCV(FrozenEstimator(best)),
    ):
        assert dx.check_model(model, X, Y).loss == pytest.approx(best.first_[1])


def test_a_test_set_that_lacks_a_class_keeps_the_fitted_ones():
    result = dx.check_model(spy().fit(X, Y), X[Y < 2], Y[Y < 2])
    assert result.uniform_loss == pytest.approx(np.log(3))
    assert result.verdict == "pass"


def test_rows_without_a_label_are_left_out():
    labels = pd.Series(Y, dtype=object).mask(np.arange(178) % 2 == 0)
    result = dx.check_model(spy(), X, labels)
    assert result.loss == pytest.approx(spy().fit(X[1::2], Y[1::2]).first_[1])


def test_the_model_the_rows_and_the_random_state_stay_as_they_were():
    steps = StandardScaler(copy=False), PCA(3, svd_solver="randomized")
    model = make_pipeline(*steps, MLPClassifier(max_iter=1)).fit(X.copy(), Y)
    features = RAW.to_numpy().copy()
    before = pickle.dumps([model, features, np.random.get_state()])
    first = dx.check_model(model, features, Y)
    assert pickle.dumps([model, features, np.random.get_state()]) == before
    assert dx.check_model(model, features, Y).loss == first.loss


def test_a_large_table_is_sampled_with_every_class_in_its_share():
    labels = np.repeat([0, 1, 2], [45_000, 4_999, 1])
    rows = rows_to_start_on(labels, np.ones(50_000, bool))
    assert np.bincount(labels[rows]) == pytest.approx([18_000, 2_000, 1], abs=1)
    assert 2 in labels[rows]

    seen = []
    noting = FunctionTransformer(lambda rows: seen.append(len(rows)) or rows)
    features = np.random.default_rng(0).normal(size=(50_000, 2))
    result = dx.check_model(make_pipeline(noting, spy(hidden_layer_sizes=8)), features, labels)
    assert max(seen) == result.rows == len(rows)
    assert "a sample of the 50,000" in result.reading
    still = spy(hidden_layer_sizes=8, learning_rate_init=1e-12).fit(features, labels)
    assert result.loss == pytest.approx(log_loss(labels, still.predict_proba(features)), rel=0.01)


@pytest.mark.parametrize(
    ("features", "labels", "words"),
    [
        (np.where(X > 2, np.nan, X), Y, "NaN"),
        (RAW.assign(ash="high"), Y, "'high'"),
        (np.where(X > 2, -1.7e308, X), Y, "marks a missing value"),
        ("wine.csv", "label", "as to its fit"),
        (X, Y[1:], "each of the 177"),
        (X, Y * 0, "one class"),
        (X, X[:, 0], "fractions"),
    ],
)
def test_what_its_fit_would_refuse_is_refused_plainly(features, labels, words):
    with pytest.raises(dx.InputError, match=words):
        dx.check_model(MLPClassifier(), features, labels)
