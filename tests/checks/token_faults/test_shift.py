import re
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits

import diagnostics as dx
from tests.checks.token_faults.language import (
    as_table,
    knowing,
    lasting,
    losses,
    mean_loss,
    padded,
    written,
)
from tests.helpers import codes

from_logits = dx.Predictions.from_logits


def pasted(finding, **arrays):
    """The labels and the scores that the advice's code gives."""
    scores, labels = re.search(
        r"[Ss]core (\w+\[.*?\]) against (\w+\[.*?\])", finding.advice
    ).groups()
    return eval(labels, arrays), eval(scores, arrays)


SLIPS = {
    "never shifted": lambda ids, z: (ids, z),
    "shifted twice": lambda ids, z: (ids[:, 2:], z[:, :-2]),
    "the wrong way": lambda ids, z: (ids[:, :-1], z[:, 1:]),
}


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("masks", ["none", "right", "left", "prompt"])
def test_the_pasted_fix_gives_the_promised_loss(slip, masks):
    ids, z, mask = padded(left=masks == "left")
    ids = np.where(mask, ids, -100)
    if masks == "none":
        ids, z = written()
    if masks == "prompt":
        ids[:, :9] = -100
    labels, logits = SLIPS[slip](ids, z)
    overview = dx.diagnose(from_logits(labels, logits, class_axis=-1))
    (finding,) = overview.findings
    assert finding.code == "labels-shifted"
    assert slip in finding.advice
    mended = mean_loss(*pasted(finding, labels=labels, logits=logits))
    assert finding.remedy.loss == pytest.approx(mended)
    assert f"the loss is {mended:.3f} nats" in finding.message
    assert "labels-shifted" not in codes(dx.check_loss(from_logits(ids[:, 1:], z[:, :-1])))


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize(("sharpness", "scale"), [(0.5, 1), (2.5, 0.25), (1, 3)])
def test_weak_timid_and_overconfident_models_in_one_long_sequence(slip, sharpness, scale):
    ids, z = written(documents=1, length=1500, sharpness=sharpness)
    z = scale * z.clip(-3 * sharpness)
    assert codes(dx.check_loss(from_logits(*SLIPS[slip](ids, z)))) == ["labels-shifted"]


def test_an_answer_of_one_token_needs_the_scores_of_an_ignored_position():
    ids, z = written(documents=80, length=6)
    ids[:, :-1] = -100
    (finding,) = dx.check_loss(from_logits(ids, z)).findings
    assert finding.remedy.loss == pytest.approx(mean_loss(ids[:, 1:], z[:, :-1]))


def test_the_fix_follows_the_layout_and_the_kind_of_the_scores():
    ids, z = written(length=30)
    right = mean_loss(ids[:, 1:], z[:, :-1])
    second = z.transpose(0, 2, 1)
    (finding,) = dx.check_loss(from_logits(ids, second)).findings
    labels, logits = pasted(finding, labels=ids, logits=second)
    assert mean_loss(labels, logits.transpose(0, 2, 1)) == pytest.approx(right)

    (finding,) = dx.check_loss(dx.Predictions.from_probabilities(ids, softmax(z, -1))).findings
    assert "probabilities[:, :-1]" in finding.advice
    assert finding.remedy.loss == pytest.approx(right)


def test_flat_rows():
    ids, z = written(length=30)
    labels, logits = ids.ravel(), z.reshape(ids.size, -1)
    (finding,) = dx.check_loss(from_logits(labels, logits)).findings
    mended = mean_loss(*pasted(finding, labels=labels, logits=logits))
    assert finding.remedy.loss == pytest.approx(mended)


def test_labels_that_take_turns_keep_their_renaming(random):
    labels = np.arange(600) % 4
    logits = knowing(random, (labels + 1) % 4, 4, lead=2)
    assert codes(dx.check_loss(from_logits(labels, logits)))[0] == "classes-permuted"


def test_a_binary_classifier_that_is_off_by_one_row(random):
    labels = random.integers(2, size=500)
    logit = np.diff(knowing(random, labels, 2, lead=1.5))[:, 0]
    assert codes(dx.check_loss(from_logits(labels[1:], logit[:-1]))) == ["labels-shifted"]


def test_a_table_in_any_order(write):
    ids, z = written(length=30)
    table = as_table(ids, z).sample(frac=1, random_state=0)
    run = dx.read(write(table.to_csv(index=False)), document="document")
    (finding,) = dx.check_loss(run).findings
    assert finding.remedy.loss == pytest.approx(mean_loss(ids[:, 1:], z[:, :-1]))
    assert "shift(-1)" in finding.advice


