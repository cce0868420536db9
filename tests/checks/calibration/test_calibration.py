import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import TASKS, flagged, simulated
from tests.helpers import assert_same, codes

P, Y = [0.1, 0.25, 0.25, 0.45, 0.65, 0.75, 0.85, 0.95], [0, 1, 0, 0, 1, 0, 1, 1]


def check(labels, p, weights=None, **options):
    return dx.check_calibration(
        dx.Predictions.from_probabilities(labels, p, weights=weights), **options
    )


def test_worked_values():
    result = check(Y, P, bins=10)
    log, brier = result.decomposition.log, result.decomposition.brier
    found = [
        log.mcb,
        log.dsc,
        result.brier,
        brier.mcb,
        brier.dsc,
        result.ece,
        result.spiegelhalter_z,
        result.kuiper.statistic,
    ]
    assert found == pytest.approx(
        [0.1390283, 0.2811676, 0.1934375, 0.0476042, 0.1041667, 0.29375, 0.431672, 0.7447835],
        abs=1e-6,
    )
    assert result.smooth_ece == pytest.approx(0.1027, abs=1e-3)


def test_bins_close_on_the_right_and_keep_ties_together():
    assert check([1, 0], [0.92, 1], bins=10).ece == pytest.approx(0.46)
    assert check([1, 0], [0, 0.05], bins=10).ece == pytest.approx(0.475)
    assert check([1, 0], [0.3, 0.35], bins=10).ece == pytest.approx(0.525)
    assert check([0, 1, 0, 1], [0.5] * 4, bins=2, binning="mass").ece == 0
    assert check([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], bins=2, binning="mass").ece == pytest.approx(
        0.4
    )
    assert check([0, 1, 0, 1], [1, 1, 0.5, 0.5]).smooth_ece == pytest.approx(0.25, abs=2e-3)


def test_fits_match_scikit_learn(random):
    labels, z = data.binary(random, 3000)
    p, weights = expit(1.4 * z + 0.3).round(3).clip(0.001, 0.999), random.random(3000)
    result = check(labels, p, weights)
    best = IsotonicRegression().fit_transform(p, labels, sample_weight=weights)
    assert result.decomposition.log.mcb == pytest.approx(
        log_loss(labels, p, sample_weight=weights) - log_loss(labels, best, sample_weight=weights)
    )
    fit = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(p)[:, None], labels, weights)
    assert [result.slope, result.intercept] == pytest.approx(
        [fit.coef_[0, 0], fit.intercept_[0]], abs=1e-3
    )


def test_whole_weights_equal_repeated_rows(random):
    weights = random.integers(0, 4, 8)
    weighted, repeated = check(Y, P, weights), check(np.repeat(Y, weights), np.repeat(P, weights))
    for key in ("ece", "smooth_ece", "brier", "decomposition"):
        assert_same(getattr(weighted, key), getattr(repeated, key))


def test_the_floor_and_the_band_describe_a_calibrated_model(random):
    p = random.random(1000)
    results = [check(random.random(1000) < p, p) for _ in range(100)]
    assert results[0].ece_floor == pytest.approx(np.mean([r.ece for r in results]), rel=0.06)
    assert 0.01 < np.mean([r.kuiper.p_value < 0.1 for r in results]) < 0.2
    for method in ("binned", "isotonic", "smooth"):
        inside = []
        for diagram in (r.diagram(method) for r in results[:25]):
            curve = np.interp(
                diagram.band.predicted, diagram.curve.predicted, diagram.curve.observed
            )
            inside.append(
                np.mean((curve >= diagram.band.low - 1e-9) & (curve <= diagram.band.high + 1e-9))
            )
        assert 0.9 < np.mean(inside) < 0.995


@pytest.mark.parametrize("task", TASKS)
def test_error_rates(random, task):
    assert flagged(random, task, 600, 1.0, 120) <= 0.08
    assert flagged(random, task, 1500, 1.5, 30) >= 0.9


def test_the_verdict_weighs_evidence_and_size(random):
    labels, z = data.binary(random, 10**6)
    assert codes(check(labels[:60], expit(1.5 * z[:60]))) == ["too-few-rows"]
    assert codes(check(labels, expit(1.04 * z))) == ["negligible-gap"]
    labels, z = labels[:5000], z[:5000]
    found = [codes(check(labels, expit(wrong))) for wrong in (2 * z, z / 2, z + 1)]
    assert found == [["overconfident"], ["underconfident"], ["miscalibrated"]]


