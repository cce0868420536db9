from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import diagnostics as dx
from benchmarks import data
from benchmarks.calibration_rates import share_flagged, uneven_classes
from diagnostics.checks.calibration.class_pools import class_pools, class_sums
from diagnostics.checks.calibration.curves import fit_curves
from diagnostics.checks.calibration.pool_table import PoolTable
from diagnostics.checks.gate import check_gates
from diagnostics.views.sections.calibration import calibration_section
from tests.checks.calibration.cases import check, check_logits
from tests.helpers import codes

CLASSES = ["cat", "dog", "fox"]


@pytest.fixture
def foxes_missed(random):
    z = random.normal([3, 1, -2.5], 1.3, (20_000, 3))
    labels = (z + random.gumbel(size=z.shape)).argmax(axis=1)
    return dx.Predictions.from_logits(np.array(CLASSES)[labels], z - [0, 0, 3], classes=CLASSES)


def test_a_rare_class_that_is_missed_fails_the_verdict_and_the_gate(foxes_missed):
    result = dx.check_calibration(foxes_missed)
    assert result.verdict == "fail"
    assert "'fox'" in result.headline
    assert result.worst_class == "fox"
    assert result.by_class.finding.iloc[0]
    assert result.target == "top label"
    assert check_gates(foxes_missed, calibrated=True).verdict == "fail"
    assert "'fox'" in calibration_section(result).panel("worst").title


def test_a_chosen_target_is_all_that_is_judged_and_claimed(foxes_missed):
    result = dx.check_calibration(foxes_missed, target="top")
    assert result.verdict == "pass"
    assert "of the top label can be trusted" in result.headline
    assert result.ece == dx.check_calibration(foxes_missed).ece
    assert "for the class 'fox'" in dx.check_calibration(foxes_missed, target="fox").headline


@pytest.mark.parametrize(("classes", "runs"), [(3, 40), (30, 30), (300, 10)])
def test_honest_classes_pass(random, classes, runs):
    assert share_flagged(partial(uneven_classes, random, classes, 1500), runs) <= 0.1


def test_a_gap_counts_relative_to_a_rare_rate():
    rows = np.arange(500_000)
    assert check(rows < 700, np.full(len(rows), 0.001)).verdict == "warn"
    assert check(rows < 1050, np.full(len(rows), 0.001)).verdict == "fail"
    assert codes(check(rows < 580, np.full(len(rows), 0.001))) == ["negligible-gap"]


def test_classes_with_too_few_rows_get_no_green_pass(random):
    z = random.normal([0, 0, -9], 1, (2000, 3))
    result = check_logits((z + random.gumbel(size=z.shape)).argmax(axis=1), z)
    assert result.tone == "note"
    assert "too little to tell for 1 of 3 classes" in result.headline


def test_a_class_of_a_large_vocabulary_that_never_occurs_is_found(random):
    z = np.zeros((300, 20_000), np.float32)
    z[:, -1] = 8
    result = check_logits(random.integers(0, 19_999, 300), z)
    assert result.worst_class == "19999"
    assert len(result.by_class) == 20_000


def test_the_table_of_a_binary_run_repeats_its_verdict(random):
    labels, z = data.binary(random, 3000, shift=-1)
    result = check(labels, expit(1.5 * z))
    table = result.by_class.sort_index()
    assert table.finding.tolist() == ["overconfident"] * 2
    assert table.p_value.tolist() == [result.verdict_p_value] * 2
    assert table.observed.tolist() == pytest.approx([1 - labels.mean(), labels.mean()])


@pytest.mark.parametrize("is_soft", [False, True])
def test_the_pools_of_all_classes_hold_each_classs_own_figures(random, is_soft):
    p = random.multinomial(15, [0.6, 0.3, 0.08, 0.02], 500) / 15  # on the very edges of the bins
    p[::2] = random.dirichlet([4, 2, 1, 0.2], 250)
    labels = softmax(random.normal(size=p.shape), 1) if is_soft else random.integers(0, 4, 500)
    weights = random.integers(0, 4, 500)
    run = dx.Predictions.from_probabilities(labels, p, weights=weights)
    table = class_pools(class_sums(run), run.head)
    assert table.predicted.sum(axis=1) == pytest.approx(weights @ p)
    assert table.squared_weight.sum(axis=1) == pytest.approx(weights @ weights)
    alone = [dx.check_calibration(run, target=index).ece for index in range(4)]
    assert dx.check_calibration(run).by_class.sort_index().ece.tolist() == pytest.approx(alone)


def test_curves_fitted_together_equal_scikit_learns(random):
    z = random.normal([[0], [-4], [2]], 2, (3, 2000))
    outcomes = random.random(z.shape) < expit([[0.5], [1], [2]] * z + 0.3)
    ones = np.ones(z.shape)
    table = PoolTable(weight=ones, predicted=expit(z), observed=outcomes * 1.0, squared_weight=ones)
    curves = fit_curves(table)
    for index in range(3):
        model = LogisticRegression(C=1e12, tol=1e-10).fit(z[index, :, None], outcomes[index])
        assert curves.slope[index] == pytest.approx(model.coef_.item(), abs=1e-4)
        assert curves.intercept[index] == pytest.approx(model.intercept_.item(), abs=1e-4)
    assert fit_curves(table, "intercept").slope.tolist() == [1, 1, 1]
    assert fit_curves(table, "slope").intercept.tolist() == [0, 0, 0]


def test_a_logit_axis_has_room_for_a_class_that_is_far_off(foxes_missed):
    diagram = dx.check_calibration(foxes_missed, target="fox").diagram(logit_axis=True)
    assert diagram.curve.observed.max() < diagram.limits[1]
