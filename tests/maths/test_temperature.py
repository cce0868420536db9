"""The fit of a slope and biases, against SciPy on the plain formula."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import diagnostics as dx
from diagnostics.checks.calibration import fit_softmax
from diagnostics.checks.calibration.folds import fold_of_rows
from diagnostics.checks.calibration.out_of_fold import OutOfFold
from diagnostics.maths import descent
from diagnostics.maths.scores import Scores
from diagnostics.maths.temperature import LEAST_SLOPE, SoftmaxFit


def long_tailed(random, rows, classes):
    """Labels, the class frequencies' logarithms, and the evidence that the labels follow."""
    prior = -1.5 * np.log(np.arange(1, classes + 1))
    evidence = 2 * random.standard_normal((rows, classes))
    evidence[:, 1] = evidence[:, 0] + 0.3 * evidence[:, 1]  # two classes that are confused
    labels = (prior + evidence + random.gumbel(size=evidence.shape)).argmax(axis=1)
    return labels, prior, evidence


def lowest_by_scipy(logits, labels, weights, slopes=(LEAST_SLOPE, None)):
    def loss_and_gradient(point):
        scaled = point[0] * logits + point[1:]
        losses = logsumexp(scaled, axis=1) - scaled[np.arange(len(labels)), labels]
        errors = (softmax(scaled, axis=1) - np.eye(logits.shape[1])[labels]) * weights[:, None]
        gradient = np.append((errors * logits).sum(), errors.sum(axis=0) + 0.1 * point[1:])
        return weights @ losses + 0.05 * point[1:] @ point[1:], gradient

    start = np.append(1.0, np.zeros(logits.shape[1]))
    bounds = [slopes] + [(None, None)] * logits.shape[1]
    options = {"ftol": 1e-14, "maxiter": 5000, "maxcor": 50}
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options)


