import gzip
import json

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.errors import AmbiguousInputError
from tests.inputs.logs.helpers import assert_losses, points

KERAS = (
    "epoch,accuracy,loss,val_loss\n0,0.3,1.0512,0.9812\n1,0.5,0.8012,0.8112\n2,0.7,0.6012,0.6612\n"
)


@pytest.mark.parametrize(
    "content",
    [
        KERAS.encode(),
        KERAS.upper().encode("utf-16"),
        KERAS.replace(",", ";").replace(".", ",").encode(),
        KERAS.replace(",", ",      ").replace("\n", "\r\n\r\n").encode(),
        f"My run, best loss: 0.66\n\n{KERAS}".encode(),
        f"```csv\n{KERAS}```\n".encode(),
        KERAS.strip().encode(),
        gzip.compress(KERAS.encode(), mtime=0),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    curve = dx.read_curve(tmp_path / "log")
    assert points(curve.train) == {0: 1.0512, 1: 0.8012, 2: 0.6012}
    assert points(curve.validation) == {0: 0.9812, 1: 0.8112, 2: 0.6612}
    assert curve.step_word == "epoch"


@pytest.mark.parametrize("last", ["3", "3,0.8,0.5", "3,0.8,0.5012,0.", "3,0.8,0.5012,5.012e-"])
def test_a_last_line_that_is_cut_short_is_left_out(last):
    curve = dx.read_curve(KERAS + last)
    assert len(curve.train) == len(curve.validation) == 3
    assert "cut short" in curve.reading


def test_an_empty_cell_is_a_gap_and_nan_is_nan():
    curve = dx.read_curve("step,loss,val_loss\n1,0.9,\n2,,0.8\n3,inf,\n4,nan,NaN\n")
    assert curve.train.steps.tolist() == [1, 3, 4]
    assert_losses(curve.train, [0.9, np.inf, np.nan])
    assert_losses(curve.validation, [0.8, np.nan])


def test_a_bad_cell_is_named_with_its_line():
    with pytest.raises(dx.InputError, match=r"line 3, column 'loss'.*'oops'"):
        dx.read_curve(KERAS.replace("0.8012", "oops"))


def test_steps_are_preferred_to_epochs_and_single_batches_to_their_mean():
    curve = dx.read_curve(
        "epoch,step,train_loss_epoch,train_loss_step,val_loss\n"
        "0,4,,2.0,\n0,9,,1.5,\n0,9,,,1.4\n0,9,1.8,,\n"
        "1,14,,1.2,\n1,19,,1.0,\n1,19,,,1.1\n1,19,1.1,,\n"
    )
    assert points(curve.train) == {4: 2.0, 9: 1.5, 14: 1.2, 19: 1.0}
    assert points(curve.validation) == {9: 1.4, 19: 1.1}
    assert curve.epoch_starts.tolist() == [4, 14]


def test_going_back_to_a_checkpoint_replaces_the_later_points():
    curve = dx.read_curve("step,loss\n1,2.0\n2,1.5\n3,1.2\n4,nan\n3,1.3\n4,1.1\n5,1.0\n")
    assert points(curve.train) == {1: 2.0, 2: 1.5, 3: 1.3, 4: 1.1, 5: 1.0}
    assert curve.restarts == (3,)
    assert_losses(curve.abandoned[0], [1.2, np.nan])


def test_a_count_that_starts_again_while_the_loss_carries_on_is_added_up():
    curve = dx.read_curve("epoch,loss\n0,2.0\n1,1.5\n2,1.2\nepoch,loss\n0,1.1\n1,1.0\n")
    assert points(curve.train) == {0: 2.0, 1: 1.5, 2: 1.2, 3: 1.1, 4: 1.0}


def test_hard_first_batches_do_not_make_an_epoch_a_restart():
    losses = np.geomspace(2, 0.3, 60)
    losses[20] = 1.9
    curve = dx.read_curve({"step": np.arange(60) % 10, "loss": losses})
    assert_losses(curve.train, losses)
    twice = dx.read_curve({"step": np.arange(120) % 10, "loss": np.tile(losses, 2)})
    assert len(twice.train) == 60


def test_a_repeated_step_is_averaged():
    assert points(dx.read_curve("step,loss\n1,2.0\n1,1.0\n2,0.5\n").train) == {1: 1.5, 2: 0.5}


@pytest.mark.parametrize(
    "text",
    [
        "run,step,loss\na,1,2.0\na,2,1.0\nb,1,3.0\nb,2,2.5\n",
        "Step,a - loss,a - loss__MIN,b - loss,b - loss__MIN\n1,2.0,0,3.0,0\n2,1.0,0,2.5,0\n",
        "run,tag,step,value\na,loss,1,2.0\nb,loss,1,3.0\na,lr,1,0.1\na,loss,2,1.0\nb,loss,2,2.5\n",
    ],
)
def test_one_file_may_hold_several_runs(text):
    curves = {curve.name: points(curve.train) for curve in dx.read_curves(text)}
    assert curves == {"a": {1: 2.0, 2: 1.0}, "b": {1: 3.0, 2: 2.5}}
    assert_losses(dx.read_curve(text, run="b").train, [3.0, 2.5])
    with pytest.raises(AmbiguousInputError, match="2 runs"):
        dx.read_curve(text)


def test_two_losses_are_a_question_that_an_option_answers():
    log = {"loss_a": [2.0, 1.0], "loss_b": [0.5, 0.4], "mine": [3.0, 2.5]}
    with pytest.raises(AmbiguousInputError) as asked:
        dx.read_curve(log)
    assert asked.value.choices == ("loss_a", "loss_b")
    curve = dx.read_curve(log, train="LOSS_B", validation="mine")
    assert_losses(curve.train, [0.5, 0.4])
    assert_losses(curve.validation, [3.0, 2.5])


def test_an_export_of_an_accuracy_is_not_assumed_to_be_a_loss():
    with pytest.raises(AmbiguousInputError, match="Nothing in it is named as a loss"):
        dx.read_curve("Wall time,Step,Value\n1.7e9,1,0.2\n1.8e9,2,0.6\n1.9e9,3,0.9\n")


class History:
    def __init__(self):
        self.epoch = [0, 1, 2]
        self.history = {"loss": [0.9, 0.5, 0.25], "accuracy": [0.1, 0.2, 0.3]}


@pytest.mark.parametrize(
    "given",
    [
        [0.9, 0.5, 0.25],
        np.array([0.9, 0.5, 0.25]),
        pd.Series([0.9, 0.5, 0.25]),
        pd.DataFrame(History().history),
        History(),
        {"train": {"loss": [0.9, 0.5, 0.25]}},
        [{"loss": 0.9}, {"loss": 0.5}, {"loss": np.float32(0.25)}],
        f"{History().history}\n",
    ],
)
def test_python_objects(given):
    assert points(dx.read_curve(given).train) == {0: 0.9, 1: 0.5, 2: 0.25}


@pytest.mark.parametrize(
    "text", ["2.0, 1.5, 0.5, nan\n", "[2.  1.5\n 0.5 nan]", "[2, 1.5, 0.5, nan]\n"]
)
def test_a_list_that_was_printed(text):
    assert_losses(dx.read_curve(text).train, [2, 1.5, 0.5, np.nan])


def test_arrays_that_numpy_saved(tmp_path):
    np.save(tmp_path / "one.npy", [0.9, 0.5])
    np.savez(tmp_path / "two.npz", loss=[0.9, 0.5], val_loss=[0.8, 0.7])
    assert_losses(dx.read_curve(tmp_path / "one.npy").train, [0.9, 0.5])
    assert_losses(dx.read_curve(tmp_path / "two.npz").validation, [0.8, 0.7])
    np.save(tmp_path / "dict.npy", {"loss": [0.9]})
    with pytest.raises(dx.InputError, match="Python objects"):
        dx.read_curve(tmp_path / "dict.npy")


RECORDS = [
    {"epoch": 0.5, "loss": 2.0, "step": 10},
    {"epoch": 1.0, "loss": 1.5, "step": 20},
    {"epoch": 1.0, "eval_loss": 1.6, "eval_runtime": 0.2, "step": 20},
    {"epoch": 1.0, "train_loss": 1.75, "train_runtime": 9.0, "step": 20},
]
STATE = json.dumps({"global_step": 20, "log_history": RECORDS}, indent=2)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "text",
    [
        STATE,
        f"// saved in run 7\n{STATE}",
        LINES,
        LINES.replace("\n", "\r"),
        LINES.replace("1.5", '"1.5"'),
        LINES + '{"epoch": 1.5, "loss": 1',
        LINES.replace("\n", "\nSaving a checkpoint\n", 2),
        json.dumps({"lr": 0.1}, indent=2) + "\nTraining\n" + LINES,
    ],
)
def test_json(text):
    curve = dx.read_curve(text)
    assert points(curve.train) == {10: 2.0, 20: 1.5}
    assert points(curve.validation) == {20: 1.6}


def test_json_tells_null_from_nan():
    text = '{"step": 1, "loss": 1}\n{"step": 2, "loss": null}\n{"step": 3, "loss": NaN}\n'
    curve = dx.read_curve(text)
    assert curve.train.steps.tolist() == [1, 3]
    assert_losses(curve.train, [1, np.nan])


@pytest.mark.parametrize("text", [STATE[:200], LINES.replace("1.5,", "1.5,,")])
def test_broken_json_is_not_read_in_part(text):
    with pytest.raises(dx.InputError, match=r"line \d+: it is not valid JSON"):
        dx.read_curve(text)


def test_a_log_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOG_BYTES", 20)
    (tmp_path / "log.csv").write_text(KERAS)
    with pytest.raises(dx.InputError, match="over the limit"):
        dx.read_curve(tmp_path / "log.csv")


FALLING = np.geomspace(90, 30, 30)


@pytest.mark.parametrize(
    "log",
    [
        {"mse_loss": FALLING},
        {"l1_loss": FALLING},
        {"train/box_loss": FALLING / 2, "train/cls_loss": FALLING},
        {"loss": FALLING, "mean_squared_error": FALLING},
        {"loss": FALLING, "mae": FALLING**0.5 * 0.8},
        {"loss": FALLING, "root_mean_squared_error": FALLING**0.5},
        {"loss": FALLING, "kl_loss": FALLING / 3},
    ],
)
def test_another_kind_of_loss_is_not_held_against_ln_k(log):
    curve = dx.read_curve(log)
    result = dx.check_curve(curve, n_classes=3)
    codes = [finding.code for finding in result.findings]
    assert "other-loss" in codes
    assert "high-start" not in codes
    assert "not taken for a cross entropy" in curve.reading


def test_a_squared_error_of_any_size_is_judged_alike():
    for scale in (1e-5, 1, 1e3):
        result = dx.check_curve(dx.read_curve({"mse_loss": FALLING * scale}))
        assert not any(finding.is_problem for finding in result.findings)


def test_a_cross_entropy_beside_other_metrics_is_held_against_ln_k():
    curve = dx.read_curve({"loss": FALLING, "mse": FALLING / 100, "l2_loss": FALLING / 50})
    assert "high-start" in [finding.code for finding in dx.check_curve(curve, n_classes=3).findings]


def test_an_ordinal_classifier_may_log_its_mean_absolute_error():
    assert not dx.read_curve({"loss": FALLING, "mae": FALLING / 9, "acc": 1 / FALLING}).other_loss


def test_a_squared_error_called_loss_gets_no_verdict_on_its_height_unsaid():
    curve = dx.read_curve({"loss": FALLING})
    assert dx.check_curve(curve).verdict == "pass"
    for result in (dx.check_curve(curve, n_classes=3), dx.check_curve(dx.read_curve(FALLING - 25))):
        assert result.findings[0].code == "high-start"
        assert "assumes that the loss is a mean cross entropy" in result.findings[0].message


def falling(epochs=12):
    losses = np.geomspace(2, 0.2, epochs)
    return pd.DataFrame({"epoch": np.arange(epochs) + 1, "loss": losses, "val_loss": losses + 0.1})


def lost_after(epoch):
    log = falling()
    log.loc[epoch:, ["loss", "val_loss"]] = np.nan
    return log.assign(accuracy=(1 - log.loss / 3).fillna(0.1))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("log.csv", lambda log, path: log.to_csv(path, index=False)),
        ("log.csv", lambda log, path: log.drop(columns="epoch").to_csv(path)),
        ("log.json", lambda log, path: log.to_json(path, orient="records")),
        ("log.parquet", lambda log, path: log.to_parquet(path)),
    ],
)
def test_a_nan_that_pandas_saved_as_an_empty_cell_is_a_divergence(tmp_path, name, save):
    save(lost_after(8), tmp_path / name)
    curve = dx.read_curve(tmp_path / name)
    assert np.isnan(curve.train.losses).tolist() == [False] * 8 + [True] * 4
    assert dx.check_curve(curve).findings[0].code == "diverged"


