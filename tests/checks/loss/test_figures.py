"""The loss check's figures, tables and headline."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import d2_log_loss_score, log_loss

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.rows import RowFilter
from diagnostics.maths import blocks
from tests.helpers import assert_same, codes, multilabel, pets


def check(labels, p, **options):
    return dx.check_loss(dx.Predictions.from_probabilities(labels, p, **options))


@pytest.fixture(scope="module")
def result():
    return dx.check_loss(dx.read(pets()))


@pytest.fixture(scope="module")
def by_hand():
    """The same rows, with each one's loss and predicted class worked out by pandas."""
    table = pets()
    p = table.filter(like="p_").rename(columns=lambda name: name.removeprefix("p_"))
    losses = [-np.log(p.at[row, label]) for row, label in table.label.items()]
    return table.assign(loss=losses, predicted=p.idxmax(axis=1))


def test_an_infinite_loss_is_explained():
    result = check([1, 0], [0, 0.5])
    assert result.loss == np.inf
    assert result.infinite_rows == 1
    assert codes(result) == ["infinite-loss"]
    assert result.finite_loss == pytest.approx(np.log(2))
    assert result.clipped_loss == pytest.approx(log_loss([1, 0], [0, 0.5]))
    assert result.to_dict()["loss"] == "inf"
    assert result.by_class.loss.to_dict() == pytest.approx({0: np.log(2), 1: np.inf})


def test_a_row_without_weight_cannot_make_the_loss_infinite():
    assert check([1, 0], [0, 0.5], weights=[0, 1]).loss == pytest.approx(np.log(2))


def test_skipped_rows_are_counted():
    result = check([1, None, -100, 0], [0.5, 0.5, 0.5, np.nan])
    assert result.rows == 1
    assert result.skipped_rows == 3
    assert result.verdict == "fail"
    assert codes(result) == ["missing-scores", "missing-labels", "too-few-rows"]


def test_d2_matches_scikit_learn(result, by_hand):
    in_class_order = by_hand.filter(like="p_").sort_index(axis=1)
    assert result.d2 == pytest.approx(d2_log_loss_score(by_hand.label, in_class_order))


def test_the_classes_match_pandas(result, by_hand):
    classes = result.by_class.set_index("class")
    is_right = by_hand.label == by_hand.predicted
    assert classes.rows.to_dict() == by_hand.label.value_counts().to_dict()
    assert classes.loss.to_dict() == pytest.approx(by_hand.groupby("label").loss.mean().to_dict())
    assert classes.accuracy.to_dict() == pytest.approx(
        is_right.groupby(by_hand.label).mean().to_dict()
    )


def test_the_confusions_match_pandas(result, by_hand):
    mistakes = by_hand[by_hand.label != by_hand.predicted].groupby(["label", "predicted"])
    shares = mistakes.loss.sum() / by_hand.loss.sum()
    confusions = result.confusions.set_index(["label", "predicted"])
    assert confusions.index[0] == shares.idxmax()
    assert confusions.share.to_dict() == pytest.approx(shares.to_dict())
    assert confusions.rows.to_dict() == mistakes.size().to_dict()


def test_the_worst_rows_match_pandas(result, by_hand):
    assert result.worst_rows(5).id.tolist() == by_hand.nlargest(5, "loss").id.tolist()


def test_rows_can_be_chosen_by_label(result):
    dogs = result.select(RowFilter(labels=(1,)))
    assert set(dogs.table.label) == {"dog"}


def test_the_grid_matches_pandas(result, by_hand):
    worst_tenth = by_hand.loss.nlargest(300).sum() / by_hand.loss.sum()
    assert result.from_grid.median == pytest.approx(by_hand.loss.median(), rel=0.01)
    assert result.from_grid.worst_10_percent_share == pytest.approx(worst_tenth, rel=1e-3)


@pytest.mark.parametrize("log", [True, False])
def test_the_histogram_holds_every_row(result, by_hand, log):
    bars = result.histogram(log=log)
    assert (bars.right + bars.wrong).sum() == 3000
    assert bars.wrong.sum() == (by_hand.label != by_hand.predicted).sum()


def test_multilabel_by_label():
    table = multilabel()
    labels = dx.check_loss(dx.read(table)).by_class.set_index("class")
    expected = {name: log_loss(table[f"label_{name}"], table[f"p_{name}"]) for name in "abcd"}
    assert labels.loss.to_dict() == pytest.approx(expected)


def test_blocks_of_rows_add_up_to_the_whole(random, monkeypatch):
    labels, logits = data.binary(random, 500, 3)
    p = expit(logits)
    p[[10, 300]] = 1 - labels[[10, 300]]  # infinite losses, in two blocks
    weights = random.random(500)
    whole = check(labels, p, weights=weights)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 64)
    in_blocks = check(labels, p, weights=weights)
    assert_same(in_blocks.to_dict(), whole.to_dict())
    assert_same(in_blocks.by_class.to_dict(), whole.by_class.to_dict())
    assert_same(in_blocks.confusions.to_dict(), whole.confusions.to_dict())


def test_the_interval_covers_the_true_loss(random):
    samples = 400
    labels, logits = data.binary(random, samples * 500)
    truth = dx.sample_losses(labels, logits=logits).mean()
    covered = 0
    for rows in np.split(np.arange(len(labels)), samples):
        low, high = check(labels[rows], expit(logits[rows])).interval
        if low < truth and truth < high:
            covered += 1
    assert covered / samples == pytest.approx(0.95, abs=0.029)


@pytest.mark.parametrize(
    ("p_of_truth", "words"),
    [
        (0.999, "over 99% lower than"),
        (0.8, "68% lower than"),
        (0.501, "slightly but clearly lower than"),
        (0.4, "32% higher than"),
        (0.1, "3.32 times that of"),
    ],
)
def test_the_headline_compares_the_loss_with_the_prior(p_of_truth, words):
    run = dx.Predictions.from_probabilities([1, 0] * 20, [p_of_truth, 1 - p_of_truth] * 20)
    headline = dx.check_loss(run, trained=False).headline
    assert headline.endswith(f"{words} guessing from the class frequencies.")