MODELS = {
    "overconfident": lambda prior, evidence: 3 * (prior + evidence),
    "balanced": lambda prior, evidence: evidence,
    "shrunk to its prior": lambda prior, evidence: prior + evidence / 30,
    "backwards": lambda prior, evidence: prior - evidence,
    "never says one class": lambda prior, evidence: prior + evidence - 20 * (prior == 0),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("keep_slope", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_fit_reaches_the_lowest_loss(random, model, keep_slope, dtype):
    labels, prior, evidence = long_tailed(random, 600, 30)
    logits = MODELS[model](prior, evidence)
    weights = random.uniform(0, 2, len(labels))
    fit = SoftmaxFit(Scores(logits.astype(dtype), "logits", sigmoids=False), labels, weights)

    found = fit.best_slope_and_bias(1.0, np.zeros(30), keep_slope=keep_slope)
    best = lowest_by_scipy(logits, labels, weights, (1, 1) if keep_slope else (LEAST_SLOPE, None))
    reached = weights @ fit.losses(found.slope, found.bias) + 0.05 * found.bias @ found.bias
    assert reached == pytest.approx(best.fun, abs=0.02)
    assert found.loss == pytest.approx(best.fun, abs=0.02)
    assert found.slope == pytest.approx(best.x[0], rel=0.005)


def test_a_model_that_is_shrunk_to_a_long_tailed_prior_takes_few_steps(random, monkeypatch):
    monkeypatch.setattr(descent, "_MOST_STEPS", 15)
    labels, prior, evidence = long_tailed(random, 3000, 100)
    logits = prior + evidence / 30
    fit = SoftmaxFit(Scores(logits, "logits", sigmoids=False), labels, np.ones(3000))
    best = lowest_by_scipy(logits, labels, fit.weights)
    assert fit.best_slope_and_bias(1.0, np.zeros(100)).loss == pytest.approx(best.fun, abs=0.1)


@pytest.mark.parametrize("is_large", [False, True])
def test_each_fold_is_fitted_as_if_its_rows_were_not_there(random, monkeypatch, is_large):
    monkeypatch.setattr(fit_softmax, "_MANY_ROWS", 10_000)
    labels, _, evidence = long_tailed(random, 15_000 if is_large else 300, 4)
    run = dx.Predictions.from_logits(labels, 2 * evidence)
    trial = dx.check_calibration(run).recalibration.trial("temperature_bias")

    for fold, calibrator in trial.held_out.items():
        best = lowest_by_scipy(2 * evidence, labels, 1.0 * (fold_of_rows(run) != fold)).x
        fitted = np.append(calibrator.slope, calibrator.bias)
        of_all_rows = np.append(trial.calibrator.slope, trial.calibrator.bias)
        assert np.linalg.norm(fitted - best) < 0.4 * np.linalg.norm(of_all_rows - best)


@pytest.mark.parametrize("model", MODELS)
def test_a_large_runs_rough_fit_is_as_good_as_an_exact_one(random, model):
    labels, prior, evidence = long_tailed(random, 50_000, 5)
    logits = MODELS[model](prior, evidence)
    fitter = fit_softmax.SoftmaxFitter(dx.Predictions.from_logits(labels, logits))
    exact = SoftmaxFit(fitter.run.scores, labels, np.ones(len(labels)), precision=1e-6)

    slope = exact.best_slope()
    assert fitter.fit("temperature").slope[0] == pytest.approx(slope, rel=3e-4, abs=1e-6)
    reached = fitter.losses(fitter.fit("temperature_bias"), np.arange(len(labels))).mean()
    best = lowest_by_scipy(logits, labels, exact.weights).x
    assert reached == pytest.approx(exact.losses(best[0], best[1:]).mean(), abs=5e-5)


def test_the_folds_of_a_large_run_share_one_pass(random, monkeypatch):
    labels, prior, evidence = long_tailed(random, 600_000, 4)
    run = dx.Predictions.from_logits(labels, 2 * (prior + evidence))
    result = dx.check_calibration(run)
    rows_read = []
    derivatives = SoftmaxFit.derivatives

    def counting(fit, *point, **keywords):
        rows_read.append(len(fit.labels))
        return derivatives(fit, *point, **keywords)

    monkeypatch.setattr(SoftmaxFit, "derivatives", counting)
    assert result.recommended == "temperature"
    assert sum(rows_read) < 10 * len(run)  # a pass for each of the twelve fits would be more


@pytest.mark.parametrize("grouped", [False, True])
def test_a_remedy_stands_as_the_whole_check_judges_it(random, grouped):
    labels, prior, evidence = long_tailed(random, 2000, 4)
    logits = np.sinh(prior + evidence)  # no temperature mends this
    group = np.repeat(np.arange(2000), 3) if grouped else None
    run = dx.Predictions.from_logits(labels.repeat(3), logits.repeat(3, axis=0), group=group)
    result = dx.check_calibration(run)
    tried = result.recalibration

    after = dx.check_calibration(OutOfFold.of(run, tried.trial(tried.recommended).held_out))
    for standing, whole in [(tried.as_it_is, result), (tried.as_recommended, after)]:
        assert standing.verdict == whole.verdict != "pass"
        assert (standing.ece, standing.ece_floor) == pytest.approx((whole.ece, whole.ece_floor))


def test_a_floor_that_many_zeros_settle_serves_every_fold(random, monkeypatch):
    labels, prior, evidence = long_tailed(random, 6000, 4)
    votes = random.multinomial(10, softmax(prior + evidence, axis=1)) / 10

    def trial():
        run = dx.Predictions.from_probabilities(labels, votes)
        return dx.check_calibration(run).recalibration.trial("temperature_bias")

    exact = trial()
    monkeypatch.setattr(fit_softmax, "_MANY_ROWS", 1000)
    shared = trial()
    assert len({fit.floor for fit in exact.held_out.values()}) == 5
    assert {fit.floor for fit in shared.held_out.values()} == {shared.calibrator.floor}
    assert shared.loss == pytest.approx(exact.loss, abs=3 / len(labels))
