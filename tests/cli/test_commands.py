"""What each command prints and writes."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import diagnostics as dx
from diagnostics.checks.calibration import METHODS
from diagnostics.cli.arguments import as_flag
from diagnostics.cli.option_groups import READING
from diagnostics.errors import Option
from diagnostics.inputs.models.stock import STOCK_MODELS
from diagnostics.inputs.options import Options
from tests.helpers import pets

FIRST_WORDS = {"pass": ("PASS", "NOTE"), "warn": ("WARN",), "fail": ("FAIL",)}


@pytest.mark.parametrize("file", ["good.csv", "tags.csv"])
@pytest.mark.parametrize("command", ["loss", "init", "calibration", "slices", "labels", "report"])
def test_text_and_json_agree(cli, command, file):
    status, text = cli(command, file)
    _, result = cli(command, file, "--json")
    assert status == 0
    verdict, *headline = text.partition("\n\n")[0].split()
    assert verdict in FIRST_WORDS[result["verdict"]]
    assert " ".join(headline) == result["headline"]
    assert result["reading"].startswith("labels from")
    assert result["reading"] in text


def test_bits_scale_every_loss(cli):
    _, nats = cli("loss", "good.csv", "--json")
    _, bits = cli("loss", "good.csv", "--unit", "bits", "--json")
    for key in ("loss", "prior_loss", "uniform_loss", "clipped_loss", "interval"):
        assert bits[key] == pytest.approx(np.array(nats[key]) / np.log(2))
    for key in ("d2", "perplexity"):
        assert bits[key] == nats[key]


def test_written_rows_read_back(cli):
    _, text = cli("loss", "good.csv", "--rows", "rows.csv")
    assert "Wrote rows.csv" in text
    rows = pd.read_csv("rows.csv")
    assert rows.loss.to_numpy() == pytest.approx(dx.read("good.csv").losses)
    assert rows.region.tolist() == pets().region.tolist()


@pytest.mark.parametrize(("source", "target"), [("sure.csv", "b.csv"), ("tags.csv", "b.parquet")])
def test_recalibrated_predictions_give_the_promised_loss(cli, source, target):
    _, result = cli("calibration", source, "--recalibrated", target, "--json")
    promised = result["recalibrated_loss"][result["recommended"]]
    assert dx.read(target).losses.mean() == pytest.approx(promised, rel=0.03)
    assert dx.read(source).losses.mean() != pytest.approx(promised, rel=0.03)


def test_help_offers_every_method_and_model(cli, capsys):
    with pytest.raises(SystemExit):
        cli("calibration", "--help")
    text = capsys.readouterr().out
    assert "examples:" in text
    assert "{" + ",".join(METHODS) + "}" in text
    assert "{" + ",".join(STOCK_MODELS) + "}" in text


def test_every_keyword_of_read_has_a_flag():
    flags = {as_flag(Option(field.name)) for field in fields(Options)}
    assert set(READING.flags) == flags - {"--name", "--at-start"}  # each command sets the second


def test_a_first_loss_may_be_pasted_as_it_was_printed(cli):
    printed = "tensor(2.31, grad_fn=<NllLossBackward0>)"
    status, result = cli("init", "--n-classes", "10", "--loss", printed, "--json")
    assert (status, result["loss"]) == (0, 2.31)
