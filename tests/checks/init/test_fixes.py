"""Each fix, applied here with SciPy, gives the loss that it promises and ends its finding."""

import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, logit, softmax

import diagnostics as dx
from tests.helpers import codes

ROWS = 500
LAYOUTS = ["two classes", "five classes", "one neuron", "multilabel"]
COMMON_KEYS = ["code", "action", "predicted_loss", "pytorch", "keras"]


def fresh_network(random, layout):
    """Imbalanced labels, and small random logits that know nothing of that."""
    if layout == "multilabel":
        flags = random.random((ROWS, 3)) < [0.05, 0.1, 0.9]
        return flags, random.normal(0, 0.1, flags.shape)
    if layout == "one neuron":
        return random.random(ROWS) < 0.1, random.normal(0, 0.1, ROWS)
    classes = {"two classes": 2, "five classes": 5}[layout]
    shares = softmax(2.0 * np.arange(classes))
    return random.choice(classes, ROWS, p=shares), random.normal(0, 0.1, (ROWS, classes))


def check(labels, logits, unit="nats", **options):
    return dx.check_init(dx.Predictions.from_logits(labels, logits, **options), unit=unit)


def scipy_loss(labels, logits, weights=None):
    if labels.shape == logits.shape:
        losses = -log_expit(np.where(labels, logits, -logits))
    else:
        losses = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return np.average(losses, weights=weights)


def only_fix(labels, logits, code, own_keys):
    """The fix for a start that has this finding. Its JSON has just the keys that apply."""
    result = check(labels, logits)
    fix = result.fixes[0]
    assert fix.code == code
    assert code in codes(result)
    assert list(result.to_dict()["fixes"][0]) == COMMON_KEYS + own_keys
    return fix


def assert_promise_kept(fix, labels, fixed_logits):
    assert fix.predicted_loss == pytest.approx(scipy_loss(labels, fixed_logits))
    after = check(labels, fixed_logits)
    assert fix.code not in codes(after)
    assert after.verdict == "pass"


def assert_bias_is_the_prior(fix, labels, logits):
    fixed = logits + fix.bias_shift
    assert_promise_kept(fix, labels, fixed)
    after = check(labels, fixed)
    assert after.findings == ()
    assert after.loss == pytest.approx(after.prior_loss, abs=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_too_confident(random, layout):
    labels, logits = fresh_network(random, layout)
    logits *= 50
    fix = only_fix(labels, logits, "too-confident", ["scale"])
    fixed = logits * fix.scale
    assert_promise_kept(fix, labels, fixed)
    assert fixed.std() == pytest.approx(0.125, abs=0.04)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bias_mismatch(random, layout):
    labels, logits = fresh_network(random, layout)
    wrong_biases = {
        "two classes": [2, -2],
        "five classes": [4, 2, 0, -2, -4],
        "one neuron": 4,
        "multilabel": [4, 3, -4],
    }
    logits += wrong_biases[layout]
    fix = only_fix(labels, logits, "bias-mismatch", ["bias_shift"])
    assert_bias_is_the_prior(fix, labels, logits)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_prior_unused(random, layout):
    labels, logits = fresh_network(random, layout)
    fix = only_fix(labels, logits, "prior-unused", ["bias_shift"])
    assert_bias_is_the_prior(fix, labels, logits)


def test_the_bias_of_a_vocabulary_is_not_printed(random):
    labels = random.integers(2000, size=64)
    logits = random.normal(0, 0.1, (64, 2000)) + random.normal(0, 3, 2000)
    fix = only_fix(labels, logits, "bias-mismatch", ["bias_shift"])
    assert fix.predicted_loss == pytest.approx(np.log(2000), abs=0.05)  # not the batch's entropy
    assert_promise_kept(fix, labels, logits + fix.bias_shift)
    assert len(str(check(labels, logits))) < 2000


def test_a_mask_stays_when_the_layer_is_scaled(random):
    labels = random.integers(10, size=ROWS)
    logits = random.normal(0, 5, (ROWS, 16))
    logits[:, 10:] = -np.inf
    fix = only_fix(labels, logits, "too-confident", ["scale"])
    assert_promise_kept(fix, labels, logits * fix.scale)


def test_unused_outputs(random):
    labels = random.integers(6, size=ROWS)
    logits = random.normal(0, 0.1, (ROWS, 10))
    fix = only_fix(labels, logits, "unused-outputs", ["outputs"])
    assert_promise_kept(fix, labels, logits[:, : fix.outputs])


@pytest.mark.parametrize("layout", ["two classes", "five classes"])
def test_softmax_twice(random, layout):
    labels, logits = fresh_network(random, layout)
    outputs = softmax(logits, axis=1)
    fix = only_fix(labels, outputs, "softmax-twice", [])
    assert_promise_kept(fix, labels, logits)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sigmoid_on_logits(random, layout):
    labels, logits = fresh_network(random, layout)
    outputs = expit(logits)
    fix = only_fix(labels, outputs, "sigmoid-on-logits", [])
    assert_promise_kept(fix, labels, logit(outputs))


def test_the_promise_is_weighted_and_in_the_unit_asked_for(random):
    labels, logits = fresh_network(random, "five classes")
    weights = random.uniform(0, 3, ROWS)
    (fix,) = check(labels, logits, unit="bits", weights=weights).fixes
    nats = scipy_loss(labels, logits + fix.bias_shift, weights)
    assert fix.predicted_loss == pytest.approx(nats / np.log(2))