@pytest.mark.parametrize("planned", [{}, {"lr": np.geomspace(0.1, 0.001, 12)}, {"batch_size": 32}])
def test_epochs_that_were_filled_in_beforehand_are_neither_a_divergence_nor_a_pass(planned):
    sheet = lost_after(8).drop(columns="accuracy").assign(**planned).to_csv(index=False)
    curve = dx.read_curve(sheet)
    assert_losses(curve.train, falling().loss[:8])
    result = dx.check_curve(curve, n_classes=10)
    assert (result.verdict, result.tone) == ("pass", "note")
    assert "cannot tell whether it turned NaN" in result.headline
    assert dx.check_gates(result).verdict == dx.check_gates(curve, max_loss=9).verdict == "fail"


def printed_run(losses):
    return "".join(f"Epoch {n}\nval loss {loss + 0.1}\ntrain loss {loss}\n" for n, loss in losses)


FIRST_RUN = list(enumerate([2.0, 1.2, 0.8, 0.6, 0.5, 0.4], 1))
SECOND_RUN = list(enumerate([2.1, 1.5, 1.1, 0.9, 0.8], 1))


@pytest.mark.parametrize(
    "log",
    [
        printed_run(FIRST_RUN + SECOND_RUN),
        [{"step": n, "loss": loss, "val_loss": loss + 0.1} for n, loss in FIRST_RUN + SECOND_RUN],
    ],
)
def test_runs_that_follow_each_other_are_each_kept(log):
    curves = dx.read_curves(log)
    assert [curve.name for curve in curves] == ["run 1", "run 2"]
    for curve, logged in zip(curves, (FIRST_RUN, SECOND_RUN), strict=True):
        assert points(curve.train) == dict(logged)
        assert points(curve.validation) == {step: loss + 0.1 for step, loss in logged}
        assert not curve.restarts
    assert points(dx.read_curve(log, run="run 1").train) == dict(FIRST_RUN)
    assert dx.read_curve(log, runs="none").restarts == (1,)


