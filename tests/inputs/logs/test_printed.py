import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnostics as dx
from diagnostics.inputs.logs.printed import shapes
from tests.inputs.logs.helpers import assert_losses, points

EPOCHS, BATCHES = 4, 10
NOISE = np.random.default_rng(0).uniform(0, 0.5, EPOCHS * BATCHES)
LOSSES = (np.geomspace(2, 0.5, EPOCHS * BATCHES) + NOISE).round(4)
LAST_LOSSES = LOSSES[BATCHES - 1 :: BATCHES]
VALIDATION = [1.5, 1.1, 0.9, 0.95]


def printed(each_batch="", each_epoch="", heading=""):
    text = ""
    for epoch in range(EPOCHS):
        known = {"epoch": epoch + 1, "val": VALIDATION[epoch]}
        text += heading.format(**known)
        for batch in range(BATCHES):
            step = epoch * BATCHES + batch
            known |= {"batch": batch + 1, "step": step + 1, "loss": LOSSES[step]}
            text += each_batch.format(**known)
        text += each_epoch.format(**known)
    return text


@pytest.mark.parametrize(
    ("each_batch", "each_epoch"),
    [
        ("iter {step}: loss {loss}, time 9.1ms\n", "step {step}: train loss 1.0, val loss {val}\n"),
        ("Train Epoch: {epoch} [{batch}/10 (5%)]\tLoss: {loss}\n", "Test set: Mean loss: {val}\n"),
        ("Epoch [{epoch}/4], Step [{batch}/10], Loss: {loss:.4e}\n", "Test:\n Avg loss: {val}\n"),
        ("[{epoch}, {batch:5}] loss: {loss}\n", "loss (validation) = {val}\n"),
        (
            "Train: {epoch} [{batch:3}/10]  Loss: {loss} (2.1)\n",
            "Test: [ 0/0]  Loss: {val} (1.0)\n",
        ),
        ("2026-01-04 16:09:45,123 INFO step={step} loss={loss}\n", "[eval] loss={val}\n"),
        ("batch {batch}: loss tensor({loss}, grad_fn=<Nll>)\n", "Epoch {epoch}: val loss {val}\n"),
        ("Loss at step {step}: {loss}\n", "Validation loss after epoch {epoch}: {val}\n"),
        ("{{'loss': '{loss}', 'step': {step}}}\n", "{{'eval_loss': '{val}', 'step': {step}}}\n"),
        (
            "\rEpoch {epoch}:  5%|█ | {batch}/10 [00:01<00:01, 5it/s, loss={loss}]",
            "\nval loss {val}\n",
        ),
        ("\r 5%|█▍ | {step}/40 [00:01<00:01, 5.0it/s, loss={loss}]" * 2, "\nval loss {val}\n"),
    ],
)
def test_lines_for_each_batch(each_batch, each_epoch):
    curve = dx.read_curve(printed(each_batch, each_epoch))
    assert_losses(curve.train, LOSSES)
    assert_losses(curve.validation, VALIDATION)
    assert np.diff(curve.train.steps).tolist() == [1] * (len(LOSSES) - 1)
    assert curve.validation.steps.tolist() == curve.train.steps[BATCHES - 1 :: BATCHES].tolist()
    assert not curve.restarts


@pytest.mark.parametrize(
    "each_epoch",
    [
        "Epoch {epoch}/4\n10/10 - 0s - 4ms/step - loss: {loss} - val_loss: {val}\n",
        "Epoch {epoch:02} | Train: loss {loss} acc 0.8 | Val: loss {val} acc 0.7\n",
        "Epoch {epoch}\ntrain Loss: {loss} Acc: 0.7\nval Loss: {val} Acc: 0.8\nbest loss 0.1\n",
        "[{epoch}]\ttraining's multi_logloss: {loss}\tvalid_1's multi_logloss: {val}\n",
        "[{epoch}]\tvalidation_0-mlogloss:{loss}\tvalidation_1-mlogloss:{val}\n",
        "[{epoch}/4] 3 trees, 32 leaves, train loss: {loss}, val loss: {val}, in 0.007s\n",
        "{epoch}:\tlearn: {loss}\ttest: {val}\tbest: {val} (0)\ttotal: 50ms\n",
        "🚀 Epoch {epoch} → train_loss={loss} ✅ val_loss=\x1b[32m{val}\x1b[0m\n",
        "Epoch\N{NO-BREAK SPACE}{epoch}: train/val loss: {loss}/{val}\n",
        "EPOCH {epoch}:\nLOSS train {loss} valid {val}\n",
        "epoch    train_loss    valid_loss    time\n{epoch}     {loss}     {val}    00:03\nSaved\n",
        "Epoch {epoch}: 100%|██| 9/9 [00:35<00:00, loss=0.2]\nAvg loss {loss}, val loss {val}\n",
    ],
)
def test_lines_for_each_epoch(each_epoch):
    settings = "Namespace(epochs=4, batch_size=32, loss_weight=1.0)\nNumber of epochs: 4\n"
    summary = "Best iteration is:\n[3]\ttraining's multi_logloss: 9.0\n"
    curve = dx.read_curve(settings + printed(each_epoch=each_epoch) + summary)
    assert points(curve.train) == dict(enumerate(LAST_LOSSES, 1))
    assert points(curve.validation) == dict(enumerate(VALIDATION, 1))


