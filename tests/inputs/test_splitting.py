"""Several runs in one table are never pooled unasked, and one run is never taken for several."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import diagnostics as dx
from diagnostics import limits
from diagnostics.errors import AmbiguousInputError
from diagnostics.inputs.formats import source
from diagnostics.inputs.options import Options
from diagnostics.inputs.reader import Reader

ROWS = 300
_random = np.random.default_rng(3)
Z = _random.normal(0, 2, ROWS)
Y = (_random.random(ROWS) < expit(Z)).astype(int)
GOOD = pd.DataFrame({"label": Y, "prob": expit(Z)})
TIMID = GOOD.assign(prob=expit(Z / 4))
LOSSES = [log_loss(Y, table.prob) for table in (TIMID, GOOD)]
IDS = np.arange(ROWS)


def stacked(column, values, **beside):
    parts = [table.assign(**beside) for table in (TIMID, GOOD)]
    return pd.concat(parts, ignore_index=True).assign(**{column: np.repeat(values, ROWS)})


def shuffled(table):
    return table.sample(frac=1, random_state=0)


SEVERAL = {
    "split": stacked("split", ["test", "train"]),
    "subset": stacked("subset", ["Validation", "Training"]),
    "is_train": stacked("is_train", [False, True]),
    "train": stacked("train", [0, 1]),
    "source": stacked("source", ["oof", "train"]),
    "epoch": shuffled(stacked("epoch", [1, 2])),
    "model": shuffled(stacked("model", ["a", "b"], id=IDS)),
    "checkpoint": stacked("checkpoint", [500, 1000]).assign(id=range(2 * ROWS)),
    "arch": stacked("arch", ["cnn", "vit"]),
    "lr": shuffled(stacked("lr", [0.1, 0.01], image=[f"{row}.png" for row in IDS])),
}


@pytest.mark.parametrize("column", SEVERAL)
def test_stacked_runs_are_asked_about_and_read_apart(column):
    with pytest.raises(AmbiguousInputError) as caught:
        dx.read(SEVERAL[column])
    assert (caught.value.option, caught.value.choices) == ("runs", (column,))
    assert caught.value.mentions("where")
    losses = [run.losses.mean() for run in dx.read_all(SEVERAL[column])]
    assert sorted(losses) == pytest.approx(sorted(LOSSES))
    assert dx.read(SEVERAL[column], runs="none").losses.mean() == pytest.approx(np.mean(LOSSES))


@pytest.mark.parametrize(
    "table",
    [
        GOOD.assign(fold=IDS % 5),
        GOOD.assign(id=IDS, split=IDS % 5, model=IDS % 3),
        GOOD.sort_values("label").assign(fold=IDS % 2),
        GOOD.assign(model=_random.choice(["golf", "polo", "up"], ROWS, p=[0.5, 0.3, 0.2])),
        GOOD.assign(transport=_random.choice(["train", "bus", "car"], ROWS)),
        GOOD.assign(label=IDS % 2, site=IDS // 100),
        stacked("visit", [1, 2], patient_id=IDS),
        stacked("step", [0, 1], id=IDS).assign(label=_random.integers(2, size=2 * ROWS)),
    ],
    ids=lambda table: ",".join(table.columns[2:]),
)
def test_one_run_brings_no_question(table):
    assert len(dx.read(table)) == len(table)


@pytest.mark.parametrize("parts", [(0, 1), ("fit", "rest"), ("train", None)])
def test_a_split_of_unequal_sizes_under_any_spelling(parts):
    table = GOOD.assign(partition=np.where(IDS % 4, *parts))
    assert sorted(map(len, dx.read_all(table))) == [ROWS // 4, 3 * ROWS // 4]


def test_the_keys_of_concat_tell_runs_apart():
    runs = dx.read_all(pd.concat({"train": GOOD, "test": GOOD[:50]}))
    assert list(map(len, runs)) == [50, ROWS]


def test_models_with_several_epochs_each():
    epochs = stacked("epoch", [1, 2], id=IDS)
    table = pd.concat([epochs.assign(model="a"), epochs.assign(model="b")])
    assert len(dx.read_all(table)) == 4
    with pytest.raises(AmbiguousInputError, match="'model,epoch'"):
        dx.read(table, runs="model")
    assert dx.read(table, where=["model=a", "epoch=2"]).losses.mean() == pytest.approx(LOSSES[1])


def test_a_streamed_table_is_asked_about_too(write, monkeypatch):
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    path = write(SEVERAL["epoch"].sort_values("epoch").to_csv(index=False))
    with pytest.raises(AmbiguousInputError, match="epoch"):
        dx.read(path)
    assert [dx.check_loss(run).loss for run in dx.read_all(path)] == pytest.approx(LOSSES)


UNEQUAL = {
    "cut short": pd.concat([GOOD.assign(epoch=1), TIMID.assign(epoch=2)[:200]]),
    "shuffled, with ids": pd.concat(
        [GOOD.assign(epoch=1), TIMID.assign(epoch=2).sample(200, random_state=0)]
    ).reset_index(names="id"),
}


@pytest.mark.parametrize("case", UNEQUAL)
@pytest.mark.parametrize("streams", [False, True])
def test_runs_of_unequal_size_are_not_pooled(write, monkeypatch, case, streams):
    if streams:
        monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
        monkeypatch.setattr(source, "PIECE_BYTES", 2000)
    runs = dx.read_all(write(UNEQUAL[case].to_parquet(index=False), "in.parquet"))
    assert [run.census.rows for run in runs] == [300, 200]


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_streamed_feature_that_is_named_like_runs_splits_nothing(write, monkeypatch, with_ids):
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    table = GOOD.assign(model=np.where(np.arange(ROWS) % 3, "sedan", "van"))
    assert dx.read(write(table.to_csv(index=with_ids, index_label="id"))).census.rows == ROWS


def test_too_many_runs_are_refused():
    with pytest.raises(dx.InputError, match="more than 500 runs"):
        dx.read_all(SEVERAL["checkpoint"], runs="id")


def test_a_gate_judges_each_run(cli, write):
    path = write(SEVERAL["split"].to_csv(index=False))
    limit = np.mean(LOSSES) + 0.01
    status, text = cli("check", path, "--max-loss", limit)
    assert status == 2
    assert "--where split=test" in text
    assert "--runs" in text
    status, result = cli("check", path, "--max-loss", limit, "--runs", "split", "--json")
    verdicts = {run["source"]: run["verdict"] for run in result["runs"]}
    assert (status, verdicts) == (1, {"split = test": "fail", "split = train": "pass"})
    assert cli("check", path, "--runs", "split", "--no-worse-than", path)[0] == 0


def test_each_run_is_printed_but_a_file_is_written_for_one(cli, write):
    path = write(SEVERAL["split"].to_csv(index=False))
    _, text = cli("loss", path, "--runs", "split")
    assert all(f"The loss is {loss:.4f}" in text for loss in LOSSES)
    status, text = cli("report", path, "--runs", "split")
    assert (status, "--where" in text) == (2, True)


def test_stacked_models_are_compared_by_id(cli, write):
    _, result = cli("compare", write(SEVERAL["model"].to_csv(index=False)), "--json")
    assert (result["winner"], result["paired_by"]) == ("model = b", "id")


def test_the_preview_shows_the_chosen_rows(write):
    rows = "label,probability,part\n" + "1,.6,train\n" * 9 + "0,.2,test\n1,.7,test"
    reader = Reader(write(rows), Options(where="part=test"))
    reader.run()
    assert reader.preview.cells["part"] == ["test", "test"]
    assert reader.preview.roles["part"] == "picks rows"
