"""Training logs on the command line: `curve`, and `report` and `check` of a log."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from tests.helpers import training_log


@pytest.fixture(autouse=True)
def logs(tmp_path):
    training_log().to_csv(tmp_path / "fine.csv", index=False)
    training_log(overfits=True).to_csv(tmp_path / "over.csv", index=False)
    both = [training_log().assign(run="a"), training_log(overfits=True).assign(run="b")]
    pd.concat(both).to_csv(tmp_path / "both.csv", index=False)


def test_the_figures_are_the_logs_own(cli):
    log = training_log(overfits=True)
    status, result = cli("curve", "over.csv", "--n-classes", "10", "--json")
    assert status == 0
    assert result["findings"][0]["code"] == "overfitting"
    assert result["first_loss"] == pytest.approx(log.loss.iloc[0])
    assert result["last_loss"] == pytest.approx(log.loss.iloc[-1])
    assert result["best_step"] == log.step[log.val_loss.idxmin()]
    _, text = cli("curve", "over.csv", "--n-classes", "10")
    assert text.startswith(f"WARN  {result['headline']}")
    assert result["reading"] in text


def test_a_series_can_be_corrected(cli):
    _, result = cli("curve", "over.csv", "--validation", "none", "--n-classes", "10", "--json")
    assert result["verdict"] == "pass"


@pytest.mark.parametrize("files", [["both.csv"], ["fine.csv", "over.csv"]])
def test_each_run_is_judged(cli, files):
    _, result = cli("curve", *files, "--n-classes", "10", "--json")
    assert result["verdict"] == "warn"
    assert [run["verdict"] for run in result["runs"]] == ["pass", "warn"]


def test_runs_that_cannot_be_judged_are_no_green_pass(cli):
    _, text = cli("curve", "fine.csv", "both.csv", "--validation", "none")
    assert text.splitlines()[-1].startswith("NOTE")


def test_two_halves_are_one_run(cli):
    log = training_log(overfits=True)
    log[["step", "loss"]].to_csv("a.csv", index=False)
    log[["step", "val_loss"]].dropna().to_csv("b.csv", index=False)
    _, whole = cli("curve", "over.csv", "--json")
    _, joined = cli("curve", "b.csv", "a.csv", "--json")
    assert joined["findings"] == whole["findings"]
    assert joined["reading"].endswith("; validation loss from b.csv ('val_loss')")

    log[["step", "val_loss"]].dropna().assign(step=range(20)).to_csv("epochs.csv", index=False)
    assert len(cli("curve", "a.csv", "epochs.csv", "--json")[1]["runs"]) == 2


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("fine.csv", 0),
        ("fine.csv --n-classes 10", 0),
        ("over.csv", 1),
        ("both.csv", 1),
        ("both.csv --run a", 0),
        ("fine.csv --max-loss 0.36", 0),  # the last validation loss is 0.3501
        ("fine.csv --max-loss 0.34", 1),  # though the training loss is below it
        ("fine.csv --max-loss 0.5 --unit bits", 1),
    ],
)
def test_check_gates_a_log(cli, arguments, status):
    assert cli("check", *arguments.split())[0] == status


def test_a_late_nan_fails_the_limit():
    curve = dx.read_curve({"loss": [2, 1, 0.5, np.nan], "val_loss": [2, 1, 0.5, None]})
    assert dx.check_gates(curve, max_loss=5).verdict == "fail"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("loss fine.csv", "diagnostics curve"),
        ("curve good.csv", "diagnostics loss"),
        ("check fine.csv --calibrated", "--calibrated needs predictions"),
        ("check fine.csv --no-worse-than over.csv", "--no-worse-than needs predictions"),
        ("check good.csv --no-worse-than fine.csv", "fine.csv: It is a training log"),
        ("check good.csv --n-classes 3", "--n-classes applies to a training log"),
        ("report fine.csv --where step>3", "--where applies to predictions"),
        ("report fine.csv -o fine.csv", "fine.csv"),
        ("report both.csv -o both.csv", "both.csv"),
    ],
)
def test_refusals(cli, arguments, message):
    status, text = cli(*arguments.split())
    assert status == 2
    assert message in text


def test_the_report_shows_each_run_and_keeps_names_as_text(cli):
    both = pd.read_csv("both.csv").replace({"b": "<img src=x>"})
    both.to_csv("odd.csv", index=False)
    cli("report", "odd.csv", "--n-classes", "10")
    report = Path("report.html").read_text(encoding="utf-8")
    assert report.count("<svg") == 2 * 4  # two overlays and each run, also for a phone
    assert "overfitting" in report
    assert "&lt;img" in report
    assert "<img" not in report


def test_a_saved_history_is_gated_as_a_log(cli, tmp_path):
    training_log(overfits=True).to_pickle(tmp_path / "history.pkl")
    status, text = cli("check", "history.pkl", "--trust-pickle")
    assert status == 1
    assert "overfits" in text