@pytest.mark.parametrize("stay", [0.3, 0.6, 0.95])
@pytest.mark.parametrize("classes", [2, 5, 30])
def test_a_forecast_from_the_last_label_is_not_shifted(random, stay, classes):
    states = lasting(random, classes, stay)
    logits = np.log(stay * np.eye(classes)[states[:, :-1]] + (1 - stay) / classes)
    scales = [1, 4] if stay > 0.5 else [1]
    for scale in scales:
        run = from_logits(states[:, 1:], scale * logits)
        assert "labels-shifted" not in codes(dx.check_loss(run))


def test_a_fresh_model_that_leans_to_its_input_is_not_shifted(random):
    ids, _ = written(length=30)
    logits = 1.5 * np.eye(40)[ids] + random.normal(0, 0.4, (40, 40))[ids]
    run = from_logits(ids[:, 1:], logits[:, :-1])
    assert "labels-shifted" not in codes(dx.check_loss(run)) + codes(dx.check_init(run))


def test_one_document_in_step_among_shuffled_ones_is_not_the_cause():
    ids, z = written(length=600)
    ids[1:] = np.roll(ids[1:], 1, axis=0)
    assert codes(dx.check_loss(from_logits(ids, z)))[0] == "rows-misaligned"


def test_a_pretrained_start_on_unshifted_labels():
    assert codes(dx.check_init(from_logits(*written(length=30)))) == ["labels-shifted"]


def test_a_copy_is_asked_about_its_shift(random):
    ids, _ = written(length=30, tokens=24)
    logits = knowing(random, ids, 24, lead=8)
    for run in (
        from_logits(ids, logits),
        dx.Predictions.from_losses(losses(ids, logits) + 1e-4, ids),
    ):
        result = dx.diagnose(run)
        assert (result.verdict, codes(result)) == ("warn", ["labels-shifted"])
        assert "copying its input" in result.headline

    (finding,) = dx.check_loss(from_logits(ids[:, 1:], logits[:, :-1])).findings
    assert "trained on unshifted labels" in finding.advice


def test_taggers_and_generations_are_not_copies(random):
    ids, z = written(length=30, tokens=24, documents=60)
    accurate = from_logits(ids, knowing(random, ids, 24, lead=4.5))
    names = np.array([f"tag{index}" for index in range(24)])
    perfect = from_logits(names[ids], knowing(random, ids, 24, lead=8), classes=list(names))
    greedy = from_logits(z.argmax(axis=-1), 4 * z)
    assert accurate.losses.mean() < 0.05
    for run in accurate, perfect, greedy:
        assert "labels-shifted" not in codes(dx.check_loss(run))


def test_an_ordinary_run_imports_none_of_this():
    code = """
import sys, numpy as np, diagnostics as dx
labels = np.arange(400) % 30
noise = np.random.default_rng(0).normal(0, 0.1, (400, 30))
dx.check_init(dx.Predictions.from_logits(labels, noise))
dx.check_loss(dx.Predictions.from_logits(labels, 30 * noise + 6 * np.eye(30)[labels]))
sys.exit("diagnostics.checks.token_faults" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("stay", [0.35, 0.5, 0.9])
def test_a_forecast_two_steps_ahead_is_not_shifted(random, stay):
    states = lasting(random, 6, stay, shape=(40, 60))
    logits = np.log(stay**2 * np.eye(6)[states[:, :-2]] + (1 - stay**2) / 6)
    assert "labels-shifted" not in codes(dx.check_loss(from_logits(states[:, 2:], logits)))


@pytest.mark.parametrize("classes", [3, 5, 12])
def test_a_forecast_that_is_too_sure_of_the_last_state_is_not_shifted(random, classes):
    states = lasting(random, classes, 0.25, shape=(60, 60))
    before, labels = states[:, :-1], states[:, 1:]
    forecast = 3 * np.eye(classes)[before] + random.normal(0, 0.1, (*labels.shape, classes))
    assert codes(dx.diagnose(from_logits(labels, forecast)))[0] == "overconfident"
    for lead in 2.5, 4:
        late = knowing(random, before, classes, lead)
        assert codes(dx.check_loss(from_logits(labels, late))) == ["labels-shifted"]


@pytest.mark.parametrize("step", [1, -1])
def test_labels_that_often_take_turns_tell_another_order_from_a_shift(random, step):
    labels = load_digits().target  # often 0, 1, 2 and so on
    logits = knowing(random, labels, 10)
    renamed = from_logits(labels, np.roll(logits, step, axis=-1))
    assert codes(dx.check_loss(renamed))[0] == "classes-permuted"
    moved = from_logits(labels, np.roll(logits, step, axis=-2))
    assert codes(dx.check_loss(moved)) == ["labels-shifted"]
