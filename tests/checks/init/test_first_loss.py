"""The loss to expect of a task that is only described, and the verdict on a typed loss."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

import diagnostics as dx
from diagnostics.checks.init import task_of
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
        (50257, 32, 2.72, "scaled-loss"),
        (32000, 32, 84.3, "scaled-loss"),
        (1000, 32, 0.00693, "scaled-loss"),
        (1000, 32, 3.01, "other-unit"),
        (2, 32, 0.35, "knows-labels"),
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


@pytest.mark.parametrize(
    ("classes", "start", "steps"),
    [(50257, 10.97, steps) for steps in (2, 3, 5, 6, 10, 12, 64)] + [(32000, 11.2, 4)],
)
def test_accumulation_steps_are_not_taken_for_padding(classes, start, steps):
    first, *_ = dx.expected_init_loss(classes, loss=start / steps).findings
    assert first.code == "scaled-loss"
    assert f"divided by {steps}," in first.message


def test_a_first_loss_in_nats_is_named_where_bits_were_asked_for():
    first, *_ = dx.expected_init_loss(100, loss=4.61, unit="bits").findings
    assert first.code == "other-unit"
    assert "in nats, then the loss is 6.651 bits" in first.message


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


@pytest.mark.parametrize(
    ("classes", "loss", "ranked"),
    [
        (27, 27, ["too-confident", "summed-loss"]),
        (10, 9.3, ["too-confident", "summed-loss"]),
        (10, 115, ["too-confident", "summed-loss"]),
        (10, 73.7, ["summed-loss", "too-confident"]),
    ],
)
def test_a_batch_size_that_was_not_given_is_never_stated(classes, loss, ranked):
    result = dx.expected_init_loss(classes, loss=loss)
    assert codes(result)[:2] == ranked
    assert "No batch size was given" in repr(result)
    assert "batch of" not in repr(result)
    assert "batches of" not in repr(result)


@pytest.mark.parametrize("loss", [None, 0.69])
def test_rare_positives_get_the_bias_to_set(loss):
    result = dx.expected_init_loss(loss=loss, **RARE_POSITIVES)
    (note,) = result.findings
    assert (note.code, result.verdict) == ("prior-unused", "pass")
    assert "-4.595" in note.advice
    assert "0.05600 nats" in note.message


@pytest.mark.parametrize(
    ("counts", "activation", "labels"),
    [
        ([8, 1, 1], "softmax", [0] * 8 + [1, 2]),
        ([[9, 1], [7, 3]], "sigmoid", [[1, 1], [0, 1], [0, 1]] + [[0, 0]] * 7),
    ],
)
def test_the_bias_gives_the_loss_that_it_promises(counts, activation, labels):
    result = dx.expected_init_loss(class_counts=counts, activation=activation)
    task = "multilabel" if activation == "sigmoid" else "multiclass"
    run = dx.Predictions.from_logits(labels, np.tile(result.prior_bias, (10, 1)), task=task)
    assert run.losses.mean() == pytest.approx(result.prior_loss)
    assert task_of(run).activation == activation


@pytest.mark.parametrize(
    "setup",
    [{"class_counts": [55, 45]}, {"class_counts": [9, 0]}, BALANCING_WEIGHTS, {"n_classes": 9}],
)
def test_a_bias_that_would_not_help_goes_unmentioned(setup):
    assert codes(dx.expected_init_loss(**setup)) == []


def test_few_rows_of_many_even_classes_show_no_imbalance(random):
    run = dx.Predictions.from_logits(random.integers(200, size=300), np.zeros((300, 200)))
    assert task_of(run) == (200, "softmax", None)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_sound_networks_with_glorot_weights_are_seldom_blamed(load, random):
    features, labels = load(return_X_y=True)
    features = scale(features)
    classes = int(labels.max()) + 1

    def glorot(inputs, outputs):
        return random.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))

    blamed = 0
    for batch in random.integers(len(labels), size=(60, 32)):
        hidden = np.maximum(features[batch] @ glorot(features.shape[1], 64), 0)
        loss = dx.sample_losses(labels[batch], logits=hidden @ glorot(64, classes)).mean()
        blamed += dx.expected_init_loss(classes, loss=loss).verdict != "pass"
    assert blamed <= 6  # the healthy range alone misses a fifth of them or more


def test_luck_hides_neither_an_exact_fit_nor_a_known_spread():
    lucky = dx.expected_init_loss(3, loss=1.65)
    assert (codes(lucky)[0], lucky.tone) == ("outside-band", "note")
    assert "loss-in-bits" in codes(lucky)
    assert codes(dx.expected_init_loss(3, loss=np.log2(3)))[0] == "loss-in-bits"
    assert dx.expected_init_loss(3, loss=1.65, logit_std=0.2).verdict != "pass"


def test_a_missing_from_logits_is_offered_up_to_the_clip_of_keras():
    assert "logits-as-probabilities" in codes(dx.expected_init_loss(10, loss=8.2))
    assert "logits-as-probabilities" not in codes(dx.expected_init_loss(10, loss=17))


def test_the_loss_may_be_a_tensor_that_has_a_gradient():
    torch = pytest.importorskip("torch")
    result = dx.expected_init_loss(10, loss=torch.tensor(4.5, requires_grad=True))
    assert result.findings == dx.expected_init_loss(10, loss=4.5).findings
    assert result.loss == 4.5
