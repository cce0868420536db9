import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import diagnostics as dx
from tests.inputs.logs.helpers import assert_losses

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def data(n_classes):
    return make_classification(120, 6, n_informative=4, n_classes=n_classes, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_gives_the_log_loss_of_each_stage(n_classes):
    features, labels = data(n_classes)
    model = GradientBoostingClassifier(n_estimators=5).fit(features, labels)
    curve = dx.read_curve(model)
    stages = model.staged_predict_proba(features)
    assert_losses(curve.train, [log_loss(labels, stage) for stage in stages])
    assert curve.class_counts == pytest.approx(np.bincount(labels))
    assert dx.check_curve(curve).n_classes == n_classes


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("scoring", ["loss", "neg_log_loss"])
def test_histogram_boosting_gives_its_scores_as_losses(n_classes, scoring):
    features, labels = data(n_classes)
    settings = {"max_iter": 4, "early_stopping": True, "validation_fraction": None}
    model = HistGradientBoostingClassifier(scoring=scoring, **settings).fit(features, labels)
    stages = [log_loss(labels, stage) for stage in model.staged_predict_proba(features)]
    np.testing.assert_allclose(dx.read_curve(model).train.losses[1:], stages, rtol=1e-6)


def test_a_networks_accuracies_are_not_taken_for_losses():
    network = MLPClassifier((4,), max_iter=5, early_stopping=True, random_state=0)
    curve = dx.read_curve(make_pipeline(StandardScaler(), network).fit(*data(3)))
    assert_losses(curve.train, network.loss_curve_)
    assert curve.validation is None
    assert curve.n_classes == 3


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(n_estimators=2),
        GradientBoostingClassifier(n_estimators=2, loss="exponential"),
    ],
)
def test_another_loss_has_no_classes(model):
    curve = dx.read_curve(model.fit(*data(2)))
    assert curve.other_loss
    assert curve.n_classes is None


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        HistGradientBoostingClassifier(max_iter=2),
        HistGradientBoostingClassifier(max_iter=2, early_stopping=True, scoring="accuracy"),
    ],
)
def test_a_model_without_a_record_of_losses_is_refused(model):
    with pytest.raises(dx.InputError, match="no record of its losses"):
        dx.read_curve(model.fit(*data(2)))


def test_a_saved_model_loads_only_if_trusted(tmp_path):
    model = MLPClassifier((4,), max_iter=3).fit(*data(2))
    joblib.dump(model, tmp_path / "model.joblib")
    with pytest.raises(dx.InputError, match="trust_pickle"):
        dx.read_curve(tmp_path / "model.joblib")
    curve = dx.read_curve(tmp_path / "model.joblib", trust_pickle=True)
    assert_losses(curve.train, model.loss_curve_)


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_the_best_iteration_is_counted_as_lightgbm_counts_it():
    lightgbm = pytest.importorskip("lightgbm")
    features, labels = data(2)
    model = lightgbm.LGBMClassifier(learning_rate=0.5, n_jobs=1, verbose=-1)
    stop = lightgbm.early_stopping(5, verbose=False)
    model.fit(features[:80], labels[:80], eval_set=[(features[80:], labels[80:])], callbacks=[stop])
    assert dx.check_curve(dx.read_curve(model)).best_step == model.best_iteration_
