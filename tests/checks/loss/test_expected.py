"""The loss that a model expects of itself, its AUC, and accuracy against soft labels."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import diagnostics as dx
from benchmarks import data


def check(labels, p, **options):
    return dx.check_loss(dx.Predictions.from_probabilities(labels, p, **options))


def test_own_entropy_by_hand():
    p = [[0.5, 0.25, 0.25], [1.0, 0.0, 0.0]]
    run = dx.Predictions.from_probabilities([0, 0], p, weights=[1, 2])
    assert dx.check_loss(run, unit="bits").own_entropy == pytest.approx(1.5 / 3)


def test_own_entropy_of_multilabel_is_a_mean_over_labels(random):
    p = random.random((50, 4))
    expected = stats.bernoulli(p).entropy().mean()
    assert check(random.random(p.shape) < p, p).own_entropy == pytest.approx(expected)


@pytest.mark.parametrize("rows", [4000, 400_000])
def test_the_tail_counts_real_and_expected_rows(random, rows):
    labels, logits = data.calibrated(random, rows, 5)
    p = softmax(2.0 * logits.astype(float), axis=1)
    tail = check(labels, p).tail
    is_costly = -np.log(p) > tail.loss
    assert tail.rows == is_costly[np.arange(rows), labels].sum()
    assert tail.expected == pytest.approx(p[is_costly].sum(), rel=0.02)
    assert tail.rows > 10 * tail.expected


@pytest.mark.parametrize("log", [True, False])
def test_a_calibrated_model_has_the_histogram_that_it_expects(random, log):
    labels, logits = data.binary(random, 20_000)
    bars = check(labels, expit(logits)).expected_histogram(log=log)
    gaps = (bars.right + bars.wrong - bars.expected) / np.sqrt(bars.expected + 1)
    assert gaps.abs().max() < 4
    assert bars.expected.sum() == pytest.approx(20_000, abs=5)


def test_weighted_rows_have_no_expected_counts():
    assert check([0, 1], [0.3, 0.6], weights=[1, 5]).tail is None


@pytest.mark.parametrize("decimals", [1, 12])
def test_auc_is_scikit_learns(random, decimals):
    labels, logits = data.binary(random, 3000, 1, -2)
    p = expit(logits).round(decimals)
    weights = random.integers(3, size=3000)
    assert check(labels, p).auc == pytest.approx(roc_auc_score(labels, p))
    weighted = check(labels, np.column_stack([1 - p, p]), weights=weights, positive=0)
    assert weighted.auc == pytest.approx(roc_auc_score(labels, p, sample_weight=weights))


def test_the_auc_of_many_rows_is_all_but_exact(random):
    labels, logits = data.binary(random, 300_000, 1, -2)
    assert check(labels, expit(logits)).auc == pytest.approx(
        roc_auc_score(labels, logits), abs=1e-6
    )


def test_auc_needs_two_classes_that_both_occur():
    assert check([1, 1], [0.3, 0.6]).auc is None
    assert check([0, 1], [[0.2, 0.3, 0.5]] * 2).auc is None


def test_an_exact_model_of_soft_labels_is_always_right(random):
    p = softmax(random.normal(size=(200, 5)), axis=1)
    assert check(p, p).accuracy == 1
    assert check(p, p, task="multilabel").accuracy == 1
    assert check([[0.5, 0.5], [0.7, 0.3]], [[0.4, 0.6], [0.4, 0.6]]).accuracy == 0.5
