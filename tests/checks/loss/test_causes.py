"""Faults that are planted must be named, and sound models must be left alone."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks import data
from diagnostics.errors import Option
from tests.helpers import codes

ROWS = 3000


def check(labels, p):
    return dx.check_loss(dx.Predictions.from_probabilities(labels, p))


@pytest.mark.parametrize("classes", [3, 5, 12])
def test_an_output_that_takes_every_row_is_no_other_class(random, classes):
    labels = random.integers(1, classes, ROWS)
    logits = 3 * np.eye(classes)[labels] + random.normal(0, 1.7, (ROWS, classes))
    logits[:, 0] += 8
    assert codes(check(labels, softmax(logits, axis=1))) == ["worse-than-prior"]


@pytest.fixture(params=[2, 10, 60])
def good_model(random, request):
    """Labels, and the probabilities of a model that is nearly always right."""
    return data.separated(random, ROWS, request.param, 4)


def test_probabilities_given_as_logits(good_model):
    labels, p = good_model
    assert codes(dx.check_loss(dx.Predictions.from_logits(labels, p)))[0] == "softmax-twice"


def test_a_second_softmax(good_model):
    labels, p = good_model
    result = check(labels, softmax(p, axis=1))
    assert codes(result)[0] == "softmax-twice"
    assert result.verdict == "fail"


def test_a_second_softmax_on_a_mediocre_model_only_warns(random):
    labels, logits = data.calibrated(random, 2000, 10, 1.5)
    result = check(labels, softmax(softmax(logits, axis=1), axis=1))
    assert codes(result)[0] == "softmax-twice"
    assert result.verdict == "warn"


def test_a_second_sigmoid(random):
    labels, logits = data.binary(random, 500, 3)
    result = check(labels, expit(expit(logits)))
    assert codes(result)[0] == "sigmoid-twice"
    assert Option("kind", "probabilities") in result.findings[0].advice.parts


def test_shuffled_rows(random, good_model):
    labels, p = good_model
    assert codes(check(random.permutation(labels), p)) == ["rows-misaligned", "worse-than-prior"]


def test_constant_scores(good_model):
    labels, p = good_model
    assert codes(check(labels, np.tile(p[0], (ROWS, 1))))[0] == "constant-output"


def test_shifted_classes(good_model):
    labels, p = good_model
    result = check((labels + 1) % p.shape[1], p)
    assert codes(result) == ["classes-permuted", "worse-than-prior"]
    assert result.class_mapping["1"] == "0"
    assert Option("classes") in result.findings[0].advice.parts


def test_two_swapped_classes(random):
    labels, p = data.separated(random, ROWS, 10, 4)
    swapped = p[:, [0, 1, 5, 3, 4, 2, 6, 7, 8, 9]]
    assert check(labels, swapped).class_mapping == {"2": "5", "5": "2"}


def test_shifted_classes_of_a_mediocre_model(random):
    labels, logits = data.calibrated(random, 2000, 10, 1.5)
    shifted = np.roll(softmax(logits, axis=1), 1, axis=1)
    assert codes(check(labels, shifted))[0] == "classes-permuted"


@pytest.mark.parametrize(("scale", "may_be_a_start"), [(0.1, True), (1, False)])
def test_small_logits_of_two_classes_may_point_the_wrong_way_by_luck(random, scale, may_be_a_start):
    labels, logits = data.binary(random, ROWS)
    result = dx.check_loss(dx.Predictions.from_logits(labels, -scale * logits))
    assert result.verdict == "fail"
    assert ("looks-untrained" in codes(result)) == may_be_a_start


def test_only_a_trained_model_is_blamed_for_knowing_nothing(random):
    labels = random.integers(3, size=ROWS)
    run = dx.Predictions.from_logits(labels, random.normal(0, 0.01, (ROWS, 3)))
    assert codes(dx.check_loss(run)) == ["no-skill", "looks-untrained"]
    assert codes(dx.check_loss(run, trained=False)) == []


@pytest.mark.parametrize("classes", [2, 3, 10, 200])
def test_sound_models_raise_no_cause(random, classes):
    for rows in (10, 40, 300, 3000):
        for spread in (1.5, 3, 8):
            labels, logits = data.calibrated(random, rows, classes, spread)
            result = dx.check_loss(dx.Predictions.from_logits(labels, logits))
            assert codes(result) in ([], ["no-skill"], ["too-few-rows"])
