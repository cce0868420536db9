"""Where models other than an MLP start, against what each library does."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_wine
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import diagnostics as dx

X, Y = load_wine(return_X_y=True)
X = X[40:150]
Y = Y[40:150]
COUNTS = np.bincount(Y)


def loss_of(weights):
    """Of giving every row these class weights as its probabilities."""
    return -np.log(weights / np.sum(weights))[Y].mean()


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(tol=1e9, class_weight={0: 9}),
        LogisticRegression(tol=1e9, solver="newton-cg"),
        SGDClassifier("log_loss", learning_rate="constant", eta0=1e-30),
        OneVsRestClassifier(LogisticRegression(tol=1e9)),
    ],
)
def test_a_linear_model_starts_at_ln_k(model):
    unmoved = clone(model).fit(X, Y)  # its settings stop it where it starts
    result = dx.check_model(make_pipeline(StandardScaler(), model), X, Y)
    assert result.loss == pytest.approx(log_loss(Y, unmoved.predict_proba(X)))
    assert "ln 3 = 1.099" in result.headline
    assert result.tone == "note"


@pytest.mark.parametrize(
    ("model", "place", "weights"),
    [
        (GradientBoostingClassifier(n_iter_no_change=2), "prior", COUNTS),
        (GradientBoostingClassifier(init="zero"), "uniform", np.ones(3)),
        (HistGradientBoostingClassifier(early_stopping=True), "prior", COUNTS),
        (HistGradientBoostingClassifier(class_weight="balanced"), "uniform", np.ones(3)),
        (HistGradientBoostingClassifier(class_weight={0: 9}), "elsewhere", COUNTS * [9, 1, 1]),
    ],
)
def test_boosting_starts_where_its_settings_put_it(model, place, weights):
    result = dx.check_model(model, X, Y)
    assert result.starts_at == place
    assert result.loss == pytest.approx(loss_of(weights))
    assert result.prior_loss == pytest.approx(loss_of(COUNTS))
    assert result.tone == "note"
    assert ("this model has" in result.findings[0].message) == (place != "prior")


def test_boosting_may_start_from_another_model():
    first = GaussianNB().fit(X[:, :2], Y).predict_proba(X[:, :2])
    result = dx.check_model(GradientBoostingClassifier(init=GaussianNB()), X[:, :2], Y)
    assert result.loss == pytest.approx(log_loss(Y, first), rel=1e-4)


@pytest.mark.parametrize(
    ("library", "name", "settings", "place"),
    [
        ("lightgbm", "LGBMClassifier", {"early_stopping_rounds": 5}, "prior"),
        ("lightgbm", "LGBMClassifier", {"boost_from_average": False}, "uniform"),
        ("xgboost", "XGBClassifier", {"base_score": 0.9, "early_stopping_rounds": 5}, "elsewhere"),
    ],
)
def test_other_libraries_are_asked_too(library, name, settings, place, capfd):
    model = getattr(pytest.importorskip(library), name)(**settings)
    assert dx.check_model(model, X, Y == 0).starts_at == place
    assert capfd.readouterr().out == ""


def test_resampling_moves_the_start_of_boosting():
    resampling = pytest.importorskip("imblearn.under_sampling")
    pipelines = pytest.importorskip("imblearn.pipeline")
    steps = resampling.RandomUnderSampler(), StandardScaler(), GradientBoostingClassifier()
    result = dx.check_model(pipelines.make_pipeline(*steps), X, Y)
    assert result.starts_at == "uniform"
    assert result.rows == len(Y)


class HomeMade(ClassifierMixin, BaseEstimator):
    def fit(self, features, labels):
        raise NotImplementedError

    predict_proba = fit


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (RandomForestClassifier(), "no-first-loss"),
        (KNeighborsClassifier(), "no-first-loss"),
        (GaussianNB(), "no-first-loss"),
        (BaggingClassifier(), "no-first-loss"),
        (OneVsRestClassifier(MLPClassifier()), "unknown-start"),
        (
            VotingClassifier([("a", GaussianNB()), ("b", MLPClassifier())], voting="soft"),
            "unknown-start",
        ),
        (HomeMade(), "unknown-start"),
    ],
)
def test_no_loss_is_made_up_and_the_baseline_is_named(model, code):
    result = dx.check_model(model, X, Y)
    assert [finding.code for finding in result.findings] == [code]
    assert result.tone == "note"
    assert result.to_dict()["loss"] is None
    assert f"class prior, {loss_of(COUNTS):.4f}" in result.findings[0].advice


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (make_pipeline(StandardScaler(), LinearRegression()), "regressor"),
        (MLPClassifier, "is a class"),
        (RandomForestClassifier(), "nothing to assert"),
    ],
)
def test_no_assertion_passes_without_a_first_loss(model, words):
    with pytest.raises(dx.InputError, match=words):
        dx.assert_model(model, X, Y)
