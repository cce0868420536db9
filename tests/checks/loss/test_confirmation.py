"""A cause is named only if undoing it helps, and a weak or rare signal is still a signal."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

import diagnostics as dx
from benchmarks import data
from diagnostics.text import number
from tests.helpers import codes


def check(labels, p, **options):
    return dx.check_loss(dx.Predictions.from_probabilities(labels, p, **options))


@pytest.mark.parametrize(("shift", "scale"), [(0, 3), (3, 1), (3, 4)])
def test_a_model_that_ranks_well_is_not_misaligned(random, shift, scale):
    labels, logits = data.binary(random, 5000, 1.2, -2.6)
    result = check(labels, expit(scale * (logits + shift)))
    assert codes(result) == ["worse-than-prior"]
    assert f"AUC of {result.auc:.2f}" in result.findings[0].message


@pytest.mark.parametrize("classes", [2, 5])
def test_labels_of_one_class_get_no_green_pass(random, classes):
    result = check(np.zeros(300, int), random.dirichlet(np.ones(classes), 300))
    assert (result.tone, codes(result)) == ("note", ["no-baseline"])


def test_shuffled_rare_labels_are_misaligned(random):
    labels, logits = data.binary(random, 20_000, 1.5, -4.5)
    assert codes(check(random.permutation(labels), expit(logits)))[0] == "rows-misaligned"


@pytest.mark.parametrize("shares", [[0.93, 0.07], [0.8, 0.15, 0.05]])
def test_shuffled_rows_of_a_class_weighted_model_are_misaligned(random, shares):
    labels = random.choice(len(shares), 4000, p=shares)
    x = random.normal(size=(4000, 3)) + 1.2 * np.eye(3)[labels]
    model = LogisticRegression(class_weight="balanced").fit(x[:2000], labels[:2000])
    p = model.predict_proba(x[2000:])
    assert "rows-misaligned" not in codes(check(labels[2000:], p))
    assert codes(check(random.permutation(labels[2000:]), p))[0] == "rows-misaligned"


@pytest.mark.parametrize("lean", [0.8, 2.0])
def test_random_scores_that_no_class_weights_explain_are_not_misaligned(random, lean):
    labels = random.random(4000) < 0.07
    assert "rows-misaligned" not in codes(check(labels, expit(random.normal(lean, 1.5, 4000))))


def test_shuffled_multilabel_rows_are_misaligned(random):
    p = expit(random.normal(-1, 2.5, (500, 4)))
    labels = random.permutation(random.random(p.shape) < p)
    assert codes(check(labels, p))[0] == "rows-misaligned"


def test_favourites_are_not_a_second_sigmoid(random):
    p = random.uniform(0.5, 0.73, 5000)
    assert check(random.random(5000) < p, p).verdict == "pass"


def test_honest_scores_at_the_cap_are_not_a_second_softmax(random):
    p = random.choice([0.27, 0.73], 5000)
    assert check(random.random(5000) < p, p).verdict == "pass"


@pytest.mark.parametrize("decimals", [3, 16])
def test_a_second_sigmoid_on_rare_events(random, decimals):
    labels, logits = data.binary(random, 20_000, 1, -4.5)
    assert codes(check(labels, expit(expit(logits)).round(decimals)))[0] == "sigmoid-twice"


def test_undoing_gives_the_loss_that_is_promised(random):
    labels, logits = data.calibrated(random, 2000, 4, 3)
    p = softmax(logits.astype(float), axis=1)
    promised = f"a loss of {number(log_loss(labels, p))} nats"
    assert promised in check(labels, softmax(p, axis=1)).findings[0].message
    assert promised in check(labels, np.roll(p, 1, axis=1)).findings[0].message


def test_a_timid_model_is_not_a_second_softmax(random):
    labels, logits = data.calibrated(random, 2000, 10, 1)
    assert codes(check(labels, softmax(0.15 * logits, axis=1))) == []


def test_flipped_scores_of_a_rare_class(random):
    labels, logits = data.binary(random, 8000, 0.8, -3.5)
    result = check(labels, expit(-logits))
    assert codes(result)[0] == "classes-permuted"
    assert result.class_mapping == {"0": "1", "1": "0"}


def test_a_reversed_prior_is_no_mix_up(random):
    labels, logits = data.binary(random, 8000, 0.8, -2.5)
    assert codes(check(labels, expit(logits + 5))) == ["worse-than-prior"]


@pytest.mark.parametrize(("spread", "shift"), [(0.2, 0), (0.35, -3)])
def test_a_weak_model_that_clearly_beats_the_prior_passes(random, spread, shift):
    labels, logits = data.binary(random, 60_000, spread, shift)
    result = check(labels, expit(logits))
    assert result.d2 < 0.02
    assert codes(result) == []
    assert "lower than" in result.headline


def test_a_gain_that_may_be_chance_is_no_green_pass():
    labels = [1, 0] * 20
    p = [0.7, 0.3] * 13 + [0.3, 0.7] * 7
    result = check(labels, p)
    assert result.d2 > 0.05
    assert result.tone == "note"


def test_a_model_that_ranks_well_is_never_without_skill(random):
    labels, logits = data.binary(random, 3000, 2)
    scale = brentq(lambda s: log_loss(labels, expit(s * logits)) - np.log(2), 1, 10)
    assert codes(check(labels, expit(scale * logits))) == ["level-with-prior"]


def test_a_few_labels_of_a_large_vocabulary_are_no_prior(random):
    labels = np.minimum(random.zipf(1.3, 128), 5000) - 1
    run = dx.Predictions.from_logits(labels, random.normal(0, 0.5, (128, 5000)))
    result = dx.check_loss(run, trained=False)
    assert result.d2 is None
    assert "Class prior" not in repr(result)


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [3, 2, 1, 0]])
def test_multilabel_columns_in_another_order(random, order):
    p = expit(random.normal(-1, 2, (2000, 4)))
    result = check(random.random(p.shape) < p, p[:, order])
    assert codes(result)[0] == "classes-permuted"
    assert result.class_mapping["0"] == str(order[0])


@pytest.mark.parametrize("classes", [3, 10])
def test_negated_logits_are_no_mix_up(random, classes):
    labels, logits = data.calibrated(random, 2000, classes, 3)
    result = dx.check_loss(dx.Predictions.from_logits(labels, -logits))
    assert codes(result)[0] == "sign-flipped"
    honest = log_loss(labels, softmax(logits.astype(float), axis=1))
    assert result.findings[0].remedy.loss == pytest.approx(honest)


def test_classes_that_no_fold_was_trained_on_are_no_mix_up():
    model = LogisticRegression(max_iter=500)
    run = dx.Predictions.from_estimator(model, *load_iris(return_X_y=True), cv=KFold(3))
    result = dx.check_loss(run)
    assert codes(result) == ["infinite-loss"]
    assert "unshuffled folds" in result.findings[0].advice


def test_a_very_timid_model_that_ranks_well_is_not_untrained(random):
    labels, logits = data.calibrated(random, 2000, 10, 3)
    assert "looks-untrained" not in codes(check(labels, softmax(0.01 * logits, axis=1)))
