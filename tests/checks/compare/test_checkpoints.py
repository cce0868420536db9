"""One model's checkpoints: their order, the rise of their loss, and the fate of each row."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.compare import alignment, are_checkpoints, check
from diagnostics.checks.compare.order import training_order
from tests.helpers import assert_same, codes

ROWS = 1500


def runs_of(labels, logits, **options):
    return [
        dx.Predictions.from_logits(labels, z, name=f"epoch_{epoch}", **options)
        for epoch, z in enumerate(logits, start=1)
    ]


@pytest.fixture(params=["binary", "multiclass", "multilabel"])
def truth(request, random):
    """Labels, their true logits, and the keywords that they need."""
    if request.param == "binary":
        return *data.binary(random, ROWS), {}
    if request.param == "multiclass":
        return *data.calibrated(random, ROWS, 4, 2), {}
    z = random.normal(0, 2, (ROWS, 3))
    return (random.random(z.shape) < expit(z)).astype(int), z, {"task": "multilabel"}


@pytest.mark.parametrize(
    "names",
    [
        "epoch_2.csv epoch_9.csv epoch_10.csv",
        "v2/ckpt-500/p.csv v2/ckpt-1000/p.csv v2/ckpt-1500/p.csv final.csv",
        "epoch=1-val_loss=0.9 epoch=2-val_loss=0.4 epoch=10-val_loss=0.5",
        "seed7_step500 seed7_step2k seed7_step1e4",
        "epoch1_step900 epoch2_step100 epoch2_step900",
        "netEpoch0.5 netEpoch1 netEpoch1.5",
        "5_epochs 10_epochs 20_epochs",
        "ep8_20240309_1200 ep9_20240309_1300 ep10_20240309_1400",
    ],
)
def test_names_in_training_order(names):
    backwards = names.split()[::-1]
    assert are_checkpoints(backwards)
    assert [backwards[place] for place in training_order(backwards).places] == names.split()


@pytest.mark.parametrize(
    "names",
    [
        "fold_1 fold_2 fold_3",
        "model1 model2 model3",
        "seed1_epoch9 seed2_epoch9 seed3_epoch9",
        "resnet18_epoch5 resnet34_epoch7 resnet50_epoch9",
        "deep1 deep2 deep3",
        "step_size_1 step_size_2 step_size_3",
        "epoch_1 epoch_2 best",
    ],
)
def test_other_names_are_no_checkpoints(names):
    assert not are_checkpoints(names.split())


def test_an_order_that_the_names_leave_open():
    assert training_order(["m10", "m9"]).places == [1, 0]
    assert training_order(["b", "a"]).by == "given"
    with pytest.raises(dx.InputError, match="'best' names no epoch"):
        training_order(["epoch_1", "epoch_2", "best"])


def test_growing_logits_are_calibration_and_noise_is_decline(truth, random):
    labels, z, options = truth
    sure = dx.compare_checkpoints(runs_of(labels, [z / 3, z, 2 * z, 3 * z], **options)[::-1])
    assert sure.best == "epoch_2"
    assert codes(sure) == ["calibration-drift", "training-order"]
    assert sure.rise.decline == pytest.approx(0, abs=0.003)

    noisy = z + random.normal(0, 2, z.shape)
    worse = dx.compare_checkpoints(runs_of(labels, [z / 3, z, 2 * noisy], **options))
    assert codes(worse) == ["real-decline", "training-order"]
    assert worse.rise.total == pytest.approx(worse.rise.calibration + worse.rise.decline)
    assert "Keep 'epoch_2'" in worse.findings[0].advice

    healthy = dx.compare_checkpoints(runs_of(labels, [z / 9, z / 3, z], **options))
    assert (healthy.verdict, healthy.rise) == ("pass", None)


def test_a_drifting_bias_is_calibration(random):
    labels, z = data.binary(random, ROWS)
    result = dx.compare_checkpoints(runs_of(labels, [z, z + 1, z + 2]))
    assert codes(result)[0] == "calibration-drift"
    assert result.recalibrated_by == ["temperature", "bias"]


def test_rounded_zeros_are_no_decline(random):
    labels, z = data.calibrated(random, ROWS, 4, 2)
    rounded = [softmax(scale * z.astype(float), axis=1).round(4) for scale in (1, 2, 3)]
    result = dx.compare_checkpoints([dx.Predictions.from_probabilities(labels, p) for p in rounded])
    assert codes(result) == ["calibration-drift", "infinite-loss", "training-order"]
    assert result.recalibrated_by == ["temperature", "floor"]
    assert result.to_dict()["checkpoints"][-1]["loss"] == "inf"


def test_the_luckiest_of_equal_checkpoints_makes_no_rise():
    warned = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        labels, z = data.binary(random, 100)
        runs = runs_of(labels, z + random.normal(size=(12, 100)))
        warned += dx.compare_checkpoints(runs).verdict != "pass"
    assert warned <= 1


def test_a_wide_rise_from_one_row_is_no_green_pass():
    labels = np.arange(40) % 2
    z = 3.0 * (2 * labels - 1)
    result = dx.compare_checkpoints(runs_of(labels, [z, np.append(z[:-1], -20)]))
    assert (codes(result)[0], result.tone) == ("too-few-rows", "note")


def test_a_network_that_learns_wrong_labels_really_declines(random):
    pixels, labels = load_digits(return_X_y=True)
    noisy = data.flipped(random, labels[:300], 10, 0.4)
    model = MLPClassifier((100,), learning_rate_init=0.02, batch_size=50, random_state=0)
    logits = []
    for epoch in range(45):
        model.partial_fit(pixels[:300] / 16, noisy, classes=range(10))
        if epoch % 8 == 4:
            logits.append(model.predict_log_proba(pixels[300:] / 16))
    result = dx.compare_checkpoints(runs_of(labels[300:], logits))
    assert codes(result)[0] == "real-decline"

    def loss_at(slope):
        return -log_softmax(slope * logits[-1], axis=1)[np.arange(1497), labels[300:]].mean()

    least = minimize_scalar(loss_at, bounds=(0.01, 5)).fun
    assert result.checkpoints[-1].recalibrated_loss == pytest.approx(least, rel=0.005)


RECORDS = {"never": "00000", "lost": "11100", "shaky": "10101", "slip": "11011", "late": "00001"}


def tables_with_records():
    """A table for each epoch. Each of the records says when its row is right."""
    records = RECORDS | {f"easy{n}": "11111" for n in range(40)}
    labels = np.arange(len(records)) % 2
    tables = []
    for epoch in range(5):
        is_right = np.array([record[epoch] == "1" for record in records.values()])
        p = np.where(is_right == labels, 0.8, 0.2)
        tables.append(pd.DataFrame({"note": "x", "id": list(records), "label": labels, "p": p}))
    return tables


def test_each_rows_fate_in_any_order_of_the_rows():
    shuffled = [t.sample(frac=1, random_state=n) for n, t in enumerate(tables_with_records())]
    result = dx.compare_checkpoints([dx.read(t, name=f"ep{n}") for n, t in enumerate(shuffled)])
    table = result.table().to_pandas()
    assert list(table.columns[:2]) == ["row", "id"]
    assert list(table.id) == ["never", "lost", "shaky"]
    assert list(table.fate) == ["never learned", "forgotten", "forgotten"]
    assert list(table.times_forgotten) == [0, 1, 2]
    assert list(table.last_right[1:]) == ["ep2", "ep4"]
    assert list(shuffled[-1].id.iloc[table.row]) == list(table.id)
    assert (result.never_learned, result.forgotten) == (1, 2)


def test_luck_before_training_and_rows_of_no_weight_do_not_count():
    tables = tables_with_records()
    untrained = tables[0].assign(p=0.49)  # it happens to get the row "never" right
    weights = (untrained.id != "lost") * 1
    runs = [dx.read(table.assign(sample_weight=weights)) for table in [untrained, *tables]]
    assert dx.compare_checkpoints(runs).table()["id"].to_pylist() == ["never", "shaky"]


def test_weights_count_as_copies_in_the_percentiles(random):
    labels, z = data.binary(random, 200)
    weights = random.integers(4, size=200)
    result = dx.compare_checkpoints(runs_of(labels, [z, 3 * z], weights=weights), unit="bits")
    losses = np.repeat(result.runs[0].losses, weights) / np.log(2)
    for key, loss in result.checkpoints[0].percentiles.items():
        assert loss == pytest.approx(np.percentile(losses, int(key), method="inverted_cdf"))


def test_copies_in_groups_do_not_narrow_the_interval(random):
    labels, z = data.binary(random, 200)
    groups = np.repeat(np.arange(200), 5)
    once = dx.compare_checkpoints(runs_of(labels, [z, 4 * z]))
    copies = runs_of(labels[groups], [z[groups], 4 * z[groups]], group=groups)
    interval = dx.compare_checkpoints(copies).rise.total_interval
    assert interval == pytest.approx(once.rise.total_interval)


def test_it_keeps_the_leaderboard_and_names_a_diverged_checkpoint(random):
    labels, z = data.binary(random, 200)
    runs = runs_of(labels, [z / 3, z / 2, z, z * np.nan])
    result = dx.compare_runs(runs)
    board = dx.compare_runs(runs, checkpoints=False).to_dict()
    assert "checkpoints" not in board
    assert_same(result.to_dict()["ranking"], board["ranking"])
    assert result.headline.endswith("This leaves out 1 run.")
    assert result.verdict == "warn"


def test_of_two_splits_the_held_out_one_is_followed(random):
    runs = []
    for split, rows in (("train", 90), ("val", 60)):
        labels, z = data.binary(random, rows)
        runs += [
            dx.Predictions.from_logits(labels, n * z, name=f"{split}_ep{n}") for n in (1, 2, 3)
        ]
    result = dx.compare_runs(runs)
    assert result.left_out == ["train_ep1", "train_ep2", "train_ep3"]
    assert [each.severity for each in result.findings if each.code == "left-out"] == ["note"]


@pytest.mark.parametrize("have_same_rows", [True, False])
def test_the_work_is_linear_and_done_once(random, monkeypatch, have_same_rows):
    aligned = []
    monkeypatch.setattr(check, "align", lambda *two: aligned.append(1) or alignment.align(*two))
    labels, z = data.binary(random, 60)
    runs = []
    for epoch in range(12):
        if not have_same_rows:
            labels, z = data.binary(random, 60 + 10 * epoch)
        runs.append(dx.Predictions.from_logits(labels, z * epoch, name=f"ep{epoch}"))
    dx.compare_runs(runs)
    dx.compare_runs(runs, unit="bits")
    assert len(aligned) <= (12 if have_same_rows else 24)


@pytest.mark.parametrize(
    ("names", "is_hinted"),
    [
        ("preds_5.csv preds_10.csv preds_15.csv", True),
        ("resnet50/seed1/100 resnet50/seed1/200 resnet50/seed1/300", True),
        ("preds_seed1 preds_seed2 preds_seed3", False),
        ("fold=1 fold=2 fold=3", False),
        ("forest_5 boost_10 linear_15", False),
        ("lr0.1 lr0.2 lr0.3", False),
    ],
)
def test_names_that_differ_in_a_bare_number_get_a_hint(random, names, is_hinted):
    labels, z = data.binary(random, 200)
    runs = [
        dx.Predictions.from_logits(labels, scale * z, name=name)
        for scale, name in enumerate(names.split(), start=1)
    ]
    assert codes(dx.compare_runs(runs)) == ["maybe-checkpoints"] * is_hinted
    assert codes(dx.compare_runs(runs, checkpoints=False)) == []