def test_the_worst_class_ranks_first(random):
    labels, z = data.calibrated(random, 5000, 8)
    z[:, 5] += 1.5
    run = dx.Predictions.from_logits(labels, z)
    worst = dx.check_calibration(run).by_class.iloc[0]
    assert (worst["class"], worst.ece) == (
        "5",
        pytest.approx(dx.check_calibration(run, target=5).ece),
    )


@pytest.mark.parametrize(("classes", "scale"), [(2, 3), (10, 0.3), (10, 40), (300, 1.5)])
def test_temperature_minimises_the_loss(random, classes, scale):
    labels, z = data.calibrated(random, 9000, classes)
    best = minimize_scalar(
        lambda t: dx.sample_losses(labels, logits=z * scale / t).mean(),
        bounds=(0.1, 60),
        method="bounded",
    )
    assert dx.check_calibration(
        dx.Predictions.from_logits(labels, z * scale)
    ).temperature == pytest.approx(best.x, rel=2e-3)


def test_the_simplest_sufficient_method_is_recommended(random):
    labels, z = data.binary(random, 20_000)
    warps = [z, 2 * z, z + 1, np.sign(z) * z**2]
    assert [check(labels, expit(w.clip(-30, 30))).recommended for w in warps] == [
        None,
        "temperature",
        "platt",
        "isotonic",
    ]
    labels, z = data.calibrated(random, 5000, 4)
    result = check(labels, softmax(2 * z + np.array([2, 0, 0, -2]), axis=1))
    assert result.recommended == "temperature_bias"
    assert result.recalibrated_loss.temperature_bias == pytest.approx(
        dx.sample_losses(labels, logits=z).mean(), abs=0.005
    )


def test_scores_are_out_of_fold(random):
    result = check(random.integers(2, size=200), 0.5 + random.normal(0, 1e-3, 200))
    assert result.recalibrated_loss.isotonic > result.recalibrated_loss.none


@pytest.mark.parametrize("task", ["binary", "10 classes", "5 labels"])
def test_the_printed_code_equals_transform(random, task):
    run = simulated(random, task, 800, 2)
    result, logits = dx.check_calibration(run), run.scores.values.squeeze()
    for method in result.recalibration.trials:
        scope = {"logits": logits}
        exec(result.calibrator(method).code, scope)
        new = result.calibrator(method).transform(logits)
        np.testing.assert_allclose(scope["calibrated"], new, atol=1e-4)
        assert 0 < new.min() < new.max() <= 1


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
)
def test_degenerate_input_gives_a_figure_or_none(labels, p, undefined):
    result = check(labels, p)
    found = result.to_dict()
    assert {
        key
        for key in ("ece", "smooth_ece", "spiegelhalter_z", "slope", "temperature")
        if found[key] is None
    } == undefined
    assert found == check(labels, p).to_dict()
    assert result.headline in str(result).replace("\n      ", " ")
    for method in ("binned", "isotonic", "smooth"):
        assert result.diagram(method, logit_axis=True).curve.observed.between(0, 1 + 1e-9).all()


@pytest.mark.parametrize("classes", [2, 5])
def test_the_printed_code_holds_for_exact_zeros(random, classes):
    labels, z = data.calibrated(random, 500, classes)
    p = softmax(4 * z.astype(float), axis=1).round(3)
    result = check(labels, p)
    assert result.recalibrated_loss[result.recommended] < result.recalibrated_loss.none
    for method in result.recalibration.trials:
        exec(result.calibrator(method).code, scope := {"probabilities": p})
        new = result.calibrator(method).transform(p)
        np.testing.assert_allclose(
            scope["calibrated"], new[:, 1] if classes == 2 else new, atol=1e-4
        )


def test_rare_labels_are_recalibrated_well(random):
    logits = random.normal(-8, 4, (2000, 3))
    labels = random.random(logits.shape) < expit(logits)
    result = dx.check_calibration(dx.Predictions.from_logits(labels, 2 * logits))
    assert result.temperature == pytest.approx(2, rel=0.15)
    assert result.recalibrated_loss.isotonic < 1.2 * result.recalibrated_loss.temperature
