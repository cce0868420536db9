"""The commands on a file that has a loss for each row, and no scores."""

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics import limits
from diagnostics.inputs.formats import source
from diagnostics.inputs.stream import Stream
from tests.helpers import assert_same, pets


@pytest.fixture
def table(tmp_path):
    """The losses of good.csv, which are also saved as losses.csv."""
    table = pets()[["id", "label", "region", "age"]].assign(nll=dx.read(pets()).losses)
    table.to_csv(tmp_path / "losses.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("loss losses.csv --rows out.csv", 0, "lower than guessing"),
        ("slices losses.csv --by region", 0, "Loss by region"),
        ("compare losses.csv sure.csv", 0, "'losses.csv' is better"),
        ("check sure.csv --no-worse-than losses.csv", 1, "'losses.csv' is better"),
        ("check losses.csv --max-loss 0.1", 1, "over the limit"),
        ("check losses.csv --calibrated", 2, "Export the logits"),
        ("check losses.csv --init", 2, "--max-loss"),
        ("calibration losses.csv --recalibrated out.csv", 2, "Export the logits"),
        ("labels losses.csv", 2, "Export the logits"),
        ("init losses.csv", 2, "give --n-classes"),
        ("init losses.csv --n-classes 1000", 0, "too low for a first loss"),
        ("init losses.csv --n-classes 3 --loss 1", 2, "Pass one or the other"),
    ],
)
def test_each_command_answers_or_names_the_remedy(cli, table, arguments, status, says):
    found, text = cli(*arguments.split())
    assert found == status
    assert says in " ".join(text.split())


@pytest.mark.parametrize("padding", [0, 20])
def test_a_low_first_loss_is_blamed_on_padding_only_if_rows_cost_nothing(cli, write, padding):
    path = write("nll\n" + "8.7\n" * 100 + "0\n" * padding)
    _, result = cli("init", path, "--n-classes", "50000", "--losses", "nll", "--json")
    assert result["loss"] == pytest.approx(870 / (100 + padding))
    assert ("padding-counted" in [found["code"] for found in result["findings"]]) == bool(padding)


def test_each_run_of_a_table_has_its_own_loss(cli, table):
    _, result = cli("loss", "losses.csv", "--runs", "region", "--json")
    losses = sorted(run["loss"] for run in result["runs"])
    assert losses == pytest.approx(sorted(table.groupby("region").nll.mean()))


@pytest.mark.parametrize("columns", [["nll"], ["nll", "label", "weight", "patient_id"]])
def test_a_stream_gives_what_memory_gives(cli, table, tmp_path, monkeypatch, columns):
    table = table.assign(weight=table.id % 3, patient_id=table.id // 7).sort_values("label")
    table.loc[5, "nll"] = np.nan
    table[columns].to_parquet(tmp_path / "losses.parquet", index=False, row_group_size=400)

    def answers():
        _, loss = cli("loss", "losses.parquet", "--logged", "1.2345", "--rows", "o.csv", "--json")
        _, gates = cli("check", "losses.parquet", "--max-loss", "1", "--json")
        result = dx.check_loss(dx.read("losses.parquet"))
        tables = [pd.read_csv("o.csv"), result.by_class, result.worst_rows(), result.histogram()]
        return [loss, gates, *(frame.to_dict("list") for frame in tables)]

    expected = answers()
    monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    monkeypatch.setattr(source, "PIECE_BYTES", 10_000)
    run = dx.read("losses.parquet")
    assert isinstance(run, Stream)
    assert len(list(run.parts())) > 1
    assert_same(answers(), expected)
