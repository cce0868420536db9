import numpy as np
import pytest
from scipy.special import expit, log_softmax, logsumexp, softmax

import diagnostics as dx
from benchmarks.init_rates import rates
from benchmarks.networks import FAULTS
from diagnostics.maths.inference import chance_kl
from tests.helpers import codes


def check(labels, logits, **options):
    return dx.check_init(dx.Predictions.from_logits(labels, logits, **options))


def test_healthy_networks_pass(random):
    assert rates(random, None, 200)[0] <= 0.01


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if "barely" not in fault])
def test_planted_faults_are_named(random, fault):
    assert rates(random, fault, 20)[0] >= 0.95


@pytest.mark.parametrize("classes", [2, 7, 400])
def test_the_split_follows_its_definition(random, classes):
    labels, z = (
        random.integers(classes, size=900),
        random.normal(size=(900, classes)) + random.normal(size=classes),
    )
    mean, shares = z.mean(axis=0), np.bincount(labels, minlength=classes) / 900
    result = check(labels, z)
    assert result.split == pytest.approx(
        {
            "prior": dx.entropy(shares),
            "mismatch": dx.kl_divergence(shares, softmax(mean)),
            "spread": logsumexp(z, axis=1).mean() - logsumexp(mean),
            "alignment": -(z - mean)[np.arange(900), labels].mean(),
        }
    )
    assert sum(result.split.values()) == pytest.approx(result.loss)
    assert result.row_std == pytest.approx(np.sqrt((z - mean).var(axis=1).mean()))
    assert check(labels, log_softmax(z, axis=1)).split == pytest.approx(result.split)


@pytest.mark.parametrize(("classes", "rows"), [(2, 32), (10, 32), (10, 2000), (1000, 200)])
def test_chance_kl_is_near_the_simulated_percentile(random, classes, rows):
    p = softmax(random.normal(0, 0.5, classes))
    simulated = np.quantile(dx.kl_divergence(random.multinomial(rows, p, 4000) / rows, p), 0.99)
    assert chance_kl(p, rows) == pytest.approx(simulated, rel=0.15)


@pytest.mark.parametrize("width", [1, 5])
def test_fixes_give_the_loss_that_they_predict(random, width):
    labels = random.choice(max(width, 2), 500, p=softmax(-np.arange(max(width, 2)) * 2.0))
    z = random.normal(0, 0.1, (500, width))
    (fix,) = check(labels, 50 * z).fixes
    assert fix.predicted_loss == pytest.approx(check(labels, 50 * z * fix.scale).loss)
    assert check(labels, 50 * z * fix.scale).verdict == "pass"
    (fix,) = check(labels, z).fixes
    assert fix.predicted_loss == pytest.approx(check(labels, z + fix.bias_shift).loss)
    assert str(fix.bias_shift) in fix.pytorch
    assert check(labels, z + fix.bias_shift).findings == ()


def test_a_language_model_passes(random):
    logits = random.normal(0, 0.45, (4, 64, 50_257)).astype("f4") + random.normal(
        0, 0.3, 50_257
    ).astype("f4")
    labels = random.zipf(1.3, (4, 64)) % 50_000
    labels[0, 30:] = -100
    assert dx.assert_init_loss(labels, logits=logits).loss == pytest.approx(10.97, abs=0.25)


def test_masked_outputs_and_long_tails_are_not_unused(random):
    z = random.normal(0, 0.1, (400, 16))
    z[:, 10:] = -np.inf
    assert check(random.integers(10, size=400), z).verdict == "pass"
    tails = (random.choice(10, 32, p=softmax(-0.7 * np.arange(10))) for _ in range(100))
    assert (
        sum("unused-outputs" in codes(check(y, random.normal(0, 0.1, (32, 10)))) for y in tails)
        <= 2
    )


