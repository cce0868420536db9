"""The ways to name the runs of a comparison."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from tests.helpers import pets

# Each column gives every row's truth the same probability.
FORECASTS = "y,old,new,newest\n" + "1,.6,.8,.9\n0,.4,.2,.1\n" * 20
LOSS_OF = {"old": -np.log(0.6), "new": -np.log(0.8), "newest": -np.log(0.9)}


def test_two_files(cli):
    status, result = cli("compare", "sure.csv", "good.csv", "--json")
    losses = [dx.read(file).losses.mean() for file in ("sure.csv", "good.csv")]
    assert status == 0
    assert result["sources"] == ["sure.csv", "good.csv"]
    assert result["losses"] == pytest.approx(losses)

    _, text = cli("compare", "sure.csv", "good.csv")
    assert "'good.csv' is better" in text
    assert "Read sure.csv: 3,000 rows" in text
    assert "Read good.csv: 3,000 rows" in text


def test_files_of_one_name_go_by_their_paths(cli):
    Path("old").mkdir()
    Path("sure.csv").rename("old/good.csv")
    _, result = cli("compare", "old/good.csv", "good.csv", "--json")
    assert result["sources"] == ["old/good.csv", "good.csv"]


@pytest.mark.parametrize(
    ("files", "names"), [(["a.csv"], ["newest", "old"]), (["a.csv", "b.csv"], ["a.csv", "b.csv"])]
)
def test_other_scores_are_the_second_runs(cli, write, files, names):
    for file in files:
        write(FORECASTS, file)
    _, result = cli("compare", *files, "--scores", "newest", "--other-scores", "old", "--json")
    assert result["sources"] == names
    assert result["losses"] == pytest.approx([LOSS_OF["newest"], LOSS_OF["old"]])


def test_other_scores_take_at_most_two_files(cli):
    refusal = cli("compare", "good.csv", "sure.csv", "good.csv", "--other-scores", "p_*")
    assert refusal == (2, "error: --other-scores applies to one or two files.\n")


def test_three_models_in_one_file_make_a_leaderboard(cli, write):
    path = write(FORECASTS)
    _, result = cli("compare", path, "--json")
    losses = {entry["run"]: entry["loss"] for entry in result["ranking"]}
    assert list(losses) == ["newest", "new", "old"]
    assert losses == pytest.approx(LOSS_OF)

    _, text = cli("compare", path)
    assert "'newest' has the lowest loss" in text
    assert "against the best" in text


def test_checkpoints_of_one_file(cli):
    scales = {10: 4, 2: 1, 1: 0.2, 9: 2}
    epochs = [pets(rows=300, scale=scale).assign(epoch=n) for n, scale in scales.items()]
    pd.concat(epochs).to_csv("epochs.csv", index=False)
    _, result = cli("compare", "epochs.csv", "--runs", "epoch", "--rows", "rows.csv", "--json")
    assert [entry["number"] for entry in result["checkpoints"]] == [1, 2, 9, 10]
    assert len(pd.read_csv("rows.csv")) == result["never_learned"] > 50
    assert "--no-checkpoints" in cli("compare", "epochs.csv")[1]
    assert "has the lowest loss" in cli("compare", "epochs.csv", "--no-checkpoints")[1]


@pytest.mark.parametrize("splits", [["test", "train"], ["test", "train", "val"]])
def test_splits_are_set_against_the_training_rows(cli, splits):
    parts = [pets(seed, 200 + seed).assign(split=split) for seed, split in enumerate(splits)]
    pd.concat(parts).to_csv("splits.csv", index=False)
    _, result = cli("compare", "splits.csv", "--runs", "split", "--json")
    assert (result["sources"][0], result["sources"][-1]) == ("split = train", "split = test")
    assert cli("compare", "splits.csv")[1].startswith("NOTE  Unpaired, as the rows differ")
    assert cli("compare", "splits.csv", "--paired")[0] == 2
    assert cli("compare", "splits.csv", "--rows", "rows.csv")[0] == 2


def test_every_rows_change_is_written(cli):
    cli("compare", "sure.csv", "good.csv", "--rows", "rows.csv")
    changes = pd.read_csv("rows.csv").change
    assert len(changes) == 3000
    assert changes.is_monotonic_decreasing
