"""Outputs that are all NaN are a model that diverged."""

import numpy as np
import pytest

import diagnostics as dx
from diagnostics import limits
from tests.helpers import codes

DIVERGED = "label,logit_0,logit_1\n0,nan,nan\n1,nan,nan\n"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("command", ["loss", "init", "calibration", "slices", "labels", "report"])
def test_every_command_gives_a_failing_verdict(cli, write, monkeypatch, command, streamed):
    if streamed:
        monkeypatch.setattr(limits, "STREAM_ABOVE_BYTES", 0)
    status, result = cli(command, write(DIVERGED), "--json")
    assert (status, result["verdict"]) == (0, "fail")
    assert result["findings"][0]["code"] == "missing-scores"
    assert cli(command, "in.csv")[1].startswith("FAIL  Every score is missing")


@pytest.mark.parametrize("gate", ["", "--max-loss 9", "--init", "--no-worse-than good.csv"])
def test_every_gate_fails(cli, write, gate):
    write("label,prob\n0,.2\n1,.9", "good.csv")
    status, text = cli("check", write("label,pred\n0,nan\n1,nan"), *gate.split())
    assert status == 1
    assert "PASS" not in text


def test_the_result_has_its_checks_keys():
    result = dx.check_loss(dx.Predictions.from_logits([0, 1], np.full((2, 3), np.nan)))
    healthy = dx.check_loss(dx.Predictions.from_logits([0, 1], np.eye(2)))
    assert (result.loss, result.skipped_rows, codes(result)) == (None, 2, ["missing-scores"])
    assert result.to_dict().keys() == healthy.to_dict().keys()
    with pytest.raises(AssertionError, match="missing-scores"):
        dx.assert_init_loss([0, 1], logits=np.full((2, 3), np.nan))
