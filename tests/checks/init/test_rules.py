"""Healthy starts pass, and faults get their names."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import expit, softmax

import diagnostics as dx
from benchmarks.init_rates import rates
from benchmarks.networks import FAULTS
from tests.helpers import codes

SUBTLE_FAULTS = ["last layer barely trained", "random bias under Xavier weights"]
PLAIN_FAULTS = [fault for fault in FAULTS if fault not in SUBTLE_FAULTS]


def check(labels, logits, **options):
    return dx.check_init(dx.Predictions.from_logits(labels, logits, **options))


def test_healthy_networks_pass(random):
    false_alarms, _ = rates(random, None, 200)
    assert false_alarms <= 0.01


@pytest.mark.parametrize("fault", PLAIN_FAULTS)
def test_planted_faults_are_named(random, fault):
    named, _ = rates(random, fault, 20)
    assert named >= 0.95


def test_a_language_model_passes(random):
    logits = random.normal(0, 0.45, (4, 64, 50_257)).astype("f4")
    logits += random.normal(0, 0.3, 50_257).astype("f4")
    labels = random.zipf(1.3, (4, 64)) % 50_000
    labels[0, 30:] = -100
    assert dx.assert_init_loss(labels, logits=logits).loss == pytest.approx(10.97, abs=0.25)


def test_assert_raises_with_the_finding_and_its_fix(random):
    with pytest.raises(AssertionError, match=r"(?s)too-confident.*head\.parameters"):
        dx.assert_init_loss(np.arange(100) % 10, logits=random.normal(0, 4, (100, 10)))


def test_masked_outputs_are_not_unused(random):
    labels = random.integers(10, size=400)
    logits = random.normal(0, 0.1, (400, 16))
    assert codes(check(labels, logits)) == ["unused-outputs"]
    logits[:, 10:] = -np.inf
    assert check(labels, logits).verdict == "pass"


def test_a_long_tail_is_not_unused(random):
    shares = softmax(-0.7 * np.arange(10))
    false_alarms = 0
    for _ in range(100):
        labels = random.choice(10, 32, p=shares)
        if "unused-outputs" in codes(check(labels, random.normal(0, 0.1, (32, 10)))):
            false_alarms += 1
    assert false_alarms <= 2


def test_a_small_batch_may_lack_a_rare_class(random):
    labels = np.resize([0, 1], 32)
    assert check(labels, random.normal(0, 0.1, (32, 3))).verdict == "pass"
    assert check(labels, random.normal(0, 0.1, (32, 4))).verdict == "warn"


def test_a_constant_output_is_sound_only_if_it_is_zero_or_the_prior():
    labels = np.repeat([0, 1], [90, 10])
    assert "zero-head" in codes(check(labels, np.zeros((100, 2))))
    assert codes(check(labels, np.tile(np.log([0.9, 0.1]), (100, 1)))) == ["zero-head"]
    dead = check(labels, np.tile([0.1, -0.1], (100, 1))).findings[0]
    assert dead.code == "constant-output"
    assert dead.kind.breaks_pipeline


def test_multilabel_names_the_label(random):
    flags = random.random((400, 4)) < [0.5, 0.5, 0.02, 0.5]
    logits = random.normal(0, 0.2, (400, 4))
    assert codes(check(flags, logits)) == ["prior-unused"]
    assert codes(check(flags, expit(logits))) == ["sigmoid-on-logits"]

    logits[:, 2] += 4
    wrong = check(flags, logits, classes=list("abcd"))
    assert codes(wrong) == ["bias-mismatch"]
    assert "1 of 4 labels ('c')" in wrong.findings[0].message
    assert wrong.by_label.findings.tolist() == ["", "", "bias-mismatch", ""]


def leaked(random, labels):
    return random.normal(0, 0.1, labels.shape) + 3 * (labels - 0.5)


def test_a_leak_into_a_rare_class_is_seen(random):
    labels = np.arange(256) % 32 == 0
    assert "knows-labels" in codes(check(labels, leaked(random, labels)))


def test_a_leak_into_rare_labels_is_seen(random):
    flags = random.random((256, 50)) < 0.3 / np.arange(1, 51)
    assert "knows-labels" in codes(check(flags, leaked(random, flags)))


def test_a_leak_into_a_few_labels_counts_unless_as_many_lean_away(random):
    flags = random.random((256, 60)) < 0.5
    logits = random.normal(0, 0.1, flags.shape)
    logits[:, :12] = leaked(random, flags[:, :12])
    assert "knows-labels" in codes(check(flags, logits))
    logits[:, 12:24] = -leaked(random, flags[:, 12:24])
    assert "knows-labels" not in codes(check(flags, logits))


def zipf_labels(random, classes, shape, exponent=1.2):
    """Long-tailed labels whose ids say nothing of their frequency."""
    shares = random.permutation(np.arange(1.0, classes + 1) ** -exponent)
    return random.choice(classes, shape, p=shares / shares.sum())


def small_logits(random, labels, classes):
    return random.normal(0, 0.2, (*labels.shape, classes))


@pytest.mark.parametrize("rare_at_the_end", [1, 12])
def test_rare_last_characters_are_not_dropped(random, rare_at_the_end):
    for _ in range(10):
        labels = zipf_labels(random, 70, (4, 256))
        result = check(labels, small_logits(random, labels, 70 + rare_at_the_end))
        assert result.verdict == "pass"
        assert "unused-outputs" not in [fix.code for fix in result.fixes]


@pytest.mark.parametrize(("classes", "spare"), [(10, 1), (65, 65)])
def test_spare_outputs_are_found_beside_a_long_tail(random, classes, spare):
    labels = zipf_labels(random, classes, (2, 1024), exponent=1)
    result = check(labels, small_logits(random, labels, classes + spare))
    assert codes(result) == ["unused-outputs"]
    assert result.verdict == "warn"


@pytest.mark.parametrize(
    ("between_rows", "constant", "found"),
    [
        (0.6, 3, [("bias-mismatch", "fail")]),
        (3, 0, [("too-confident", "fail")]),
        (2.5, 20, [("too-confident", "fail"), ("bias-mismatch", "fail")]),  # both are needed
        (0.6, 1.2, [("too-confident", "warn"), ("bias-mismatch", "note")]),  # either fits
    ],
)
def test_the_cause_is_the_one_whose_fix_recovers_the_loss(random, between_rows, constant, found):
    labels = random.integers(10, size=512)
    logits = random.normal(0, between_rows, (512, 10)) + constant * np.resize([1, -1], 10)
    logits[:, 0] += constant / 2
    result = check(labels, logits)
    assert [(finding.code, finding.severity) for finding in result.findings] == found
    assert all(result.band.holds(fix.predicted_loss) for fix in result.fixes)


@pytest.mark.parametrize(("classes", "rows"), [(5000, 128), (100, 110)])
def test_a_batch_that_misses_many_classes_is_no_prior(random, classes, rows):
    labels = zipf_labels(random, classes, (rows,), exponent=0.7)
    result = check(labels, small_logits(random, labels, classes))
    assert result.findings == ()
    assert result.fixes == []
    assert result.to_dict()["prior_loss"] is None
    assert result.band.low > np.log(classes) - 0.5
    assert result.split.prior == result.uniform_loss
    assert sum(astuple(result.split)) == pytest.approx(result.loss)


def test_a_loss_outside_the_band_is_never_called_healthy(random):
    shares = softmax(-1.2 * np.log(np.arange(1, 5001)))
    labels = random.choice(5000, 128, p=shares)
    with_prior_bias = check(labels, small_logits(random, labels, 5000) + np.log(shares))
    assert with_prior_bias.loss < with_prior_bias.band.low
    assert codes(with_prior_bias) == ["outside-band"]
    assert with_prior_bias.tone == "note"
    assert with_prior_bias.headline.startswith("Cannot tell")


def test_masked_outputs_are_no_wrong_bias(random):
    labels = zipf_labels(random, 10, (500,))
    logits = small_logits(random, labels, 16)
    logits[:, 10:] = -np.inf
    assert codes(check(labels, logits)) == ["prior-unused"]


def test_a_prior_bias_of_the_wrong_sign_is_told_from_large_weights(random):
    shares = softmax(-np.linspace(0, 4, 20))
    labels = random.choice(20, 1000, p=shares)
    assert codes(check(labels, random.normal(0, 0.55, (1000, 20)) - np.log(shares))) == [
        "bias-mismatch"
    ]


@pytest.mark.parametrize("size", [1e160, 1e307])
@pytest.mark.parametrize("shape", [(60,), (60, 2), (60, 5)])
def test_logits_that_overflowed_fail_as_a_diverged_model(random, size, shape):
    run = dx.Predictions.from_logits(np.arange(60) % 2, random.normal(size=shape) * size)
    for check in (dx.check_init, dx.check_loss, dx.check_calibration):
        assert "diverged" in check(run).headline


def test_a_label_under_a_vast_mask_fails_without_a_crash(random):
    logits = random.normal(0, 0.1, (60, 3))
    logits[0, 0] = -1e160
    with np.errstate(over="ignore"):
        result = dx.check_init(dx.Predictions.from_logits(np.arange(60) % 3, logits))
    assert result.verdict == "fail"
