import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_softmax, softmax

import diagnostics as dx

WEATHER = [0.5, 0.125, 0.25, 0.125]


@pytest.mark.parametrize(
    ("p", "bits"),
    [
        ([0.5, 0.5], 1),
        ([0.999, 0.001], 0.0114),
        ([1 / 64] * 64, 6),
        ([0.05, 0.2, 0.75], 0.9918),
        (WEATHER, 1.75),
        ([1, 0], 0),
    ],
)
def test_worked_entropies(p, bits):
    assert dx.entropy(p, unit="bits") == pytest.approx(bits, abs=5e-5)


def test_weather_against_a_uniform_guess():
    assert dx.cross_entropy(WEATHER, [0.25] * 4, unit="bits") == pytest.approx(2)
    assert dx.kl_divergence(WEATHER, [0.25] * 4, unit="bits") == pytest.approx(0.25)


@pytest.mark.parametrize(("on_truth", "bits"), [(1, 0), (0.8, 0.32), (0, math.inf)])
def test_one_hot_truth(on_truth, bits):
    assert dx.cross_entropy([1, 0], [on_truth, 1 - on_truth], "bits") == pytest.approx(
        bits, abs=5e-3
    )


def test_four_logits_three_ways():
    z = np.array([[3.1, 2.2, 1.0, -1.5]])
    ways = [
        dx.cross_entropy([0, 1, 0, 0], softmax(z[0])),
        dx.sample_losses([1], logits=log_softmax(z, axis=1))[0],
        dx.sample_losses([1], logits=z)[0],
    ]
    assert ways == pytest.approx([1.331184] * 3, abs=1e-6)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("z", [-50.0, -1.5, 0.0, 4.0, 800.0])
def test_one_neuron_equals_two(label, z):
    assert dx.sample_losses([label], logits=[z]) == pytest.approx(
        dx.sample_losses([label], logits=[[0, z]]), rel=1e-12
    )


def test_uniform_over_a_thousand():
    assert dx.sample_losses([7], logits=np.zeros((1, 1000)))[0] == pytest.approx(6.907755, abs=1e-6)


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_agrees_with_scipy(seed, size):
    p, q = np.random.default_rng(seed).dirichlet(np.ones(size), (2, 3))
    assert dx.entropy(p) == pytest.approx(stats.entropy(p, axis=1))
    assert dx.kl_divergence(p, q) == pytest.approx(stats.entropy(p, q, axis=1))


@pytest.mark.parametrize("q", [[0.5, 0.6], [1.5, -0.5], [1.0], [], [np.nan, 1], ["a", "b"]])
def test_refuses_what_is_no_distribution(q):
    with pytest.raises(dx.InputError):
        dx.cross_entropy([0.5, 0.5], q)
