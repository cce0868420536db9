"""Each variant of a logged loss, as PyTorch, Keras or scikit-learn really prints it."""

import os

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.class_weight import compute_sample_weight

import diagnostics as dx
from tests.checks.init.real_models import framework

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Keras's own, on torch


@pytest.fixture(scope="module")
def digits():
    """Labels of uneven classes with a fitted model's float32 logits, and the table itself."""
    features, labels = load_digits(return_X_y=True)
    labels = labels.clip(0, 5)
    model = LogisticRegression(C=0.3, max_iter=300).fit(features[:900] / 16, labels[:900])
    logits = model.decision_function(features[900:] / 16).astype("f4")
    return labels[900:], logits, features, labels


def assert_named(run, printed, code, words=""):
    """To six digits, the number is explained, by this variant among others."""
    answer = dx.check_loss(run, logged=f"{float(printed):.5e}").logged
    assert answer.outcome == "explained", answer
    assert any(fit.code == code and words in fit.variant for fit in answer.fits), answer


def both_runs(labels, logits, link=lambda z: softmax(z, axis=-1), **options):
    return [
        dx.Predictions.from_logits(labels, logits, **options),
        dx.Predictions.from_probabilities(labels, link(logits.astype(float)), **options),
    ]


def test_pytorch_with_a_softmax(digits):
    torch = framework("torch")
    f = torch.nn.functional
    labels, logits, *_ = digits
    y, z = torch.tensor(labels), torch.tensor(logits)
    p, one_hot = z.softmax(1), f.one_hot(y).float()
    counts = y.bincount().float()
    rows = f.cross_entropy(z, y, reduction="none")
    means = torch.stack([batch.mean() for batch in rows.split(64)])
    sums = torch.stack([batch.sum() for batch in rows.split(64)])
    from_logits, from_probabilities = both_runs(labels, logits)
    for run in (from_logits, from_probabilities):
        assert dx.check_loss(run, logged=f.cross_entropy(z, y)).logged.outcome == "matches"
        assert_named(run, f.cross_entropy(z, y, label_smoothing=0.1), "label-smoothing", "0.1")
        assert_named(run, f.cross_entropy(z, y, label_smoothing=0.03), "label-smoothing", "0.03")
        assert_named(run, f.cross_entropy(z, y, reduction="sum"), "summed-loss")
        assert_named(run, f.cross_entropy(z, y, weight=1 / counts), "class-weights", "balanced")
        assert_named(run, f.cross_entropy(z, y, weight=counts**-0.5), "class-weights", "√")
        assert_named(run, f.cross_entropy(z, y, weight=1 - counts / len(y)), "class-weights", "1 −")
        on_others = one_hot * 0.9 + (1 - one_hot) * 0.1 / 5
        assert_named(run, f.cross_entropy(z, on_others), "label-smoothing", "other classes")
        assert_named(run, f.cross_entropy(z, y, ignore_index=0), "padding-counted", "without")
        assert_named(run, f.cross_entropy(p, y), "softmax-twice")
        assert_named(run, f.binary_cross_entropy(p, one_hot), "bce-not-ce")
        assert_named(run, f.nll_loss(p, y), "missing-log")
        assert_named(run, -(one_hot * z.log_softmax(1)).mean(), "scaled-loss", "classes")
        assert_named(run, means.mean(), "mean-of-means", "64")
        assert_named(run, means.sum(), "summed-loss", "64")
        assert_named(run, sums.mean(), "summed-loss", "64")
        assert_named(run, means.sum() / len(y), "scaled-loss", "64")
    assert_named(from_logits, f.binary_cross_entropy_with_logits(z, one_hot), "bce-not-ce")
    assert_named(from_logits, f.cross_entropy(z.sigmoid(), y), "sigmoid-on-logits")
    assert_named(from_logits, f.nll_loss(z, y), "missing-log")

    common, two = (y > 0).long(), z[:, [0, 5]]
    weighted = f.cross_entropy(two, common, weight=torch.tensor([3.0, 1.0]))
    assert_named(dx.Predictions.from_logits(common, two), weighted, "class-weights", "negatives")

    teacher = (z.roll(1, 0) / 4 + z / 2).softmax(1)
    for run in both_runs(teacher.numpy(), logits):
        assert_named(run, f.cross_entropy(z, teacher, label_smoothing=0.1), "label-smoothing")
        assert_named(run, f.cross_entropy(p, teacher), "softmax-twice")
        assert_named(run, f.binary_cross_entropy(p, teacher), "bce-not-ce")
        kl = f.kl_div(z.log_softmax(1), teacher, reduction="batchmean")
        assert_named(run, kl, "kl-divergence")


