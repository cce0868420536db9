import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.checks.calibration.recalibration import METHODS
from diagnostics.inputs.models.stock import STOCK_MODELS
from tests.helpers import multilabel, pets

HOSTILE = ("=1+1", "\x1b[31m</script><img src=x>", "**b** ![](http://x.invalid/a.png)")


@pytest.fixture(autouse=True)
def files(tmp_path):
    pets().to_csv(tmp_path / "good.csv", index=False)
    pets(scale=3).to_csv(tmp_path / "sure.csv", index=False)
    multilabel().assign(p_a=lambda table: table.p_a**3).to_csv(tmp_path / "tags.csv", index=False)


@pytest.mark.parametrize("file", ["good.csv", "tags.csv"])
@pytest.mark.parametrize("command", ["loss", "init", "calibration", "slices", "labels", "report"])
def test_text_and_json_agree(cli, command, file):
    (status, text), (_, result) = cli(command, file), cli(command, file, "--json")
    assert status == 0
    assert text[:4] in (result["verdict"].upper(), "NOTE" * (result["verdict"] == "pass"))
    assert result["headline"] in " ".join(text.split())
    assert result["reading"] in text


def test_bits_scale_every_loss(cli):
    nats, bits = (cli("loss", "good.csv", "--unit", unit, "--json")[1] for unit in ("nats", "bits"))
    for key in ("loss", "prior_loss", "uniform_loss", "clipped_loss", "interval"):
        assert bits[key] == pytest.approx(np.array(nats[key]) / np.log(2))
    assert [bits[key] for key in ("d2", "perplexity")] == [
        nats[key] for key in ("d2", "perplexity")
    ]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("good.csv --max-loss 0.9 --no-worse-than sure.csv", 0),
        ("good.csv --max-loss 0.1", 1),
        ("good.csv --init", 1),
        ("sure.csv --calibrated", 1),
        ("sure.csv --no-worse-than good.csv", 1),
        ("good.csv --no-worse-than good.csv", 0),
        ("good.csv --no-worse-than tags.csv", 2),
        ("absent.csv --max-loss 1", 2),
    ],
)
def test_gates(cli, arguments, status):
    found, text = cli("check", *arguments.split())
    assert found == status
    assert len(text.splitlines()) == (1 if status == 2 else 1 + arguments.count("--"))


def test_missing_scores_fail_any_gate(cli, write):
    assert cli("check", write("label,p_1\n1,0.9\n0,nan"), "--max-loss", "9")[0] == 1


@pytest.mark.parametrize(
    "arguments",
    [
        "loss",
        "loss good.csv --label nope",
        "loss good.csv --rows good.csv",
        "loss good.csv --rows no/such/a.csv",
        "calibration good.csv --bins 0",
        "init",
        "init --n-classes 1",
        "compare good.csv",
        "slices good.csv --by nope",
        "serve --trust-pickle --address 192.0.2.1",
        "serve absent.csv",
    ],
)
def test_bad_input_gets_one_line(cli, arguments):
    status, text = cli(*arguments.split())
    assert (status, text[:7], text.count("\n")) == (2, "error: ", 1)


def test_written_files_read_back(cli):
    cli("loss", "good.csv", "--rows", "rows.csv")
    rows = pd.read_csv("rows.csv")
    assert rows.loss.to_numpy() == pytest.approx(dx.read("good.csv").losses)
    assert rows.region.tolist() == pets().region.tolist()
    for source, target in (("sure.csv", "better.csv"), ("tags.csv", "better.parquet")):
        _, result = cli("calibration", source, "--recalibrated", target, "--json")
        assert dx.read(target).losses.mean() == pytest.approx(
            result["recalibrated_loss"][result["recommended"]], rel=0.03
        )


def test_users_text_stays_text(cli, tmp_path):
    pets(classes=HOSTILE).assign(**{"@cmd": "-2+3", "debt": "-5"}).to_csv("odd.csv", index=False)
    for command in ("loss", "labels"):
        _, text = cli(command, "odd.csv", "--rows", "rows.csv")
        rows = pd.read_csv("rows.csv", dtype=str)
        assert "\x1b" not in text
        assert "'=1+1" in set(rows.label)
        assert (rows["'@cmd"][0], rows.debt[0]) == ("'-2+3", "-5")
    cli("report", "odd.csv")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;/script&gt;" in page
    assert "</script" not in page
    assert "<img" not in page + dx.check_loss(dx.read("odd.csv"))._repr_html_()


def test_help_offers_every_method_and_model(cli, capsys):
    with pytest.raises(SystemExit):
        cli("calibration", "--help")
    text = capsys.readouterr().out
    assert all(words in text for words in ("examples:", ",".join(METHODS), ",".join(STOCK_MODELS)))


def test_the_loss_command_loads_no_heavy_library(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "diagnostics",
        "loss",
        tmp_path / "good.csv",
    ]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stderr.splitlines()
    }
    assert "numpy" in imported
    assert not imported & {"scipy", "sklearn", "altair", "streamlit"}
