"""Labels that repeat the predictions are named. A model that is really perfect is not."""

import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import diagnostics as dx
from tests.helpers import codes

CODE = "labels-are-predictions"


@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_a_thresholded_score(random, threshold):
    p = expit(random.normal(-0.5, 2, 500))
    run = dx.Predictions.from_probabilities(p > threshold, p)
    assert codes(dx.check_loss(run))[0] == CODE
    assert dx.check_gates(run, max_loss=1).verdict == "fail"


def test_the_top_class_and_multilabel(random):
    logits = random.normal(0, 3, (300, 10))
    for labels in (logits.argmax(axis=1), logits > 0):
        assert codes(dx.check_loss(dx.Predictions.from_logits(labels, logits)))[0] == CODE


def test_ties_from_rounding_hide_nothing(random):
    logits = random.normal(0, 1, (2000, 3))
    p = expit(logits)
    shares = softmax(logits, axis=1)
    cases = [(p[:, 0] > 0.5, p[:, 0]), (p[:, 0] > 0.3, p[:, 0]), (p > 0.5, p)]
    for labels, scores in [*cases, (shares.argmax(axis=1), shares)]:
        run = dx.Predictions.from_probabilities(labels, scores.round(2))
        assert codes(dx.check_loss(run))[0] == CODE


def test_one_true_mistake_is_no_echo(random):
    logits = random.normal(0, 3, (300, 10))
    labels = logits.argmax(axis=1)
    logits[0] = 0
    logits[0, labels[0]] = -0.01
    assert CODE not in codes(dx.check_loss(dx.Predictions.from_logits(labels, logits)))


@pytest.mark.parametrize("scale", [0.01, 1, 5])
def test_classes_with_a_gap_between_them(random, scale):
    labels = random.integers(2, size=20_000)
    logits = scale * (2 * labels - 1) * random.uniform(1, 4, 20_000)
    for shift in (0, 1.5 * scale):
        assert CODE not in codes(dx.check_loss(dx.Predictions.from_logits(labels, logits + shift)))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_real_models_that_fit_their_training_rows(load):
    features, labels = load(return_X_y=True)
    linear = make_pipeline(StandardScaler(), LogisticRegression(C=10, max_iter=2000))
    for model in (linear, RandomForestClassifier(50, random_state=0)):
        run = dx.Predictions.from_estimator(model.fit(features, labels), features, labels)
        assert CODE not in codes(dx.check_loss(run))