def test_a_running_mean_in_a_bar_counts_once_and_an_evaluation_not_at_all():
    bar = "\b\b\r\x1b[1m{}/{}\x1b[0m \x1b[32m━━━━\x1b[0m 0s 9ms/step - loss: {:.4f}"
    text = ""
    for epoch, losses in enumerate(LOSSES.reshape(EPOCHS, BATCHES), 1):
        text += f"Epoch {epoch}/4\n"
        text += "".join(bar.format(count, 10, losses[:count].mean()) for count in range(1, 11))
        text += f"\nEpoch {epoch}: loss improved from 2.5 to 2.4, saving model\n"
    curve = dx.read_curve(text + bar.format(3, 3, 0.01) + "\n")
    assert_losses(curve.train, LOSSES.reshape(EPOCHS, BATCHES).mean(axis=1), 1e-4)
    assert curve.train.steps.tolist() == [1, 2, 3, 4]


def test_a_bar_that_shows_the_loss_before_it_counts_the_batch():
    losses = [2.4, 2.1, 2.1, 1.8, 9.0, 1.7]
    bar = "\r 5%|# | {}/6 [00:00<?, ?it/s, loss={}]"
    drawn = [
        bar.format(done, loss) + bar.format(done + 1, loss) for done, loss in enumerate(losses)
    ]
    assert_losses(dx.read_curve("".join(drawn) + "\n").train, losses)


def test_a_bar_that_keeps_showing_the_last_validation_loss():
    bar = "\rEpoch {}: 5%|█ | {}/10 [00:01<00:01, 5it/s, train_loss={}{}]"
    text = held = ""
    for epoch, losses in enumerate(LOSSES.reshape(EPOCHS, BATCHES)):
        text += "".join(bar.format(epoch, done, loss, held) for done, loss in enumerate(losses, 1))
        held = f", val_loss={VALIDATION[epoch]}"
        text += bar.format(epoch, 10, losses[-1], held)
    curve = dx.read_curve(text)
    assert points(curve.train) == dict(enumerate(LOSSES, 1))
    assert points(curve.validation) == dict(zip([10, 20, 30, 40], VALIDATION, strict=True))


def test_many_steps_in_one_line_are_not_read_as_one():
    with pytest.raises(dx.InputError):
        dx.read_curve(printed("step {step}: loss={loss}; ") + "\n")


def test_accuracies_that_are_named_only_by_their_set_are_no_losses():
    curve = dx.read_curve(printed(each_epoch="Epoch: {epoch}, Loss: {loss}, Val: 0.{epoch}\n"))
    assert_losses(curve.train, LAST_LOSSES)
    assert curve.validation is None


def test_each_fold_is_a_run():
    text = "".join(
        f"Fold {fold}\nepoch 1 loss {fold}.5\nepoch 2 loss {fold}.25\n" for fold in (1, 2)
    )
    curves = {curve.name: points(curve.train) for curve in dx.read_curves(text)}
    assert curves == {"fold=1": {1: 1.5, 2: 1.25}, "fold=2": {1: 2.5, 2: 2.25}}


def test_commas_in_numbers():
    curve = dx.read_curve("step 500 loss 2,5\nstep 1,000 loss 1,25\n")
    assert points(curve.train) == {500: 2.5, 1000: 1.25}


def test_a_line_that_is_cut_within_its_loss_is_left_out():
    text = printed("iter {step}: loss {loss:.4f}, time 9.1ms\n")
    assert_losses(dx.read_curve(text + "iter 41: loss 0.").train, LOSSES)
    assert_losses(dx.read_curve(text + "iter 41: loss 0.5000").train, [*LOSSES, 0.5])


def test_blocks_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(shapes, "_BLOCK_BYTES", 100)
    curve = dx.read_curve(printed("batch {batch} loss {loss}\n", heading="Epoch {epoch}\n"))
    assert points(curve.train) == dict(enumerate(LOSSES, 1))


