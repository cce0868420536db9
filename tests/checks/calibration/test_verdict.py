import pytest
from scipy.special import expit

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import TASKS, flagged
from tests.checks.calibration.cases import check, check_logits
from tests.helpers import codes


@pytest.mark.parametrize("task", TASKS)
def test_error_rates(random, task):
    assert flagged(random, task, rows=600, scale=1.0, runs=120) <= 0.08
    assert flagged(random, task, rows=1500, scale=1.5, runs=30) >= 0.9


def test_the_verdict_weighs_evidence_and_size(random):
    labels, z = data.binary(random, 10**6)
    few = check(labels[:60], expit(1.5 * z[:60]))
    assert codes(few) == ["too-few-rows"]
    assert few.tone == "note"
    assert codes(check(labels, expit(1.04 * z))) == ["negligible-gap"]
    assert check(labels, expit(1.25 * z)).verdict == "warn"
    assert check(labels, expit(2 * z)).verdict == "fail"


@pytest.mark.parametrize(
    ("slope", "shift", "code", "pattern"),
    [
        (2, 0, "overconfident", "too extreme"),
        (0.5, 0, "underconfident", "too timid"),
        (1, 1, "prior-shifted", "on average"),
        (-1, 0, "miscalibrated", "higher scores mean fewer cases"),
    ],
)
def test_the_fault_is_named(random, slope, shift, code, pattern):
    labels, z = data.binary(random, 5000)
    result = check(labels, expit(slope * z + shift))
    assert codes(result) == [code]
    assert pattern in result.headline


@pytest.mark.parametrize(("scale", "code"), [(2, "overconfident"), (0.5, "underconfident")])
def test_the_top_labels_fault_is_named(random, scale, code):
    labels, z = data.calibrated(random, 5000, 4)
    assert codes(check_logits(labels, scale * z)) == [code]


def test_forecasts_that_the_tests_were_not_made_for_get_a_note():
    assert "soft-labels" in codes(check([0.5, 0.25], [0.4, 0.3]))
    assert "certain-and-wrong" in codes(check([1, 0], [0, 0.3]))
    assert codes(check([1, 0], [1, 0.3])) == ["too-few-rows"]


def test_the_worst_class_ranks_first(random):
    labels, z = data.calibrated(random, 5000, 8)
    z[:, 5] += 1.5
    run = dx.Predictions.from_logits(labels, z)
    result = dx.check_calibration(run, by_class=True)
    worst = result.by_class.iloc[0]
    assert worst["class"] == "5"
    assert worst.ece == pytest.approx(dx.check_calibration(run, target=5).ece)
    assert result.classes[0].ece == worst.ece
    assert result.to_dict()["classes"][0] == worst.to_dict()
