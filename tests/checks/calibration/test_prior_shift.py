import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import distorted
from tests.checks.calibration.cases import check, check_logits
from tests.helpers import codes

TASKS = ("binary, 2% positive", "5 classes", "5 labels")


def held_out(model, shares):
    features, labels = make_classification(
        5000, 10, n_informative=6, n_classes=len(shares), weights=shares, random_state=0
    )
    model.fit(features[:2000], labels[:2000])
    return check(labels[2000:], model.predict_proba(features[2000:]))


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.75, 0.2, 0.05]])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        HistGradientBoostingClassifier(max_iter=15, max_depth=3),
        RandomForestClassifier(15, min_samples_leaf=10, random_state=0),
    ],
)
def test_class_weights_are_named_on_fitted_models(model, shares):
    assert "prior-shifted" in codes(held_out(model.set_params(class_weight="balanced"), shares))
    assert "prior-shifted" not in codes(held_out(model.set_params(class_weight=None), shares))


@pytest.mark.parametrize("task", TASKS)
def test_the_correction_gives_the_loss_that_it_promises(random, task):
    run = distorted(random, task, scale=1, is_balanced=True)
    result = dx.check_calibration(run, unit="bits")
    assert codes(result) == ["prior-shifted"]

    shift = result.prior_shift
    bias = np.array([shift.bias.get(name, 0) for name in run.classes])
    logits = run.scores.values + bias[-run.scores.width :]
    mended = dx.Predictions.from_logits(run.labels, logits)
    assert shift.loss_before == pytest.approx(dx.check_loss(run, unit="bits").loss)
    assert shift.loss_after == pytest.approx(dx.check_loss(mended, unit="bits").loss)
    assert dx.check_calibration(mended).verdict == "pass"


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("scale", [0.7, 1.3, 2])
def test_a_temperature_is_no_shift_though_it_moves_the_mean(random, task, scale):
    result = dx.check_calibration(distorted(random, task, scale, is_balanced=False))
    assert result.verdict != "pass"
    assert result.prior_shift is None


@pytest.mark.parametrize("scale", [0.5, 2, 3])
def test_a_slope_that_is_wrong_about_the_base_rate_is_no_shift(random, scale):
    labels, z = data.binary(random, 20_000, 1.2, -3)
    keeps_the_mean = brentq(lambda bias: expit(scale * z + bias).mean() - labels.mean(), -9, 9)
    result = check(labels, expit(scale * z + keeps_the_mean))
    assert result.verdict != "pass"
    assert result.prior_shift is None


@pytest.mark.parametrize("task", TASKS)
def test_a_shift_and_a_slope_are_both_named(random, task):
    result = dx.check_calibration(distorted(random, task, scale=2, is_balanced=True))
    assert codes(result) == ["prior-shifted", "overconfident"]
    assert result.prior_shift.slope == pytest.approx(0.5, abs=0.1)


def test_the_correction_is_for_the_class_that_is_named(random):
    labels, z = data.binary(random, 20_000)
    for target, amount in [(1, -1), (0, 1)]:
        result = check_logits(labels, z + 1, target=target)
        assert result.prior_shift.bias == {str(target): pytest.approx(amount, abs=0.06)}
        assert f"the logit of '{target}'" in result.findings[0].message


def test_where_a_shift_and_a_temperature_both_fit_both_are_mentioned():
    result = check(np.arange(2000) < 100, np.full(2000, 0.02))
    assert result.prior_shift is None
    assert "as well as a temperature" in result.findings[0].advice
