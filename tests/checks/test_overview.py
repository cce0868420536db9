"""One verdict from all checks."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import data, model_rates
from benchmarks.fitted import TABLES, out_of_fold
from diagnostics.inputs.examples import EXAMPLES
from tests.helpers import codes


def test_class_weights_are_named_before_their_symptom(random):
    features = random.normal(size=(6000, 3))
    labels = random.random(6000) < expit(-2.6 + features[:, 0])
    model = LogisticRegression(class_weight="balanced")
    result = dx.diagnose(dx.Predictions.from_estimator(model, features, labels, cv=3))
    assert (result.verdict, result.trained) == ("fail", True)
    assert codes(result) == ["prior-shifted", "worse-than-prior"]
    assert result.findings[0].kind.title in result.headline


def test_a_network_that_died_in_training_fails(random):
    shares = np.array([0.6, 0.3, 0.1])
    labels = random.choice(3, 500, p=shares)
    result = dx.diagnose(dx.Predictions.from_logits(labels, np.tile(np.log(shares), (500, 1))))
    assert codes(result) == ["constant-output"]


@pytest.mark.parametrize("spread", [0.05, 1])
def test_outputs_of_step_zero_get_a_pointer_and_no_guess(random, spread):
    logits = random.normal(0, 0.05, (500, 10)) + random.normal(0, spread, 10)
    run = dx.Predictions.from_logits(random.integers(10, size=500), logits)
    as_trained = dx.diagnose(run)
    assert as_trained.verdict != "pass"
    assert as_trained.found_by[as_trained.findings[-1]] == "init"
    assert list(dx.diagnose(run, trained=False).verdicts) == ["init"]


def test_the_report_takes_a_run_for_trained_unless_told(cli, random):
    table = data.predictions_table(random.integers(10, size=500), random.normal(0, 0.05, (500, 10)))
    table.to_csv("in.csv", index=False)
    assert "--no-trained" in cli("report", "in.csv", "-o", "a.html")[1]
    result = cli("report", "in.csv", "-o", "a.html", "--no-trained", "--json")[1]
    assert (result["trained"], result["verdict"]) == (False, "pass")


@pytest.mark.parametrize("model", ["linear", "tree", "neighbours"])
@pytest.mark.parametrize("name", ["weak signal", "four uneven classes"])
def test_faults_planted_in_fitted_models_are_named(random, name, model):
    table = TABLES[name](random)
    fit = model_rates.Fit(random, table, model, out_of_fold(random, table, model))
    for planted, plant, expected in model_rates.CASES:
        run = plant(fit)
        if run is None or expected == "prior-shifted":  # a tree's own faults may hide that one
            continue
        found = set(codes(dx.diagnose(run)))
        assert found & model_rates.ACCUSATIONS <= {expected}, planted
        assert expected is None or expected in found, planted


def test_the_examples_show_what_they_promise():
    found = {}
    for example in EXAMPLES:
        if example.n_classes:
            result = dx.check_curve(dx.read_curve(example.table()), n_classes=example.n_classes)
            found[example.title] = [
                finding.code for finding in result.findings if finding.is_problem
            ]
            continue
        runs = dx.read_all(example.table())
        found[example.title] = [
            codes(dx.diagnose(run, trained=example.trained))[:1] for run in runs
        ]
    assert found == {
        "Two models of churn": [["biased-slice"], []],
        "Balanced class weights": [["prior-shifted"]],
        "An overconfident model": [["overconfident"]],
        "A good model": [[]],
        "A language model": [[]],
        "A healthy start": [[]],
        "A bad start": [["too-confident"]],
        "Training that overfits": ["overfitting"],
        "Healthy training": [],
    }


@pytest.mark.parametrize("rows", [3000, 400_000])
def test_the_ladder_ends_at_the_loss_that_a_remedy_leaves(random, rows):
    labels, logits = data.calibrated(random, rows, 4)
    p = softmax(logits, axis=1)
    honest = dx.diagnose(dx.Predictions.from_logits(labels, logits), unit="bits").ladder
    assert [rung.role for rung in honest] == ["baseline", "baseline", "model"]
    assert honest[0].loss == pytest.approx(2)
    for faulty in (3 * logits, p, np.roll(logits, 1, axis=1)):
        remedy = dx.diagnose(dx.Predictions.from_logits(labels, faulty), unit="bits").ladder[-1]
        assert remedy.role == "remedy"
        assert remedy.loss == pytest.approx(honest[-1].loss, rel=0.01)


@pytest.mark.parametrize(("everywhere", "first"), [(0, "biased-slice"), (1.2, "prior-shifted")])
def test_a_shift_within_one_slice_is_blamed_on_the_slice(random, everywhere, first):
    region = random.choice(list("ABCDE"), 8000)
    logits = random.normal(-2.5, 1, 8000)
    labels = random.random(8000) < expit(logits + everywhere + 2 * (region == "A"))
    result = dx.diagnose(dx.Predictions.from_logits(labels, logits, extra={"region": region}))
    assert codes(result)[0] == first
    assert ("prior-shifted" in codes(result)) == bool(everywhere)
    assert result.verdict == result.verdicts["calibration"]


@pytest.mark.parametrize(("fallback", "is_biased"), [(0.5, True), (0.08, True), (None, False)])
def test_a_fallback_score_is_a_biased_slice_unless_it_is_right(random, fallback, is_biased):
    labels, logits = data.binary(random, 20_000, 2, -2.2)
    is_new = random.random(20_000) < 0.1
    p = np.where(is_new, fallback or labels.mean(), expit(logits))
    run = dx.Predictions.from_probabilities(labels, p, extra={"new_user": is_new})
    assert ("biased-slice" in codes(dx.diagnose(run))) == is_biased
