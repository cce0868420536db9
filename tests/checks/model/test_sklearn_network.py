"""Faults of a scikit-learn MLP are named and mended in its own terms, and nothing else is."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import diagnostics as dx
from benchmarks import sklearn_rates

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = load_wine(return_X_y=True)


def mlp(*arguments, **settings):
    return MLPClassifier(*arguments, **{"max_iter": 1, "random_state": 3} | settings)


def imputing(last):
    return Pipeline([("scaler", SimpleImputer()), ("net", last)])


class Shift(TransformerMixin, BaseEstimator):
    """It cannot be cloned, as it renames its setting. A pipeline fits it all the same."""

    def __init__(self, by):
        self.amount = by

    def fit(self, features, labels):
        self.fitted_ = True
        return self

    def transform(self, features):
        return features + self.amount


def deep():
    return mlp((20,) * 6, "logistic")


CASES = {
    "bare": (lambda: mlp(warm_start=True).fit(X, Y), X, "unscaled-inputs"),
    "sparse": (mlp, sparse.csr_array(X), "unscaled-inputs"),
    "tiny": (mlp, scale(X) / 1e7, "unscaled-inputs"),
    "saturated": (lambda: imputing(mlp(activation="tanh")), X, "saturated"),
    "calibrated": (lambda: CalibratedClassifierCV(imputing(mlp()), cv=2), X, "unscaled-inputs"),
    "search of a pipeline": (
        lambda: GridSearchCV(imputing(mlp()), {"net__hidden_layer_sizes": [9, 50]}, cv=2).fit(X, Y),
        X,
        "unscaled-inputs",
    ),
    "home-made step": (lambda: make_pipeline(Shift(1), mlp()), X, "unscaled-inputs"),
    "search": (lambda: GridSearchCV(mlp(), {"alpha": [1]}, cv=2).fit(X, Y), X, "unscaled-inputs"),
    "deep": (lambda: make_pipeline(StandardScaler(), imputing(deep())), X, "vanishing-signal"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fix_runs_as_pasted_and_keeps_its_promise(case):
    build, features, code = CASES[case]
    scope = {"model": build()}
    result = dx.check_model(scope["model"], features, Y, unit="bits")
    assert code in [finding.code for finding in result.findings if finding.is_problem]
    shown = repr(result) + result._repr_html_() if case == "bare" else repr(result)
    assert "torch" not in shown.lower()
    assert "keras" not in shown.lower()

    (fix,) = result.fixes
    assert fix.sklearn.splitlines()[0] in shown
    exec(fix.sklearn, scope)
    after = dx.check_model(scope["model"], features, Y, unit="bits")
    assert after.verdict == "pass"
    assert after.loss == pytest.approx(fix.predicted_loss)
    scope["model"].fit(features, Y)


def test_the_cause_comes_before_its_effect():
    result = dx.check_model(mlp(activation="tanh"), X, Y)
    assert [finding.code for finding in result.findings] == ["unscaled-inputs", "saturated"]


def test_no_code_is_given_for_a_setting_that_a_search_would_overwrite():
    result = dx.check_model(GridSearchCV(deep(), {"activation": ["logistic"]}), scale(X), Y)
    assert result.findings[0].code == "vanishing-signal"
    assert result.fixes == []


def test_mildly_large_inputs_count_once_they_cost_loss():
    features, labels = load_iris(return_X_y=True)
    results = [dx.check_model(mlp(8, random_state=seed), features, labels) for seed in range(5)]
    costly = [result for result in results if result.loss > 2]
    assert costly
    assert {result.findings[0].code for result in costly} == {"unscaled-inputs"}


def test_a_start_that_is_high_by_the_librarys_own_weights_is_no_fault(random):
    features = random.normal(size=(300, 800))
    result = dx.check_model(mlp(activation="identity"), features, random.integers(10, size=300))
    assert result.loss > result.band.high
    assert result.tone == "pass"
    assert "above the usual range" in result.headline
    assert result.fixes == []


def test_constant_features_fail():
    assert dx.check_model(mlp(), np.ones((178, 3)), Y).findings[0].code == "constant-output"


@pytest.mark.parametrize("name", sklearn_rates.SCENARIOS)
def test_random_models_get_the_right_verdict(name):
    scenario = sklearn_rates.SCENARIOS[name]
    is_right, is_mended = sklearn_rates.outcome(np.random.default_rng(5), scenario)
    assert is_right
    assert is_mended == (scenario.fault is not None)


def test_a_faint_signal_warns_and_none_at_all_fails():
    faint, lost = (dx.check_model(mlp([20] * depth, "logistic"), scale(X), Y) for depth in (4, 9))
    assert faint.findings[0].code == lost.findings[0].code == "vanishing-signal"
    assert (faint.verdict, lost.verdict) == ("warn", "fail")


def test_no_code_would_scale_the_inputs_of_weights_that_are_frozen():
    result = dx.check_model(CalibratedClassifierCV(FrozenEstimator(mlp().fit(X, Y))), X, Y)
    assert result.findings[0].code == "unscaled-inputs"
    assert result.fixes == []


def test_a_home_made_step_is_not_fitted_in_place():
    step = Shift(1)
    dx.check_model(make_pipeline(step, mlp()), X, Y)
    assert vars(step) == {"amount": 1}


def test_an_unscaled_feature_keeps_its_name_through_the_steps():
    frame = load_wine(as_frame=True).data
    columns = make_column_transformer((StandardScaler(), ["hue"]), remainder="passthrough")
    named = dx.check_model(make_pipeline(columns, SimpleImputer(), mlp()), frame, Y)
    assert "'remainder__proline'" in named.findings[0].message