def test_multilabel_names_the_label(random):
    flags, z = random.random((400, 4)) < [0.5, 0.5, 0.02, 0.5], random.normal(0, 0.2, (400, 4))
    assert codes(check(flags, z)) == ["prior-unused"]
    assert codes(check(flags, expit(z))) == ["sigmoid-on-logits"]
    wrong = check(flags, z + np.array([0, 0, 4, 0]), classes=list("abcd"))
    assert codes(wrong) == ["bias-mismatch"]
    assert "1 of 4 labels ('c')" in wrong.findings[0].message


def test_assert_raises_with_the_finding(random):
    with pytest.raises(AssertionError, match=r"(?s)too-confident.*head\.parameters"):
        dx.assert_init_loss(np.arange(100) % 10, logits=random.normal(0, 4, (100, 10)))


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (2, [0.7523, 0.9027, 1.3354, 2.9117]),
        (10, [2.4136, 2.7289, 3.7730, 7.9692]),
        (50257, [10.9499, 11.3249, 12.8244, 22.3115]),
    ],
)
def test_expected_loss_by_spread(classes, expected):
    found = [dx.expected_init_loss(classes, logit_std=s).expected_loss for s in (0.5, 1, 2, 5)]
    assert found == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ({"n_classes": 10, "label_smoothing": 0.1}, np.log(10)),
        ({"class_counts": [9, 1], "class_weights": [1, 9]}, np.log(2)),
        (
            {"class_counts": [9, 1], "class_weights": [1, 9], "reduction": "plain-mean"},
            1.8 * np.log(2),
        ),
        (
            {"class_counts": [99, 1], "activation": "sigmoid", "positive_weight": 99},
            1.98 * np.log(2),
        ),
        ({"n_classes": 10, "focal_gamma": 2}, 0.81 * np.log(10)),
        ({"n_classes": 10, "reduction": "sum", "batch_size": 8, "unit": "bits"}, 8 * np.log2(10)),
    ],
)
def test_expected_loss_by_loss_function(setup, expected):
    assert float(dx.expected_init_loss(**setup)) == pytest.approx(expected)


def test_the_band_holds_simulated_batches(random):
    means = (
        dx.sample_losses(np.zeros(64_000, int), logits=random.normal(size=(64_000, 10)))
        .reshape(-1, 32)
        .mean(axis=1)
    )
    low, high = dx.expected_init_loss(10, logit_std=1, batch_size=32).band
    assert 0.98 < np.mean((means > low) & (means < high)) < 0.998


@pytest.mark.parametrize(
    ("classes", "loss", "likeliest"),
    [
        (50257, 10.9689, []),
        (100, 6.64, ["loss-in-bits"]),
        (10, 73.7, ["summed-loss"]),
        (10, 0.69, ["bce-not-ce"]),
        (10, 4.61, ["summed-loss"]),
        (5, 6.91, ["wrong-class-count"]),
        (10, 14.0, ["too-confident"]),
        (50257, 6.0, ["padding-counted"]),
        (10, 0.2, ["knows-labels"]),
        (10, float("nan"), ["not-finite"]),
    ],
)
def test_a_typed_loss_gets_ranked_causes(classes, loss, likeliest):
    size = {4.61: 2}.get(loss, 32)
    assert codes(dx.expected_init_loss(classes, loss=loss, batch_size=size))[:1] == likeliest


def test_a_leak_into_rare_labels_is_seen(random):
    for labels in (np.arange(256) % 32 == 0, random.random((256, 50)) < 0.3 / np.arange(1, 51)):
        leaked = random.normal(0, 0.1, labels.shape) + 3 * (labels - 0.5)
        assert "knows-labels" in codes(check(labels, leaked))


def test_a_typed_loss_between_the_prior_and_uniform_is_a_rough_bias():
    setup = {"class_counts": [990, 10], "activation": "sigmoid"}
    assert codes(dx.expected_init_loss(loss=0.12, **setup)) == ["prior-bias"]
    assert dx.expected_init_loss(loss=0, positive_weight=99, **setup).verdict == "fail"