@pytest.mark.parametrize("given_up", [FIRST_RUN[:2], [*FIRST_RUN, (7, np.nan)]])
def test_an_attempt_that_was_given_up_is_a_restart(given_up):
    curve = dx.read_curve(printed_run(given_up + SECOND_RUN))
    assert points(curve.train) == dict(SECOND_RUN)
    assert curve.restarts == (1,)


def test_one_run_of_a_sweep_turns_nan():
    sweep = pd.concat([lost_after(8).assign(run="a"), falling().assign(run="b")])
    curves = dx.read_curves(sweep.to_csv(index=False))
    assert [np.isnan(curve.train.losses).sum() for curve in curves] == [4, 0]


@pytest.mark.parametrize(
    "text",
    [
        "epoch,loss\n1,0.9\n2,0.5\n3,\n",
        "epoch,loss,test_acc\n1,0.9,\n2,0.5,\n3,,0.8\n4,,0.9\n",
        "epoch,loss,time\n1,0.9,5\n2,0.5,9\n2,,11\n2,,12\n",
        "Step,a - loss,b - loss\n1,0.9,0.9\n2,0.5,0.6\n3,,0.5\n4,,0.4\n",
        "Epoch 1 loss 0.9\nEpoch 2 loss 0.6\nEpoch 3 loss 0.5\nStop at epoch 4\nLoad epoch 2\n",
    ],
)
def test_a_loss_that_just_ends_is_no_nan(text):
    assert dx.read_curves(text)[0].train.losses[-1] == 0.5