def test_the_doubled_loss_that_boosting_prints_is_not_held_against_ln_k():
    heading = "      Iter       Train Loss   Remaining Time \n"
    curve = dx.read_curve(heading + printed("{step:10} {loss:16}            0.13s\n"))
    assert points(curve.train) == dict(enumerate(LOSSES, 1))
    assert "twice" in curve.other_loss


WRITERS = [
    lambda rows: "step,loss\n" + "".join(f"{step},{loss}\n" for step, loss in rows),
    lambda rows: "".join(f"step {step} | loss {loss} | lr 1e-3\n" for step, loss in rows),
    lambda rows: "".join(f"[{step}]\ttrain-logloss:{loss}\r\nnote\n" for step, loss in rows),
    lambda rows: "".join(json.dumps({"step": step, "loss": loss}) + "\n" for step, loss in rows),
    lambda rows: json.dumps([{"step": step, "loss": loss} for step, loss in rows], indent=1),
]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.dictionaries(st.integers(0, 10**9), st.floats(width=32), min_size=2, max_size=12))
def test_any_curve_comes_back_from_every_format(logged):
    rows = sorted(logged.items())
    for written in WRITERS:
        train = dx.read_curve(written(rows)).train
        np.testing.assert_array_equal(np.c_[train.steps, train.losses], rows)


PIECES = "loss|val |epoch|step|Fold|1|20|0.5|nan|1e-|/|:|,|[|]|{|}|\"|'|%|██| |  |\t|\n|\r|é|="


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES.split("|"), "\nloss 1 ", "%| 1/2 "]), max_size=40))
def test_any_text_gives_rising_steps_or_a_message(pieces):
    try:
        curves = dx.read_curves("".join(pieces) + "\n")
    except dx.InputError:
        return
    for curve in curves:
        assert curve.series
        assert all((np.diff(series.steps) > 0).all() for series in curve.series.values())


@pytest.mark.parametrize(
    "each_epoch",
    [
        "Epoch {epoch}\nTraining...\nloss: {loss}\nValidating...\nloss: {val}\n",
        "Epoch {epoch} loss {loss}\nEpoch {epoch} loss {val} accuracy 0.9\n",
    ],
)
def test_a_validation_loss_under_the_trainings_name_is_kept_apart(each_epoch):
    curve = dx.read_curve(printed(each_epoch=each_epoch))
    assert points(curve.train) == dict(enumerate(LAST_LOSSES, 1))
    assert points(curve.validation) == dict(enumerate(VALIDATION, 1))
    assert "assumed to be validation" in curve.reading


def test_a_line_that_is_printed_twice_is_no_validation():
    assert dx.read_curve(printed(each_epoch="Epoch {epoch} loss {loss}\n" * 2)).validation is None


@pytest.mark.parametrize("heading", ["", "Epoch {epoch}\n"])
def test_an_epochs_mean_is_not_taken_for_a_batch(heading):
    each_epoch = "Epoch {epoch}: loss 1.234, val_loss {val}\n"
    curve = dx.read_curve(printed("batch {batch} loss: {loss}\n", each_epoch, heading))
    assert points(curve.train) == dict(enumerate(LOSSES, 1))
    assert curve.validation.steps.tolist() == [10, 20, 30, 40]
    assert not curve.restarts


def test_what_sgd_prints_may_be_a_hinge_loss():
    each_epoch = "-- Epoch {epoch}\nNorm: 1.1, NNZs: 30, Bias: 1.7, T: 42, Avg. loss: {loss}\n"
    assert "hinge" in dx.read_curve(printed(each_epoch=each_epoch)).other_loss


@pytest.mark.parametrize(
    "line",
    [
        "Epoch {epoch}: loss {loss} (train) {val} (val)\n",
        "Epoch {epoch}: acc 0.9 (train) 0.8 (val), loss {loss} (train), {val} (val)\n",
        "Epoch [{epoch}/4], Loss: {loss}, Val: {val}\n",
        "epoch {epoch} train loss {loss} val tensor({val})\n",
    ],
)
def test_a_validation_loss_that_is_not_called_a_loss(line):
    curve = dx.read_curve(printed(each_epoch=line))
    assert curve.train.losses.tolist() == LAST_LOSSES.tolist()
    assert curve.validation.losses.tolist() == VALIDATION


@pytest.mark.parametrize("scores", [[0.6, 0.7, 0.8, 0.8], [31.0, 22.0, 18.0, 17.0]])
def test_a_validation_score_is_left_out_and_named(scores):
    lines = [f"Epoch {n}, Loss: {2 / (n + 1)}, Val: {score}\n" for n, score in enumerate(scores)]
    curve = dx.read_curve("".join(lines))
    assert curve.validation is None
    assert "'Val' left out" in curve.reading
