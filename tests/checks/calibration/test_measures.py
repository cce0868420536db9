import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks import data
from tests.checks.calibration.cases import DIAGRAMS, P, Y, calibrated_results, check
from tests.helpers import assert_same


def near(value):
    return pytest.approx(value, abs=1e-6)


def test_worked_values():
    result = check(Y, P, bins=10)
    assert result.decomposition.log.mcb == near(0.1390283)
    assert result.decomposition.log.dsc == near(0.2811676)
    assert result.brier == near(0.1934375)
    assert result.decomposition.brier.mcb == near(0.0476042)
    assert result.decomposition.brier.dsc == near(0.1041667)
    assert result.ece == near(0.29375)
    assert result.spiegelhalter_z == near(0.431672)
    assert result.kuiper.statistic == near(0.7447835)
    assert result.smooth_ece == pytest.approx(0.1027, abs=1e-3)


def test_bits_change_the_log_loss_and_not_the_brier_score():
    split = check(Y, P, unit="bits").decomposition
    assert split.log.unc == near(1)
    assert split.brier.unc == near(0.25)


def test_bins_close_on_the_right():
    assert check([1, 0], [0.92, 1], bins=10).ece == near(0.46)
    assert check([1, 0], [0, 0.05], bins=10).ece == near(0.475)
    assert check([1, 0], [0.3, 0.35], bins=10).ece == near(0.525)


def test_bins_of_equal_mass_keep_ties_together():
    # Split in the order given, each half of these would be off by 0.5.
    assert check([0, 0, 1, 1], [0.5] * 4, bins=2, binning="mass").ece == 0
    assert check([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], bins=2, binning="mass").ece == near(0.4)


def test_smooth_ece_gives_a_sure_forecast_its_full_weight():
    assert check([0, 1, 0, 1], [1, 1, 0.5, 0.5]).smooth_ece == pytest.approx(0.25, abs=2e-3)


def test_fits_match_scikit_learn(random):
    labels, z = data.binary(random, 3000)
    p = expit(1.4 * z + 0.3).round(3).clip(0.001, 0.999)
    weights = random.random(3000)
    result = check(labels, p, weights)

    best = IsotonicRegression().fit_transform(p, labels, sample_weight=weights)
    loss = log_loss(labels, p, sample_weight=weights)
    least_loss = log_loss(labels, best, sample_weight=weights)
    assert result.decomposition.log.mcb == pytest.approx(loss - least_loss)

    fit = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(p)[:, None], labels, weights)
    assert result.slope == pytest.approx(fit.coef_[0, 0], abs=1e-3)
    assert result.intercept == pytest.approx(fit.intercept_[0], abs=1e-3)


def test_whole_weights_equal_repeated_rows():
    weights = [2, 0, 1, 3, 1, 2, 0, 3]
    weighted = check(Y, P, weights).to_dict()
    repeated = check(np.repeat(Y, weights), np.repeat(P, weights)).to_dict()
    for key in ("ece", "smooth_ece", "brier", "decomposition"):
        assert_same(weighted[key], repeated[key])


def test_the_floor_and_kuipers_test_describe_a_calibrated_model(random):
    results = calibrated_results(random, 100)
    mean_ece = np.mean([result.ece for result in results])
    assert results[0].ece_floor == pytest.approx(mean_ece, rel=0.06)
    false_alarms = np.mean([result.kuiper.p_value < 0.1 for result in results])
    assert false_alarms > 0.01
    assert false_alarms < 0.2


@pytest.mark.parametrize(
    ("labels", "p", "undefined"),
    [
        ([0, 1] * 20, [0.5] * 40, {"spiegelhalter_z", "slope", "temperature"}),
        ([0, 1] * 20, [0, 1] * 20, {"spiegelhalter_z", "slope", "temperature"}),
        ([1] * 40, np.linspace(0.6, 0.9, 40), {"slope", "temperature"}),
        ([0.5, 1, 0, 0.25] * 10, [0.4, 0.8, 0.1, 0.3] * 10, set()),
        ([1, 0, 1, 0, 0] * 8, [0, 0.2, 1, 0.4, 0.3] * 8, set()),
        ([1], [0.7], {"slope", "temperature"}),
    ],
    ids=["all one half", "flawless", "one class", "soft labels", "sure and wrong", "one row"],
)
def test_degenerate_input_gives_a_figure_or_none(labels, p, undefined):
    result = check(labels, p)
    figures = result.to_dict()
    keys = ("ece", "smooth_ece", "spiegelhalter_z", "slope", "temperature")
    assert {key for key in keys if figures[key] is None} == undefined
    assert figures == check(labels, p).to_dict()
    assert result.headline in " ".join(str(result).split())
    for method in DIAGRAMS:
        observed = result.diagram(method, logit_axis=True).curve.observed
        assert len(observed) > 0
        assert observed.between(0, 1 + 1e-9).all()
