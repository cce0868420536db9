import numpy as np
import pytest
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import simulated
from tests.checks.calibration.cases import check, check_logits

SIGMOID_METHODS = ["temperature", "platt", "isotonic"]
SOFTMAX_METHODS = ["temperature", "temperature_bias"]


def pasted(calibrator, **scores):
    """What the printed code gives, when it is run on these scores."""
    exec(calibrator.code, scores)
    return scores["calibrated"]


@pytest.mark.parametrize(
    ("task", "methods"),
    [("binary", SIGMOID_METHODS), ("10 classes", SOFTMAX_METHODS), ("5 labels", SIGMOID_METHODS)],
)
def test_the_printed_code_equals_transform(random, task, methods):
    run = simulated(random, task, 800, 2)
    logits = run.scores.values.squeeze()
    result = dx.check_calibration(run)
    assert list(result.recalibration.trials) == methods
    for method in methods:
        calibrator = result.calibrator(method)
        p = calibrator.transform(logits)
        np.testing.assert_allclose(pasted(calibrator, logits=logits), p, atol=1e-4)
        assert p.min() > 0
        assert p.min() < p.max()
        assert p.max() <= 1


@pytest.mark.parametrize(("classes", "methods"), [(2, SIGMOID_METHODS), (5, SOFTMAX_METHODS)])
def test_the_printed_code_holds_for_exact_zeros(random, classes, methods):
    labels, z = data.calibrated(random, 500, classes)
    p = softmax(4 * z.astype(float), axis=1).round(3)
    assert (p == 0).any()
    result = check(labels, p)
    assert result.recalibrated_loss[result.recommended] < result.recalibrated_loss.none
    for method in methods:
        calibrator = result.calibrator(method)
        expected = calibrator.transform(p)
        if classes == 2:  # the code gives the second class's probability alone
            expected = expected[:, 1]
        np.testing.assert_allclose(pasted(calibrator, probabilities=p), expected, atol=1e-4)


def test_transform_takes_either_kind_and_keeps_missing_scores(random):
    labels, z = data.binary(random, 500)
    calibrator = check_logits(labels, 2 * z).calibrator()
    logits = np.array([-1, np.nan, 3])
    expected = expit(logits / calibrator.parameters.temperature)
    np.testing.assert_allclose(calibrator.transform(logits), expected)
    np.testing.assert_allclose(calibrator.transform(probabilities=expit(logits)), expected)


def test_transform_refuses_scores_of_another_width(random):
    calibrator = check_logits(*data.calibrated(random, 500, 4)).calibrator()
    with pytest.raises(dx.InputError, match="4 columns were fitted"):
        calibrator.transform([[0.1, 0.2, 0.3]])


def test_the_json_names_each_methods_parameters(random):
    labels, z = data.binary(random, 5000)

    def parameters(logits):
        return check_logits(labels, logits).to_dict()["parameters"]

    assert list(parameters(2 * z)) == ["temperature"]
    assert list(parameters(z + 1)) == ["slope", "intercept"]
    (curve,) = parameters(z**3)["curves"]
    assert list(curve) == ["logits", "probabilities"]


@pytest.mark.parametrize("positive", [0, 1])
def test_two_flat_probabilities_that_sum_to_one_are_one_row(random, positive):
    labels, z = data.calibrated(random, 500, 2)
    run = dx.Predictions.from_probabilities(
        labels, softmax(2 * z + [1, 0], axis=1), positive=positive
    )
    calibrator = dx.check_calibration(run).calibrator("platt")
    np.testing.assert_allclose(
        calibrator.transform([0.7, 0.3]), calibrator.transform([[0.7, 0.3]])[0]
    )
    with pytest.raises(dx.InputError, match="one row or two"):
        calibrator.transform(logits=[1.0, 2.0])


def test_a_run_that_needs_no_recalibration_is_left_as_it_is(random):
    labels, z = data.binary(random, 2000)
    calibrator = check_logits(labels, z).calibrator()
    assert calibrator.method == "none"
    np.testing.assert_allclose(calibrator.transform(z), expit(z), rtol=1e-6)
    np.testing.assert_allclose(pasted(calibrator, logits=z), expit(z), rtol=1e-6)
