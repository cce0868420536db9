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
    (fix,) = result.fixes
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
    assert fix.pytorch == f"head.bias.data += head.bias.new_tensor({fix.bias_shift})"
    assert fix.keras == f"head.bias.assign_add({fix.bias_shift})"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_too_confident(random, layout):
    labels, logits = fresh_network(random, layout)
    logits *= 50
    fix = only_fix(labels, logits, "too-confident", ["scale"])
    fixed = logits * fix.scale
    assert_promise_kept(fix, labels, fixed)
    assert fixed.std() == pytest.approx(0.125, abs=0.04)
    assert fix.pytorch == f"for p in head.parameters(): p.data.mul_({fix.scale})"
    assert fix.keras == f"head.set_weights([w * {fix.scale} for w in head.get_weights()])"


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


def test_a_long_bias_is_fetched_and_not_spelled_out(random):
    labels = random.choice(40, ROWS, p=softmax(0.2 * np.arange(40)))
    logits = random.normal(0, 0.1, (ROWS, 40))
    fix = only_fix(labels, logits, "prior-unused", ["bias_shift"])
    assert_promise_kept(fix, labels, logits + fix.bias_shift)
    assert fix.keras == (
        "check = dx.check_init(run)\nhead.bias.assign_add(check.fixes[0].bias_shift)"
    )


def test_unused_outputs(random):
    labels = random.integers(6, size=ROWS)
    logits = random.normal(0, 0.1, (ROWS, 10))
    fix = only_fix(labels, logits, "unused-outputs", ["outputs"])
    assert_promise_kept(fix, labels, logits[:, : fix.outputs])
    assert fix.pytorch == "head = nn.Linear(head.in_features, 6)"
    assert fix.keras == "head = keras.layers.Dense(6)"


@pytest.mark.parametrize("layout", ["two classes", "five classes"])
def test_softmax_twice(random, layout):
    labels, logits = fresh_network(random, layout)
    outputs = softmax(logits, axis=1)
    fix = only_fix(labels, outputs, "softmax-twice", [])
    assert_promise_kept(fix, labels, logits)
    assert fix.pytorch == "logits = head(features)  # no softmax"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sigmoid_on_logits(random, layout):
    labels, logits = fresh_network(random, layout)
    outputs = expit(logits)
    fix = only_fix(labels, outputs, "sigmoid-on-logits", [])
    assert_promise_kept(fix, labels, logit(outputs))
    assert fix.pytorch == "logits = head(features)  # no sigmoid"


def test_the_promise_is_weighted_and_in_the_unit_asked_for(random):
    labels, logits = fresh_network(random, "five classes")
    weights = random.uniform(0, 3, ROWS)
    (fix,) = check(labels, logits, unit="bits", weights=weights).fixes
    nats = scipy_loss(labels, logits + fix.bias_shift, weights)
    assert fix.predicted_loss == pytest.approx(nats / np.log(2))