@pytest.mark.parametrize("columns", [slice(3, 4), slice(0, 4)], ids=["binary", "multilabel"])
def test_pytorch_with_sigmoids(digits, columns):
    torch = framework("torch")
    bce = torch.nn.functional.binary_cross_entropy_with_logits
    labels, logits, *_ = digits
    present = (np.eye(6, dtype=int)[labels] | (labels[:, None] == 4))[:, columns].squeeze()
    logits = logits[:, columns].squeeze()
    y, z = torch.tensor(present).float(), torch.tensor(logits)
    runs = both_runs(present, logits, expit)
    for run in runs:
        assert_named(run, bce(z.sigmoid(), y), "sigmoid-twice")
        assert_named(run, bce(z, y, reduction="sum"), "summed-loss")
        assert_named(run, bce(z, y, pos_weight=(1 - y).sum(0) / y.sum(0)), "class-weights")
        assert_named(run, bce(z, y, pos_weight=torch.tensor(5.0)), "class-weights", "of 5")
        assert_named(run, bce(z, y * 0.9 + 0.05), "label-smoothing", "0.1")
    if y.ndim == 2:
        assert_named(runs[0], bce(z, y, reduction="none").sum(1).mean(), "summed-loss", "labels")
        assert_named(runs[0], torch.nn.functional.cross_entropy(z, y), "ce-not-bce")


def test_pytorch_with_padding(digits):
    torch = framework("torch")
    f = torch.nn.functional
    labels, logits, *_ = digits
    is_padding = np.arange(20) >= np.random.default_rng(0).integers(5, 21, 40)[:, None]
    padded = np.where(is_padding, -100, labels[:800].reshape(40, 20))
    run = dx.Predictions.from_logits(padded, logits[:800].reshape(40, 20, 6))
    y, z = torch.tensor(padded).flatten(), torch.tensor(logits[:800])
    tokens = f.cross_entropy(z, y, reduction="none").reshape(40, 20)
    lengths = torch.tensor(~is_padding).sum(1)
    assert_named(run, tokens.mean(), "padding-counted", "loss of 0")
    assert_named(run, f.cross_entropy(z, y.clamp(min=0)), "padding-counted", "class '0'")
    assert_named(run, (tokens.sum(1) / lengths).mean(), "mean-of-means", "sequence")
    assert_named(run, tokens.sum(1).mean(), "summed-loss", "sequence")


def test_keras(digits):
    os.environ["KERAS_BACKEND"] = "torch"
    framework("torch")
    losses = framework("keras").losses
    labels, logits, *_ = digits
    one_hot = np.eye(6, dtype="f4")[labels]
    p = softmax(logits * 3, axis=1)  # sure enough for Keras's clip to matter
    run = dx.Predictions.from_probabilities(labels, p)
    smoothed = losses.CategoricalCrossentropy(label_smoothing=0.1)
    assert_named(run, smoothed(one_hot, p), "label-smoothing", "Keras")

    p = softmax(logits, axis=1)
    run = dx.Predictions.from_probabilities(labels, p)
    plain = losses.SparseCategoricalCrossentropy()
    inverse = len(labels) / np.bincount(labels)[labels]
    assert_named(run, plain(labels, p, inverse), "class-weights", "over the rows")
    assert_named(run, plain(labels, p, inverse / 6), "class-weights", "balanced")
    assert_named(run, losses.CategoricalCrossentropy(True)(one_hot, p), "softmax-twice")
    assert_named(run, losses.BinaryCrossentropy()(one_hot, p), "bce-not-ce")

    raw = logits - 1  # this model's logits sum to 0, which Keras would divide by
    from_logits = dx.Predictions.from_logits(labels, raw)
    assert_named(from_logits, plain(labels, raw), "logits-as-probabilities")
    margin = logits[:, 5] - logits[:, :5].max(axis=1)
    one_neuron = dx.Predictions.from_logits(one_hot[:, 5], margin)
    printed = losses.BinaryCrossentropy()(one_hot[:, 5], margin)
    assert_named(one_neuron, printed, "logits-as-probabilities")

    weights = np.linspace(0, 3, len(p))
    run = dx.Predictions.from_probabilities(labels, p, weights=weights)
    assert_named(run, plain(labels, p, weights), "row-weights", "Keras")
    assert_named(run, plain(labels, p), "row-weights", "without")

    y, votes = one_hot[:, 5], p[:, 4:].sum(axis=1).round(1)
    votes[np.flatnonzero(y)[:3]] = 0  # now both ends are clipped
    run = dx.Predictions.from_probabilities(y, votes)
    assert_named(run, losses.BinaryCrossentropy()(y, votes), "clipped-loss", "Keras")
    smoothed = losses.BinaryCrossentropy(label_smoothing=0.2)
    assert_named(run, smoothed(y, votes), "label-smoothing", "0.2")