def test_a_loss_that_is_empty_throughout_is_named():
    with pytest.raises(dx.InputError, match="'loss' is empty in every row"):
        dx.read_curve(lost_after(0).assign(accuracy=0.1).to_csv(index=False))


def test_epochs_that_were_sorted_as_text_lose_no_point():
    log = falling().sort_values("epoch", key=lambda epochs: epochs.astype(str))
    curve = dx.read_curve(log)
    assert_losses(curve.train, falling().loss)
    assert not curve.restarts


def test_the_table_of_a_trainer_in_a_notebook():
    curve = dx.read_curve("Epoch\tTraining Loss\tValidation Loss\n1\tNo log\t0.9\n2\t0.7\t0.8\n")
    assert points(curve.train) == {2: 0.7}
    assert points(curve.validation) == {1: 0.9, 2: 0.8}


def test_a_list_of_lists_is_not_dropped_in_silence():
    batches = [[2.0, 1.8, 1.7, 1.5], [1.4, 1.3, 1.1, 1.0]]
    curve = dx.read_curve({"train_loss": batches, "val_loss": [1.6, 1.2]})
    assert "'train_loss' left out, as it is a list of lists" in curve.reading
    with pytest.raises(dx.InputError, match="list of lists"):
        dx.read_curve({"train_loss": batches, "accuracy": [0.5, 0.6]})


def test_a_value_with_an_empty_tag_is_refused():
    with pytest.raises(dx.InputError):
        dx.read_curve("value,tag\n0,\n")


@pytest.mark.parametrize(
    "names", [("loss", "vloss"), ("avg_loss", "avg_vloss"), ("t_loss", "v_loss")]
)
def test_an_initial_may_name_the_validation_loss(names):
    curve = dx.read_curve(dict(zip(names, [[2.0, 1.0, 0.5], [2.1, 1.5, 1.7]], strict=True)))
    assert curve.validation.losses.tolist() == [2.1, 1.5, 1.7]
    assert "assumed to be of the validation data" in curve.reading


def test_a_value_loss_is_no_validation_loss():
    log = {"loss": [3.0, 2.0, 1.0], "pi_loss": [2.0, 1.5, 0.7], "v_loss": [1.0, 0.5, 0.3]}
    assert dx.read_curve(log).validation is None


def test_a_files_name_says_nothing_where_its_columns_name_their_data(write):
    curve = dx.read_curve(write("loss,val\n2,2.1\n1,1.5\n.5,1.4\n.2,1.7", "loss_val.csv"))
    assert (curve.train.losses[-1], curve.validation.losses[-1]) == (0.2, 1.7)
