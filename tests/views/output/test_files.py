"""No output replaces an input, however either is spelled."""

from pathlib import Path

import joblib
import pytest
from sklearn.dummy import DummyClassifier

import diagnostics as dx
from tests.helpers import pets


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table = pets(rows=200)
    table.to_csv(tmp_path / "a.csv", index=False)
    table.drop(columns="label").to_csv(tmp_path / "scores.csv", index=False)
    table[["id", "label"]].to_csv(tmp_path / "truth.csv", index=False)
    joblib.dump(DummyClassifier().fit(table[["age"]], table.label), tmp_path / "model")
    (tmp_path / "pq" / "deep").mkdir(parents=True)
    table.to_parquet(tmp_path / "pq" / "deep" / "0.parquet")
    table.to_parquet(tmp_path / "outside.parquet")
    (tmp_path / "pq" / "1.parquet").symlink_to(tmp_path / "outside.parquet")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "a.csv")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "loss ~/a.csv --rows=~/a.csv",
        "loss a.csv --rows=~/a.csv",
        "loss ~/a.csv --rows ./a.csv",
        "loss a.csv --rows absent/../a.csv",
        "loss a.csv --rows link.csv",
        "loss link.csv --rows a.csv",
        "loss a.csv --rows hard.csv",
        "loss pq --rows pq/deep/0.parquet",
        "loss ~/pq --rows pq/new.parquet",
        "loss pq --rows outside.parquet",
        "loss scores.csv --labels-file=~/truth.csv --rows truth.csv",
        "labels a.csv --rows=~/a.csv",
        "calibration a.csv --recalibrated=~/a.csv",
        "report a.csv --output=~/a.csv",
        "loss a.csv --model=~/model --trust-pickle --rows model",
    ],
)
def test_a_command_refuses_to_replace_its_input(cli, home, arguments):
    before = contents(home)
    status, text = cli(*arguments.split())
    assert status == 2
    assert "is an input" in text
    assert contents(home) == before


def test_a_report_from_python_spares_its_input(home, monkeypatch):
    monkeypatch.chdir(home)
    before = contents(home)
    run = dx.read("a.csv")
    monkeypatch.chdir(home / "pq")
    with pytest.raises(dx.InputError, match="is an input"):
        dx.write_report(run, "../a.csv")
    assert contents(home) == before


def test_other_files_may_be_written_beside_an_input(cli, home):
    for _ in ("new", "replaced"):
        assert cli("loss", "pq", "--rows", "pq/rows.csv")[0] == 0
    assert Path("pq/rows.csv").read_text().count("\n") == 401