def test_scikit_learn_on_exact_zeros(digits):
    *_, features, labels = digits
    model = KNeighborsClassifier(3).fit(features[:300], labels[:300])
    rows, y = features[900:], labels[900:]
    p = model.predict_proba(rows)
    p[np.flatnonzero(p[:, 5] == 0)[::2], 5] = 1e-40  # naive Bayes gives such values beside zeros
    run = dx.Predictions.from_probabilities(y, p)
    assert dx.check_loss(run).loss == np.inf
    balanced = compute_sample_weight("balanced", y)
    assert_named(run, log_loss(y, p), "clipped-loss", "2.2e-16")
    assert_named(run, log_loss(y, p.astype("f4")), "clipped-loss", "float32")
    assert_named(run, get_scorer("neg_log_loss")(model, rows, y), "negated-loss")
    assert_named(run, log_loss(y, p, normalize=False), "summed-loss", "clipped")
    assert_named(run, log_loss(y, p, sample_weight=balanced), "class-weights", "clipped")


def test_scikit_learn_fed_the_wrong_thing(digits):
    labels, logits, *_ = digits
    y = labels == 5
    p = softmax(logits.astype(float), axis=1)[:, 5]
    run = dx.Predictions.from_probabilities(y, p)
    assert_named(run, log_loss(y, p > 0.5), "hard-predictions")
    assert_named(run, log_loss(y, 1 - p), "wrong-column")

    # Here it is the export that is hard, swapped or no logits, and the code that is right.
    votes = (p > 0.5) * 1.0
    sound_code = [
        (dx.Predictions.from_probabilities(y, votes), log_loss(y, votes)),
        (dx.Predictions.from_probabilities(y, 1 - p), log_loss(y, p)),
        (dx.Predictions.from_logits(y, p), log_loss(y, p)),
    ]
    for exported, printed in sound_code:
        assert dx.check_loss(exported, logged=printed).logged.verdict == "pass"


def test_a_fault_under_a_mean_of_batch_means_is_offered_as_a_guess(digits):
    labels, logits, *_ = digits
    rows = dx.sample_losses(labels, logits=softmax(logits, axis=1))
    means = [batch.mean() for batch in np.split(rows, range(100, len(rows), 100))]
    run = dx.Predictions.from_logits(labels, logits)
    answer = dx.check_loss(run, logged=np.mean(means)).logged
    assert (answer.outcome, answer.tone) == ("unexplained", "note")
    assert answer.findings[0].code == "softmax-twice"
    far = dx.check_loss(run, logged=np.mean(means) * 1.03).logged
    assert [finding.code for finding in far.findings] == ["logged-unexplained"]


@pytest.mark.parametrize(
    "printed",
    [
        "tensor(0.5108)",
        "tensor(0.5108, device='cuda:0', grad_fn=<NllLossBackward0>)",
        "np.float32(0.5108)",
    ],
)
def test_a_number_may_be_pasted_as_it_was_printed(printed):
    answer = dx.check_loss(dx.Predictions.from_probabilities([1], [0.6]), logged=printed).logged
    assert (answer.outcome, answer.digits) == ("matches", 4)
