"""A model without probabilities is not blamed for the scale of its margins."""

from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import Perceptron, RidgeClassifier

import diagnostics as dx
from tests.helpers import codes


def test_large_margins_are_named_and_can_be_calibrated():
    features, labels = make_classification(1000, random_state=0)
    model = Perceptron().fit(10 * features, labels)
    run = dx.Predictions.from_estimator(model, 10 * features, labels)
    loss = dx.check_loss(run)
    assert (loss.verdict, codes(loss)) == ("warn", ["raw-margins"])
    assert dx.check_calibration(run).recalibrated_loss["temperature"] < 0.7 * loss.prior_loss

    as_logits = dx.Predictions.from_logits(labels, model.decision_function(10 * features))
    assert codes(dx.check_loss(as_logits)) == ["worse-than-prior"]


def test_an_accurate_model_is_not_failed_for_the_scale_of_its_margins():
    pixels, digits = load_digits(return_X_y=True)
    run = dx.Predictions.from_estimator(RidgeClassifier(), pixels, digits, cv=3)
    result = dx.diagnose(run)
    assert result.results["loss"].verdict == "pass"
    assert (result.verdict, codes(result)[0]) == ("warn", "raw-margins")
