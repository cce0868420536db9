import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from sklearn.metrics import brier_score_loss, log_loss

import diagnostics as dx
from benchmarks import data


def reference(labels, logits):
    """In extended precision, and by log1p, so that tiny losses keep their digits."""
    gaps = logits.astype(np.longdouble) - logits[np.arange(len(labels)), labels, None]
    gaps[np.arange(len(labels)), labels] = -np.inf
    return np.logaddexp(0, np.logaddexp.reduce(gaps, axis=1)).astype(float)


@given(
    st.integers(0, 999),
    st.sampled_from([2, 3, 7, 40]),
    st.sampled_from([0.01, 3, 20, 900]),
    st.sampled_from([0, -100, 70]),
    st.sampled_from(["f2", "f4", "f8"]),
)
def test_rows_match_the_reference(seed, classes, spread, shift, dtype):
    random = np.random.default_rng(seed)
    logits, labels = (
        random.normal(shift, spread, (50, classes)).astype(dtype),
        random.integers(classes, size=50),
    )
    losses = dx.sample_losses(labels, logits=logits)
    assert losses.dtype == np.float64
    np.testing.assert_allclose(
        losses, reference(labels, logits), rtol=1e-11 if dtype == "f8" else 1e-5, atol=1e-300
    )


@pytest.mark.parametrize("shape", [(400_000, 2), (200_000, 10), (100, 50_257)])
def test_float32_means_hold_over_many_blocks(random, shape):
    labels, logits = data.calibrated(random, *shape)
    exact = -log_softmax(logits.astype(float), axis=1)[np.arange(len(labels)), labels]
    losses = dx.sample_losses(labels, logits=logits)
    np.testing.assert_allclose(losses, exact, rtol=1e-5)
    assert losses.mean() == pytest.approx(exact.mean(), rel=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shift", [-740, -100, -85, -30, 30, 85, 100, 740])
def test_late_rows_at_another_level_keep_their_digits(random, dtype, shift):
    labels, logits = data.calibrated(random, 1000, 5)
    logits = logits.astype(dtype)
    logits[900:] += shift
    losses = dx.sample_losses(labels, logits=logits)
    rtol = 1e-11 if dtype == "f8" else 1e-5
    np.testing.assert_allclose(losses, reference(labels, logits), rtol=rtol)


@pytest.mark.parametrize("spread", [0.01, 2, 12, 60, 2000])
def test_one_neuron_matches_the_reference(random, spread):
    logits = random.normal(0, spread, 200_000).astype(np.float32)
    labels = random.integers(2, size=len(logits))
    exact = np.logaddexp(0, np.where(labels, -logits, logits).astype(float))
    losses = dx.sample_losses(labels, logits=logits)
    np.testing.assert_allclose(losses, exact, rtol=1e-5, atol=1e-300)
    assert losses.mean() == pytest.approx(exact.mean(), rel=1e-7)


def test_infinities_and_nan():
    inf = np.inf
    logits = [
        [0, 0, -inf],
        [0, -inf, -inf],
        [-inf, 0, 0],
        [np.nan, 0, 0],
        [0, np.nan, 0],
        [inf, 0, 0],
        [-inf] * 3,
    ]
    np.testing.assert_allclose(
        dx.sample_losses([0] * 7, logits=logits), [np.log(2), 0, inf, *[np.nan] * 4]
    )
    assert dx.sample_losses([1, 0], logits=[inf, inf]).tolist() == [0, inf]


def test_a_tiny_loss_from_one_probability_keeps_its_digits():
    assert dx.sample_losses([0], probabilities=[1e-20])[0] == pytest.approx(1e-20, rel=1e-9, abs=0)


def test_weighted_figures_match_scikit_learn(random):
    labels, logits = data.calibrated(random, 500, 4)
    p, weights = softmax(logits.astype(float), axis=1), random.random(500)
    result = dx.check_loss(dx.Predictions.from_probabilities(labels, p, weights=weights))
    assert result.loss == pytest.approx(log_loss(labels, p, sample_weight=weights))
    of_classes = [brier_score_loss(labels == k, p[:, k], sample_weight=weights) for k in range(4)]
    assert result.brier == pytest.approx(sum(of_classes))
    assert result.accuracy == pytest.approx(np.average(p.argmax(axis=1) == labels, weights=weights))


@pytest.mark.parametrize(
    "labels", [["spam", "ham"], ["SPAM ", "Ham"], [0, 1], pd.Categorical(["spam", "ham"])]
)
def test_columns_are_matched_by_name(labels):
    p = pd.DataFrame({"spam": [0.9, 0.2], "ham": [0.1, 0.8]})
    assert dx.sample_losses(labels, probabilities=p) == pytest.approx(-np.log([0.9, 0.8]))


@pytest.mark.parametrize(
    "labels", [[1, 0], [1.0, 0.0], [True, False], ["yes", "no"], [1, -1], [[1], [0]]]
)
def test_binary_spellings(labels):
    assert dx.sample_losses(labels, probabilities=[0.9, 0.2]) == pytest.approx(-np.log([0.9, 0.8]))


def test_positive_names_the_class_of_one_score():
    for labels, positive in ((["a", "b"], "a"), ([0, 1], 0)):
        assert dx.sample_losses(
            labels, probabilities=[0.9, 0.2], positive=positive
        ) == pytest.approx(-np.log([0.9, 0.8]))


def test_soft_labels_votes_and_multilabel(random):
    z, votes = random.normal(size=(30, 3)), random.integers(1, 9, (30, 3))
    soft = votes / votes.sum(axis=1, keepdims=True)
    for labels in (votes, soft):
        result = dx.check_loss(dx.Predictions.from_logits(labels, z))
        assert result.loss == pytest.approx(-(soft * log_softmax(z, axis=1)).sum(axis=1).mean())
        assert result.kl == pytest.approx(dx.kl_divergence(soft, softmax(z, axis=1)).mean())
    flags = votes % 2
    assert dx.sample_losses(flags, logits=z).mean() == pytest.approx(
        log_loss(flags.ravel(), expit(z).ravel())
    )


def test_a_shifted_padded_batch_is_scored_without_a_copy(random):
    """It is well above the 64 MB that a check may draw as its sample."""
    logits, labels = (
        random.standard_normal((16, 129, 20_000), np.float32),
        random.integers(20_000, size=(16, 129)),
    )
    labels[::2, 100:] = -100
    tracemalloc.start()
    losses = dx.sample_losses(labels[:, 1:], logits=logits[:, :-1])
    dx.check_init(dx.Predictions.from_logits(labels[:, 1:], logits[:, :-1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits.nbytes * 0.9
    assert (np.isnan(losses) == (labels[:, 1:] == -100)).all()
    assert losses[2, :99] == pytest.approx(reference(labels[2, 1:100], logits[2, :99]), rel=1e-5)


@pytest.mark.parametrize(
    "row", [[0.333] * 3, [0.33] * 3, [1.00001, 0, 0], np.float16([0.1, 0.2, 0.7])]
)
def test_rounding_is_scored_as_given(row):
    assert dx.sample_losses([0], probabilities=[row])[0] == pytest.approx(-np.log(float(row[0])))


@pytest.mark.parametrize(
    ("labels", "p", "options", "words"),
    [
        ([0], [[0.4, 0.1]], {}, "normalize=True"),
        ([0], [[0.6, 0.39]], {}, "sum to 0.99"),
        ([0], [[1.5, -0.5]], {}, "1.5 is not a probability"),
        ([0, 5], [[0.5, 0.5]] * 2, {}, "row 1, labels"),
        ([0, 1, -1], [0.5] * 3, {}, "ignore_label="),
        (["a", "b"], [[0.5, 0.5]] * 2, {}, "classes="),
        (["a", "b"], [0.5] * 2, {}, "positive="),
        ([0, 1], [[0.5, 0.5]], {}, "shape"),
        ([], [], {}, "empty"),
        ([-100], [0.5], {}, "-100"),
        ([0], [0.5], {"weights": [-1]}, "weight -1"),
        ([0], [0.5], {"weights": [0]}, "weight of 0"),
    ],
)
def test_bad_arrays_are_refused(labels, p, options, words):
    with pytest.raises(dx.InputError, match=words):
        dx.Predictions.from_probabilities(labels, p, **options)


def test_other_ways_to_hold_arrays():
    p = np.array([[0.9, 0.1], [0.2, 0.8]])
    for scores in (pd.Series(list(p)), pd.DataFrame(p)[[1, 0]], pd.DataFrame(p).add_prefix("p_")):
        assert dx.sample_losses([0, 1], probabilities=scores) == pytest.approx(-np.log([0.9, 0.8]))
    assert len(dx.Predictions.from_probabilities(np.ma.array([0, 1], mask=[0, 1]), p)) == 1
