"""Arrays, frames and model outputs mean what the same table would."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import diagnostics as dx
from diagnostics.errors import AmbiguousInputError

_random = np.random.default_rng(4)
Z = _random.normal(0, 2.5, (720, 3))
P = softmax(Z, axis=1)
Y = (Z + _random.gumbel(size=Z.shape)).argmax(axis=1)
LOSSES = -np.log(P[np.arange(720), Y])
PETS = np.array(["cat", "dog", "fox"])
SCORES = pd.DataFrame(P, columns=[f"p_{name}" for name in PETS])
from_logits = dx.Predictions.from_logits
from_probabilities = dx.Predictions.from_probabilities


def test_labels_count_from_one_only_if_the_scores_agree():
    assert from_logits(Y + 1, Z).losses == pytest.approx(LOSSES)
    padded = np.where(Y == 0, 3, Y)  # class 0 never occurs, and the pad id is K
    with pytest.raises(dx.InputError, match=r"ignore_label='3'.*classes='1\.\.3'"):
        from_logits(padded, Z)
    assert from_logits(padded, Z, ignore_label=3).losses == pytest.approx(LOSSES[Y > 0])
    with pytest.raises(dx.InputError, match="past the last"):
        dx.read(pd.DataFrame({"label": padded, "logits": list(Z)}))


def test_an_untrained_network_cannot_show_where_labels_start():
    with pytest.raises(dx.InputError, match="past the last"):
        from_logits(Y[::-1] + 1, Z)
    assert len(from_logits(Y[::-1] + 1, Z, classes="1..3")) == 720


def test_names_in_polars_frames_count():
    scores = pl.DataFrame({name: SCORES[name].to_numpy() for name in SCORES.columns[::-1]})
    one_hot = pl.DataFrame({f"true_{name}": PETS[Y] == name for name in PETS})
    extra = pl.DataFrame({"site": np.where(LOSSES > 1, "far", "near"), "n": np.arange(720) % 7})
    for labels in (pl.Series("pet", PETS[Y]), one_hot):
        run = from_probabilities(labels, scores, extra=extra)
        assert run.losses == pytest.approx(LOSSES)
    assert dx.check_loss(run).worst_rows(1).site[0] == "far"
    assert len(dx.find_slices(run).by_column("site")) == 2
    assert from_logits(Y, pl.DataFrame(Z)).classes == ("0", "1", "2")


def test_the_same_index_in_another_order_is_a_question():
    labels = pd.Series(PETS[Y])
    with pytest.raises(dx.InputError, match="labels and the scores have the same index"):
        from_probabilities(labels[::-1], SCORES)
    with pytest.raises(dx.InputError, match="labels and the features have the same index"):
        from_logits(labels, Z, classes=PETS, extra=SCORES[::-1])
    held_out = labels.set_axis(_random.permutation(5000)[:720])
    assert from_probabilities(held_out, SCORES).losses == pytest.approx(LOSSES)


@pytest.mark.parametrize(
    "classes",
    [
        {2: "fox", 0: "cat", 1: "dog"},
        {"0": "cat", "1": "dog", "2": "fox"},
        {"fox": 2, "cat": 0, "dog": 1},
    ],
)
def test_classes_as_a_dict(classes):
    assert from_logits(PETS[Y], Z, classes=classes).losses == pytest.approx(LOSSES)


def classes_second(values, shape):
    return np.moveaxis(values.reshape(*shape, 3), -1, 1)


@pytest.mark.parametrize("shape", [(8, 90), (2, 18, 20), (2, 4, 9, 10)])
def test_pytorchs_class_axis(shape):
    logits = classes_second(Z, shape)
    one_hot = classes_second(np.eye(3)[Y], shape)
    for labels in (Y.reshape(shape), Y.reshape(shape)[:, None], one_hot):
        assert dx.sample_losses(labels, logits=logits) == pytest.approx(LOSSES.reshape(shape))


def test_two_axes_that_could_hold_the_classes():
    labels = Y.reshape(240, 3)
    assert from_logits(labels, Z.reshape(240, 3, 3)).losses == pytest.approx(LOSSES)
    for build, scores in ((from_logits, Z), (from_probabilities, P)):
        with pytest.raises(AmbiguousInputError, match="class_axis"):
            build(labels, classes_second(scores, (240, 3)))
        run = build(labels, classes_second(scores, (240, 3)), class_axis=1)
        assert run.losses == pytest.approx(LOSSES)


def test_one_channel_is_a_row_a_pixel_and_rows_give_their_coordinates():
    logits = Z[:, 0].reshape(2, 1, 18, 20).copy()
    mask = (Y == 0).reshape(2, 1, 18, 20)
    logits[1, 0, 5, 7] = -40 if mask[1, 0, 5, 7] else 40
    for labels in (mask, mask[:, 0]):
        result = dx.check_loss(from_logits(labels, logits))
        worst = result.worst_rows(1).iloc[0]
        assert (result.task, result.rows) == ("binary", 720)
        assert (worst["sample"], worst.pixel_row, worst.pixel_column) == (1, 5, 7)


PredictionOutput = namedtuple("PredictionOutput", "predictions label_ids metrics")


@pytest.mark.parametrize(
    "output",
    [
        SimpleNamespace(logits=Z, loss=0.5),
        {"loss": 0.5, "logits": Z},
        PredictionOutput(Z, Y, {}),
        PredictionOutput((Z, np.zeros((720, 8))), Y, {}),
        [{"logits": Z[:700]}, {"logits": Z[700:]}],
    ],
)
def test_hugging_face_outputs(output):
    assert from_logits(Y, output).losses == pytest.approx(LOSSES)


def test_uneven_batches():
    cuts = [256, 512, 719]
    batches = np.split(Z, cuts)
    weights = np.split(np.arange(720.0), cuts)
    assert from_logits(Y, batches).losses == pytest.approx(LOSSES)
    run = from_logits(np.split(Y, cuts), batches, weights=weights)
    assert dx.check_loss(run).loss == pytest.approx(np.average(LOSSES, weights=np.arange(720)))
    shapes = [(4, 100), (2, 160)]
    labels = [part.reshape(shape) for part, shape in zip(np.split(Y, [400]), shapes, strict=True)]
    logits = list(map(classes_second, np.split(Z, [400]), shapes))
    assert from_logits(labels, logits).losses == pytest.approx(LOSSES)
    with pytest.raises(dx.InputError, match="Batch 0"):
        from_logits(np.split(Y, [255, 512, 719]), batches)


def test_a_few_double_labels_beside_logits_are_a_question():
    flags = np.eye(3, dtype=int)[Y]
    flags[700, :2] = 1
    with pytest.raises(AmbiguousInputError, match="task="):
        from_logits(flags, Z)
    run = from_logits(flags, Z, task="multilabel")
    assert run.losses.mean() == pytest.approx(log_loss(flags.ravel(), expit(Z).ravel()))


def test_equal_batches_of_images(random):
    labels = random.integers(3, size=(4, 8, 8))
    logits = random.normal(size=(4, 3, 8, 8))
    batched = dx.Predictions.from_logits(np.split(labels, 2), np.split(logits, 2))
    assert batched.losses == pytest.approx(dx.Predictions.from_logits(labels, logits).losses)


@pytest.mark.parametrize(("weight", "said"), [(1e-170, "less than 1e-100"), (1e160, "below 1e100")])
def test_weights_whose_squares_cannot_be_held_are_refused(weight, said):
    with pytest.raises(dx.InputError, match=said):
        dx.Predictions.from_probabilities([0, 1], [0.2, 0.7], weights=[weight, weight])
