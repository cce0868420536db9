"""The loss to expect of a task that is only described, and the verdict on a typed loss."""

import numpy as np
import pytest

import diagnostics as dx
from tests.helpers import codes

RARE_POSITIVES = {"class_counts": [990, 10], "activation": "sigmoid"}
BALANCING_WEIGHTS = {"class_counts": [9, 1], "class_weights": [1, 9]}


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (2, [0.7523, 0.9027, 1.3354, 2.9117]),
        (10, [2.4136, 2.7289, 3.7730, 7.9692]),
        (50257, [10.9499, 11.3249, 12.8244, 22.3115]),
    ],
)
def test_expected_loss_by_spread(classes, expected):
    results = [dx.expected_init_loss(classes, logit_std=spread) for spread in (0.5, 1, 2, 5)]
    assert [result.expected_loss for result in results] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ({"n_classes": 10, "label_smoothing": 0.1}, np.log(10)),
        (BALANCING_WEIGHTS, np.log(2)),
        ({**BALANCING_WEIGHTS, "reduction": "plain-mean"}, 1.8 * np.log(2)),
        ({**RARE_POSITIVES, "positive_weight": 99}, 1.98 * np.log(2)),
        ({"n_classes": 10, "focal_gamma": 2}, 0.81 * np.log(10)),
        ({"n_classes": 10, "reduction": "sum", "batch_size": 8, "unit": "bits"}, 8 * np.log2(10)),
    ],
)
def test_expected_loss_by_loss_function(setup, expected):
    assert float(dx.expected_init_loss(**setup)) == pytest.approx(expected)


def test_label_smoothing_raises_the_loss_of_a_prior_bias():
    result = dx.expected_init_loss(class_counts=[9, 1], label_smoothing=0.2)
    assert result.prior_loss == pytest.approx(dx.cross_entropy([0.82, 0.18], [0.9, 0.1]))


def test_the_band_holds_simulated_batches(random):
    losses = dx.sample_losses(np.zeros(64_000, int), logits=random.normal(size=(64_000, 10)))
    batch_means = losses.reshape(-1, 32).mean(axis=1)
    low, high = dx.expected_init_loss(10, logit_std=1, batch_size=32).band
    share_held = np.mean((batch_means > low) & (batch_means < high))
    assert share_held > 0.98
    assert share_held < 0.998


def test_a_healthy_typed_loss_has_no_findings():
    assert codes(dx.expected_init_loss(50257, loss=10.9689, batch_size=32)) == []


@pytest.mark.parametrize(
    ("classes", "batch_size", "loss", "likeliest"),
    [
        (100, 32, 6.64, "loss-in-bits"),
        (10, 32, 73.7, "summed-loss"),
        (10, 2, 4.61, "summed-loss"),
        (10, 32, 0.69, "bce-not-ce"),
        (5, 32, 6.91, "wrong-class-count"),
        (10, 32, 14.0, "too-confident"),
        (50257, 32, 6.0, "padding-counted"),
        (10, 32, 0.2, "knows-labels"),
        (10, 32, float("nan"), "not-finite"),
        (10, 32, -1, "negative-loss"),
    ],
)
def test_a_typed_loss_gets_ranked_causes(classes, batch_size, loss, likeliest):
    first, *others = dx.expected_init_loss(classes, loss=loss, batch_size=batch_size).findings
    assert first.code == likeliest
    assert first.is_problem
    assert not any(other.is_problem for other in others)


def test_a_typed_loss_between_the_prior_and_uniform_is_a_rough_bias():
    result = dx.expected_init_loss(loss=0.12, **RARE_POSITIVES)
    assert codes(result) == ["prior-bias"]
    assert result.tone == "note"
    assert result.headline.startswith("Cannot tell")
    assert dx.expected_init_loss(loss=0, positive_weight=99, **RARE_POSITIVES).verdict == "fail"


@pytest.mark.parametrize(
    ("setup", "complaint"),
    [
        ({"n_classes": None}, r"Give the number of classes \(n_classes=\)"),
        ({"n_classes": 1}, "number of classes must be"),
        ({"activation": "relu"}, "The activation is"),
        ({"reduction": "none"}, "The reduction is"),
        ({"batch_size": 0}, "batch size must be"),
        ({"reduction": "sum"}, "needs the batch size"),
        ({"logit_std": -1}, "logit spread must be"),
        ({"label_smoothing": float("nan")}, "Label smoothing must be"),
        ({"focal_gamma": -1}, "Focal gamma must be"),
        ({"class_counts": [5, -1]}, "Give a count for each"),
        ({"class_counts": [5, 5, 5]}, "3 class counts, but there must be 2"),
        ({"class_weights": [1]}, "one weight for each class"),
        ({"class_weights": [0, 0]}, "one weight for each class"),
        ({"class_counts": [5, 0], "class_weights": [0, 1]}, "has a weight of 0"),
        ({"class_weights": [1, 2], "activation": "sigmoid"}, "apply to a softmax"),
        ({"positive_weight": 0}, "must be above 0"),
        ({"positive_weight": 2}, "needs a sigmoid"),
        ({"positive_weight": 2, "activation": "sigmoid"}, "give the class counts too"),
    ],
)
def test_a_senseless_setup_is_refused(setup, complaint):
    with pytest.raises(dx.InputError, match=complaint):
        dx.expected_init_loss(**{"n_classes": 2, **setup})
