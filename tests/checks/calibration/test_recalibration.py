import gc
import weakref

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import simulated
from diagnostics.maths.scores import Scores
from tests.checks.calibration.cases import check, check_logits


@pytest.mark.parametrize(("classes", "scale"), [(2, 3), (10, 0.3), (10, 40), (300, 1.5)])
def test_temperature_minimises_the_loss(random, classes, scale):
    labels, z = data.calibrated(random, 9000, classes)

    def loss_at(temperature):
        return dx.sample_losses(labels, logits=z * scale / temperature).mean()

    best = minimize_scalar(loss_at, bounds=(0.1, 60), method="bounded")
    assert check_logits(labels, z * scale).temperature == pytest.approx(best.x, rel=2e-3)


def test_the_simplest_sufficient_method_is_recommended(random):
    labels, z = data.binary(random, 20_000)

    def recommended(logits):
        return check(labels, expit(logits.clip(-30, 30))).recommended

    assert recommended(z) is None
    assert recommended(2 * z) == "temperature"
    assert recommended(z + 1) == "platt"
    assert recommended(np.sign(z) * z**2) == "isotonic"


def test_a_slightly_better_method_does_not_displace_a_simpler_one(random):
    labels, z = data.binary(random, 20_000)
    result = check_logits(labels, 2 * z + 0.2)
    assert result.recalibrated_loss.platt < result.recalibrated_loss.temperature
    assert result.recommended == "temperature"


def test_a_bias_per_class_undoes_shifted_logits(random):
    labels, z = data.calibrated(random, 5000, 4)
    result = check(labels, softmax(2 * z + np.array([2, 0, 0, -2]), axis=1))
    true_loss = dx.sample_losses(labels, logits=z).mean()
    assert result.recommended == "temperature_bias"
    assert result.recalibrated_loss.temperature_bias == pytest.approx(true_loss, abs=0.005)
    assert result.parameters.temperature == pytest.approx(2, rel=0.1)
    assert result.parameters.bias == pytest.approx([-1, 0, 0, 1], abs=0.15)
    assert not hasattr(result.recalibrated_loss, "platt")


def test_sigmoids_are_scored_out_of_fold(random):
    result = check(random.integers(2, size=200), 0.5 + random.normal(0, 1e-3, 200))
    assert result.recalibrated_loss.isotonic > result.recalibrated_loss.none


def test_a_softmax_is_scored_out_of_fold(random):
    labels, z = data.calibrated(random, 300, 20)
    losses = check_logits(labels, z).recalibrated_loss
    assert losses.temperature_bias > losses.none


def test_rare_labels_are_recalibrated_well(random):
    logits = random.normal(-8, 4, (2000, 3))
    labels = random.random(logits.shape) < expit(logits)
    result = check_logits(labels, 2 * logits)
    assert result.temperature == pytest.approx(2, rel=0.15)
    assert result.recalibrated_loss.isotonic < 1.2 * result.recalibrated_loss.temperature


def show_everything(run, **controls):
    result = dx.check_calibration(run, by_class=True, **controls)
    result.to_dict()
    result.diagram(after="temperature")


@pytest.mark.parametrize("task", ["binary", "10 classes", "5 labels"])
def test_other_bins_and_units_score_nothing_again(random, monkeypatch, task):
    run = simulated(random, task, 300, 2)
    show_everything(run)
    monkeypatch.delattr(Scores, "map")
    show_everything(run, bins=7, binning="mass", unit="bits")


def test_what_is_remembered_does_not_keep_the_run_alive(random):
    run = simulated(random, "binary", 300, 2)
    show_everything(run)
    reference = weakref.ref(run)
    gc.disable()  # a cycle would hold the scores until the next collection
    try:
        del run
        assert reference() is None
    finally:
        gc.enable()
