"""A model without probabilities is not blamed for the scale of its margins."""

from sklearn.datasets import make_classification
from sklearn.linear_model import Perceptron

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
