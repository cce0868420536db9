"""What is recommended helps on new rows, also for models with exact zeros."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import diagnostics as dx
from benchmarks import data
from diagnostics.checks.calibration import fit_softmax
from diagnostics.checks.calibration.folds import fold_of_rows
from diagnostics.checks.calibration.out_of_fold import OutOfFold
from tests.checks.calibration.cases import check, check_logits

MODELS = {
    "neighbours": KNeighborsClassifier(7),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(15, random_state=0),
    "naive Bayes": GaussianNB(),
    "boosting": AdaBoostClassifier(n_estimators=10, random_state=0),
    "class weights": LogisticRegression(class_weight="balanced", max_iter=300),
}


def held_out(model, shares):
    features, labels = make_classification(
        6000, n_informative=8, n_redundant=8, n_classes=len(shares), weights=shares, random_state=0
    )
    model.fit(features[:1000], labels[:1000])
    return labels[1000:], model.predict_proba(features[1000:])


def text_of(result):
    return " ".join(str(result).split())


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("shares", [[0.85, 0.15], [0.6, 0.25, 0.1, 0.05]])
@pytest.mark.parametrize("name", MODELS)
def test_the_recommendation_helps_a_fitted_model_on_new_rows(name, shares):
    labels, p = held_out(MODELS[name], shares)
    calibrator = check(labels[:2500], p[:2500]).calibrator()
    before = check(labels[2500:], p[2500:])
    after = check(labels[2500:], calibrator.transform(p[2500:]))
    assert after.ece < before.ece + before.ece_floor
    assert after.ece < 0.07
    assert after.run.losses.mean() < before.run.losses.mean()


def test_floor_and_temperature_minimise_the_loss_together(random):
    labels, z = data.calibrated(random, 4000, 3)
    p = softmax(2 * z.astype(float), axis=1).round(2)

    def loss_at(point):
        logits = np.log(p + np.exp(point[0])) / point[1]
        return dx.sample_losses(labels, logits=logits).mean()

    best = minimize(loss_at, [-5, 1.5], method="Nelder-Mead").x
    fitted = check(labels, p).calibrator("temperature").parameters
    assert fitted.floor == pytest.approx(np.exp(best[0]), rel=0.1)
    assert fitted.temperature == pytest.approx(best[1], rel=0.02)


@pytest.mark.parametrize("zero", [0, 1e-15, 1e-7])
@pytest.mark.parametrize("task", ["one column", "two columns", "multiclass", "multilabel"])
def test_zeros_do_not_steer_the_temperature(random, task, zero):
    if task in ("one column", "multilabel"):
        z = random.normal(0, 2, (8000, 3) if task == "multilabel" else 8000)
        labels = random.random(z.shape) < expit(z)
        p = expit(2 * z)
    else:
        labels, z = data.calibrated(random, 8000, 2 if task == "two columns" else 4)
        p = softmax(2 * z.astype(float), axis=1)
    result = check(labels, p.round(2).clip(zero, 1 - zero))
    assert result.temperature == pytest.approx(2, rel=0.13)


def test_zeros_given_as_masked_logits_get_the_same_floor(random):
    labels, p = held_out(KNeighborsClassifier(7), [0.4, 0.3, 0.3])
    with np.errstate(divide="ignore"):
        of_logits = check_logits(labels, np.log(p))
    assert of_logits.calibrator().floor == pytest.approx(check(labels, p).calibrator().floor)


def test_the_floor_of_a_sample_is_that_of_all_rows(random, monkeypatch):
    labels, z = data.calibrated(random, 8000, 5)
    p = softmax(z.astype(float), axis=1)
    wrong = np.arange(1, 60, 2)  # even steps through the rows would miss them all
    p[wrong, labels[wrong]] = 0
    p /= p.sum(axis=1, keepdims=True)
    of_all_rows = check(labels, p).calibrator("temperature").floor
    monkeypatch.setattr(fit_softmax, "_CELLS_FOR_FLOOR", 5 * 1900)
    assert check(labels, p).calibrator("temperature").floor == pytest.approx(of_all_rows, rel=0.3)


def test_votes_of_0_and_1_are_mended_by_the_floor_alone(random):
    labels = random.integers(2, size=4000)
    votes = np.where(np.arange(4000) % 10 == 0, 1 - labels, labels).astype(float)
    result = check(labels, votes)
    assert result.temperature == pytest.approx(1, abs=0.02)
    assert result.calibrator().transform([0.0, 1.0]) == pytest.approx([0.1, 0.9], abs=0.002)
    assert list(result.to_dict()["parameters"]) == ["temperature", "floor"]


def mostly_sure_with_a_few_blunders(random):
    """One temperature can lower this loss only by flattening all the honest rows."""
    labels, z = data.calibrated(random, 4000, 5)
    blunders = np.arange(0, 4000, 80)
    z[blunders, labels[blunders]] -= random.uniform(60, 120, len(blunders))
    return labels, z


def test_what_lowers_the_loss_but_raises_the_ece_is_not_recommended(random):
    labels, z = mostly_sure_with_a_few_blunders(random)
    result = check_logits(labels, z)
    by_temperature = check(labels, result.calibrator("temperature").transform(z))
    assert result.recalibrated_loss.temperature < 0.9 * result.recalibrated_loss.none
    assert by_temperature.ece > 3 * result.ece

    assert result.recommended is None
    assert "makes the calibration worse" in text_of(result)
    np.testing.assert_allclose(result.calibrator().transform(z), softmax(z, axis=1), atol=1e-6)


@pytest.mark.parametrize("scale", [3, 300])
def test_the_size_of_the_logits_does_not_change_which_method_is_better(random, scale):
    labels, logits = data.calibrated(random, 20_000, 5)
    bent = logits**3 / 30 + np.array([0.7, 0, 0, 0, 0])  # neither method closes every gap
    assert check_logits(labels, scale * bent).recommended == "temperature_bias"


def test_a_gap_that_nothing_mends_is_not_left_as_fine(random):
    labels, z = mostly_sure_with_a_few_blunders(random)
    text = text_of(check_logits(labels, 1.25 * z))
    assert "No method mends it" in text
    assert "Leave it" not in text


def test_a_gap_that_remains_is_named():
    labels, p = held_out(
        DecisionTreeClassifier(max_depth=8, random_state=0), [0.6, 0.25, 0.1, 0.05]
    )
    assert "a real gap remains" in text_of(check(labels, p))
    labels, p = held_out(DecisionTreeClassifier(random_state=0), [0.5, 0.5])
    assert "a real gap remains" not in text_of(check(labels, p))


@pytest.mark.parametrize("shift", [-1, 0.7, 2.5])
def test_a_shifted_prior_of_rare_events_gets_a_bias(random, shift):
    z = random.normal(-3.5, 0.6, 30_000)
    labels = random.random(len(z)) < expit(z)
    result = check_logits(labels, z + shift)
    assert result.recommended == "platt"
    assert result.parameters.slope == pytest.approx([1], abs=0.2)


def test_a_bias_is_preferred_where_the_rows_cannot_tell_it_from_a_temperature():
    recommended = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        z = random.normal(-4.5, 0.3, 10_000)
        recommended.append(check_logits(random.random(len(z)) < expit(z), z - 1).recommended)
    assert recommended.count("platt") >= 8


def in_groups(random, groups, copies):
    labels, z = data.binary(random, groups)
    group = np.repeat(np.arange(groups), copies)
    return dx.Predictions.from_logits(labels[group], z[group], group=group)


def test_copies_of_a_row_do_not_vouch_for_a_curve(random):
    run = in_groups(random, 80, 30)
    assert (np.ptp(fold_of_rows(run).reshape(80, 30), axis=1) == 0).all()
    losses = dx.check_calibration(run).recalibrated_loss
    assert losses.isotonic > losses.none


def test_recalibrated_parts_keep_their_groups(random):
    run = in_groups(random, 80, 3)
    held_out = dx.check_calibration(run).recalibration.trial("platt").held_out
    groups = [part.groups for part in OutOfFold.of(run, held_out).parts()]
    np.testing.assert_array_equal(np.sort(np.concatenate(groups)), run.groups)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_fewer_groups_than_folds(random, classes, groups):
    labels, z = data.calibrated(random, 3000, classes)
    run = dx.Predictions.from_logits(labels, 3 * z, group=np.arange(3000) % groups)
    result = dx.check_calibration(run)
    str(result)
    if groups == 1:
        assert result.recommended is None
    else:
        assert len(result.recalibration.trial("temperature").held_out) == groups
        assert result.calibrator("temperature").parameters.temperature == pytest.approx(3, rel=0.15)
